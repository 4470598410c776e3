import numpy as np
import pyproj
import pytest
from PIL import Image

from sensorscape import Georeference, InputError
from sensorscape.sim.terrain.imagery import BARE_GROUND_SRGB, Imagery

from support.rasters import CORNER, UTM, write_raster

PLACE = Georeference(UTM, (CORNER[0] + 50, CORNER[1] - 50, 0))
GROUND_M = np.array([[-50.0, -50], [50, 50]])
QUARTERS_M = np.array([[-25, 25], [25, 25], [-25, -25], [25, -25]])
COLORS = np.array([[255, 0, 0], [0, 255, 0], [0, 0, 255], [90, 90, 90]], np.uint8)
PICTURE = COLORS.reshape(2, 2, 3).repeat(50, 0).repeat(50, 1)


def test_imagery_keeps_its_place_and_colours(tmp_path):
    path = write_raster(tmp_path / "a.tif", PICTURE.transpose(2, 0, 1))
    assert np.array_equal(Imagery([path], PLACE, GROUND_M).whole.at(QUARTERS_M), COLORS)


def test_imagery_in_degrees_is_warped_onto_the_ground(tmp_path):
    to_degrees = pyproj.Transformer.from_crs(UTM, 4326, always_xy=True)
    longitude, latitude = to_degrees.transform(*PLACE.origin_m[:2])
    corner = (longitude - 0.001, latitude + 0.001)
    path = write_raster(tmp_path / "a.tif", PICTURE.transpose(2, 0, 1), 2e-5, corner, "EPSG:4326")
    assert np.array_equal(Imagery([path], PLACE, GROUND_M).whole.at(QUARTERS_M / 8), COLORS)


def test_a_plain_picture_is_stretched_over_the_ground(tmp_path):
    Image.fromarray(PICTURE[::5]).save(tmp_path / "a.png")
    overlay = Imagery([str(tmp_path / "a.png")], PLACE, GROUND_M).whole
    assert np.array_equal(overlay.at(QUARTERS_M), COLORS)


def test_ground_beyond_the_imagery_is_bare(tmp_path):
    path = write_raster(tmp_path / "a.tif", PICTURE[:, :50].transpose(2, 0, 1))
    west, east = Imagery([path], PLACE, GROUND_M).whole.at(QUARTERS_M[:2]).tolist()
    assert (west, tuple(east)) == ([255, 0, 0], BARE_GROUND_SRGB)


def test_imagery_of_another_place_is_refused(tmp_path):
    path = write_raster(tmp_path / "a.tif", PICTURE.transpose(2, 0, 1), corner=(400_000, 5e6))
    with pytest.raises(InputError, match=r"a\.tif: does not overlap .* latitude 45\.14"):
        Imagery([path], PLACE, GROUND_M)
