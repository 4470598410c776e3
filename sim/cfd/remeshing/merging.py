"""Merging a contour's vertices in stages, without ever letting it cut itself.

A stage works in pieces with fixed borders, so that a fault costs only its own piece a second try.
Each stage has other borders than the one before.
"""

import itertools
import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ...base.kernels import lean
from ...base.threads import parallel_map
from ...geometry.bounds import OUTWARD, bounds_of, touch
from ...geometry.vectors import dot, row, squared
from ...mesh.distances import triangle_tree
from ...mesh.intersections import NONE, first_met, mark_touching
from ...mesh.simplify.quadrics import stored
from .collapsing import CLEARANCE, collapsed
from .planar import Planar, Submesh, pieces_of

_EXACT = 1e-3  # a sum of squared distances, in cells
_MOST_SWEEPS = 100
_MOST_HALVED = 10_000  # with one query a triangle at most, building the tree is half the cost
_TRIANGLES_A_PIECE = 4000
_ERROR_SHARES = (0.05, 0.05, 1)  # the second stage clears the first one's borders
_GRID_SHIFT = 0.618  # of a cube, from stage to stage, so that no border comes back
_WORTH_ANOTHER = 0.93  # a last sweep is repeated while it leaves less than this share


class _Result(NamedTuple):
    """What has become of a piece. All numbers of vertices are those in the whole."""

    triangles: np.ndarray
    slots: np.ndarray
    corners: np.ndarray
    bounds: np.ndarray
    is_changed: np.ndarray  # (T,)
    moved: np.ndarray
    points: np.ndarray  # of those that have moved
    quadrics: np.ndarray
    heirs: np.ndarray  # of each of the piece's vertices


def merged(surface: Planar, tolerance: float) -> Planar:
    """The first stage only thins out what is flat, and so needs no check."""
    area, stages = len(surface.triangles) / 2, itertools.count()

    def split(surface: Planar) -> tuple[list[Submesh], np.ndarray]:
        shares = len(surface.triangles) / _TRIANGLES_A_PIECE
        side = math.sqrt(area / shares) if shares > 1 else math.inf
        return pieces_of(surface, side, next(stages) * _GRID_SHIFT % 1)

    pieces, is_frozen = split(surface)
    _mark_bent(surface, is_frozen)
    surface = _joined(surface, _results(surface, pieces, _EXACT, is_frozen, _MOST_SWEEPS))
    for share in _ERROR_SHARES:
        error = max(share * tolerance**2, _EXACT)
        surface, was_held = _stage(surface, *split(surface), error, _MOST_SWEEPS)
    while was_held:  # one sweep at a time holds back only the few vertices that are to blame
        count = len(surface.points)
        surface, _ = _stage(surface, *split(surface), error, most_sweeps=1)
        was_held = len(surface.points) < _WORTH_ANOTHER * count
    return surface


def _stage(
    surface: Planar, pieces: list[Submesh], is_frozen: np.ndarray, error: float, most_sweeps: int
) -> tuple[Planar, bool]:
    """Where the result cuts itself, the vertices behind that are held back. Tells if any are."""
    results: dict[int, _Result] = {}
    stale = list(range(len(pieces)))
    while stale:
        fresh = _results(surface, [pieces[n] for n in stale], error, is_frozen, most_sweeps)
        results.update(zip(stale, fresh, strict=True))
        is_faulty, stale = np.zeros(len(surface.points), bool), []
        is_faulty[_faulty(results.values(), fresh)] = True
        for number, piece in enumerate(pieces):
            blamed = piece.vertices[is_faulty[results[number].heirs]]
            if not is_frozen[blamed].all():
                is_frozen[blamed] = True
                stale.append(number)
    return _joined(surface, results.values()), bool(is_frozen.any())


def _results(
    surface: Planar, pieces: list[Submesh], error: float, is_frozen: np.ndarray, most_sweeps: int
) -> list[_Result]:
    def result(piece: Submesh) -> _Result:
        mesh, heirs = collapsed(surface, piece, error, is_frozen, most_sweeps)
        has_moved = np.bincount(heirs, minlength=len(heirs)) > 1
        return _Result(
            piece.vertices[mesh.triangles],
            mesh.slots,
            mesh.points.take(mesh.triangles, axis=0),
            bounds_of(mesh.points),
            has_moved[mesh.triangles].any(axis=1),
            piece.vertices[has_moved],
            mesh.points[has_moved],
            mesh.quadrics[has_moved],
            piece.vertices[heirs],
        )

    return parallel_map(result, pieces)


def _faulty(results: Collection[_Result], fresh: list[_Result]) -> np.ndarray:
    """The vertices of triangles that meet others. Only the fresh pieces can be the cause."""
    reaches = np.array([result.bounds for result in fresh]) + CLEARANCE * OUTWARD
    parts = []
    for own in results:
        is_near = np.zeros(len(own.corners), bool)
        mark_touching(own.corners, reaches[touch(reaches, own.bounds)], is_near)
        parts.append((own.triangles[is_near], own.corners[is_near], own.is_changed[is_near]))
    triangles, corners, is_changed = map(np.concatenate, zip(*parts, strict=True))
    changed = np.flatnonzero(is_changed)
    met = first_met(triangle_tree(corners, _MOST_HALVED), corners[changed], changed, CLEARANCE)
    return np.asarray(triangles[np.append(changed[met != NONE], met[met != NONE])])


def _joined(surface: Planar, results: Collection[_Result]) -> Planar:
    triangles = np.concatenate([result.triangles for result in results])
    is_kept = np.zeros(len(surface.points), bool)
    is_kept[triangles] = True
    numbers = np.cumsum(is_kept, dtype=np.int32) - 1
    points = surface.points.compress(is_kept, axis=0)
    quadrics = surface.quadrics.compress(is_kept, axis=0)
    for own in results:
        points[numbers[own.moved]], quadrics[numbers[own.moved]] = own.points, own.quadrics
    slots = np.concatenate([result.slots for result in results])
    return Planar(points, numbers[triangles], slots, quadrics, surface.planes)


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
            is_curved = squared(squares) + 2 * squared(mixed) < (1 - 1e-9) * weight**2
            is_bent[vertex] |= is_off or is_curved
