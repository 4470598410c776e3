"""What sensors report of a rig whose object a program moves between its steps."""

import numpy as np
import pytest

import sensorscape as ss

from support.blender import cube

pytestmark = pytest.mark.filterwarnings("ignore:Rig 'rig' was moved between steps")

EYE = ss.CameraSettings(name="eye", size_px=(8, 8), passes=["depth", "flow"], fov_deg=90)
LIDAR = ss.LidarSettings(name="top", model="grid", columns=200, beams=2, sector_deg=90)
NAMES = "eye", "top"


def rig_before_a_wall(scene, **sensors):
    wall = cube("Wall", at=(10.5, 0, 0), size=(1, 99, 99))
    ss.apply_scenario(scene, ss.Scenario(ideal=True, rig=[ss.RigSettings(name="rig", **sensors)]))
    return scene.objects["rig"], wall


@pytest.mark.parametrize("moves_rig", [False, True])
def test_a_capture_begins_with_the_scene_as_it_was_when_it_opened(scene, tmp_path, moves_rig):
    rig, wall = rig_before_a_wall(scene, camera=[EYE], lidar=[LIDAR])
    with ss.open_simulation() as simulation, ss.Capture(simulation, tmp_path):
        simulation["rig/eye"].filters.append(ss.filters.resize(2, 2))
        for _ in range(3):
            (rig if moves_rig else wall).location.x += 1 if moves_rig else -1
            simulation.step(0.1)
    recording = ss.open_recording(tmp_path)
    depths_m = np.array([frame.depth for frame in recording["rig/eye"]])
    assert depths_m.shape == (4, 2, 2) and depths_m[:, 0, 0] == pytest.approx([10, 9, 8, 7])
    starts_m = [sweep.world_from_sensor[0, 3] for sweep in recording["rig/top"]]
    assert starts_m == pytest.approx(np.arange(3) * moves_rig)


def test_a_step_of_no_length_puts_a_rig_somewhere_without_a_glide(scene, tmp_path):
    rig, _ = rig_before_a_wall(scene, camera=[EYE], lidar=[LIDAR])
    with ss.open_simulation() as simulation, ss.Capture(simulation, tmp_path):
        for x_m in (2, 7):
            rig.location.x = x_m
            simulation.step(0)
            simulation.step(0.1)
    recording = ss.open_recording(tmp_path)
    assert recording["rig/eye"][0].depth[0, 0] == pytest.approx(8)
    for sweep, x_m in zip(recording["rig/top"], (2, 7), strict=True):
        assert sweep.xyz[:, 0] == pytest.approx(10 - x_m, abs=1e-3)
        assert sweep.world_from_sensor[0, 3] == pytest.approx(x_m)


def test_a_sample_of_the_present_is_taken_where_the_rig_was_just_put(scene):
    rig, _ = rig_before_a_wall(scene, camera=[EYE], lidar=[LIDAR])
    with ss.open_simulation() as simulation:
        for x_m in (5, -3, 8):
            simulation.step(1 / 24)
            rig.location.x = x_m
            frame, sweep = (simulation[f"rig/{n}"].sample_at(simulation.time_s) for n in NAMES)
            assert frame.depth == pytest.approx(10 - x_m) and np.abs(frame.flow).max() < 1e-4
            assert sweep.world_from_sensor[0, 3] == pytest.approx(x_m)
            assert sweep.deskewed()[:, 0] == pytest.approx(10 - x_m, abs=1e-3)


def test_a_recorded_trajectory_places_each_firing_as_it_was_traced(scene, tmp_path):
    rig, _ = rig_before_a_wall(scene, lidar=[LIDAR])
    with ss.open_simulation() as simulation, ss.Capture(simulation, tmp_path):
        for _ in range(8):
            rig.location.x += 1
            simulation.step(1 / 24)
    recording = ss.open_recording(tmp_path)
    track = recording.trajectory("rig")
    assert track.matrices[:, 0, 3] == pytest.approx(24 * track.times_s)
    for sweep in recording["rig/top"]:
        rig_x_m = track.at(sweep.time_s + sweep.time.astype(float))[:, 0, 3]
        assert rig_x_m + sweep.xyz[:, 0] == pytest.approx(10, abs=1e-3)


def test_the_sensors_of_motion_follow_the_steps_so_far(scene):
    radar = ss.RadarSettings(name="radar", fov_deg=(1, 1))
    rig, _ = rig_before_a_wall(scene, camera=[EYE], imu=[ss.ImuSettings(name="imu")], radar=[radar])
    with ss.open_simulation() as simulation, pytest.warns(ss.SensorscapeWarning, match="foresee"):
        for step in range(11):
            rig.location.x = (0.05 * step) ** 2
            simulation.step(0.05 if step else 0)
        frame, imu, scan = (simulation[f"rig/{n}"].latest().sample for n in ("eye", "imu", "radar"))
    speed_m_s = 0.95  # over the last step
    assert imu.accel_x_m_s2 == pytest.approx(2, abs=1e-3)
    assert scan.radial_speed_m_s == pytest.approx(-speed_m_s, abs=1e-3)
    growth = 9.75 / (9.75 - 0.1 * speed_m_s) - 1
    assert frame.flow[0, 0] == pytest.approx(-3.5 * growth, abs=1e-4)
