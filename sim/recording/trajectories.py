"""Writes and reads poses as TUM text: a time, a position and a quaternion on each line."""

from itertools import islice
from pathlib import Path

import numpy as np

from ..base.errors import InputError
from ..base.files import whole_file
from ..base.steps import checkpoint
from ..geometry.poses import (
    POSE_RATE_HZ,
    Motion,
    TimedPoses,
    knot_numbers,
    matrices_of,
    quaternions_of,
)

_POSES_PER_BLOCK = 100_000
_LINE = b" ".join([b"%.9f"] * 8) + b"\n"
_PLACES_PER_BLOCK = 2000


def write_trajectory(path: Path, motion: Motion, end_s: float, start_s: float = 0) -> None:
    knots = knot_numbers(start_s, end_s)
    with whole_file(path) as stream:
        stream.write(b"# time_s x y z qx qy qz qw\n")
        for start in range(0, len(knots), _POSES_PER_BLOCK):
            checkpoint(start, len(knots))
            block = knots[start : start + _POSES_PER_BLOCK]
            times_s = np.arange(block.start, block.stop) / POSE_RATE_HZ
            poses = motion(times_s)
            rows = np.column_stack([times_s, poses[:, :3, 3], quaternions_of(poses)])
            stream.write(_LINE * len(rows) % tuple(rows.ravel().tolist()))


def read_trajectory(path: Path) -> TimedPoses:
    try:
        rows = np.loadtxt(path, ndmin=2, usecols=range(8))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read ({error}). Record again.") from None
    return TimedPoses(rows[:, 0], matrices_of(rows[:, 1:4].T, rows[:, 4:].T))


def read_track(path: Path) -> np.ndarray:
    """Returns the (N, 2) places of a trajectory, thinned for drawing but with the outermost."""
    blocks = []
    try:
        with path.open("rb") as stream:
            stream.readline()
            while lines := list(islice(stream, _POSES_PER_BLOCK)):
                checkpoint(stream.tell(), path.stat().st_size)
                places_m = np.loadtxt(lines, ndmin=2, usecols=(1, 2))
                spread = np.linspace(0, len(places_m) - 1, _PLACES_PER_BLOCK).round().astype(int)
                outermost = *places_m.argmin(axis=0), *places_m.argmax(axis=0)
                blocks.append(places_m[np.union1d(spread, outermost)])
        return np.concatenate(blocks)
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read ({error}). Record again.") from None
