"""A mesh with a quadric at each vertex, and submeshes that can be simplified in parallel."""

import itertools
from typing import NamedTuple

import numpy as np

from ...base.kernels import no_alloc_kernel

_UNSEEN = -1


class Contour(NamedTuple):
    """A mesh whose vertices remember the planes that they stand for. Lengths are in cells."""

    points: np.ndarray
    triangles: np.ndarray
    slots: np.ndarray  # (T,) each triangle's row in `planes`
    quadrics: np.ndarray
    planes: np.ndarray  # (N, 4) normals and offsets


class Submesh(NamedTuple):
    """Some of a mesh's triangles, with their vertices renumbered."""

    triangles: np.ndarray  # indices into `vertices`
    slots: np.ndarray
    vertices: np.ndarray  # indices into the whole mesh's points


def submeshes_of(whole: Contour, side: float, shift: float) -> tuple[list[Submesh], np.ndarray]:
    """Returns a submesh for each cube of a grid, and which vertices lie on their borders."""
    cubes = np.empty(len(whole.triangles), np.uint16)
    _find_cubes(whole, 1 / side, shift, cubes)
    order, counts = np.argsort(cubes, kind="stable"), np.bincount(cubes)
    ends = np.append(0, np.cumsum(counts[counts > 0]))
    triangles, slots = whole.triangles.take(order, axis=0), whole.slots[order]
    places, vertices = np.full(len(whole.points), _UNSEEN), np.empty(triangles.size, np.int32)
    is_shared, submeshes, start = np.zeros(len(places), bool), [], 0
    for first, last in itertools.pairwise(ends):
        end = _renumber(triangles[first:last].ravel(), start, places, vertices, is_shared)
        submeshes.append(Submesh(triangles[first:last], slots[first:last], vertices[start:end]))
        start = end
    return submeshes, is_shared


@no_alloc_kernel
def _find_cubes(whole: Contour, scale: float, shift: float, cubes: np.ndarray) -> None:
    """Numbers each triangle's cube. Distant cubes may share a number, which does no harm."""
    for triangle in range(len(cubes)):
        number = 0
        for axis in range(3):
            place = whole.points[whole.triangles[triangle, 0], axis]
            number = 41 * number + int(place * scale + shift)
        cubes[triangle] = number


@no_alloc_kernel
def _renumber(
    corners: np.ndarray, start: int, places: np.ndarray, vertices: np.ndarray, is_shared: np.ndarray
) -> int:
    """Lists a submesh's vertices from `start` on, and returns the list's end."""
    end = start
    for corner in range(len(corners)):
        vertex = corners[corner]
        if places[vertex] < start:
            is_shared[vertex] = places[vertex] != _UNSEEN
            places[vertex], vertices[end] = end, vertex
            end += 1
        corners[corner] = places[vertex] - start
    return end
