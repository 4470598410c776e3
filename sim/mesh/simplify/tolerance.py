"""Keeping the simplified surface within a distance of the original, in both directions.

Sample points of the original are assigned to triangles, and must stay near the surrounding fan.
"""

import math
from typing import NamedTuple

import numpy as np

from ...base.kernels import no_alloc_kernel
from ...geometry.bvh import new_stack
from ...geometry.vectors import Vector, minus, plus, row, squared, times
from ..distances import TriangleTree, nearest_in_tree, offset_from_triangle, triangle_tree
from ..polygons import runs
from .fans import Fan, WorkMesh, triangle_at
from .validity import is_flat

_NONE = -1
_MARGIN = 0.8  # for what lies between the points that are checked
_SPACING = 2  # between those points, as a multiple of the distance
_MAX_STEPS = 16  # along an edge


class Tolerance(NamedTuple):
    squared_m: float
    original: TriangleTree
    shifts: np.ndarray  # (slots, 3) offsets that keep the slots apart in that tree
    stack: np.ndarray
    points: np.ndarray
    firsts: np.ndarray  # (T,) the first point of each triangle
    nexts: np.ndarray  # the next point of the same triangle
    owners: np.ndarray  # the triangle that each point would be assigned to


def new_tolerance(work: WorkMesh, distance_m: float | None) -> Tolerance:
    """Samples the mesh. Without a distance, the result is a placeholder that is never queried."""
    used_m = work.points[work.corners[: None if distance_m else 3]].reshape(-1, 3, 3)
    slots, shifts = work.slots[: len(used_m)], np.zeros((len(work.weights), 3))
    shifts[:, 0] = np.arange(len(shifts)) * (np.ptp(used_m[..., 0]) + 4 * (distance_m or 0))
    points, counts = _points_on(used_m, _SPACING * (distance_m or math.inf))
    nexts, ends = np.arange(1, len(points) + 1), np.cumsum(counts)
    nexts[ends - 1] = _NONE
    firsts = np.resize(ends - counts, len(work.slots))
    limit = (_MARGIN * (distance_m or math.inf)) ** 2
    tree = triangle_tree(used_m + shifts[slots, None])
    return Tolerance(limit, tree, shifts, new_stack(), points, firsts, nexts, 0 * nexts)


def _points_on(corners_m: np.ndarray, spacing_m: float) -> tuple[np.ndarray, np.ndarray]:
    """Returns points along each triangle's edges and at its centre, and each triangle's count."""
    starts = np.concatenate([corners_m, corners_m.mean(axis=1, keepdims=True)], axis=1)
    spans = np.pad(np.roll(corners_m, -1, axis=1) - corners_m, ((0, 0), (0, 1), (0, 0)))
    steps = np.clip(np.ceil(np.linalg.norm(spans, axis=2) / spacing_m), 1, _MAX_STEPS).astype(int)
    edges, numbers = runs(steps.ravel())
    fractions = (numbers / steps.ravel()[edges])[:, None]
    return starts.reshape(-1, 3)[edges] + fractions * spans.reshape(-1, 3)[edges], steps.sum(axis=1)


@no_alloc_kernel
def stays_near(work: WorkMesh, fan: Fan, count: int, place: Vector, tolerance: Tolerance) -> bool:
    """Returns whether the fan and the original stay near each other after the collapse."""
    for entry in range(count):
        point = tolerance.firsts[fan.corners[entry] // 3]
        while point != _NONE:
            if not _assign_point(work, fan, count, place, tolerance, point, entry):
                return False
            point = tolerance.nexts[point]
    for entry in range(count):
        _, b, c = triangle_at(work, fan.corners[entry])
        shift = row(tolerance.shifts, work.slots[fan.corners[entry] // 3])
        a, b, c = plus(place, shift), plus(b, shift), plus(c, shift)
        if not fan.dies[entry] and not _lies_on_original(tolerance, a, b, c):
            return False
    return True


@no_alloc_kernel
def reassign_points(fan: Fan, count: int, tolerance: Tolerance) -> None:
    """Moves the fan's points to the triangles that `stays_near` has chosen for them."""
    moving = _NONE
    for entry in range(count):
        triangle = fan.corners[entry] // 3
        while tolerance.firsts[triangle] != _NONE:
            point = tolerance.firsts[triangle]
            tolerance.firsts[triangle], tolerance.nexts[point] = tolerance.nexts[point], moving
            moving = point
    while moving != _NONE:
        point, owner, moving = moving, tolerance.owners[moving], tolerance.nexts[moving]
        tolerance.nexts[point], tolerance.firsts[owner] = tolerance.firsts[owner], point


@no_alloc_kernel
def _assign_point(
    work: WorkMesh,
    fan: Fan,
    count: int,
    place: Vector,
    tolerance: Tolerance,
    point: int,
    first: int,
) -> bool:
    smallest = math.inf
    for step in range(count):
        entry = (first + step) % count
        if not fan.dies[entry]:
            _, b, c = triangle_at(work, fan.corners[entry])
            gap = squared(offset_from_triangle(row(tolerance.points, point), place, b, c))
            if gap < smallest and not is_flat(place, b, c):  # which would be dropped at the end
                smallest, tolerance.owners[point] = gap, fan.corners[entry] // 3
                if smallest < tolerance.squared_m / 4:
                    break
    return smallest <= tolerance.squared_m


@no_alloc_kernel
def _lies_on_original(tolerance: Tolerance, a: Vector, b: Vector, c: Vector) -> bool:
    """Checks rows of points from `a` to the far edge, which has not moved."""
    ab, bc, limit = minus(b, a), minus(c, b), tolerance.squared_m
    spacing = _SPACING * math.sqrt(limit)
    rows = int(min(2 + math.sqrt(max(squared(ab), squared(minus(c, a)))) / spacing, _MAX_STEPS))
    width = min(math.sqrt(squared(bc)) / spacing, _MAX_STEPS / 2)
    for step in range(rows):
        down = step / rows
        steps = 1 + int(width * down)
        for across in range(steps + 1 if step else 1):
            point = plus(a, times(plus(ab, times(bc, across / steps)), down))
            gap, _ = nearest_in_tree(tolerance.original, tolerance.stack, point, limit, 2 * limit)
            if gap > limit:
                return False
    return True
