"""Survey scanners against closed forms."""

import numpy as np
import pytest

import sensorscape as ss
from sensorscape.sim.geometry.poses import pose
from sensorscape.sim.rays import Batch, Material, Mesh
from sensorscape.sim.sensors.scanner.footprint import gaussian_points

from support.worlds import CUBE, ChangingWorld, StillWorld, box, simulate

M_PER_NS = 0.149896229
HEIGHT_M = 500
STARING = {"field_of_view_deg": 0.01, "pulse_rate_hz": 1000, "scan_rate_hz": 10}


def floor(z=0.0, x=0.0, y=0.0, size=4000, **labels):
    return box((x, y, z - 0.005), (size, size, 0.01), **labels)


def sweep_of(world, speed_m_s=0, index=0, **settings):
    scanner = ss.ScannerSettings(**{"name": "s", "range_noise_m": 0} | settings)
    waypoints_m = [(0, 0, HEIGHT_M), (1000, 0, HEIGHT_M)][: 1 + bool(speed_m_s)]
    rig = {"waypoints_m": waypoints_m, "speed_m_s": speed_m_s or 1, "scanner": [scanner]}
    return simulate(world, **rig)["rig/s"].sample(index)


def half_covering_plates(gap_m):
    """The upper plate ends on the beam's axis, and is half as bright as the lower."""
    materials = Material(own_reflectance=0.4), Material(own_reflectance=0.8)
    upper, lower = floor(gap_m, x=2000, instance=7), floor(instance=8, material=1)
    return StillWorld(upper, lower, materials=materials)


@pytest.mark.parametrize("count", [3, 7, 19, 300])
def test_the_sub_rays_have_the_moments_of_a_gaussian(count):
    points = gaussian_points(count)
    assert np.allclose(points.mean(axis=0), 0) and np.allclose(points.T @ points / count, np.eye(2))


@pytest.mark.parametrize(("sub_rays", "tolerance"), [(19, 0.17), (1000, 0.01)])
def test_two_half_covering_plates_give_two_echoes_of_half_the_energy(sub_rays, tolerance):
    sweep = sweep_of(half_covering_plates(3), sub_rays=sub_rays, **STARING)
    assert sweep.return_number.tolist() == [1, 2] * 100 and (sweep.number_of_returns == 2).all()
    assert np.allclose(sweep.range.reshape(-1, 2), [HEIGHT_M - 3, HEIGHT_M], atol=1e-3)
    assert np.allclose(sweep.intensity.reshape(-1, 2), [0.2, 0.4], rtol=tolerance)
    assert sweep.instance.tolist() == [7, 8] * 100
    assert np.allclose(sweep.echo_width_ns, 4, atol=1e-3)


@pytest.mark.parametrize("gap_m", [0.1, 0.4, 0.9, 1.5, 3])
def test_the_waveform_and_its_peaks_are_those_of_two_gaussians(gap_m):
    options = {"sub_rays": 1000, "waveform_samples": 200, "waveform_step_ns": 0.25}
    sweep = sweep_of(half_covering_plates(gap_m), dead_zone_m=0, **options, **STARING)

    def expected(range_m):
        sigmas = (range_m[:, None] - [HEIGHT_M - gap_m, HEIGHT_M]) / (4 * M_PER_NS / 2.35482)
        return np.exp(-(sigmas**2) / 2) @ [0.2, 0.4]

    range_m = sweep.waveform_start_m[0] + 0.25 * M_PER_NS * np.arange(200)
    assert np.allclose(sweep.waveform[0], expected(range_m), atol=0.004)
    fine_m = np.arange(HEIGHT_M - 5, HEIGHT_M + 1, 0.001)
    peaks_m = fine_m[1:-1][np.diff(np.sign(np.diff(expected(fine_m)))) < 0]
    assert sweep.number_of_returns[0] == len(peaks_m) == (1 if gap_m < 0.5 else 2)
    assert np.allclose(sweep.range[: len(peaks_m)], peaks_m, atol=0.01)
    assert np.allclose(sweep.intensity[: len(peaks_m)], expected(peaks_m), atol=0.004)


@pytest.mark.parametrize(
    ("settings", "ids"),
    [({"dead_zone_m": 3.1}, {7}), ({"max_returns": 1}, {7}), ({"threshold": 0.3}, {8}),
     ({"threshold": 0.5}, set()), ({"dark_range_m": HEIGHT_M / 3**0.5}, {8})],
)  # fmt: skip
def test_the_detector_loses_echoes_by_its_settings(settings, ids):
    sweep = sweep_of(half_covering_plates(3), sub_rays=200, **settings, **STARING)
    assert set(sweep.instance.tolist()) == ids and (sweep.number_of_returns == 1).all()


