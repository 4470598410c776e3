"""Merging a contour's vertices as far as their planes allow, without ever cutting itself.

A vertex keeps the planes of all that went into it, so flat walls end as a few triangles, and
corners return to where their planes meet.
"""

import itertools
import operator
from functools import partial
from typing import NamedTuple

import numpy as np

from ..kernels import lean
from ..mesh.intersections import NONE, intersected
from ..mesh.simplify.fans import (
    DEAD,
    Fan,
    Work,
    find_rings,
    following,
    gather_fan,
    new_fan,
    preceding,
    triangle_at,
)
from ..mesh.simplify.quadrics import best_place, error_at, store, stored, summed
from ..mesh.simplify.soundness import changes_topology, keeps_facing
from ..mesh.vectors import Vector, cross, dot, midway, minus, row, squared
from ..threads import parallel_map

_EXACT = 1e-3  # a sum of squared distances, in cells
_CLEARANCE = 0.004  # cells, which outlasts rounding to 32 bits
_SMALL_VOLUME = 3.0  # six times that which a triangle may sweep in any case, to restore a corner
_FEWEST_A_SWEEP = 0.004  # of the triangles
_MOST_SWEEPS = 100
_TRIANGLES_A_STRIP, _MOST_STRIPS = 8000, 16
_FREE, _MOVED, _FROZEN = 0, 1, 2


class Planar(NamedTuple):
    """A closed surface, in cells, whose vertices know their planes."""

    points: np.ndarray
    triangles: np.ndarray
    slots: np.ndarray  # (T,) into the planes
    quadrics: np.ndarray
    planes: np.ndarray  # (any, 4) normals and offsets


def merged(surface: Planar, tolerance: float) -> Planar:
    """In stages. The first only thins out what is flat, and so needs no check."""
    is_bent = np.zeros(len(surface.points), bool)
    _mark_bent(surface, is_bent)
    surface, _ = _swept(surface, _EXACT, is_bent, _MOST_SWEEPS)
    for error in dict.fromkeys(max(share * tolerance**2, _EXACT) for share in (0.05, 1)):
        surface, was_held = _stage(surface, error, np.zeros(len(surface.points), bool))
    while was_held:  # one sweep at a time holds back only the few vertices that are to blame
        count = len(surface.points)
        surface, _ = _stage(surface, error, np.zeros(count, bool), most_sweeps=1)
        was_held = len(surface.points) < 0.93 * count
    return surface


def _stage(
    surface: Planar, error: float, is_frozen: np.ndarray, most_sweeps: int = _MOST_SWEEPS
) -> tuple[Planar, bool]:
    """Where the result cuts itself, the vertices behind that are held back. Tells if any are."""
    while True:
        result, heirs = _swept(surface, error, is_frozen, most_sweeps)
        has_moved = np.bincount(heirs, minlength=len(result.points)) > 1
        changed = np.flatnonzero(has_moved[result.triangles].any(axis=1))
        met = intersected(result.points[result.triangles], changed, _CLEARANCE)
        if (met == NONE).all():
            return result, bool(is_frozen.any())
        is_faulty = np.zeros(len(result.points), bool)
        is_faulty[result.triangles[np.append(changed[met != NONE], met[met != NONE])]] = True
        is_frozen = is_frozen | is_faulty[heirs]


