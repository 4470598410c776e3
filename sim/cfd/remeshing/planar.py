"""A surface whose vertices know their planes, and its pieces, which can change on their own."""

import itertools
from typing import NamedTuple

import numpy as np

from ...base.kernels import lean

_UNSEEN = -1


class Planar(NamedTuple):
    """In cells."""

    points: np.ndarray
    triangles: np.ndarray
    slots: np.ndarray  # (T,) into the planes
    quadrics: np.ndarray
    planes: np.ndarray  # (any, 4) normals and offsets


class Submesh(NamedTuple):
    """Some triangles of a whole."""

    triangles: np.ndarray  # into its own vertices
    slots: np.ndarray
    vertices: np.ndarray  # into those of the whole


def pieces_of(whole: Planar, side: float, shift: float) -> tuple[list[Submesh], np.ndarray]:
    """One for each cube of a grid, and whether each vertex is on a border between them."""
    cubes = np.empty(len(whole.triangles), np.uint16)
    _find_cubes(whole, 1 / side, shift, cubes)
    order, counts = np.argsort(cubes, kind="stable"), np.bincount(cubes)
    ends = np.append(0, np.cumsum(counts[counts > 0]))
    triangles, slots = whole.triangles.take(order, axis=0), whole.slots[order]
    places, vertices = np.full(len(whole.points), _UNSEEN), np.empty(triangles.size, np.int32)
    is_shared, pieces, start = np.zeros(len(places), bool), [], 0
    for first, last in itertools.pairwise(ends):
        end = _renumber(triangles[first:last].ravel(), start, places, vertices, is_shared)
        pieces.append(Submesh(triangles[first:last], slots[first:last], vertices[start:end]))
        start = end
    return pieces, is_shared


@lean
def _find_cubes(whole: Planar, scale: float, shift: float, cubes: np.ndarray) -> None:
    """Far cubes may get one number, which only makes a piece larger."""
    for triangle in range(len(cubes)):
        number = 0
        for axis in range(3):
            place = whole.points[whole.triangles[triangle, 0], axis]
            number = 41 * number + int(place * scale + shift)
        cubes[triangle] = number


@lean
def _renumber(
    corners: np.ndarray, start: int, places: np.ndarray, vertices: np.ndarray, is_shared: np.ndarray
) -> int:
    """Lists a piece's vertices from `start` on, and gives the list's end."""
    end = start
    for corner in range(len(corners)):
        vertex = corners[corner]
        if places[vertex] < start:
            is_shared[vertex] = places[vertex] != _UNSEEN
            places[vertex], vertices[end] = end, vertex
            end += 1
        corners[corner] = places[vertex] - start
    return end