def test_a_staircase_gives_fifteen_returns_with_the_id_of_each_step():
    edges_m = np.linspace(1.9, -1.9, 20)  # the footprint's standard deviation is 1.25 m
    steps = [floor(40 - 2 * n, x=2000 + x, instance=n + 1) for n, x in enumerate(edges_m)]
    options = {"beam_divergence_mrad": 10, "sub_rays": 2000, "threshold": 0.001}
    sweep = sweep_of(StillWorld(*steps), **options, **STARING)
    assert sweep.instance[:15].tolist() == sweep.return_number[:15].tolist() == [*range(1, 16)]
    assert (sweep.number_of_returns == 15).all()


@pytest.mark.parametrize("sub_rays", [19, 500])
@pytest.mark.parametrize("slope_deg", [0, 20, 45])
def test_a_slope_widens_the_pulse_and_keeps_its_energy(slope_deg, sub_rays):
    placement = pose((0, 0, 0), (0, slope_deg, 0))[:3] * (400, 400, 1e-3, 1)
    world = StillWorld(Batch(CUBE, placement[None].astype("f4"), np.ones(1, "u4")))
    sweep = sweep_of(world, beam_divergence_mrad=2, sub_rays=sub_rays, **STARING)
    spread_m = HEIGHT_M * 2e-3 / 4 * np.tan(np.radians(slope_deg))
    width_ns = np.hypot(4, 2.35482 * spread_m / M_PER_NS)
    assert (sweep.number_of_returns == 1).all()
    assert np.allclose(sweep.echo_width_ns, width_ns, rtol=0.005)
    peak = 0.8 * np.cos(np.radians(slope_deg)) * 4 / width_ns
    assert np.allclose(sweep.intensity, peak, rtol=0.04)
    assert np.allclose(sweep.range, HEIGHT_M, atol=0.06 if sub_rays == 19 else 0.01)


FLYING = {"pulse_rate_hz": 20_000, "scan_rate_hz": 50, "field_of_view_deg": 40, "speed_m_s": 60}


@pytest.mark.parametrize(("pattern", "lines_hz"), [("polygon", 50), ("oscillating", 100)])
def test_the_spacing_of_scan_lines(pattern, lines_hz):
    sweep = sweep_of(StillWorld(floor()), pattern=pattern, index=3, **FLYING)
    per_line = 20_000 // lines_hz
    x, y, z = sweep.xyz_world().T.reshape(3, -1, per_line)
    assert np.abs(z).max() < 2e-3
    assert np.allclose(np.diff(x.mean(axis=1)), 60 / lines_hz, atol=1e-4)
    angles_deg = np.degrees(np.arctan(-y / HEIGHT_M))  # y is to the left
    goes_right = sweep.scan_direction.reshape(y.shape)[:, 1:] == 1
    assert np.allclose(np.diff(angles_deg), np.where(goes_right, 40, -40) / per_line, atol=1e-3)
    assert goes_right.mean() == (1 if pattern == "polygon" else 0.5)
    assert np.allclose(sweep.scan_angle_deg, angles_deg.ravel(), atol=1e-3)
    assert np.array_equal(np.flatnonzero(sweep.edge_of_line) % per_line, [per_line - 1] * len(y))


def test_the_spacing_of_a_conical_scan():
    sweep = sweep_of(StillWorld(floor()), pattern="conical", **FLYING)
    x, y, _ = sweep.xyz_world().T
    around = (x - 60 * sweep.time) + 1j * y
    assert np.allclose(np.abs(around), HEIGHT_M * np.tan(np.radians(20)), atol=0.01)
    assert np.allclose(np.angle(around[1:] / around[:-1]), -2 * np.pi * 50 / 20_000, atol=1e-4)
    assert np.allclose(x[400:] - x[:-400], 60 / 50, atol=0.01)
    within_line = sweep.edge_of_line[:-1] == 0
    assert np.array_equal((np.diff(y) < 0)[within_line], sweep.scan_direction[:-1][within_line])


