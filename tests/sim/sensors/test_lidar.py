import numpy as np
import pytest

from sensorscape import InputError, LidarSettings, SensorscapeWarning, filters
from sensorscape.sim.rays import Material
from sensorscape.sim.sensors.lidar.presets import MODELS

from support.worlds import StillWorld, box, room, simulate, wall


def lidar(world, rig=None, seed=0, **settings):
    sensors = [LidarSettings(name="top", **settings)]
    return simulate(world, seed, lidar=sensors, **(rig or {}))["rig/top"]


def elevations_deg(sweep):
    return np.degrees(np.arcsin(sweep.xyz[:, 2] / sweep.range))


@pytest.mark.parametrize(
    ("model", "rings", "points", "top_deg"),
    [("vlp16", 16, 28_935, 15), ("os1_128", 128, 131_072, 21.2)],
)
def test_report_9_a_sweep_is_one_clockwise_turn_with_rings_and_times(model, rings, points, top_deg):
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


def test_report_10_intensity_follows_the_material_the_angle_and_the_range():
    materials = (Material("dark", (0.1,) * 3), Material("light", (0.0,) * 3, own_reflectance=0.8))
    world = StillWorld(wall(5, material=0), wall(-5, material=1), materials=materials)
    sweep = lidar(world, ideal=True).sample(0)
    reflectance = np.where(sweep.xyz[:, 0] > 0, 0.1, 0.8)
    cosine, fading = 5 / sweep.range, 1 / (1 + (sweep.range / 50) ** 2)
    assert sweep.intensity == pytest.approx(reflectance * cosine * fading, abs=1e-5)


def test_range_limits_can_be_set():
    sweep = lidar(StillWorld(wall(5)), ideal=True, min_range_m=7, max_range_m=20).sample(0)
    assert (sweep.range.min(), sweep.range.max()) == pytest.approx((7, 20), abs=0.05)


@pytest.mark.parametrize(
    ("duration_s", "rate_hz", "count"), [(1, 10, 10), (0.3, 10, 3), (0.31, 10, 4), (0.1, 2, 1)]
)
def test_samples_start_before_the_duration_ends(duration_s, rate_hz, count):
    assert lidar(StillWorld(), rate_hz=rate_hz).count(duration_s) == count


@pytest.mark.parametrize(
    ("model", "points_a_second", "low_deg", "high_deg", "width_deg"),
    [
        ("hdl32e", 694_444, -30.67, 10.67, 360),
        ("vlp32c", 578_704, -25, 15, 360),
        ("hdl64e", 1_333_333, -24.71, 2.02, 360),
        ("os0_128", 1_310_720, -45, 45, 360),
        ("os2_32", 327_680, -11.25, 11.25, 360),
        ("os1_gen1_64", 655_360, -16.6, 16.6, 360),
        ("xt32", 640_000, -16, 15, 360),
        ("mid360", 200_000, -7, 52, 360),
        ("avia", 240_000, -38.6, 38.6, 70.4),
        ("utm30lx", 43_240, 0, 0, 270),
    ],
)
def test_a_preset_has_its_rate_and_its_field(model, points_a_second, low_deg, high_deg, width_deg):
    rate_hz = MODELS[model].rate_hz
    sensor = lidar(StillWorld(room()), model=model, rate_hz=rate_hz, ideal=True)
    sweeps = [sensor.sample(index) for index in range(8 if model == "avia" else 2)]
    assert len(sweeps[1].range) * rate_hz == pytest.approx(points_a_second, rel=1e-3)
    assert (np.diff(sweeps[1].time) >= 0).all() and sweeps[1].time[-1] < 1 / rate_hz
    elevations = np.concatenate([elevations_deg(sweep) for sweep in sweeps])
    x, y, _ = np.concatenate([sweep.xyz for sweep in sweeps]).T
    found = elevations.min(), elevations.max(), np.degrees(np.ptp(np.arctan2(y, x)))
    assert found == pytest.approx((low_deg, high_deg, width_deg), abs=0.4)


@pytest.mark.parametrize("model", ["mid360", "avia"])
def test_a_livox_covers_more_the_longer_it_looks(model):
    sensor = lidar(StillWorld(room()), model=model, ideal=True)
    spots = [set(map(tuple, np.round(sensor.sample(index).xyz * 20))) for index in range(5)]
    assert len(set.union(*spots)) > 2.5 * len(spots[0])


def test_a_grid_runs_anticlockwise_and_a_window_of_0_leaves_no_skew():
    grid = {"model": "grid", "columns": 5, "beams": 3, "sector_deg": 40, "elevation_deg": (-5, 15)}
    moving = {"waypoints_m": [(0, 0, 0), (100, 0, 0)], "speed_m_s": 10}
    sweep = lidar(StillWorld(wall(20)), moving, ideal=True, window_s=0, **grid).sample(1)
    x, y, _ = sweep.xyz.T
    assert np.degrees(np.arctan2(y, x)) == pytest.approx(np.repeat([-20, -10, 0, 10, 20], 3))
    assert elevations_deg(sweep) == pytest.approx([-5, 5, 15] * 5, abs=1e-4)
    assert x == pytest.approx(19) and not sweep.time.any()


