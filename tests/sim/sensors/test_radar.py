"""The radar against motions and cross-sections that are known in closed form."""

from dataclasses import replace

import numpy as np
import pytest

import sensorscape as ss
from sensorscape.sim.geometry.poses import pose
from sensorscape.sim.rays import Mesh

from support.bags import messages_in
from support.blender import cube, key_linearly
from support.worlds import CUBE, ChangingWorld, StillWorld, box, simulate, wall

TOLERANCE_M_S = 0.01


def radar_in(world, ideal=True, rig=(), **settings):
    radar = ss.RadarSettings(name="radar", **settings)
    return simulate(world, ideal=ideal, radar=[radar], **dict(rig))["rig/radar"]


def speed_errors(scan, velocities_m_s):
    """Compares with the points' velocities relative to the radar, in the scene's frame."""
    assert len(scan.range) > 3
    sight_lines = (scan.xyz_world() - scan.world_from_sensor[:3, 3]) / scan.range[:, None]
    return np.abs(scan.radial_speed_m_s - (sight_lines * velocities_m_s).sum(axis=1))


@pytest.mark.parametrize("index", [0, 7])
@pytest.mark.parametrize("velocity", [(-30, 0, 0), (12, 0, 0), (3, -20, 1), (0, 0, 0)])
def test_radial_speed_of_a_moving_car_from_a_moving_radar(velocity, index):
    def batches(time_s):
        centre = np.add((40, 6, 0), np.multiply(velocity, time_s))
        return [box(centre, (4, 2, 1.5), instance=7, semantic=11, animated=True), backdrop]

    backdrop = wall(90, instance=2)
    path = {"waypoints_m": [(0, 0, 0), (500, 0, 0)], "speed_m_s": 15}
    radar = radar_in(ChangingWorld(batches), rig=path, rotation_deg=(0, 0, 10), range_cell_m=0.1)
    scan = radar.sample(index)
    is_car = scan.instance == 7
    assert is_car.any() and set(scan.instance) == {2, 7} and set(scan.semantic[is_car]) == {11}
    relative = np.where(is_car[:, None], velocity, 0) - (15, 0, 0)
    assert speed_errors(scan, relative).max() < TOLERANCE_M_S


def test_the_points_of_a_turning_body_have_speeds_of_their_own():
    def batches(time_s):
        placement = pose((15, 0, 0), (0, 0, 20 + 60 * time_s))[:3] * (6, 6, 2, 1)
        return [replace(box((0, 0, 0), 1), world_from_mesh=placement[None].astype(np.float32))]

    scan = radar_in(ChangingWorld(batches)).sample(3)
    velocities = np.cross((0, 0, np.radians(60)), scan.xyz_world() - (15, 0, 0))
    assert np.ptp(scan.radial_speed_m_s) > 3
    assert speed_errors(scan, velocities).max() < TOLERANCE_M_S


def test_a_deforming_surface_has_the_speed_of_its_vertices():
    def batches(time_s):
        swollen = Mesh.of(CUBE.vertices_m * (1 + time_s), CUBE.triangles)
        return [replace(box((20, 0, 0), 5), mesh=swollen)]

    scan = radar_in(ChangingWorld(batches)).sample(4)
    velocities = (scan.xyz_world() - (20, 0, 0)) / (1 + scan.time_s)
    assert speed_errors(scan, velocities).max() < TOLERANCE_M_S


def test_a_radar_on_a_turning_rig_feels_its_lever_arm():
    angles = np.linspace(0, np.pi, 40)
    path = {"waypoints_m": 20 * np.column_stack([np.sin(angles), 1 - np.cos(angles), 0 * angles])}
    world = StillWorld(box((0, 0, 0), 150))
    radar = radar_in(world, rig=path | {"speed_m_s": 10}, offset_m=(2, 1, 0))
    scan = radar.sample(18)
    before, after = radar.motion(scan.time_s + np.array([-1e-3, 1e-3]))[:, :3, 3]
    assert speed_errors(scan, (before - after) / 2e-3).max() < TOLERANCE_M_S


