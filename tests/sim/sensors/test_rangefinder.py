"""The rangefinder against planes and posts at known places."""

import math

import numpy as np
import pytest

import sensorscape as ss

from support.bags import messages_in
from support.worlds import StillWorld, box, simulate, wall


def rangefinder(*batches, ideal=True, rig=(), **settings):
    sensors = [ss.RangefinderSettings(name="r", **settings)]
    return simulate(StillWorld(*batches), ideal=ideal, rangefinder=sensors, **dict(rig))["rig/r"]


@pytest.mark.parametrize(("yaw_deg", "beyond_rim_deg"), [(0, 0), (10, 0), (15, 0), (40, 25)])
def test_it_reports_the_nearest_point_of_a_wall_within_its_cone(yaw_deg, beyond_rim_deg):
    reading = rangefinder(wall(2, instance=8, semantic=3), rotation_deg=(0, 0, yaw_deg)).sample(0)
    assert reading.range_m == pytest.approx(2 / math.cos(math.radians(beyond_rim_deg)), abs=2e-4)
    assert (reading.true_instance, reading.true_semantic) == (8, 3)


def test_a_post_beside_the_axis_is_heard_by_ultrasound_and_missed_by_a_laser():
    scene = wall(3), box((1.025, 0.2, 0), (0.05, 0.05, 2), instance=2**31 + 5)
    heard = rangefinder(*scene).sample(0)
    assert heard.range_m == pytest.approx(math.hypot(1, 0.175), abs=5e-3)
    assert heard.true_instance == 2**31 + 5
    assert rangefinder(*scene, technology="laser").sample(0).range_m == pytest.approx(3)


def test_a_steep_wall_reflects_ultrasound_away_but_not_light():
    turned = {"rotation_deg": (0, 0, 65)}
    assert np.isnan(rangefinder(wall(1), **turned).sample(0).range_m)
    laser = rangefinder(wall(1), technology="laser", cone_deg=0, **turned)
    assert laser.sample(0).range_m == pytest.approx(1 / math.cos(math.radians(65)))


def test_a_window_gives_the_range_near_its_middle():
    path = {"waypoints_m": [(0, 0, 0), (50, 0, 0)], "speed_m_s": 2}
    reading = rangefinder(wall(3), rig=path, window_s=0.1).sample(5)
    assert reading.range_m == pytest.approx(3 - 2 * 0.55, abs=0.02)


def test_noise_has_its_deviation():
    sensor = rangefinder(wall(10), ideal=False, technology="laser", cone_deg=0)
    ranges_m = [sensor.sample(index).range_m for index in range(400)]
    assert np.std(ranges_m) == pytest.approx(0.025, rel=0.15)
    assert sensor.sample(7).true_range_m == pytest.approx(10)


def test_a_bag_tells_too_far_from_too_near(tmp_path):
    sensors = [ss.RangefinderSettings(name="r", rate_hz=1, min_range_m=1, technology="laser")]
    path = {"waypoints_m": [(0, 0, 0), (200, 0, 0)], "speed_m_s": 25}
    simulation = simulate(
        StillWorld(wall(50.5)), duration_s=3, ideal=True, rangefinder=sensors, **path
    )
    ss.record(simulation, tmp_path / "recording")
    table = ss.open_recording(tmp_path / "recording")["rig/r"].table
    assert table["range_m"] == pytest.approx([np.nan, 25.5, np.nan], nan_ok=True)
    ss.export(tmp_path / "recording", "rosbag2", tmp_path / "bag")
    messages = messages_in(tmp_path / "bag")["/rig/r/range"]
    assert [message.range for message in messages] == pytest.approx([np.inf, 25.5, -np.inf])
    first = messages[0]
    assert (first.radiation_type, first.min_range, first.max_range) == (first.INFRARED, 1, 40)
    assert first.field_of_view == pytest.approx(math.radians(0.5))
    assert first.variance == 0  # Jazzy cannot read a message without this field


def test_a_minimum_beyond_the_technologys_range_is_refused():
    with pytest.raises(ss.SettingError, match="max_range_m"):
        ss.RangefinderSettings(name="r", min_range_m=5)
