import numpy as np
import pytest

from sensorscape import LidarSettings
from sensorscape.sim.rays import Material

from support.worlds import StillWorld, room, simulate, wall


def lidar(world, rig=None, seed=0, **settings):
    sensors = [LidarSettings(name="top", **settings)]
    return simulate(world, seed, lidar=sensors, **(rig or {}))["rig/top"]


def elevations_deg(sweep):
    return np.degrees(np.arcsin(sweep.xyz[:, 2] / sweep.range))


@pytest.mark.parametrize(
    ("model", "rings", "points", "top_deg"),
    [("vlp16", 16, 28_935, 15), ("os1_128", 128, 131_072, 21.2)],
)
def test_a_sweep_is_one_clockwise_turn_with_rings_from_the_bottom(model, rings, points, top_deg):
    sweep = lidar(StillWorld(room()), model=model, ideal=True).sample(3)
    assert len(sweep.range) == pytest.approx(points, abs=16)
    assert sweep.time_s == pytest.approx(0.3)
    assert (sweep.ring.dtype, sweep.time.dtype) == (np.uint16, np.float32)
    assert sweep.time[0] >= 0 and sweep.time[-1] < 0.1 and (np.diff(sweep.time) >= 0).all()
    assert elevations_deg(sweep) == pytest.approx(
        np.linspace(-top_deg, top_deg, rings)[sweep.ring], abs=1e-3
    )
    x, y, _ = sweep.xyz[sweep.ring == 0].T
    turned = np.unwrap(np.arctan2(y, x))
    assert turned[-1] - turned[0] == pytest.approx(-2 * np.pi, abs=0.01)
    assert np.abs(sweep.xyz).max(axis=1) == pytest.approx(10, abs=1e-4)


def test_successive_vlp16_sweeps_neither_drop_nor_repeat_a_firing():
    sensor = lidar(StillWorld(room()))
    times_s = np.concatenate(
        [s.time_s + s.time.astype(float) for s in map(sensor.sample, range(4))]
    )
    gaps_us = np.unique(np.round(np.diff(times_s) * 1e6, 1))
    assert gaps_us.tolist() == [2.3, 20.7]


@pytest.mark.parametrize(("model", "wall_x"), [("vlp16", 20), ("os1_128", -20)])
def test_report_8_motion_leaves_a_step_at_the_seam_that_deskewing_removes(model, wall_x):
    moving = {"waypoints_m": [(0, 0, 0), (100, 0, 0)], "speed_m_s": 10}
    sweep = lidar(StillWorld(wall(wall_x)), moving, model=model, ideal=True).sample(0)
    assert sweep.xyz[0, 0] - sweep.xyz[-1, 0] == pytest.approx(1.0, abs=0.005)
    assert sweep.xyz_world()[:, 0] == pytest.approx(wall_x, abs=1e-3)


def test_the_mount_moves_and_turns_the_lidar():
    mount = {"offset_m": (1, 0, -0.5), "rotation_deg": (0, 60, 0)}
    northward = {"waypoints_m": [(0, 0, 0), (0, 9, 0)]}
    sweep = lidar(StillWorld(room()), northward, ideal=True, **mount).sample(0)
    assert sweep.world_from_sensor[:3, 3] == pytest.approx((0, 1, -0.5))
    assert sweep.world_from_sensor[:3, 0] == pytest.approx((0, 0.5, -np.sqrt(0.75)))
    assert np.abs(sweep.xyz_world()).max(axis=1) == pytest.approx(10, abs=1e-4)


def test_noise_has_its_deviation_and_stays_on_the_ray():
    world = StillWorld(room())
    ideal, noisy = (lidar(world, ideal=i, range_noise_m=0.05).sample(0) for i in (True, False))
    error_m = noisy.range - ideal.range
    assert (error_m.mean(), error_m.std()) == pytest.approx((0, 0.05), abs=0.001)
    assert noisy.xyz / noisy.range[:, None] == pytest.approx(
        ideal.xyz / ideal.range[:, None], abs=1e-6
    )


def test_noise_depends_on_seed_and_sample_but_not_on_what_ran_before():
    world = StillWorld(room())
    used = lidar(world, model="os1_128")
    first, third = used.sample(0).range, used.sample(2).range
    assert np.array_equal(lidar(world, model="os1_128").sample(2).range, third)
    assert not np.array_equal(first, third)
    assert not np.array_equal(lidar(world, seed=1, model="os1_128").sample(2).range, third)


def test_intensity_follows_the_material_and_the_angle():
    materials = (Material("dark", (0.1,) * 3), Material("light", (0.8,) * 3))
    world = StillWorld(wall(5, material=0), wall(-5, material=1), materials=materials)
    sweep = lidar(world, ideal=True).sample(0)
    reflectance = np.where(sweep.xyz[:, 0] > 0, 0.1, 0.8)
    assert sweep.intensity == pytest.approx(reflectance * 5 / sweep.range, abs=1e-5)


def test_range_limits_can_be_set():
    sweep = lidar(StillWorld(wall(5)), ideal=True, min_range_m=7, max_range_m=20).sample(0)
    assert (sweep.range.min(), sweep.range.max()) == pytest.approx((7, 20), abs=0.05)


@pytest.mark.parametrize(
    ("duration_s", "rate_hz", "count"), [(1, 10, 10), (0.3, 10, 3), (0.31, 10, 4), (0.1, 2, 1)]
)
def test_samples_start_before_the_duration_ends(duration_s, rate_hz, count):
    assert lidar(StillWorld(), rate_hz=rate_hz).count(duration_s) == count
