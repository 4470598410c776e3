"""What an IMU, a lidar and a recording make of a motion that a program steers."""

import numpy as np
import pytest

import sensorscape as ss
from sensorscape.sim.geometry.poses import pose
from sensorscape.sim.motion.piloting import Piloted

from support.worlds import StillWorld, simulate, wall

LIDAR = ss.LidarSettings(name="top", model="grid", columns=200, beams=2, sector_deg=90)


def steered(**imu):
    """Returns a motion, and a function that reads an ideal IMU on it, without gravity."""
    simulation = simulate(StillWorld(), ideal=True, imu=[ss.ImuSettings(name="imu", **imu)])
    simulation.hand_over("rig", motion := Piloted(simulation.rigs["rig"]))

    def read(time_s):
        sample = simulation["rig/imu"].sample_at(time_s)
        return np.array([sample[name] for name in sample.measured[:6]]) - (0, 0, 9.80665, 0, 0, 0)

    return motion, read


@pytest.mark.parametrize("rate_hz", [10, 24, 100])
@pytest.mark.parametrize("has_velocity", [False, True])
@pytest.mark.parametrize("acceleration_m_s2", [2, 30])
def test_a_series_of_poses_gives_its_acceleration(rate_hz, has_velocity, acceleration_m_s2):
    motion, read = steered()
    for t in np.arange(rate_hz) / rate_hz:
        place = pose((0, 0, acceleration_m_s2 * t**2 / 2), (0, 0, np.degrees(4 * t)))
        twist = ((0, 0, acceleration_m_s2 * t), (0, 0, 4)) if has_velocity else ()
        motion.place(t, place, *twist)
    for time_s in (0.6, 0.777, 1):
        assert read(time_s) == pytest.approx((0, 0, acceleration_m_s2, 0, 0, 4), abs=1e-4)
    assert read(1.5)[2] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("rate_hz", [24, 100])
def test_a_jump_within_a_series_of_poses_is_not_felt(rate_hz):
    motion, read = steered()
    for t in np.arange(rate_hz) / rate_hz:
        motion.place(t, pose((t + 5 * (t > 0.5), 0, 0), (0, 0, 90 * (t > 0.5))), (1, 0, 0))
    assert np.abs([read(t) for t in np.arange(0, 1, 0.005)]).max() < 1e-4


def test_a_series_of_driving_speeds_gives_its_acceleration_beside_that_of_a_lever_arm():
    motion, read = steered(offset_m=(1, 0, 0))
    for t in np.arange(20) / 10:
        motion.drive(t, (0, 0, 3 * t), (0, 0, 2))
    assert read(1.234) == pytest.approx((-4, 0, 3, 0, 0, 2), abs=1e-3)


def test_only_the_oldest_commands_are_forgotten(monkeypatch):
    monkeypatch.setattr("sensorscape.sim.motion.piloting._MAX_LEGS", 5)
    motion, _ = steered()
    for t in range(10):
        motion.place(t, pose((t, 0, 0)), (1, 0, 0))
    assert motion(np.array([0, 6.5, 9.5]))[:, 0, 3] == pytest.approx((6, 6.5, 9.5))


@pytest.mark.filterwarnings("ignore:The back end 'gpu' runs on")
@pytest.mark.parametrize("backend", ["embree", "gpu"])
def test_a_new_motion_holds_from_when_it_is_handed_over(tmp_path, request, backend):
    if backend == "gpu":
        request.getfixturevalue("adapter")
    rig = ss.RigSettings(name="rig", waypoints_m=[(0, 0, 0)], lidar=[LIDAR])
    scenario = ss.Scenario(rig=[rig], ideal=True, backend=backend)
    simulation = ss.Simulation(StillWorld(wall(10)), scenario)
    with ss.Capture(simulation, tmp_path):
        simulation.step(0.1123)
        simulation.hand_over(
            "rig", lambda times_s: np.array([pose((4 + t, 0, 0)) for t in times_s])
        )
        simulation.step(0.2)
    simulation.close()
    recording = ss.open_recording(tmp_path)
    for sweep in recording["rig/top"]:
        times_s = sweep.time_s + sweep.time
        assert sweep.xyz[:, 0] == pytest.approx(10 - (4 + times_s) * (times_s > 0.1123), abs=1e-3)
        assert sweep.xyz_world()[:, 0] == pytest.approx(10, abs=1e-3)
        (recorded,) = recording.trajectory("rig").at([sweep.time_s])
        assert sweep.world_from_sensor == pytest.approx(recorded, abs=1e-6)
