"""Merging a contour's vertices in stages, without ever letting it intersect itself.

A stage works on submeshes with frozen borders, so that an intersection makes only one submesh try
again. Each stage has different borders from the one before.
"""

import itertools
import math
from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from ...base.kernels import no_alloc_kernel
from ...base.threads import parallel_map
from ...geometry.bounds import OUTWARD, bounds_of, touch
from ...geometry.vectors import dot, row, squared
from ...mesh.distances import triangle_tree
from ...mesh.intersections import NONE, first_hits, mark_touching
from ...mesh.simplify.quadrics import stored
from .collapsing import CLEARANCE, collapsed
from .submeshes import Contour, Submesh, submeshes_of

_EXACT = 1e-3  # a sum of squared distances, in cells
_MAX_SWEEPS = 100
_MAX_HALVED = 10_000  # with one query a triangle at most, building the tree is half the cost
_TRIANGLES_PER_SUBMESH = 4000
_ERROR_FRACTIONS = (0.05, 0.05, 1)  # the second stage clears the first one's borders
MERGING_STAGES = len(_ERROR_FRACTIONS) + 2
_GRID_SHIFT = 0.618  # in cubes from stage to stage, so that no border repeats
_REPEAT_BELOW = 0.93  # a last sweep is repeated while it leaves less than this fraction


class _Result(NamedTuple):
    """A simplified submesh. All vertex indices are those of the whole mesh."""

    triangles: np.ndarray
    slots: np.ndarray
    corners: np.ndarray
    bounds: np.ndarray
    is_changed: np.ndarray  # (T,)
    moved: np.ndarray
    points: np.ndarray  # of the vertices that have moved
    quadrics: np.ndarray
    survivors: np.ndarray  # what each of the submesh's vertices was merged into


def merged(surface: Contour, tolerance: float, progress: Callable[[int], None]) -> Contour:
    """Simplifies a contour, and tells `progress` how many of the `MERGING_STAGES` are done.

    The first stage only thins out flat areas, so it needs no check.
    """
    area, stages = len(surface.triangles) / 2, itertools.count()

    def split(surface: Contour) -> tuple[list[Submesh], np.ndarray]:
        wanted = len(surface.triangles) / _TRIANGLES_PER_SUBMESH
        side = math.sqrt(area / wanted) if wanted > 1 else math.inf
        return submeshes_of(surface, side, next(stages) * _GRID_SHIFT % 1)

    progress(0)
    submeshes, is_frozen = split(surface)
    _mark_curved(surface, is_frozen)
    surface = _joined(surface, _results(surface, submeshes, _EXACT, is_frozen, _MAX_SWEEPS))
    for done, fraction in enumerate(_ERROR_FRACTIONS, 1):
        progress(done)
        error = max(fraction * tolerance**2, _EXACT)
        surface, was_held = _stage(surface, *split(surface), error, _MAX_SWEEPS)
    while was_held:  # single sweeps freeze only the few vertices that cause intersections
        progress(MERGING_STAGES - 1)
        count = len(surface.points)
        surface, _ = _stage(surface, *split(surface), error, max_sweeps=1)
        was_held = len(surface.points) < _REPEAT_BELOW * count
    progress(MERGING_STAGES)
    return surface


def _stage(
    surface: Contour, submeshes: list[Submesh], is_frozen: np.ndarray, error: float, max_sweeps: int
) -> tuple[Contour, bool]:
    """Retries with more frozen vertices until nothing intersects. Also tells if any are frozen."""
    results: dict[int, _Result] = {}
    stale = list(range(len(submeshes)))
    while stale:
        fresh = _results(surface, [submeshes[n] for n in stale], error, is_frozen, max_sweeps)
        results.update(zip(stale, fresh, strict=True))
        is_faulty, stale = np.zeros(len(surface.points), bool), []
        is_faulty[_faulty(results.values(), fresh)] = True
        for number, submesh in enumerate(submeshes):
            blamed = submesh.vertices[is_faulty[results[number].survivors]]
            if not is_frozen[blamed].all():
                is_frozen[blamed] = True
                stale.append(number)
    return _joined(surface, results.values()), bool(is_frozen.any())


def _results(
    surface: Contour, submeshes: list[Submesh], error: float, is_frozen: np.ndarray, max_sweeps: int
) -> list[_Result]:
    def simplified(submesh: Submesh) -> _Result:
        mesh, survivors = collapsed(surface, submesh, error, is_frozen, max_sweeps)
        has_moved = np.bincount(survivors, minlength=len(survivors)) > 1
        return _Result(
            submesh.vertices[mesh.triangles],
            mesh.slots,
            mesh.points.take(mesh.triangles, axis=0),
            bounds_of(mesh.points),
            has_moved[mesh.triangles].any(axis=1),
            submesh.vertices[has_moved],
            mesh.points[has_moved],
            mesh.quadrics[has_moved],
            submesh.vertices[survivors],
        )

    return parallel_map(simplified, submeshes)


def _faulty(results: Collection[_Result], fresh: list[_Result]) -> np.ndarray:
    """Returns the vertices of intersecting triangles. Only fresh submeshes can cause any."""
    reaches = np.array([result.bounds for result in fresh]) + CLEARANCE * OUTWARD
    parts = []
    for result in results:
        near = np.zeros(len(result.corners), bool)
        mark_touching(result.corners, reaches[touch(reaches, result.bounds)], near)
        parts.append((result.triangles[near], result.corners[near], result.is_changed[near]))
    triangles, corners, is_changed = map(np.concatenate, zip(*parts, strict=True))
    changed = np.flatnonzero(is_changed)
    met = first_hits(triangle_tree(corners, _MAX_HALVED), corners[changed], changed, CLEARANCE)
    return np.asarray(triangles[np.append(changed[met != NONE], met[met != NONE])])


def _joined(surface: Contour, results: Collection[_Result]) -> Contour:
    triangles = np.concatenate([result.triangles for result in results])
    is_kept = np.zeros(len(surface.points), bool)
    is_kept[triangles] = True
    numbers = np.cumsum(is_kept, dtype=np.int32) - 1
    points = surface.points.compress(is_kept, axis=0)
    quadrics = surface.quadrics.compress(is_kept, axis=0)
    for result in results:
        moved = numbers[result.moved]
        points[moved], quadrics[moved] = result.points, result.quadrics
    slots = np.concatenate([result.slots for result in results])
    return Contour(points, numbers[triangles], slots, quadrics, surface.planes)


@no_alloc_kernel
def _mark_curved(surface: Contour, is_bent: np.ndarray) -> None:
    """Marks the vertices whose triangles do not all lie in the one plane of their quadric."""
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
