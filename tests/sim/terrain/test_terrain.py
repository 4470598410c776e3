import subprocess
import sys

import numpy as np
import pyproj
import pytest
import rasterio
from affine import Affine
from rasterio.windows import Window

from sensorscape import InputError, SensorscapeWarning, TerrainSettings
from sensorscape.sim.terrain.fill import fill_holes
from sensorscape.sim.terrain.surface import triangulate
from sensorscape.sim.terrain.terrain import load_terrain

from support.rasters import CORNER, UTM, ramp, write_raster

GEOD = pyproj.Geod(ellps="WGS84")


def load(elevation, **settings):
    return load_terrain(TerrainSettings(elevation=elevation, **settings))


def cell_centres(terrain):
    """In map coordinates, without the rim."""
    return terrain.nodes_m[1:-1, 1:-1] + terrain.georeference.origin_m


def area_m2(surface):
    a, b, c = surface.vertices_m[surface.triangles].transpose(1, 0, 2)
    return np.cross(b - a, c - a)[:, 2].sum() / 2


def test_heights_sit_on_cell_centres_to_the_millimetre_far_from_the_equator(tmp_path):
    terrain = load(write_raster(tmp_path / "a.tif", ramp(), cell=0.3))
    assert terrain.georeference.crs == UTM
    assert terrain.size_m == pytest.approx((9, 6))
    assert cell_centres(terrain)[..., 2] == pytest.approx(ramp(), abs=1e-9)
    vertices_m = triangulate(terrain).vertices_m + np.array(terrain.georeference.origin_m)
    first_centre = (CORNER[0] + 0.15, CORNER[1] - 0.15, 500)
    assert np.linalg.norm(vertices_m - first_centre, axis=1).min() < 1e-4


@pytest.mark.parametrize("dtype", ["int16", "uint32", "float32", "float64"])
def test_report_23_every_data_type_gives_one_surface(tmp_path, dtype):
    terrain = load(write_raster(tmp_path / "a.tif", ramp().astype(dtype)))
    assert cell_centres(terrain)[..., 2] == pytest.approx(ramp(), abs=1e-9)


def test_scale_offset_and_unit_are_applied_in_that_order(tmp_path):
    stored = ramp().astype("int16")
    path = write_raster(tmp_path / "a.tif", stored, scales=[0.5], offsets=[100], units=["feet"])
    assert cell_centres(load(path))[..., 2] == pytest.approx((stored * 0.5 + 100) * 0.3048)
    assert cell_centres(load(path, height_unit="cm"))[..., 2] == pytest.approx(stored / 200 + 1)


def test_report_24_degrees_come_out_as_ground_metres(tmp_path):
    path = write_raster(tmp_path / "a.tif", ramp(), cell=0.001, corner=(14, 60), crs="EPSG:4326")
    terrain = load(path)
    width_m, height_m = GEOD.inv(14, 59.99, 14.03, 59.99)[2], GEOD.inv(14, 60, 14, 59.98)[2]
    assert terrain.size_m == pytest.approx((width_m, height_m), rel=1e-4)
    to_degrees = pyproj.Transformer.from_crs(terrain.georeference.crs, 4326, always_xy=True)
    corner = to_degrees.transform(*cell_centres(terrain)[0, 0, :2])
    assert corner == pytest.approx((14.0005, 59.9995), abs=1e-8)


def test_report_25_web_mercator_is_shrunk_to_true_scale(tmp_path):
    corner = pyproj.Transformer.from_crs(4326, 3857, always_xy=True).transform(11.7, 48.33)
    path = write_raster(tmp_path / "a.tif", ramp(70, 70), corner=corner, crs="EPSG:3857")
    assert load(path).size_m == pytest.approx((46.6, 46.5), abs=0.1)


def test_a_map_in_feet_gets_a_crs_in_metres(tmp_path):
    corner = (5_600_000, 3_700_000)
    path = write_raster(tmp_path / "a.tif", ramp(), cell=30, corner=corner, crs="EPSG:3089")
    with pytest.warns(SensorscapeWarning, match="names no height unit"):
        terrain = load(path)
    assert terrain.size_m == pytest.approx((900 * 1200 / 3937, 600 * 1200 / 3937))
    to_feet = pyproj.Transformer.from_crs(terrain.georeference.crs, 3089, always_xy=True)
    first = to_feet.transform(*cell_centres(terrain)[0, 0, :2])
    assert first == pytest.approx((corner[0] + 15, corner[1] - 15), abs=0.01)


