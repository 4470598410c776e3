"""What every back end must do."""

import dataclasses
from contextlib import closing

import numpy as np
import pytest

from sensorscape.sim.backends.choosing import RENDERERS
from sensorscape.sim.geometry.poses import TimedPoses, pose
from sensorscape.sim.rays import Batch, Material, Mesh, RayTable, Snapshot
from sensorscape.sim.rays.cutouts import AlphaMask, Cutouts

from support.backends import backend_for
from support.worlds import CUBE, box, random_rays, thicket, wall

MATERIALS = tuple(Material(str(number)) for number in range(5))
ORIGIN = TimedPoses.single(np.eye(4))
AHEAD = RayTable(np.array([[1, 0, 0]], np.float32))


@pytest.fixture(
    params=["embree", "gpu", *(pytest.param(n, marks=pytest.mark.blender) for n in RENDERERS)]
)
def name(request):
    return request.param


@pytest.fixture
def trace(name, request):
    def load_and_trace(*batches, rays=AHEAD, poses=ORIGIN, near_m=0, far_m=1000):
        snapshot = Snapshot(batches, MATERIALS)
        with closing(backend_for(name, request, snapshot)) as backend:
            backend.load(snapshot)
            return backend.trace(rays, poses, near_m, far_m)

    return load_and_trace


def approx(range_m, name):
    return pytest.approx(range_m, rel=1e-3 if name == "eevee" else 1e-5, nan_ok=True)


def placed(mesh, at=(0, 0, 0)):
    return Batch(mesh, pose(at)[None, :3].astype(np.float32), np.ones(1, np.uint32))


def test_a_hit_has_its_range_normal_and_labels(trace, name):
    slanted = RayTable(np.array([[0.6, 0.8, 0], [-1, 0, 0]], np.float32))
    hits = trace(wall(3, instance=2**32 - 1, semantic=70_000, material=4), rays=slanted)
    assert hits.range_m == approx([5, np.nan], name)
    assert hits.normal[0] == pytest.approx([-1, 0, 0])
    assert hits.cos_incidence[0] == pytest.approx(0.6, abs=1e-4)
    labels = [hits.instance.tolist(), hits.semantic.tolist(), hits.material.tolist()]
    assert labels == [[2**32 - 1, 0], [70_000, 0], [4, 0]]


def test_range_limits_hold(trace, name):
    assert trace(wall(3), wall(9), near_m=5).range_m == approx([9], name)
    assert np.isnan(trace(wall(3), far_m=2.9).range_m).all()


def test_each_ray_takes_its_own_pose(trace, name):
    poses = TimedPoses(np.arange(2.0), np.array([pose((1, 0, 0)), pose((0, 0, 0), (0, 0, 180))]))
    rays = RayTable(AHEAD.directions.repeat(3, 0), pose_index=np.array([1, 0, 1]))
    assert trace(wall(3), wall(-7), rays=rays, poses=poses).range_m == approx([7, 2, 7], name)


@pytest.mark.parametrize("nearer_moves", [True, False])
def test_the_nearer_of_a_still_and_a_moving_surface_wins(trace, nearer_moves):
    near, far = wall(3, instance=5, animated=nearer_moves), wall(9, animated=not nearer_moves)
    assert trace(near, far).instance.tolist() == [5]


def test_empty_scenes_and_degenerate_instances_are_misses(trace, name):
    broken = (box((5, 0, 0), 0), box((np.nan, 0, 0), 1))
    assert np.isnan([trace().range_m, trace(*broken).range_m]).all()
    assert trace(*broken, wall(8)).range_m == approx([8], name)


def test_no_ray_slips_between_triangles(trace, name):
    towards = np.concatenate([CUBE.vertices_m, CUBE.vertices_m[CUBE.triangles[:, :2]].mean(1)])
    if name == "eevee":  # one view is enough, and each takes seconds
        towards = towards[(towards >= 0).all(axis=1)]
    rays = RayTable(towards / np.linalg.norm(towards, axis=1)[:, None])
    assert np.isfinite(trace(box((0, 0, 0), 7), rays=rays).range_m).all()


def test_the_thread_count_changes_no_byte(trace, monkeypatch):
    results = []
    for threads in ("1", "3"):
        monkeypatch.setenv("SENSORSCAPE_THREADS", threads)
        hits = trace(thicket(100), wall(50), rays=random_rays(30_000, ahead=30))
        results.append([array.tobytes() for array in vars(hits).values()])
    assert results[0] == results[1]


def test_a_bad_pose_index_is_caught_before_the_kernel(trace):
    with pytest.raises(ValueError, match="pose index"):
        trace(wall(3), rays=RayTable(AHEAD.directions, pose_index=np.array([1])))


