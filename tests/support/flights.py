"""A flight from rest to 10 m/s with two right-angled turns, as a trajectory file."""

import numpy as np


def _eased(share):
    share = np.clip(share, 0, 1)
    return share**3 * (10 - 15 * share + 6 * share**2)


def ground_m(x, y):
    return 0.8 * np.sin(x / 7) * np.cos(y / 9) + 0.4 * np.sin(x / 3.1 + y / 4.3)


def flight(duration_s=11.5):
    """Returns rows of time, position, roll, pitch and yaw. The flight covers 100 m in 11.5 s."""
    times_s = np.arange(0, duration_s + 0.3, 0.01)
    speeds = 10 * _eased(times_s / 3)
    yaw = np.pi / 2 * (_eased((times_s - 4) / 1.5) - _eased((times_s - 8) / 1.5))
    x, y = (np.cumsum(speeds * along(yaw)) * 0.01 for along in (np.cos, np.sin))
    roll, pitch = -0.1 * np.gradient(yaw, 0.01), 0.03 * np.gradient(speeds, 0.01)
    return np.column_stack([times_s, x, y, 3 + ground_m(x, y) / 2, *np.degrees([roll, pitch, yaw])])


def write_flight(path, rows=None):
    titles = "time_s,x,y,z,roll_deg,pitch_deg,yaw_deg"
    np.savetxt(path, flight() if rows is None else rows, delimiter=",", header=titles, comments="")
    return path
