"""Whether a collapse leaves a sound surface."""

import math

from ...base.kernels import lean
from ...geometry.vectors import Vector, cross, dot, minus, squared
from .fans import Fan, Work, far_vertices, preceding, touches, triangle_at
from .lines import OUTLINE

_LEAST_COSINE = 0.25  # between a triangle's normals before and after
_SLIVER = 0.02  # twice the area over the sum of the squared sides; 0.29 if equilateral
_FLAT = 1e-7


@lean
def keeps_facing(work: Work, fan: Fan, count: int, place: Vector) -> bool:
    """Whether no triangle turns over, or becomes a sliver that was none."""
    for entry in range(count):
        if not fan.dies[entry]:
            a, b, c = triangle_at(work, fan.corners[entry])
            old, new = cross(minus(b, a), minus(c, a)), cross(minus(b, place), minus(c, place))
            was = _plumpness(old, a, b, c)
            if not was > _FLAT:
                continue
            if dot(old, new) <= _LEAST_COSINE * math.sqrt(squared(old) * squared(new)):
                return False
            if _plumpness(new, place, b, c) < min(_SLIVER, max(0.3 * was, min(was, 1e-4))):
                return False
    return True


@lean
def changes_topology(work: Work, fan: Fan, count: int) -> bool:
    """Whether it pinches a neck or a strip, or does away with a whole part.

    It also lets triangles die that would end back to back.
    """
    start, changes = work.corners[fan.corners[0]], False
    is_open_at_start = is_open_at_end = False
    dying = 0
    for entry in range(count):
        corner = fan.corners[entry]
        is_open = max(work.lines[corner], work.lines[preceding(corner)]) == OUTLINE
        is_open_at_start |= is_open and work.corners[corner] == start
        is_open_at_end |= is_open and work.corners[corner] != start
        dying += fan.dies[entry]
        if not fan.dies[entry] and work.corners[corner] == start:
            for vertex in far_vertices(work, corner):
                changes |= _is_stray_neighbour(work, fan, count, vertex)
    for entry in range(count):
        x, y = far_vertices(work, fan.corners[entry])
        for later in range(entry + 1, count):
            is_across = work.corners[fan.corners[entry]] != work.corners[fan.corners[later]]
            if is_across and far_vertices(work, fan.corners[later]) == (y, x):
                fan.dies[entry] = fan.dies[later] = changes = True
    return changes or dying == count or (is_open_at_start and is_open_at_end and dying == 4)


@lean
def is_flat(a: Vector, b: Vector, c: Vector) -> bool:
    return not _plumpness(cross(minus(b, a), minus(c, a)), a, b, c) > _FLAT


@lean
def _is_stray_neighbour(work: Work, fan: Fan, count: int, vertex: int) -> bool:
    """Whether this neighbour of the start is one of the end too, without a triangle between."""
    is_shared = False
    for entry in range(count):
        corner = fan.corners[entry]
        if touches(work, corner, vertex):
            if fan.dies[entry]:
                return False
            is_shared |= work.corners[corner] != work.corners[fan.corners[0]]
    return is_shared


@lean
def _plumpness(normal: Vector, a: Vector, b: Vector, c: Vector) -> float:
    sides = squared(minus(b, a)) + squared(minus(c, b)) + squared(minus(a, c))
    return math.sqrt(squared(normal)) / sides
