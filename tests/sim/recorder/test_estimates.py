import shutil
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest

from sensorscape import ImuSettings, InputError, LidarSettings, SensorscapeWarning, record
from sensorscape.sim.geometry.poses import rotations_of
from sensorscape.sim.recorder.estimates import sensor_cost, trajectories_cost
from sensorscape.sim.recorder.recorder import record_in_steps
from sensorscape.sim.recording.trajectories import read_track, write_trajectory

from support.worlds import StillWorld, room, simulate


def simulation(duration_s, **sensors):
    waypoints_m = [(0, 0, 0), (1, 0, 0)]
    return simulate(StillWorld(room()), duration_s=duration_s, waypoints_m=waypoints_m, **sensors)


@pytest.fixture(autouse=True)
def disk_of_50_gb(monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=1e12, free=50e9))


@pytest.mark.parametrize(
    ("sensors", "message"),
    [
        ({"lidar": [LidarSettings(name="top")]}, "10,000,000 samples.* has only 50 GB free"),
        ({"imu": [ImuSettings(name="imu", rate_hz=10_000)]}, "at most 100,000,000.* 'rig/imu'"),
    ],
)
def test_a_recording_that_cannot_fit_is_refused_before_anything_is_written(
    tmp_path, sensors, message
):
    with pytest.raises(InputError, match=f"duration_s = 1,000,000 .*{message}"):
        record(simulation(1e6, **sensors), tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_very_long_recording_warns_and_starts_at_once_in_little_memory(tmp_path):
    slow = simulation(1e6, imu=[ImuSettings(name="imu", rate_hz=0.01)])
    tracemalloc.start()
    try:
        with pytest.warns(SensorscapeWarning, match=r"10,000 samples, which take about .* \d\d GB"):
            assert next(record_in_steps(slow, tmp_path)).samples_total == 10_000
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()


def test_the_estimated_sizes_are_near_the_real_ones(tmp_path):
    short = simulation(5, imu=[ImuSettings(name="imu", rate_hz=100)])
    record(short, tmp_path)
    table, track = (tmp_path / "rig" / name for name in ("imu.csv", "trajectory.tum"))
    estimate = sensor_cost(short["rig/imu"], 500, [0]).bytes
    assert estimate == pytest.approx(table.stat().st_size, rel=0.3)
    assert trajectories_cost(short).bytes == pytest.approx(track.stat().st_size, rel=0.1)


def test_a_long_track_is_thinned_for_the_report_and_keeps_its_extent(tmp_path):
    def motion(times_s):
        poses = rotations_of(np.zeros((len(times_s), 3)))
        poses[:, 0, 3], poses[:, 1, 3] = times_s, 7 * np.isclose(times_s, 512.345, 0, 1e-6)
        return poses

    write_trajectory(tmp_path / "track.tum", motion, 600)
    track_m = read_track(tmp_path / "track.tum")
    assert len(track_m) < 5000 and np.all(np.diff(track_m[:, 0]) > 0)
    assert (track_m.min(axis=0).tolist(), track_m.max(axis=0).tolist()) == ([0, 0], [600, 7])


def test_a_sweep_that_takes_gigabytes_is_pointed_out_before_it_is_traced():
    lidar = LidarSettings(name="top", model="grid", beams=1024, columns=16_384, sub_rays=2)
    with pytest.warns(SensorscapeWarning, match="33,554,432 rays in each sample.* 3 GB"):
        simulation(1, lidar=[lidar])
