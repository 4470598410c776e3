"""Writes and reads poses as TUM text: a time, a position and a quaternion on each line."""

from pathlib import Path

import numpy as np

from ..base.errors import InputError
from ..base.files import whole_file
from ..geometry.poses import Motion, TimedPoses, knot_times, matrices_of, quaternions_of

_POSES_PER_BLOCK = 100_000


def write_trajectory(path: Path, motion: Motion, end_s: float, start_s: float = 0) -> None:
    knots_s = knot_times(start_s, end_s)
    with whole_file(path) as stream:
        stream.write(b"# time_s x y z qx qy qz qw\n")
        for start in range(0, len(knots_s), _POSES_PER_BLOCK):
            times_s = knots_s[start : start + _POSES_PER_BLOCK]
            poses = motion(times_s)
            rows = np.column_stack([times_s, poses[:, :3, 3], quaternions_of(poses)])
            np.savetxt(stream, rows, fmt="%.9f")


def read_trajectory(path: Path) -> TimedPoses:
    try:
        rows = np.loadtxt(path, ndmin=2, usecols=range(8))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read ({error}). Record again.") from None
    return TimedPoses(rows[:, 0], matrices_of(rows[:, 1:4].T, rows[:, 4:].T))
