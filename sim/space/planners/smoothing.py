"""Smoothing a path into fewer and straighter legs, with the same clearance."""

import numpy as np

from ...base.kernels import kernel
from ..grids.clearance import is_clear
from ..grids.grid import leg_lengths


def corners_of(points: np.ndarray) -> np.ndarray:
    """Returns a polyline without repeated points, and without points where it does not turn."""
    points = points[np.append(True, leg_lengths(points) > 1e-6)]
    legs = np.diff(points, axis=0)
    turns = np.diff(legs / np.linalg.norm(legs, axis=1, keepdims=True), axis=0)
    is_kept = np.ones(len(points), bool)
    is_kept[1:-1] = np.linalg.norm(turns, axis=1) > 1e-7
    return np.asarray(points[is_kept])


def pulled_straight(is_free: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Shortens a path of (N, 3) cell coordinates by string pulling, from each end in turn."""
    for _ in range(4):
        points = np.array(_pulled(is_free, np.ascontiguousarray(points))[::-1])
    return points


@kernel
def _pulled(is_free: np.ndarray, points: np.ndarray) -> list[np.ndarray]:
    """Jumps to the farthest visible point of the path, to within a cell, and repeats from there."""
    pulled, here, ahead = [points[0]], points[0], 1
    while ahead < len(points):
        stride = 1
        while stride:  # doubles while the line is clear, so that long legs cost little
            further = min(ahead + stride, len(points) - 1)
            if further > ahead and is_clear(is_free, here, points[further]):
                ahead, stride = further, 2 * stride
            else:
                stride //= 2
        there = points[ahead]
        if ahead + 1 < len(points) and is_clear(is_free, there, points[ahead + 1]):
            step = (points[ahead + 1] - there) / 2
            while np.abs(step).max() > 0.5:
                if is_clear(is_free, here, there + step):
                    there = there + step
                step = step / 2
        pulled.append(there)
        here, ahead = there, ahead + 1
    return pulled
