import tracemalloc

import numpy as np
import pytest
import rasterio
from affine import Affine

from sensorscape import InputError, StreamingSettings, TerrainSettings
from sensorscape.sim.backends.choosing import open_backend
from sensorscape.sim.backends.ground import Ground
from sensorscape.sim.geometry.poses import TimedPoses, pose
from sensorscape.sim.geometry.views import Area, Viewpoint
from sensorscape.sim.landscape.ground import StreamedGround, colors_at
from sensorscape.sim.landscape.store import Store
from sensorscape.sim.rays import Batch, Mesh, RayTable, Snapshot
from sensorscape.sim.terrain.surface import triangulate
from sensorscape.sim.terrain.terrain import load_terrain

from support.rasters import UTM, write_raster
from support.sites import hills, site

EVERYWHERE = Area((-1e5, -1e5), (1e5, 1e5))


def stream(settings, height_error_m=0.2, budget=1 << 28):
    return StreamedGround(settings, StreamingSettings(height_error_m=height_error_m), Store(budget))


def from_eye(*eye_m):
    return Viewpoint.all_round(np.array(eye_m, float), np.array([eye_m], float), 0)


def snapshot_of(meshes):
    in_place, ids = np.eye(4, dtype="f4")[None, :3], np.ones(1, "u4")
    return Snapshot(tuple(Batch(mesh, in_place, ids) for mesh in meshes))


def traced(patches):
    return Ground(snapshot_of(patch.mesh for patch in patches))


def places_on(ground, count=20_000):
    return np.random.default_rng(0).uniform(*ground.bounds_m * 1.02, (count, 2)).astype("f4")


@pytest.fixture
def rough(tmp_path):
    return TerrainSettings(elevation=write_raster(tmp_path / "hills.tif", hills()))


@pytest.mark.parametrize(
    ("raster", "crop"),
    [
        ({}, {}),
        ({}, {"size_m": (301.002, 130.7)}),
        ({"crs": "EPSG:4326", "cell": 1e-4, "corner": (15, 60)}, {}),
    ],
)
def test_in_full_detail_it_is_the_terrain_that_is_built_whole(tmp_path, raster, crop):
    path = write_raster(tmp_path / "a.tif", hills(300, 340, bumps_m=0.2), **raster)
    settings = TerrainSettings(elevation=path, **crop)
    ground, terrain = stream(settings), load_terrain(settings)
    surface, places_m = triangulate(terrain), places_on(ground)
    whole = Ground(snapshot_of([Mesh.of(surface.vertices_m, surface.triangles)]))
    expected_m = whole.height_m(places_m)
    assert ground.provider.georeference == terrain.georeference
    assert 0.02 < np.isnan(expected_m).mean() < 0.1
    np.testing.assert_allclose(
        traced(ground.patches(EVERYWHERE)).height_m(places_m), expected_m, atol=1e-4
    )
    assert (
        np.mean(np.isclose(ground.height_m(places_m), expected_m, atol=1e-3, equal_nan=True))
        > 0.9995
    )
    slopes_deg = ground.slope_deg(places_m), whole.slope_deg(places_m)
    assert np.mean(np.isclose(*slopes_deg, atol=0.05, equal_nan=True)) > 0.999


@pytest.mark.parametrize("eye_m", [(-250, 200, 20), (0, 0, 2), (262, -205, 5), (100, 40, 50)])
def test_levels_share_every_edge(rough, eye_m):
    ground = stream(rough, height_error_m=0.5)
    patches = ground.patches(from_eye(*eye_m))
    assert len({patch.leaf.square.level for patch in patches}) > 1
    corners = np.concatenate([p.mesh.vertices_m[p.mesh.triangles] for p in patches])
    areas = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])[:, 2] / 2
    assert areas.min() > 0 and areas.sum(dtype=float) == pytest.approx(530 * 420)
    points, numbers = np.unique(corners.view("V12"), return_inverse=True)
    edges = np.sort([numbers.reshape(-1, 3), np.roll(numbers.reshape(-1, 3), 1, axis=1)], axis=0)
    keys, uses = np.unique(edges[0] * len(points) + edges[1], return_counts=True)
    open_ends = points.view("f4").reshape(-1, 3)[np.ravel(np.divmod(keys[uses != 2], len(points)))]
    assert (np.abs(open_ends[:, :2]) == (265, 210)).any(axis=1).all()


