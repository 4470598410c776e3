"""Movers within a sweep, on both of the fast back ends."""

from dataclasses import replace

import numpy as np
import pytest

import sensorscape as ss
from sensorscape.sim.geometry.poses import pose
from sensorscape.sim.rays import Mesh, Snapshot

from support.worlds import CUBE, ChangingWorld, agreement, box, random_rays, thicket, wall

ORIGIN = ss.TimedPoses.single(np.eye(4))


@pytest.fixture(params=["embree", "gpu"])
def name(request):
    if request.param == "gpu":
        request.getfixturevalue("adapter")
    return request.param


pytestmark = pytest.mark.filterwarnings("ignore:The back end 'gpu' runs on")


def sweep_in(batches_at, name, index=1, **settings):
    lidar = ss.LidarSettings(name="top", model="grid", beams=16, columns=720, **settings)
    rig = ss.RigSettings(name="rig", waypoints_m=[(0, 0, 0)], lidar=[lidar])
    simulation = ss.Simulation(
        ChangingWorld(batches_at), ss.Scenario(rig=[rig], backend=name, ideal=True)
    )
    sweep = simulation["rig/top"].sample(index)
    assert len(sweep.range) > 1000
    return sweep, sweep.time_s + sweep.time.astype(float)


def room_at(matrix, size=(20, 30, 40), **labels):
    placement = (matrix[:3] * (*size, 1))[None].astype(np.float32)
    return replace(box((0, 0, 0), 1, animated=True, **labels), world_from_mesh=placement)


@pytest.mark.parametrize("slices", [1, 8])
@pytest.mark.parametrize("turn_deg_s", [0, 40, 900])
def test_a_rigid_body_is_met_where_it_is_at_each_firing(name, turn_deg_s, slices):
    def pose_at(time_s):
        return pose((30 * time_s - 4, 9 * time_s, 0), (0, 0, turn_deg_s * time_s))

    sweep, times_s = sweep_in(lambda t: [room_at(pose_at(t))], name, time_slices=slices)
    assert len(sweep.range) == 16 * 720
    inverses = np.linalg.inv([pose_at(time_s) for time_s in times_s])
    local = np.einsum("nij,nj->ni", inverses[:, :3, :3], sweep.xyz) + inverses[:, :3, 3]
    beyond_m = np.abs(local) - (10, 15, 20)
    assert np.abs(beyond_m.max(axis=1)).max() < (4e-3 if turn_deg_s else 1e-4)
    # The intensity shows that normals turn with the body.
    sight = np.einsum("nij,nj->ni", inverses[:, :3, :3], sweep.xyz / sweep.range[:, None])
    cosines = np.abs(sight[np.arange(len(sight)), beyond_m.argmax(axis=1)])
    fading = 1 + (sweep.range / ss.LidarSettings.half_intensity_m) ** 2
    assert np.quantile(np.abs(sweep.intensity * fading / 0.8 - cosines), 0.99) < 2e-3


def test_a_jump_is_not_smeared(name):
    sweep, times_s = sweep_in(lambda t: [room_at(pose((-4 if t < 0.135 else 4, 0, 0)))], name)
    offsets_m = np.where(times_s < 0.1375 - 1e-6, -4, 4)
    beyond_m = np.abs(sweep.xyz - np.outer(offsets_m, (1, 0, 0))) - (10, 15, 20)
    assert np.abs(beyond_m.max(axis=1)).max() < 1e-4


def test_a_mover_keeps_its_motion_while_others_come_and_go(name):
    def batches(time_s):
        guest = replace(box((0, 0, 9), 1, animated=True), source="guest")
        room = replace(room_at(pose((30 * time_s - 4, 0, 0))), source="room")
        return [guest, room] if int(time_s * 80) % 2 else [room]

    sweep, times_s = sweep_in(batches, name)
    beyond_m = np.abs(sweep.xyz - np.outer(30 * times_s - 4, (1, 0, 0))) - (10, 15, 20)
    assert np.abs(beyond_m.max(axis=1)).max() < 1e-4


def test_a_back_end_that_follows_deforming_meshes_gives_the_hits_of_a_new_one(name):
    random, crown, rays = np.random.default_rng(3), thicket(4), random_rays(4000)
    follower, still = ss.open_backend(name), wall(70)
    shapes = [crown.mesh.vertices_m * 9 + random.normal(0, 1, (3000, 3)) for _ in range(4)]
    shapes[2][:300] = np.nan
    meshes = [Mesh.of(vertices_m, crown.mesh.triangles) for vertices_m in shapes] + [CUBE]
    for first, second in random.integers(0, len(meshes), (14, 2)):
        movers = (
            replace(crown, mesh=meshes[number], animated=True, source=source)
            for number, source in ((first, "a"), (second, "a" if first % 2 else "b"))
        )
        snapshot, fresh = Snapshot((still, *movers)), ss.open_backend("embree")
        follower.load(snapshot), fresh.load(snapshot)
        assert agreement(*(b.trace(rays, ORIGIN, 0, 200) for b in (follower, fresh))) > 0.998


@pytest.mark.parametrize("turn_deg", [0, 50, 170])
def test_a_deforming_mesh_is_up_to_date_for_any_narrow_bundle_of_rays(turn_deg):
    """Embree refits only the meshes that the rays of a trace may meet."""
    random, follower = np.random.default_rng(turn_deg), ss.open_backend("embree")
    places_m, hit_count = random.uniform(-9, 9, (12, 3)), 0
    for _ in range(25):
        meshes = (Mesh.of(CUBE.vertices_m * random.uniform(1, 5), CUBE.triangles) for _ in places_m)
        snapshot = Snapshot(
            tuple(
                replace(box(place_m, (1, 2, 0.5), n + 1, animated=True), mesh=mesh, source=str(n))
                for n, (place_m, mesh) in enumerate(zip(places_m, meshes, strict=True))
            )
        )
        fresh = ss.open_backend("embree")
        follower.load(snapshot), fresh.load(snapshot)
        rays = replace(random_rays(300, ahead=12), pose_index=np.arange(300) % 2)
        for angles in random.uniform(0, 360, (2, 3)):
            first = pose(random.uniform(-3, 3, 3), angles)
            poses = ss.TimedPoses(
                np.zeros(2), np.array([first, first @ pose((0, 1, 0), (0, 0, turn_deg))])
            )
            ours, theirs = (backend.trace(rays, poses, 0, 99) for backend in (follower, fresh))
            assert agreement(ours, theirs) == 1
            hit_count += np.isfinite(ours.range_m).sum()
    assert hit_count > 500
