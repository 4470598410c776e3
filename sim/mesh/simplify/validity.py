"""Checks that a collapse leaves a valid surface."""

import math

from ...base.kernels import no_alloc_kernel
from ...geometry.vectors import Vector, dot, minus, normal_of, squared
from .fans import Fan, WorkMesh, far_vertices, preceding, touches, triangle_at
from .lines import OUTLINE

_MIN_COSINE = 0.25  # between a triangle's normals before and after
_SLIVER = 0.02  # twice the area over the sum of the squared sides; 0.29 if equilateral
_FLAT = 1e-7


@no_alloc_kernel
def keeps_facing(work: WorkMesh, fan: Fan, count: int, place: Vector) -> bool:
    """Returns whether the collapse flips no triangle, and makes no new sliver."""
    for entry in range(count):
        if not fan.dies[entry]:
            a, b, c = triangle_at(work, fan.corners[entry])
            old, new = normal_of(a, b, c), normal_of(place, b, c)
            before = _quality(old, a, b, c)
            if not before > _FLAT:
                continue
            if dot(old, new) <= _MIN_COSINE * math.sqrt(squared(old) * squared(new)):
                return False
            if _quality(new, place, b, c) < min(_SLIVER, max(0.3 * before, min(before, 1e-4))):
                return False
    return True


@no_alloc_kernel
def changes_topology(work: WorkMesh, fan: Fan, count: int) -> bool:
    """Returns whether the collapse pinches a neck or a strip, or removes a whole component.

    It also marks for removal the triangles that would end up back to back.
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


@no_alloc_kernel
def is_flat(a: Vector, b: Vector, c: Vector) -> bool:
    return not _quality(normal_of(a, b, c), a, b, c) > _FLAT


@no_alloc_kernel
def _is_stray_neighbour(work: WorkMesh, fan: Fan, count: int, vertex: int) -> bool:
    """Returns whether a neighbour of the start also adjoins the end, with no triangle between."""
    is_shared = False
    for entry in range(count):
        corner = fan.corners[entry]
        if touches(work, corner, vertex):
            if fan.dies[entry]:
                return False
            is_shared |= work.corners[corner] != work.corners[fan.corners[0]]
    return is_shared


@no_alloc_kernel
def _quality(normal: Vector, a: Vector, b: Vector, c: Vector) -> float:
    """Returns twice the area over the sum of the squared sides."""
    sides = squared(minus(b, a)) + squared(minus(c, b)) + squared(minus(a, c))
    return math.sqrt(squared(normal)) / sides