def _swept(
    surface: Planar, error: float, is_frozen: np.ndarray, most_sweeps: int
) -> tuple[Planar, np.ndarray]:
    """Also gives the vertex that each has ended in."""
    points, quadrics, heirs = (
        surface.points.copy(),
        surface.quadrics.copy(),
        np.arange(len(is_frozen)),
    )
    corners, slots = surface.triangles.astype(np.int32).ravel(), surface.slots.astype(np.int32)
    work = Work(
        points, corners, slots, np.zeros((0, 0), np.float32), np.zeros(len(corners), np.float32),
        np.zeros(1, np.int64), np.zeros((0, 0, 2)), np.zeros(len(points) + 1, np.int64),
        np.zeros(len(corners), np.int64),
    )  # fmt: skip
    for _ in range(most_sweeps):
        find_rings(work)
        sweep = partial(
            _sweep, work, quadrics, surface.planes, is_frozen * np.int8(_FROZEN), heirs, error
        )
        strips = min(1 + len(work.slots) // _TRIANGLES_A_STRIP, _MOST_STRIPS)
        ends = 3 * np.linspace(0, len(work.slots), strips + 1).astype(int)
        jobs = [partial(sweep, new_fan(work), *span) for span in itertools.pairwise(ends)]
        count = sum(parallel_map(operator.call, jobs))
        is_alive = work.corners != DEAD
        work = work._replace(corners=work.corners[is_alive], slots=work.slots[is_alive[::3]])
        if count <= _FEWEST_A_SWEEP * len(work.slots):
            break
    while not np.array_equal(later := heirs[heirs], heirs):
        heirs = later
    is_kept = heirs == np.arange(len(heirs))
    numbers = np.cumsum(is_kept) - 1
    triangles = numbers[work.corners].reshape(-1, 3)
    return Planar(
        points[is_kept], triangles, work.slots, quadrics[is_kept], surface.planes
    ), numbers[heirs]


@lean
def _sweep(
    work: Work,
    quadrics: np.ndarray,
    planes: np.ndarray,
    states: np.ndarray,
    heirs: np.ndarray,
    error: float,
    fan: Fan,
    first: int,
    last: int,
) -> int:
    """Collapses what it can within a strip of edges, each vertex once at most. Gives how many."""
    done = 0
    for edge in range(first, last):
        start, end = work.corners[edge], work.corners[following(edge)]
        if start >= end or states[start] != _FREE or states[end] != _FREE:
            continue
        if not (_lies_within(work, start, first, last) and _lies_within(work, end, first, last)):
            continue
        quadric, (a, b, _) = (
            summed(stored(quadrics, start), stored(quadrics, end)),
            triangle_at(work, edge),
        )
        middle, count = midway(a, b), 0
        best = best_place(quadric, middle, 1e-6 * (quadric[0][0] + quadric[0][1] + quadric[0][2]))
        if error_at(quadric, best) > error:
            continue
        for place in (best, a, b):
            is_near = squared(minus(place, middle)) < 2 + squared(minus(b, a)) / 4
            if not is_near or error_at(quadric, place) > error:
                continue
            count = count or gather_fan(work, fan, edge)
            if (
                count
                and keeps_facing(work, fan, count, place)
                and _keeps_shape(work, fan, count, place, planes, error)
            ):
                if not changes_topology(work, fan, count):
                    store(quadrics, start, quadric)
                    work.points[start, 0], work.points[start, 1], work.points[start, 2] = place
                    _merge(work, fan, count, start)
                    states[start], heirs[end] = _MOVED, start
                    done += 1
                break
    return done


@lean
def _lies_within(work: Work, vertex: int, first: int, last: int) -> bool:
    """With all its triangles, so that no other thread has any."""
    starts = work.ring_starts
    return bool(first <= work.rings[starts[vertex]] and work.rings[starts[vertex + 1] - 1] < last)


@lean
def _mark_bent(surface: Planar, is_bent: np.ndarray) -> None:
    """Vertices whose triangles are not all in one plane, which is that of their quadric."""
    for triangle in range(len(surface.triangles)):
        slot, is_off = surface.slots[triangle], False
        normal, offset = row(surface.planes, slot), surface.planes[slot, 3]
        for vertex in surface.triangles[triangle]:
            is_off |= abs(dot(normal, row(surface.points, vertex)) + offset) > 1e-6
        for vertex in surface.triangles[triangle]:
            squares, mixed, _, _ = stored(surface.quadrics, vertex)
            weight = squares[0] + squares[1] + squares[2]
            is_bent[vertex] |= (
                is_off or squared(squares) + 2 * squared(mixed) < (1 - 1e-9) * weight**2
            )


@lean
def _keeps_shape(
    work: Work, fan: Fan, count: int, place: Vector, planes: np.ndarray, error: float
) -> bool:
    """Whether large triangles tilt only towards their planes, and none gets too thin to round."""
    for entry in range(count):
        if fan.dies[entry]:
            continue
        a, b, c = triangle_at(work, fan.corners[entry])
        ab, ac, normal = minus(b, place), minus(c, place), cross(minus(b, a), minus(c, a))
        longest = max(squared(ab), squared(ac), squared(minus(c, b)))
        if squared(cross(ab, ac)) < _CLEARANCE**2 * longest:
            return False
        if dot(normal, ab) ** 2 > max(error * squared(normal), _SMALL_VOLUME**2):
            slot = work.slots[fan.corners[entry] // 3]
            before = abs(dot(row(planes, slot), a) + planes[slot, 3])
            if abs(dot(row(planes, slot), place) + planes[slot, 3]) > before - _CLEARANCE:
                return False
    return True


@lean
def _merge(work: Work, fan: Fan, count: int, vertex: int) -> None:
    for entry in range(count):
        corner = fan.corners[entry]
        work.corners[corner] = vertex
        if fan.dies[entry]:
            for own in (corner, following(corner), preceding(corner)):
                work.corners[own] = DEAD
