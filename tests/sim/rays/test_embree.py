import numpy as np
import pytest

from sensorscape.sim.poses import TimedPoses, pose
from sensorscape.sim.rays import Batch, Mesh, RayTable, Snapshot, open_backend

from support.worlds import CUBE, box, wall

ORIGIN = TimedPoses.single(np.eye(4))
AHEAD = RayTable(np.array([[1, 0, 0]], np.float32))


def trace(*batches, rays=AHEAD, poses=ORIGIN, near_m=0, far_m=1000):
    backend = open_backend("embree")
    backend.load(Snapshot(batches))
    return backend.trace(rays, poses, near_m, far_m)


def random_rays(count):
    directions = np.random.default_rng(1).normal(size=(count, 3))
    return RayTable((directions / np.linalg.norm(directions, axis=1)[:, None]).astype(np.float32))


def thicket(count=300):
    """Turned, stretched and mirrored copies of a cloud of triangles."""
    random = np.random.default_rng(0)
    corners = random.normal(0, 1.5, (1000, 1, 3)) + random.normal(0, 0.2, (1000, 3, 3))
    places = zip(
        random.uniform(-40, 40, (count, 3)), random.uniform(0, 360, (count, 3)), strict=True
    )
    placements = np.array([pose(*place)[:3] for place in places])
    placements[:, :, :3] *= random.uniform(0.5, 2, (count, 1, 3)) * random.choice(
        [-1, 1], (count, 1, 3)
    )
    ids = np.arange(1, count + 1, dtype=np.uint32)
    return Batch(Mesh.of(corners, np.arange(3000)), placements.astype(np.float32), ids)


def test_a_hit_has_its_range_normal_and_labels():
    slanted = RayTable(np.array([[0.6, 0.8, 0], [-1, 0, 0]], np.float32))
    hits = trace(wall(3, instance=2**32 - 1, semantic=70_000, material=4), rays=slanted)
    assert hits.range_m == pytest.approx([5, np.nan], nan_ok=True)
    assert hits.normal[0] == pytest.approx([-1, 0, 0])
    assert hits.cos_incidence[0] == pytest.approx(0.6)
    labels = [hits.instance.tolist(), hits.semantic.tolist(), hits.material.tolist()]
    assert labels == [[2**32 - 1, 0], [70_000, 0], [4, 0]]


def test_range_limits_hold():
    assert trace(wall(3), wall(9), near_m=5).range_m == pytest.approx([9])
    assert np.isnan(trace(wall(3), far_m=2.9).range_m).all()


def test_each_ray_takes_its_own_pose():
    poses = TimedPoses(np.arange(2.0), np.array([pose((1, 0, 0)), pose((0, 0, 0), (0, 0, 180))]))
    rays = RayTable(AHEAD.directions.repeat(3, 0), pose_index=np.array([1, 0, 1]))
    assert trace(wall(3), wall(-7), rays=rays, poses=poses).range_m == pytest.approx([7, 2, 7])


@pytest.mark.parametrize("nearer_moves", [True, False])
def test_the_nearer_of_a_still_and_a_moving_surface_wins(nearer_moves):
    near, far = wall(3, instance=5, animated=nearer_moves), wall(9, animated=not nearer_moves)
    assert trace(near, far).instance.tolist() == [5]


def test_empty_scenes_and_degenerate_instances_are_misses():
    broken = (box((5, 0, 0), 0), box((np.nan, 0, 0), 1))
    assert np.isnan([trace().range_m, trace(*broken).range_m]).all()
    assert trace(*broken, wall(8)).range_m == pytest.approx([8])


def test_no_ray_slips_between_triangles():
    towards = np.concatenate([CUBE.vertices_m, CUBE.vertices_m[CUBE.triangles[:, :2]].mean(1)])
    rays = RayTable(towards / np.linalg.norm(towards, axis=1)[:, None])
    assert np.isfinite(trace(box((0, 0, 0), 7), rays=rays).range_m).all()


def test_the_thread_count_changes_no_byte(monkeypatch):
    results = []
    for threads in ("1", "3"):
        monkeypatch.setenv("SENSORSCAPE_THREADS", threads)
        hits = trace(thicket(), rays=random_rays(30_000))
        results.append([array.tobytes() for array in vars(hits).values()])
    assert results[0] == results[1]


def test_a_bad_pose_index_is_caught_before_the_kernel():
    with pytest.raises(ValueError, match="pose index"):
        trace(wall(3), rays=RayTable(AHEAD.directions, pose_index=np.array([1])))


def test_ranges_ids_and_normals_agree_with_open3d(open3d):
    batch, rays = thicket(), random_rays(400_000)
    flat = batch.mesh.copied_to(batch.world_from_mesh)
    judge = open3d.t.geometry.RaycastingScene()
    judge.add_triangles(flat.vertices_m, flat.triangles)
    theirs = judge.cast_rays(np.hstack([0 * rays.directions, rays.directions]))
    range_m = np.where(np.isinf(theirs["t_hit"].numpy()), np.nan, theirs["t_hit"].numpy())

    hits = trace(batch, rays=rays)
    assert np.isclose(hits.range_m, range_m, rtol=0, atol=1e-3, equal_nan=True).mean() >= 0.9999
    both = np.abs(hits.range_m - range_m) < 1e-3
    assert both.mean() > 0.4
    assert (hits.instance == theirs["primitive_ids"].numpy() // 1000 + 1)[both].mean() > 0.9999
    alignment = np.abs((hits.normal * theirs["primitive_normals"].numpy()).sum(axis=1))
    assert (alignment[both] > 0.9999).mean() > 0.999
