"""The attribute values at a fan's corners. Corners that share a value make a wedge.

Each wedge takes the value that suits its triangles best, so nothing crosses a seam.
"""

import math

from ...base.kernels import no_alloc_kernel
from ...geometry.vectors import Vector, dot, plus, times
from .fans import Fan, WorkMesh, following, preceding
from .quadrics import Quadric, with_plane

_SAME_VALUE = 1e-5
_OFFSET, _AREA, _MIN, _MAX = 3, 4, 5, 6  # in a fan's sums, after the gradient


@no_alloc_kernel
def find_wedges(work: WorkMesh, fan: Fan, count: int, channel: int) -> None:
    """Groups the fan's corners into wedges for one channel, and clears the wedges' sums."""
    wedges, first, last = fan.wedges, work.columns[channel], work.columns[channel + 1]
    for entry in range(count):
        corner, wedges[channel, entry] = fan.corners[entry], entry
        for earlier in range(entry):
            is_first = wedges[channel, earlier] == earlier
            if is_first and _agree(work, corner, fan.corners[earlier], first, last):
                wedges[channel, entry] = earlier
                break
        for column in range(first, last):
            for index in range(_MIN):
                fan.sums[entry, column, index] = 0
            fan.sums[entry, column, _MIN], fan.sums[entry, column, _MAX] = math.inf, -math.inf
    for entry in range(count):
        for later in range(entry + 1, count if fan.dies[entry] else 0):
            if fan.dies[later] and fan.corners[entry] // 3 == fan.corners[later] // 3:
                _join(work, fan, count, channel, wedges[channel, entry], wedges[channel, later])


@no_alloc_kernel
def with_values(
    quadric: Quadric,
    work: WorkMesh,
    fan: Fan,
    entry: int,
    point: Vector,
    slopes: tuple[Vector, Vector],
    area: float,
    length2: float,
) -> Quadric:
    """Adds a triangle's values as planes. `slopes` are the far corners' barycentric gradients."""
    corner, sums = fan.corners[entry], fan.sums
    for channel in range(len(fan.wedges)):
        wedge, weight = fan.wedges[channel, entry], _weight(work, corner, channel, length2)
        for column in range(work.columns[channel], work.columns[channel + 1]):
            a, b = 1.0 * work.values[corner, column], 1.0 * work.values[following(corner), column]
            c = 1.0 * work.values[preceding(corner), column]
            gradient = plus(times(slopes[0], b - a), times(slopes[1], c - a))
            offset = a - dot(gradient, point)
            quadric = with_plane(quadric, gradient, offset, weight * area)
            sums[wedge, column, 0] += area * gradient[0]
            sums[wedge, column, 1] += area * gradient[1]
            sums[wedge, column, 2] += area * gradient[2]
            sums[wedge, column, _OFFSET] += area * offset
            sums[wedge, column, _AREA] += area
            sums[wedge, column, _MIN] = min(sums[wedge, column, _MIN], a, b, c)
            sums[wedge, column, _MAX] = max(sums[wedge, column, _MAX], a, b, c)
    return quadric


@no_alloc_kernel
def subtract_means(
    quadric: Quadric, work: WorkMesh, fan: Fan, count: int, length2: float
) -> Quadric:
    """Subtracts each wedge's mean plane, because only the spread around the mean is an error."""
    for channel in range(len(fan.wedges)):
        for entry in range(count):
            for column in range(work.columns[channel], work.columns[channel + 1]):
                area, offset = fan.sums[entry, column, _AREA], fan.sums[entry, column, _OFFSET]
                if area:
                    weight = _weight(work, fan.corners[entry], channel, length2) / area
                    quadric = with_plane(quadric, _gradient(fan, entry, column), offset, -weight)
    return quadric


@no_alloc_kernel
def settle_values(work: WorkMesh, fan: Fan, count: int, place: Vector) -> None:
    """Sets the values of the fan's corners at the target, within the range of their triangles."""
    for channel in range(len(fan.wedges)):
        for column in range(work.columns[channel], work.columns[channel + 1]):
            for entry in range(count):
                wedge = fan.wedges[channel, entry]
                sums = fan.sums[wedge, column]
                if sums[_AREA]:
                    total = dot(_gradient(fan, wedge, column), place) + sums[_OFFSET]
                    value = min(max(total / sums[_AREA], sums[_MIN]), sums[_MAX])
                    work.values[fan.corners[entry], column] = value


@no_alloc_kernel
def _join(work: WorkMesh, fan: Fan, count: int, channel: int, kept: int, joined: int) -> None:
    """Joins a wedge at the edge's start with one at its end, but never one wedge with two."""
    start = work.corners[fan.corners[kept]]
    if work.corners[fan.corners[joined]] == start:
        return
    for entry in range(count):
        if fan.wedges[channel, entry] == kept and work.corners[fan.corners[entry]] != start:
            return
    for entry in range(count):
        if fan.wedges[channel, entry] == joined:
            fan.wedges[channel, entry] = kept


@no_alloc_kernel
def _agree(work: WorkMesh, corner: int, other: int, first: int, last: int) -> bool:
    if work.corners[corner] != work.corners[other]:
        return False
    for column in range(first, last):
        if abs(work.values[corner, column] - work.values[other, column]) > _SAME_VALUE:
            return False
    return bool(work.slots[corner // 3] == work.slots[other // 3])


@no_alloc_kernel
def _gradient(fan: Fan, wedge: int, column: int) -> Vector:
    return fan.sums[wedge, column, 0], fan.sums[wedge, column, 1], fan.sums[wedge, column, 2]


@no_alloc_kernel
def _weight(work: WorkMesh, corner: int, channel: int, length2: float) -> float:
    slot = work.slots[corner // 3]
    return float(work.weights[slot, channel, 0] + work.weights[slot, channel, 1] * length2)