def test_a_compound_crs_gives_the_height_unit(tmp_path):
    path = write_raster(tmp_path / "a.tif", ramp(), crs="EPSG:26917+6360")
    assert load(path).elevation_m[1] == pytest.approx(529 * 1200 / 3937)


def test_a_map_without_crs_is_local_metres_with_a_warning(tmp_path):
    with pytest.warns(SensorscapeWarning, match="a.tif: has no CRS"):
        terrain = load(write_raster(tmp_path / "a.tif", ramp(), cell=2, crs=None))
    assert terrain.georeference.crs is None
    assert terrain.size_m == pytest.approx((60, 40))


@pytest.mark.parametrize("registration", ["Area", "Point"])
def test_report_26_tiles_meet_exactly(tmp_path, registration):
    tags = {"AREA_OR_POINT": registration}
    for row in (0, 10):
        for column in (0, 15):
            corner = (CORNER[0] + 2 * column, CORNER[1] - 2 * row)
            part = ramp()[row : row + 10, column : column + 15]
            write_raster(tmp_path / f"tile_{row}_{column}.tif", part, 2, corner, tags=tags)
    joined = load(tmp_path / "tile_*.tif", holes="open")
    assert np.array_equal(joined.nodes_m, load(write_raster(tmp_path / "a.tif", ramp(), 2)).nodes_m)


def test_tiles_may_share_their_edge_and_differ_in_cell_size(tmp_path):
    fine = write_raster(tmp_path / "fine.tif", np.full((20, 21), 7, "f4"))
    east = (CORNER[0] + 20, CORNER[1])
    coarse = write_raster(tmp_path / "coarse.tif", np.full((5, 5), 9, "f4"), 4, east)
    heights_m = cell_centres(load([fine, coarse], holes="open"))[..., 2]
    assert heights_m.shape == (20, 40)
    assert heights_m[:, :21] == pytest.approx(7)
    assert heights_m[:, 21:] == pytest.approx(9)


@pytest.mark.parametrize("marked_by", ["nodata", "nan", "mask", "setting"])
def test_report_21_missing_cells_are_filled_or_left_open(tmp_path, marked_by):
    heights, hole = ramp(), np.zeros((20, 30), bool)
    hole[8:12, 10:16] = True
    heights[hole] = {"nodata": -9999, "nan": np.nan, "mask": 0, "setting": -1}[marked_by]
    nodata = -9999 if marked_by == "nodata" else None
    path = write_raster(tmp_path / "a.tif", heights, nodata=nodata)
    if marked_by == "mask":
        with rasterio.open(path, "r+") as dataset:
            dataset.write_mask(~hole)
    settings = {"nodata": -1} if marked_by == "setting" else {}

    filled = load(path, **settings)
    assert cell_centres(filled)[..., 2] == pytest.approx(ramp(), abs=0.05)
    assert area_m2(triangulate(filled)) == pytest.approx(600)
    assert area_m2(triangulate(load(path, holes="open", **settings))) == pytest.approx(600 - 5 * 7)


def test_report_21_an_undeclared_minus_9999_is_a_hole_with_a_warning(tmp_path):
    heights = ramp()
    heights[5, 5] = -9999
    with pytest.warns(SensorscapeWarning, match="cells of -9999 are taken as holes"):
        assert load(write_raster(tmp_path / "a.tif", heights)).elevation_m == (462, 529)


def test_report_22_wide_gaps_in_a_large_map_are_filled():
    heights = ramp(2000, 3000)
    heights[300:1500, 500:2200] = np.nan
    heights[np.random.default_rng(0).random(heights.shape) < 0.05] = np.nan
    error = np.abs(fill_holes(heights) - ramp(2000, 3000))
    assert error.max() < 0.01 * np.ptp(ramp(2000, 3000))


