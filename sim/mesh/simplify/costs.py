"""The cost of collapsing an edge, as a function of the target, relative to the edge's start.

This is Hoppe's error for meshes with attributes (1999), in its memoryless form, with a penalty for
lost volume after Lindstrom and Turk (1998).
"""

import math

from ...base.kernels import no_alloc_kernel
from ...geometry.vectors import Vector, cross, dot, minus, plus, row, squared, times
from .fans import Fan, WorkMesh, following, preceding, triangle_at
from .quadrics import ZERO_QUADRIC, Quadric, best_place, error_at, with_plane
from .wedges import find_wedges, subtract_means, with_values

_VOLUME = 10.0
_TIP = 2.0  # a vertex is a sharp tip if its angles add up to less than this
_PULL = 1e-5  # towards the edge's middle
_NEGLIGIBLE = 1e-11  # of an edge's length squared; among free collapses, short edges go first

Metric = tuple[Quadric, float, Vector]  # with the fan's area, and the edge's end


@no_alloc_kernel
def edge_metric(work: WorkMesh, fan: Fan, count: int, edge: int) -> Metric:
    """Returns the quadric of an edge's collapse. It also fills the fan's wedges and sums."""
    origin, end, _ = triangle_at(work, edge)
    length2 = squared(minus(end, origin))
    for channel in range(len(fan.wedges)):
        find_wedges(work, fan, count, channel)
    quadric, area, facing, volume = ZERO_QUADRIC, 0.0, (0.0, 0.0, 0.0), 0.0
    for entry in range(count):
        corner = fan.corners[entry]
        a, b, c = triangle_at(work, corner)
        a, ab, ac = minus(a, origin), minus(b, a), minus(c, a)
        normal = cross(ab, ac)
        twice_area = math.sqrt(squared(normal))
        if twice_area <= 1e-12 * (squared(ab) + squared(ac)):
            continue
        share = 0.5 if fan.dies[entry] else 1.0  # removed triangles are listed at both ends
        scale, unit = share * twice_area / 2, times(normal, 1 / twice_area)
        quadric = with_plane(quadric, unit, -dot(unit, a), scale)
        area, volume = area + scale, volume + scale * dot(unit, a)
        facing = plus(facing, times(unit, scale))
        leaving, arriving = cross(unit, ab), cross(ac, unit)  # both point into the triangle
        if work.lines[corner]:
            quadric = with_plane(quadric, leaving, -dot(leaving, a), share * work.lines[corner])
        if work.lines[preceding(corner)]:
            weight = share * work.lines[preceding(corner)]
            quadric = with_plane(quadric, arriving, -dot(arriving, a), weight)
        slopes = times(arriving, 1 / twice_area), times(leaving, 1 / twice_area)
        quadric = with_values(quadric, work, fan, entry, a, slopes, scale, length2)
    if area:
        quadric = with_plane(quadric, facing, -volume, _VOLUME / area)
    for vertex in (work.corners[edge], work.corners[following(edge)]):
        quadric = _with_tip(quadric, work, fan, count, vertex, origin)
    return subtract_means(quadric, work, fan, count, length2), area, minus(end, origin)


@no_alloc_kernel
def _with_tip(
    quadric: Quadric, work: WorkMesh, fan: Fan, count: int, vertex: int, origin: Vector
) -> Quadric:
    """Adds planes that pin a sharp tip, which could otherwise slide down its sides at no cost."""
    area, angles = 0.0, 0.0
    for entry in range(count):
        if work.corners[fan.corners[entry]] == vertex:
            a, b, c = triangle_at(work, fan.corners[entry])
            ab, ac = minus(b, a), minus(c, a)
            twice_area = math.sqrt(squared(cross(ab, ac)))
            area += twice_area / 2
            angles += twice_area / dot(ab, ac) if dot(ab, ac) > 0 else _TIP  # by their tangents
            if angles >= _TIP:
                return quadric
    place = minus(row(work.points, vertex), origin)
    for axis in ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)):
        quadric = with_plane(quadric, axis, -dot(axis, place), area * (1 - angles / _TIP))
    return quadric


@no_alloc_kernel
def cheapest_place(metric: Metric) -> Vector:
    quadric, area, end = metric
    return best_place(quadric, times(end, 0.5), _PULL * area)


@no_alloc_kernel
def cost_at(metric: Metric, place: Vector) -> float:
    quadric, area, end = metric
    return error_at(quadric, place) + _NEGLIGIBLE * area * squared(end)


@no_alloc_kernel
def near_tie(metric: Metric, cost: float) -> float:
    """Returns the highest cost that is as good as this one, allowing for rounding."""
    _, area, end = metric
    return 1.01 * cost + _NEGLIGIBLE * area * squared(end)
