"""Keeping the surface within a distance of the original, both ways.

Each triangle is the home of some points of the original, which must stay near the fan around it.
"""

import math
from typing import NamedTuple

import numpy as np

from ...kernels import lean
from ..distances import (
    TriangleTree,
    new_stack,
    squared_to_tree,
    squared_to_triangle,
    triangle_tree,
)
from ..vectors import Vector, minus, plus, row, squared, times
from .fans import Fan, Work, triangle_at

_NONE = -1
# Of each original triangle: its corners, its edges' middles and its centre.
_SHARES = np.vstack([np.eye(3), (1 - np.eye(3)) / 2, np.full(3, 1 / 3)])
_MARGIN = 0.9  # for what lies between the points that are checked
_MOST_STEPS = 6


class Tolerance(NamedTuple):
    squared_m: float
    original: TriangleTree
    stack: np.ndarray
    points: np.ndarray
    firsts: np.ndarray  # (T,) the first point of each triangle
    nexts: np.ndarray  # the next point of the same triangle
    homes: np.ndarray  # where each point would go


def new_tolerance(corners_m: np.ndarray, distance_m: float | None) -> Tolerance:
    """Without a distance, it is empty, and must not be asked."""
    used_m = corners_m if distance_m else corners_m[:1]
    points = (_SHARES @ used_m).reshape(-1, 3)
    numbers = np.arange(1, len(points) + 1, dtype=np.int32)
    return Tolerance(
        (_MARGIN * (distance_m or math.inf)) ** 2,
        triangle_tree(used_m),
        new_stack(),
        points,
        np.arange(len(corners_m), dtype=np.int32) * np.int32(len(_SHARES)),
        np.where(numbers % len(_SHARES), numbers, np.int32(_NONE)),
        np.zeros(len(points), np.int32),
    )


@lean
def stays_near(work: Work, fan: Fan, count: int, place: Vector, tolerance: Tolerance) -> bool:
    for entry in range(count):
        point = tolerance.firsts[fan.corners[entry] // 3]
        while point != _NONE:
            if not _find_home(work, fan, count, place, tolerance, point, entry):
                return False
            point = tolerance.nexts[point]
    for entry in range(count):
        _, b, c = triangle_at(work, fan.corners[entry])
        if not fan.dies[entry] and not _lies_on_original(tolerance, place, b, c):
            return False
    return True


@lean
def move_home(fan: Fan, count: int, tolerance: Tolerance) -> None:
    """Moves the points to where `stays_near` has found them a home."""
    moving = _NONE
    for entry in range(count):
        triangle = fan.corners[entry] // 3
        while tolerance.firsts[triangle] != _NONE:
            point = tolerance.firsts[triangle]
            tolerance.firsts[triangle], tolerance.nexts[point] = tolerance.nexts[point], moving
            moving = point
    while moving != _NONE:
        point, home, moving = moving, tolerance.homes[moving], tolerance.nexts[moving]
        tolerance.nexts[point], tolerance.firsts[home] = tolerance.firsts[home], point


@lean
def _find_home(
    work: Work, fan: Fan, count: int, place: Vector, tolerance: Tolerance, point: int, first: int
) -> bool:
    least = math.inf
    for step in range(count):
        entry = (first + step) % count
        if not fan.dies[entry]:
            _, b, c = triangle_at(work, fan.corners[entry])
            gap = squared_to_triangle(row(tolerance.points, point), place, b, c)
            if gap < least:
                least, tolerance.homes[point] = gap, fan.corners[entry] // 3
                if least < tolerance.squared_m / 4:
                    break
    return least <= tolerance.squared_m


@lean
def _lies_on_original(tolerance: Tolerance, a: Vector, b: Vector, c: Vector) -> bool:
    ab, ac, limit = minus(b, a), minus(c, a), tolerance.squared_m
    steps = int(min(2 + math.sqrt(max(squared(ab), squared(ac)) / limit) / 4, _MOST_STEPS))
    for i in range(steps):
        for j in range(steps - i):
            point = plus(a, plus(times(ab, i / steps), times(ac, j / steps)))
            if (
                squared_to_tree(tolerance.original, tolerance.stack, point, limit, 2 * limit)
                > limit
            ):
                return False
    return True