def test_report_27_a_crop_of_a_huge_raster_reads_only_its_window(tmp_path):
    path = tmp_path / "huge.tif"
    with rasterio.open(
        path, "w", driver="GTiff", width=20_000, height=20_000, count=1, dtype="float32", crs=UTM,
        transform=Affine(1, 0, CORNER[0], 0, -1, CORNER[1]), tiled=True, sparse_ok=True,
    ) as dataset:  # fmt: skip
        dataset.write(np.full((400, 400), 77, "f4"), 1, window=Window(9800, 9800, 400, 400))
    code = (
        "import sys, tracemalloc, sensorscape, sensorscape.sim.terrain.terrain as t\n"
        "tracemalloc.start()\n"
        "settings = sensorscape.TerrainSettings(elevation=sys.argv[1], size_m=(300, 300))\n"
        "print(*t.load_terrain(settings).elevation_m, tracemalloc.get_traced_memory()[1])"
    )
    output = subprocess.check_output([sys.executable, "-P", "-c", code, path])
    low, high, peak_bytes = map(float, output.split())
    assert low == high == 77
    assert peak_bytes < 0.02 * 20_000**2 * 4
    with pytest.raises(InputError, match=r"above the limit .* crop it with size_m"):
        load(path)


def test_a_crop_lies_around_its_centre(tmp_path):
    centre = (CORNER[0] + 20.25, CORNER[1] - 8.5)
    lonlat = pyproj.Transformer.from_crs(UTM, 4326, always_xy=True).transform(*centre)
    terrain = load(write_raster(tmp_path / "a.tif", ramp()), size_m=(10, 6), centre_lonlat=lonlat)
    assert terrain.georeference.origin_m == pytest.approx((*centre, 500 + 19.75 - 16), abs=1e-3)
    assert terrain.bounds_m == pytest.approx(np.array([[-5, -3], [5, 3]]), abs=1e-3)


def test_a_coarser_cell_size_averages(tmp_path):
    terrain = load(write_raster(tmp_path / "a.tif", ramp()), cell_size_m=2)
    assert terrain.size_m == pytest.approx((30, 20))
    expected = ramp().reshape(10, 2, 15, 2).mean(axis=(1, 3))
    assert cell_centres(terrain)[..., 2] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("content", "expected"),
    [(None, "no such file"), (b"", "cannot be read as a map"), (b"II*\0" * 9, "cannot be read")],
)
def test_an_unusable_file_is_named(tmp_path, content, expected):
    if content is not None:
        (tmp_path / "a.tif").write_bytes(content)
    with pytest.raises(InputError, match=rf"a\.tif: {expected}"):
        load(tmp_path / "a.tif")


def test_a_partial_download_is_named(tmp_path):
    path = tmp_path / "a.tif"
    write_raster(path, ramp(300, 300))
    path.write_bytes(path.read_bytes()[:100_000])
    with pytest.raises(InputError, match=r"a\.tif: cannot be read"):
        load(path)


def test_a_crop_off_the_map_says_where_the_map_is(tmp_path):
    with pytest.raises(InputError, match=r"does not overlap .* longitude from 15\.0000"):
        load(write_raster(tmp_path / "a.tif", ramp()), size_m=(9, 9), centre_lonlat=(48.7, 15))


def test_a_picture_in_place_of_heights_is_pointed_out(tmp_path):
    path = write_raster(tmp_path / "a.tif", np.full((3, 4, 4), 90, np.uint8), photometric="RGB")
    with pytest.warns(SensorscapeWarning, match="holds colours"):
        load_terrain(TerrainSettings(elevation=path))


def test_a_cell_size_larger_than_the_ground_is_refused(tmp_path):
    path = write_raster(tmp_path / "a.tif", ramp())
    with pytest.raises(
        InputError, match=r"a\.tif: .* 30 × 20 m, .* smaller than cell_size_m = 500"
    ):
        load(path, cell_size_m=500)
    with pytest.raises(InputError, match="8 × 8 m, which is smaller than cell_size_m = 10"):
        load(path, cell_size_m=10, size_m=(8, 8))
    with pytest.raises(InputError, match=r"cell_size_m.*is larger than size_m"):
        TerrainSettings(provider="hills.py", size_m=(50, 50), cell_size_m=100)


@pytest.mark.parametrize(
    ("cell_m", "settings", "message"),
    [
        (1, {"cell_size_m": 25}, "narrower than cell_size_m"),
        (30, {"cell_size_m": 1}, "has cells of 30 m, which cell_size_m = 1 does not make finer"),
        (30, {"size_m": (2, 2)}, "the crop of 2 × 2 m is a mere slope"),
        (1e5, {}, "a ground of 3,000 km, but the scene is flat"),
    ],
)
def test_sizes_that_are_hardly_meant_are_pointed_out(tmp_path, cell_m, settings, message):
    path = write_raster(tmp_path / "a.tif", ramp(), cell_m, (CORNER[0] - 15 * cell_m, CORNER[1]))
    with pytest.warns(SensorscapeWarning, match=message):
        load(path, **settings)
