"""Maps that meet at longitude 180. Their values rise towards the east, on across that line."""

import numpy as np
import pyproj
import pytest

from sensorscape import Georeference, TerrainSettings
from sensorscape.sim.landscape.providers import MapProvider
from sensorscape.sim.terrain.imagery import Imagery
from sensorscape.sim.terrain.terrain import load_terrain

from support.rasters import write_raster

LATITUDE = -16.8
HALF_TURNS = {"EPSG:4326": 180.0, "EPSG:3857": 6378137 * np.pi}


def value_at(longitude):
    return 100 + 20 * (np.asarray(longitude) % 360 - 180)


def write_map(folder, crs, west, east, cell=0.1):
    """Writes a strip between two longitudes, with cells of `cell` degrees."""
    scale = HALF_TURNS[crs] / 180
    y = pyproj.Transformer.from_crs(4326, crs, always_xy=True).transform(0, LATITUDE)[1]
    values = np.tile(value_at(np.arange(west + cell / 2, east, cell)), (20, 1))
    corner = west * scale, y + 10 * cell * scale
    return write_raster(folder / f"{west}.tif", values.astype("f4"), cell * scale, corner, crs)


LAYOUTS = {
    "two tiles": [(179, 180), (-180, -179)],
    "the eastern first": [(-180, -179), (179, 180)],
    "past 180": [(179, 181)],
    "before -180": [(-181, -179)],
    "the whole Earth": [(-180, 180)],
    "tiles of the whole Earth": [(-180, -60), (-60, 60), (60, 180)],
}


@pytest.fixture(params=[(crs, name) for crs in HALF_TURNS for name in LAYOUTS], ids=" ".join)
def maps(request, tmp_path):
    crs, name = request.param
    return [write_map(tmp_path, crs, *ends) for ends in LAYOUTS[name]]


def assert_in_place(terrain):
    nodes_m, place = terrain.nodes_m[2:-2, 2:-2], terrain.georeference
    expected_m = value_at(place.lonlat_deg(nodes_m)[..., 0])
    np.testing.assert_allclose(nodes_m[..., 2] + place.origin_m[2], expected_m, atol=0.01)
    assert terrain.measured.all()


@pytest.mark.parametrize("longitude", [179.9, -179.9, 180])
def test_a_crop_lies_across_the_date_line(maps, longitude):
    settings = TerrainSettings(
        elevation=maps, centre_lonlat=(longitude, LATITUDE), size_m=(1e5, 6e4)
    )
    terrain = load_terrain(settings)
    assert terrain.size_m == pytest.approx((1e5, 6e4), rel=2e-3)
    assert_in_place(terrain)
    streamed = MapProvider(settings)
    rows, columns = map(np.arange, streamed.shape)
    assert streamed.heights_m(rows, columns, 1) == pytest.approx(terrain.nodes_m[..., 2], abs=0.01)
    first, last = streamed.nodes_over(np.array([[-3e4, 0], [3e4, 1]]))[:, 1]
    assert 1 < first < last < len(columns) - 2


def test_tiles_join_without_a_crop(tmp_path):
    maps = [write_map(tmp_path, "EPSG:4326", *ends) for ends in LAYOUTS["two tiles"]]
    terrain = load_terrain(TerrainSettings(elevation=maps))
    assert terrain.size_m[0] == pytest.approx(213_200, rel=2e-3)
    assert_in_place(terrain)


@pytest.mark.parametrize(
    "place", [Georeference.at(-179.95, LATITUDE, 0), Georeference("EPSG:32760", (8.2e5, 8.14e6, 0))]
)
def test_imagery_is_draped_across_the_date_line(maps, place):
    picture = Imagery(maps, place, np.array([[-5e4, -2e4], [5e4, 2e4]])).whole
    places_m = np.column_stack([np.linspace(-4e4, 4e4, 200), np.zeros(200)])
    greys = picture.at(places_m)
    assert (greys == greys[:, :1]).all()  # bare ground is not grey
    assert np.corrcoef(greys[:, 0], places_m[:, 0])[0, 1] > 0.999


@pytest.mark.parametrize(
    "box", ["CRS=EPSG:4326&BBOX=-17,179.5,-16,-179.5", "CRS=CRS:84&BBOX=179.5,-17,-179.5,-16"]
)
def test_a_wms_is_asked_for_each_side_of_the_date_line(server, box):
    server.layers["dtm"] = lambda x, y: np.where(abs(x) < 180, value_at(x), 0)[None].astype("f4")
    url = f"{server.url}/?LAYERS=dtm&{box}&WIDTH=40&HEIGHT=40"
    terrain = load_terrain(TerrainSettings(elevation=url))
    assert terrain.nodes_m.shape == (42, 42, 3)
    assert_in_place(terrain)