def one_beam(world, **settings):
    beam = {"model": "grid", "columns": 1, "beams": 1, "sector_deg": 0.01, "range_noise_m": 0}
    return lidar(world, sub_rays=200, divergence_mrad=(20, 20), **beam | settings).sample(0)


@pytest.mark.parametrize(
    ("returns", "ranges_m"),
    [("first", [8]), ("strongest", [10]), ("last", [20]), ("dual", [10, 20])],
)
def test_a_wide_beam_gives_an_echo_for_each_surface_that_it_grazes(returns, ranges_m):
    """A twig takes a tenth of the footprint, and a board takes half."""
    twig, board = box((8.005, 0.555, 0), (0.01, 1, 1), 8), box((10.005, -0.5, 0), (0.01, 1, 1), 10)
    sweep = one_beam(StillWorld(twig, board, wall(20, instance=20)), returns=returns)
    assert sweep.range == pytest.approx(ranges_m, abs=0.002) and sweep.instance.tolist() == ranges_m
    shares = [{8: 0.1, 10: 0.5, 20: 0.4}[range_m] for range_m in ranges_m]
    assert sweep.intensity * (1 + (sweep.range / 50) ** 2) / 0.8 == pytest.approx(shares, abs=0.03)
    if returns == "dual":
        assert (sweep.return_number.tolist(), sweep.number_of_returns.tolist()) == ([1, 2], [2, 2])


def test_surfaces_within_the_separation_blend_and_ideal_keeps_one_thin_ray():
    world = StillWorld(box((10.005, -0.51, 0), (0.01, 1, 1)), wall(10.4))
    assert one_beam(world, returns="dual").range == pytest.approx([10.22], abs=0.02)
    assert one_beam(world, ideal=True).range == pytest.approx([10.4])


@pytest.mark.parametrize("sub_rays", [1, 3])
@pytest.mark.parametrize(("reflectance", "reach_m"), [(0.1, 30), (0.4, 60)])
def test_a_dark_surface_is_lost_sooner(sub_rays, reflectance, reach_m):
    for distance_m, count in ((reach_m - 1, 1), (reach_m + 1, 0)):
        world = StillWorld(wall(distance_m), materials=(Material(own_reflectance=reflectance),))
        beam = {"model": "grid", "columns": 1, "beams": 1, "sector_deg": 0.01, "dark_range_m": 30}
        assert len(lidar(world, sub_rays=sub_rays, **beam).sample(0).range) == count
        assert len(lidar(world, ideal=True, **beam).sample(0).range) == 1


def test_dropout_and_steps():
    sweep = lidar(StillWorld(room()), dropout=0.25, range_step_m=0.125).sample(0)
    assert len(sweep.range) == pytest.approx(0.75 * 28_935, rel=0.01)
    assert not (sweep.range % 0.125).any()
    assert np.linalg.norm(sweep.xyz, axis=1) == pytest.approx(sweep.range, abs=1e-5)


@pytest.mark.parametrize(("model", "shape"), [("os1_64", (64, 1024)), ("vlp32c", (32, 1809))])
def test_a_range_image_is_an_upright_panorama_of_the_filtered_points(model, shape):
    world = StillWorld(room(40), box((0, 5, 0.5), (0.3, 0.3, 3), instance=7))
    sensor = lidar(world, model=model, ideal=True, range_image=True)
    sensor.filters.append(filters.clip(high=25))
    sweep = sensor.sample(1)
    points, is_seen = sweep.point_image, sweep.point_image >= 0
    assert points.shape == shape and is_seen.sum() >= len(sweep.range) - shape[0]
    assert np.array_equal(sweep.range_image[is_seen], sweep.range[points[is_seen]])
    assert np.isnan(sweep.range_image[~is_seen]).all() and not is_seen.all()
    _, columns = np.nonzero(is_seen & (sweep.instance[points] == 7))
    left = 0.25 if model == "os1_64" else 0.75  # from behind or from ahead, clockwise
    assert columns / shape[1] == pytest.approx(left, abs=0.006)
    assert (sweep.ring[points[0][is_seen[0]]] == shape[0] - 1).all()


def test_deskewed_points_are_in_the_frame_of_the_sweeps_start():
    moving = {"waypoints_m": [(0, 0, 0), (0, 100, 0)], "speed_m_s": 10}
    sweep = lidar(
        StillWorld(box((0, 30.5, 0), (99, 1, 99))), moving, ideal=True, deskewed=True
    ).sample(2)
    assert sweep.xyz_deskewed[:, 0] == pytest.approx(28, abs=1e-4)


def test_settings_without_effect_are_pointed_out():
    with pytest.warns(SensorscapeWarning, match="made for 40 Hz"):
        lidar(StillWorld(), model="utm30lx")
    with pytest.warns(SensorscapeWarning, match="Raise its sub_rays"):
        lidar(StillWorld(), returns="dual")
    for key, wrong in {
        "columns": {"columns": 9},
        "range_image": {"model": "avia", "range_image": True},
    }.items():
        with pytest.raises(InputError, match=key):
            LidarSettings(name="top", **wrong)