def test_ranges_ids_and_normals_agree_with_open3d(trace, name, open3d):
    batch, rays = thicket(), random_rays(400_000, ahead=8 if name == "eevee" else 0)
    flat = batch.mesh.copied_to(batch.world_from_mesh)
    judge = open3d.t.geometry.RaycastingScene()
    judge.add_triangles(flat.vertices_m, flat.triangles)
    by_open3d = judge.cast_rays(np.hstack([0 * rays.directions, rays.directions]))
    range_m = np.where(np.isinf(by_open3d["t_hit"].numpy()), np.nan, by_open3d["t_hit"].numpy())

    hits = trace(batch, rays=rays)
    if name == "eevee":  # most of these triangles are a few pixels wide
        assert np.isclose(hits.range_m, range_m, rtol=0.01, equal_nan=True).mean() > 0.8
        both = np.isclose(hits.range_m, range_m, rtol=1e-4)
        assert (hits.instance == by_open3d["primitive_ids"].numpy() // 1000 + 1)[both].mean() > 0.99
        return
    assert np.isclose(hits.range_m, range_m, rtol=0, atol=1e-3, equal_nan=True).mean() >= 0.9999
    both = np.abs(hits.range_m - range_m) < 1e-3
    assert both.mean() > 0.4
    assert (hits.instance == by_open3d["primitive_ids"].numpy() // 1000 + 1)[both].mean() > 0.9999
    alignment = np.abs((hits.normal * by_open3d["primitive_normals"].numpy()).sum(axis=1))
    assert (alignment[both] > 0.9999).mean() > 0.999


def test_nan_vertices_and_triangles_without_area_are_passed_over(trace, name):
    corners = [
        [[2, -1, -1], [2, 1, -1], [np.nan, 0, 1]],
        [[3, 0, 0], [3, 0, 0], [3, 0, 0]],
        [[4, -1, 0], [4, 0, 0], [4, 1, 0]],
        [[5, -1, -1], [5, 1, -1], [np.inf, 0, 1]],
        [[6, -1, -1], [6, 1, -1], [6, 0, 1]],
    ]
    assert trace(placed(Mesh.of(corners, np.arange(15)))).range_m == approx([6], name)
    assert np.isnan(trace(placed(Mesh.of(corners[:1], np.arange(3)))).range_m).all()


def test_no_rays_give_no_hits(trace):
    assert len(trace(wall(3), rays=RayTable(np.zeros((0, 3), np.float32))).range_m) == 0


@pytest.mark.parametrize(
    ("away", "in_mesh"),
    [(0, True), (1, True), (1, False)],
    ids=["near", "far vertices", "far instance"],
)
def test_no_ray_leaks_through_ground_even_4_km_from_the_origin(trace, name, away, in_mesh):
    far_m, random = away * np.array([4000.0, -4000.0, 300.0]), np.random.default_rng(0)
    index = np.arange(60 * 60).reshape(60, 60)
    vertices_m = np.column_stack([*np.divmod(index.ravel(), 60), random.uniform(0, 0.1, 3600)])
    a, b, c, d = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
    mesh = Mesh.of(vertices_m + in_mesh * far_m, np.stack([a, b, c, a, c, d], -1).reshape(-1, 3))
    corners_m = vertices_m[mesh.triangles]
    shares = (0, 0.001, 0.5)
    edges_m = np.roll(corners_m, 1, axis=1) - corners_m
    targets_m = np.reshape([corners_m + share * edges_m for share in shares], (-1, 3))
    targets_m = targets_m[(np.abs(targets_m[:, :2] - 29.5) < 29).all(axis=1)]
    eye_m = np.array([30, 30, 40])
    towards = (targets_m - eye_m) / np.linalg.norm(targets_m - eye_m, axis=1)[:, None]
    hits = trace(
        placed(mesh, (not in_mesh) * far_m),
        rays=RayTable(towards),
        poses=TimedPoses.single(pose(far_m + eye_m)),
    )
    assert np.abs(hits.range_m - np.linalg.norm(targets_m - eye_m, axis=1)).max() < (
        0.2 if name == "eevee" else 0.002
    )


def card(mask):
    """A square at x = 5 whose y and z, from -4 to 4, are also its u and v."""
    corners = np.array([[5, -4, -4], [5, 4, -4], [5, 4, 4], [5, -4, 4]])
    mesh = Mesh.of(corners, np.array([[0, 1, 2], [0, 2, 3]]))
    cutouts = Cutouts.of(corners[mesh.triangles][..., 1:], mesh.material_slots, [mask])
    return placed(dataclasses.replace(mesh, cutouts=cutouts))


def depths_through(uvs, card, trace):
    towards = np.column_stack([np.ones(len(uvs)), uvs / 5])
    lengths = np.linalg.norm(towards, axis=1)
    return trace(card, wall(10), rays=RayTable(towards / lengths[:, None])).range_m / lengths


@pytest.mark.parametrize(
    ("extension", "padding"),
    [("repeat", "wrap"), ("extend", "edge"), ("clip", "constant"), ("mirror", "symmetric")],
)
def test_report_5_rays_stop_at_a_leaf_or_go_on_according_to_the_texel(
    trace, name, extension, padding
):
    texels = np.random.default_rng(0).choice(np.array([0, 255], np.uint8), (5, 7))
    expected = np.pad(texels, ((20, 15), (28, 21)), padding)
    row, column = np.indices(expected.shape).reshape(2, -1)
    uvs = np.column_stack([(column + 0.3) / 7 - 4, (row + 0.8) / 5 - 4])
    mask = AlphaMask(texels, extension=extension, nearest=True)
    assert depths_through(uvs, card(mask), trace) == approx(np.where(expected.ravel(), 5, 10), name)


def test_a_smooth_mask_is_cut_where_it_crosses_its_threshold(trace, name):
    mask = AlphaMask(np.array([[0, 200]], np.uint8), solid_levels=(50, 255))
    beside = 0.02 if name == "eevee" else 0.001  # a pixel is 0.009
    uvs = np.array([[0.375 - beside, 0], [0.375 + beside, 0]])
    assert depths_through(uvs, card(mask), trace) == approx([10, 5], name)