def test_the_spacing_of_a_tripod_scan():
    world = StillWorld(box((0, 0, HEIGHT_M), 40))
    x, y, z = sweep_of(world, model="vz400", pulse_rate_hz=20_000, ideal=True).xyz.T
    elevations_deg = np.degrees(np.arctan2(z, np.hypot(x, y))).reshape(10, 200)
    assert np.allclose(elevations_deg, np.arange(-49.75, 50, 0.5), atol=1e-3)
    azimuths_deg = np.degrees(np.arctan2(y, x)).reshape(10, 200)
    assert np.allclose(np.diff(azimuths_deg, axis=0), -6 / 100, atol=1e-4)


def test_the_scan_angle_includes_roll():
    sweep = sweep_of(StillWorld(floor()), rotation_deg=(10, 0, 0), **STARING)
    assert np.allclose(sweep.scan_angle_deg, -10, atol=0.01) and (sweep.xyz_world()[:, 1] > 0).all()


def test_sweeps_join_without_a_gap_and_each_is_the_same_alone():
    options = {"pulse_rate_hz": 1237, "scan_rate_hz": 7, "range_noise_m": 0.05}
    first, second = (sweep_of(StillWorld(floor()), index=n, **options) for n in (100, 101))
    times_s = np.concatenate([sweep.time_s + sweep.time.astype(float) for sweep in (first, second)])
    assert np.allclose(np.diff(times_s), 1 / 1237, atol=1e-7)
    assert 0.04 < np.std(second.xyz_world()[:, 2]) < 0.06
    assert np.array_equal(second.xyz, sweep_of(StillWorld(floor()), index=101, **options).xyz)


def test_a_pulse_meets_a_mover_at_its_own_time():
    world = ChangingWorld(lambda time_s: [floor(10 * time_s, animated=True)])
    sweep = sweep_of(world, **STARING)
    assert np.allclose(sweep.xyz_world()[:, 2], 10 * sweep.time, atol=2e-3)


@pytest.mark.parametrize(
    ("settings", "key"),
    [({"window_s": 0}, "window_s"), ({"max_range_m": 1}, "max_range_m"),
     ({"pattern": "conical", "field_of_view_deg": 200}, "field_of_view_deg"),
     ({"pulse_rate_hz": 100}, "scan_rate_hz"), ({"rate_hz": 0.01}, "sub_rays")],
)  # fmt: skip
def test_settings_that_do_not_fit_are_refused(settings, key):
    with pytest.raises(ss.SettingError, match=f"^{key}: "):
        ss.ScannerSettings(name="s", **settings)


@pytest.mark.parametrize(("leaf_area_index", "tilt_deg"), [(0.5, 0), (2, 0), (2, 45)])
def test_the_gaps_in_a_random_layer_of_leaves_follow_beer_and_lambert(leaf_area_index, tilt_deg):
    """Leaves that face all ways alike cast half their area as shadow, in any direction."""
    random, side_m = np.random.default_rng(0), 0.3
    count = round(leaf_area_index * 40 * 40 / (side_m**2 / 2))
    first = random.normal(size=(count, 3))
    edges = np.stack([0 * first, first, np.cross(first, random.normal(size=(count, 3)))], axis=1)
    edges[:, 1:] *= side_m / np.linalg.norm(edges[:, 1:], axis=2, keepdims=True)
    corners = random.uniform((-20, -20, 3), (20, 20, 8), (count, 3))[:, None] + edges
    placement = np.eye(4, dtype="f4")[None, :3]
    layer = Batch(Mesh.of(corners, np.arange(3 * count)), placement, np.full(1, 9, "u4"))
    tilt = np.radians(tilt_deg)
    figures = {"pulse_rate_hz": 4000, "scan_rate_hz": 40, "field_of_view_deg": 2, "rate_hz": 1}
    scanner = ss.ScannerSettings(
        name="s", threshold=0, dead_zone_m=0, rotation_deg=(0, -tilt_deg, 0), **figures
    )
    waypoints_m = [(x - HEIGHT_M * np.tan(tilt), 0, HEIGHT_M) for x in (-10, 40)]
    rig = {"waypoints_m": waypoints_m, "speed_m_s": 25, "scanner": [scanner]}
    sweep = simulate(StillWorld(floor(), layer), **rig)["rig/s"].sample(0)
    on_ground = sweep.instance == 1
    energy = (sweep.intensity * sweep.echo_width_ns / 4)[on_ground].sum() / (0.8 * np.cos(tilt))
    assert energy / 4000 == pytest.approx(np.exp(-0.5 * leaf_area_index / np.cos(tilt)), rel=0.04)
