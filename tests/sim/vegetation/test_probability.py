import numpy as np
import pyproj
import pytest
from PIL import Image

from sensorscape import Georeference, InputError, PlantModel, SensorscapeWarning, VegetationLayer
from sensorscape.sim.vegetation.probability import ProbabilityMap

from support.rasters import CORNER, UTM, write_raster

PLACE = Georeference(UTM, (CORNER[0] + 50, CORNER[1] - 50, 0))
QUARTERS_M = np.array([[-25, 25], [25, 25], [-25, -25], [25, -25]])


def quarters(path, **settings):
    layer = VegetationLayer(name="a", map=path, models=[PlantModel(asset="pine")], **settings)
    return (
        ProbabilityMap(layer, PLACE, np.array([[-50.0, -50], [50, 50]]))
        .whole()
        .at(QUARTERS_M)[:, 0]
    )


def test_classes_are_looked_up_and_others_are_bare(tmp_path):
    path = write_raster(tmp_path / "a.tif", np.array([[43, 71], [11, 255]], "u1"), 50, nodata=255)
    found = quarters(path, classes={43: 0.8, 71: 0.02, 255: 1}, density=0.5)
    assert found == pytest.approx([0.4, 0.01, 0, 0])


def test_percentages_need_a_full_value(tmp_path):
    path = write_raster(tmp_path / "a.tif", np.array([[0, 25], [50, 100]], "u1"), 50)
    assert quarters(path, full_value=100) == pytest.approx([0, 0.25, 0.5, 1])
    with pytest.raises(InputError, match=r"values up to 100.* full_value"):
        quarters(path)


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "P", "LA", "I;16"])
def test_a_painted_picture_stretches_over_the_ground_with_white_as_one(tmp_path, mode):
    grey = np.array([[255, 0], [51, 102]], "u1").repeat(7, 1)
    deep = Image.fromarray(grey.astype("u2") * 257)
    (deep if mode == "I;16" else Image.fromarray(grey).convert(mode)).save(tmp_path / "a.png")
    assert quarters(tmp_path / "a.png") == pytest.approx([1, 0, 0.2, 0.4])


def test_classes_that_the_map_lacks_give_a_warning(tmp_path):
    path = write_raster(tmp_path / "a.tif", np.ones((2, 2), "u1"), 50)
    with pytest.warns(SensorscapeWarning, match="no place to grow"):
        assert not quarters(path, classes={43: 1}).any()


def test_parts_of_a_reprojected_map_agree_with_the_whole_and_with_proj(tmp_path):
    to_degrees = pyproj.Transformer.from_crs(UTM, 4326, always_xy=True)
    values = np.random.default_rng(0).random((60, 60), np.float32)
    west, north = np.add(to_degrees.transform(*CORNER), (-0.006, 0.006))
    path = write_raster(tmp_path / "a.tif", values, 0.0002, (west, north), "EPSG:4326")
    layer = VegetationLayer(name="a", map=path, models=[PlantModel(asset="pine")])
    probability = ProbabilityMap(layer, PLACE, np.array([[-300.0, -300], [300, 300]]))
    places_m = np.random.default_rng(1).uniform(-240, -120, (5000, 2))
    whole, part = probability.whole(), probability.part(np.array([[-240.0, -240], [-120, -120]]))
    assert part.cell_m == pytest.approx(whole.cell_m)
    assert np.array_equal(part.at(places_m), whole.at(places_m))
    x, y = to_degrees.transform(*(places_m + PLACE.origin_m[:2]).T)
    truth = values[((north - y) / 0.0002).astype(int), ((x - west) / 0.0002).astype(int)]
    assert np.mean(part.at(places_m)[:, 0] == truth) > 0.95
