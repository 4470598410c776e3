import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sensorscape import InputError
from sensorscape.sim.geometry.poses import (
    TimedPoses,
    matrices_of,
    pose,
    quaternions_of,
    roll_pitch_yaw_deg,
)
from sensorscape.sim.motion.paths import WaypointPath

ANGLES = st.tuples(*[st.floats(-180, 180)] * 3)
CORNERS = [(0, 0, 5), (40, 0, 5), (40, 30, 9), (0, 30, 5)]


def positions(path, times_s):
    return path(np.asarray(times_s, float))[:, :3, 3]


def test_positive_pitch_looks_down_and_positive_yaw_left():
    assert pose((0, 0, 0), (0, 90, 0))[:3, 0] == pytest.approx((0, 0, -1))
    assert pose((0, 0, 0), (0, 0, 90))[:3, 0] == pytest.approx((0, 1, 0))


@given(ANGLES)
def test_rotations_survive_angles_and_quaternions(angles):
    matrix = pose((1, 2, 3), angles)
    assert pose((1, 2, 3), roll_pitch_yaw_deg(matrix)) == pytest.approx(matrix, abs=1e-5)
    again = matrices_of(matrix[:3, 3:], quaternions_of(matrix[None]).T)[0]
    assert again == pytest.approx(matrix, abs=1e-12)


def test_interpolation_turns_the_short_way():
    ends = np.array([pose((0, 0, 0), (0, 0, 170)), pose((2, 0, 0), (0, 0, -170))])
    middle = TimedPoses(np.array([0.0, 1.0]), ends).at(np.array([0.5]))[0]
    assert middle == pytest.approx(pose((1, 0, 0), (0, 0, 180)))


def test_a_straight_path_starts_at_full_speed_and_faces_forward():
    poses = WaypointPath([(0, -100, 3), (0, 100, 3)], 10, duration_s=2)(np.array([0, 1.234]))
    assert poses[1] == pytest.approx(pose((0, -87.66, 3), (0, 0, 90)), abs=1e-9)


def test_a_single_waypoint_stands_still_facing_x():
    assert WaypointPath([(1, 2, 3)], 5, 9)(np.array([4.0]))[0] == pytest.approx(pose((1, 2, 3)))


def test_a_path_passes_its_waypoints_at_a_steady_speed():
    track = positions(WaypointPath(CORNERS, 5, 20), np.arange(0, 20, 0.002))
    assert np.linalg.norm(np.diff(track, axis=0), axis=1) / 0.002 == pytest.approx(5, rel=0.01)
    assert all(np.linalg.norm(track - corner, axis=1).min() < 0.01 for corner in CORNERS[:3])


def test_acceleration_has_no_jump_even_when_the_rig_stops():
    path = WaypointPath(CORNERS, 5, 30)

    def largest_jump(step_s):
        return (
            np.abs(np.diff(positions(path, np.arange(0, 30, step_s)), 3, axis=0)).max() / step_s**2
        )

    assert largest_jump(0.0005) < 0.3 * largest_jump(0.002)  # a true jump would not shrink
    assert positions(path, [30])[0] == pytest.approx(CORNERS[-1], abs=1e-6)


def test_above_ground_follows_a_hill_between_waypoints():
    def hill(places):
        return 20 * np.exp(-((places[:, 0] / 30) ** 2))

    path = WaypointPath([(-100, 0, 5), (100, 0, 5)], 10, 20, hill)
    track = positions(path, np.linspace(0, 20, 200))
    assert track[:, 2] - hill(track) == pytest.approx(5, abs=0.02)


def test_a_waypoint_off_the_ground_is_refused():
    with pytest.raises(InputError, match="no ground under the waypoint at x = 9"):
        WaypointPath([(0, 0, 2), (9, 0, 2)], 1, 1, lambda xy: np.where(xy[:, 0] < 5, 0, np.nan))