def test_a_dense_sweep_over_level_borders_finds_no_gap(rough):
    eye_m = np.array([-240, 190, 90.0])
    patches = stream(rough, height_error_m=0.5).patches(from_eye(*eye_m))
    vertices_m = np.concatenate([p.mesh.vertices_m for p in patches if p.leaf.coarser])
    lines_m = [np.unique([p.bounds_m[:, axis] for p in patches])[1:-1] for axis in (0, 1)]
    on_border = np.isin(vertices_m[:, 0], lines_m[0]) | np.isin(vertices_m[:, 1], lines_m[1])
    targets_m = vertices_m[on_border & (np.abs(vertices_m[:, :2]) < (260, 205)).all(axis=1)]
    targets_m = targets_m.repeat(300, axis=0).astype(float)
    spreads_m = np.resize([[1, 1e-5, 0], [1e-5, 1, 0], [1, 0.01, 0], [0.01, 1, 0]], targets_m.shape)
    offsets = targets_m + np.random.default_rng(0).normal(0, spreads_m) - eye_m
    backend = open_backend("embree")
    backend.load(snapshot_of(patch.mesh for patch in patches))
    rays = RayTable(offsets / np.linalg.norm(offsets, axis=1, keepdims=True))
    hits = backend.trace(rays, TimedPoses.single(pose(eye_m)), 0, 1e4)
    assert len(rays) > 100_000 and not np.isnan(hits.range_m).any()


@pytest.mark.parametrize("height_error_m", [0, 0.2, 1])
def test_the_ground_keeps_within_the_stated_height_error(rough, height_error_m):
    ground, eye_m = stream(rough, height_error_m), (-250, 200, 30)
    patches, places_m = ground.patches(from_eye(*eye_m)), places_on(ground, 200_000)
    true_m = ground.height_m(places_m)
    distances_m = np.linalg.norm(np.column_stack([places_m, true_m]) - eye_m, axis=1)
    errors_m = np.abs(traced(patches).height_m(places_m) - true_m)
    assert np.nanmax(errors_m - height_error_m * distances_m / 100) < 1e-3
    assert (len(patches) == 9 * 7) == (height_error_m == 0)


def test_a_hole_wider_than_a_block_is_filled_or_left_open(tmp_path):
    heights = 100 + np.mgrid[:700, :700][1].astype("f4") / 20
    heights[200:560, 200:560] = np.nan
    path, line_m = write_raster(tmp_path / "a.tif", heights), np.outer(np.arange(-300, 300), (1, 0))
    filled = stream(TerrainSettings(elevation=path))
    assert np.abs(np.diff(filled.height_m(line_m))).max() < 0.3
    assert np.isnan(filled.soil_height_m(line_m)).sum() in (361, 362)
    opened = stream(TerrainSettings(elevation=path, holes="open"))
    assert np.isnan(traced(opened.patches(EVERYWHERE)).height_m(line_m)).sum() in (361, 362)


def test_imagery_is_tiled_to_match(tmp_path):
    ground = stream(site(tmp_path)["terrain"])
    places_m = places_on(ground) * 0.97
    pictures = ground.pictures(ground.patches(from_eye(200, 0, 10)))
    expected = np.column_stack([(places_m[:, 0] + 265) * 0.4, (210 - places_m[:, 1]) * 0.5])
    assert np.abs(colors_at(pictures, places_m)[:, :2] * 255 - expected).max() < 2


def test_a_map_far_larger_than_memory_is_read_by_window(tmp_path):
    side = 200_000  # 160 GB of floats
    with rasterio.open(
        tmp_path / "huge.tif", "w", driver="GTiff", width=side, height=side, count=1,
        crs=UTM, transform=Affine(0.5, 0, 450_000, 0, -0.5, 5_400_000), tiled=True, sparse_ok=True,
        dtype="float32", blockxsize=1024, blockysize=1024, bigtiff="yes",
    ) as dataset:  # fmt: skip
        dataset.write(np.full((1, 9, 9), 7, "f4"), window=((1000, 1009), (1000, 1009)))
    tracemalloc.start()
    ground = stream(TerrainSettings(elevation=str(tmp_path / "huge.tif")), budget=1 << 24)
    place_m = np.array([[-49_498, 49_498, 0]])
    assert traced(ground.patches(Area.around(place_m, 100))).height_m(
        place_m[:, :2]
    ) == pytest.approx(7)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 100e6
    with pytest.raises(InputError, match=r"one view needs more than .* Lower the sensor's range"):
        ground.patches(Area.around(place_m, 5000))


def test_distant_ground_comes_from_the_overviews(tmp_path):
    path = write_raster(tmp_path / "a.tif", np.full((1024, 1024), 50, "f4"), tiled=True)
    with rasterio.open(path, "r+") as dataset:
        dataset.build_overviews([2, 4, 8, 16])
    with rasterio.open(path, "r+") as dataset:
        dataset.write(np.full((1, 1024, 1024), 60, "f4"))
    ground = stream(TerrainSettings(elevation=path))
    assert ground.height_m(np.zeros((1, 2))) == 0
    distant = traced(ground.patches(from_eye(0, 0, 3000)))
    assert distant.height_m(np.zeros((1, 2))) == pytest.approx([-10], abs=1e-4)