def test_a_keyed_object_in_blender_has_its_speed(scene):
    scene.render.fps = 25
    key_linearly(cube("Car", size=(4, 2, 2)), "location", {1: (50, 3, 0), 26: (28, 5, 0)})
    rig = ss.RigSettings(name="rig", waypoints_m=[(0, 0, 0)], radar=[ss.RadarSettings(name="r")])
    ss.apply_scenario(scene, ss.Scenario(ideal=True, rig=[rig]))
    with ss.open_simulation(scene) as simulation:
        scan = simulation["rig/r"].sample(13)
    assert speed_errors(scan, (-22, 2, 0)).max() < TOLERANCE_M_S


@pytest.mark.parametrize("range_m", [20, 60])
def test_a_plates_cross_section_does_not_depend_on_its_range(range_m):
    plate = box((range_m + 0.005, 0, 0), (0.01, 1, 1))
    cells = {"angle_cell_deg": (20, 20), "fov_deg": (6, 6), "ray_step_deg": 0.01}
    scan = radar_in(StillWorld(plate), reflectivity=0.8, **cells).sample(0)
    assert scan.range == pytest.approx([range_m], abs=1e-3)
    assert scan.rcs_dbsm == pytest.approx([10 * np.log10(4 * 0.8)], abs=0.15)


def test_detection_follows_the_radar_equation():
    def is_detected(range_m, **settings):
        world = StillWorld(box((range_m + 0.005, 0, 0), (0.01, 1, 1), semantic=2))
        fine = {"fov_deg": (2, 2), "ray_step_deg": 0.01, "reflectivity": 0.25, "min_rcs_dbsm": 0}
        return len(radar_in(world, **fine, **settings).sample(0).range) > 0

    assert is_detected(95) and not is_detected(105)
    stronger = [ss.RadarReflector(class_name="terrain", reflectivity=0.25 * 1.5**4)]
    assert is_detected(145, reflector=stronger) and not is_detected(155, reflector=stronger)


def test_angles_point_at_the_target_and_only_the_strongest_are_kept():
    world = StillWorld(box((30, 10, 2), 0.4, instance=5), box((60, -10, 0), 0.4, instance=6))
    assert set(radar_in(world, min_rcs_dbsm=-20).sample(0).instance) == {5, 6}
    scan = radar_in(world, min_rcs_dbsm=-20, max_detections=1).sample(0)
    assert scan.instance.tolist() == [5]
    assert scan.azimuth_rad == pytest.approx([np.arctan2(10, 30)], abs=0.01)
    assert scan.elevation_rad == pytest.approx([np.arctan2(2, np.hypot(30, 10))], abs=0.01)


def test_noise_has_its_deviations_and_repeats():
    world = StillWorld(wall(30))
    exact, noisy = (radar_in(world, ideal, angle_cell_deg=(1, 1)) for ideal in (True, False))
    scan, truth = noisy.sample(2), exact.sample(2)
    assert np.std(scan.range - truth.range) == pytest.approx(0.1, rel=0.15)
    assert np.std(scan.radial_speed_m_s) == pytest.approx(0.03, rel=0.15)
    assert not scan.true_radial_speed_m_s.any()
    assert np.array_equal(scan.xyz, noisy.sample(2).xyz)


@pytest.mark.parametrize("batches", [[wall(30, instance=9)], []], ids=["wall", "nothing"])
def test_scans_are_recorded_as_sweeps_and_exported_to_a_bag(tmp_path, batches):
    path = {"waypoints_m": [(0, 0, 0), (99, 0, 0)], "speed_m_s": 5}
    radars = [ss.RadarSettings(name="front")]
    ss.record(simulate(StillWorld(*batches), duration_s=0.1, radar=radars, **path), tmp_path / "r")
    scan = ss.open_recording(tmp_path / "r")["rig/front"][1]
    assert isinstance(scan, ss.Sweep) and bool(len(scan.range)) == bool(batches)
    ss.export(tmp_path / "r", "rosbag2", tmp_path / "bag")
    topics = messages_in(tmp_path / "bag")
    returns = topics["/rig/front/scan"][1].returns
    assert [entry.doppler_velocity for entry in returns] == scan.radial_speed_m_s.tolist()
    assert "radial_speed_m_s" in [field.name for field in topics["/rig/front/points"][1].fields]


@pytest.mark.parametrize(
    "settings", [{"window_s": 0.01}, {"min_range_m": 300}, {"ray_step_deg": 0.005}], ids=str
)
def test_settings_that_cannot_work_are_refused(settings):
    with pytest.raises(ss.SettingError, match=next(iter(settings))):
        ss.RadarSettings(name="radar", **settings)
