"""The surface between air and solid, by dual contouring.

Each cell that the surface passes has one vertex, inside the cell and as near as possible to all its
planes. Each boundary edge has a quad, which is split so that it stays between its four vertices and
the edge's ends (Ju and Udeshi, 2006). So the surface cannot intersect itself.
"""

import itertools
from functools import cache

import numpy as np

from ...base.kernels import no_alloc_kernel
from ...geometry.vectors import Vector, cross, dot, minus, row, times
from ...mesh.simplify.quadrics import best_place, store, stored, with_plane
from .boundaries import Boundary
from .lattice import Lattice
from .submeshes import Contour

_INSET = 0.03  # how far a vertex stays from its cell's faces
_MIN_VOLUME = 2e-4
_STAR = 2  # a quad is split along diagonal 0 or 1, or around a vertex of its own


def make_manifold(is_air: np.ndarray) -> None:
    """Removes air wherever two regions would touch only at an edge or a corner."""
    strides = np.array(is_air.strides)
    steps, flat = np.indices((2, 2, 2)).reshape(3, -1).T @ strides, is_air.reshape(-1)
    codes = _cell_codes(is_air).ravel()
    cells = np.flatnonzero((codes != 0) & (codes != 255))
    cells = cells[_nodes_to_remove()[codes[cells]] >= 0]
    while len(cells):
        codes = np.packbits(flat[cells[:, None] + steps], axis=1, bitorder="little")[:, 0]
        removed = _nodes_to_remove()[codes]
        nodes = np.unique((cells + steps[removed])[removed >= 0])
        flat[nodes] = False
        cells = np.unique(nodes[:, None] - steps)


def contour(lattice: Lattice, is_air: np.ndarray, boundary: Boundary) -> Contour:
    """Returns the surface, which faces the air. Its planes are the boundary's rows."""
    starts, axes = np.divmod(boundary.edges, 3)
    u, v = np.roll(lattice.strides, -1), np.roll(lattice.strides, -2)
    around = starts[:, None] - np.column_stack([u + v, v, 0 * u, u]).take(axes, axis=0)
    is_passed, numbers = np.zeros(is_air.size, bool), np.empty(is_air.size, np.int32)
    is_passed[around] = True
    cells = np.flatnonzero(is_passed)
    numbers[cells] = np.arange(len(cells))
    lows, directions = lattice.places(starts), np.eye(3).take(axes, axis=0)
    on_edges = lows + directions * boundary.fractions.clip(_INSET, 1 - _INSET)[:, None]
    quads, points, quadrics = numbers[around], lattice.places(cells), np.zeros((len(cells), 10))
    _place_vertices(quads, boundary, on_edges, points, quadrics, np.zeros((len(cells), 4)))

    splits = np.zeros(len(quads), np.int8)
    _choose_splits(quads, points, lows, lows + directions, splits)
    starred = np.flatnonzero(splits == _STAR)
    rows = np.arange(len(quads), dtype=np.int32).repeat(np.where(splits == _STAR, 4, 2))
    triangles = np.empty((len(rows), 3), np.int32)
    _split_quads(quads, splits, is_air.take(starts), len(points), triangles)
    quadrics = np.vstack([quadrics, np.zeros((len(starred), 10))])
    planes = np.column_stack([boundary.normals, boundary.offsets])
    centres = len(points) + np.arange(len(starred))
    add_planes(quadrics, centres, planes[starred], boundary.weights[starred])
    return Contour(np.vstack([points, on_edges[starred]]), triangles, rows, quadrics, planes)


@no_alloc_kernel
def add_planes(
    quadrics: np.ndarray, vertices: np.ndarray, planes: np.ndarray, weights: np.ndarray
) -> None:
    """Adds one plane, a row of normal and offset, to the quadric of each vertex."""
    for n, vertex in enumerate(vertices):
        quadric = with_plane(stored(quadrics, vertex), row(planes, n), planes[n, 3], weights[n])
        store(quadrics, vertex, quadric)


def _cell_codes(is_air: np.ndarray) -> np.ndarray:
    """Returns a byte for each cell, with a bit for each air node. The last cells get 0."""
    codes = is_air.astype(np.uint8)
    for axis, shift in ((2, 1), (1, 2), (0, 4)):
        lines = np.moveaxis(codes, axis, 0)
        lines[:-1] |= lines[1:] * np.uint8(1 << shift)  # NumPy shifts bytes one by one
        lines[-1] = 0
    return codes


@cache
def _nodes_to_remove() -> np.ndarray:
    """Returns for each cell code the air node to remove, or -1 if the cell is manifold."""

    def faults(code: int) -> int:
        nodes = (code >> np.arange(8) & 1).reshape(2, 2, 2)
        faces = [nodes.take(side, axis) for axis, side in itertools.product(range(3), range(2))]
        checkered = sum(a == d != b == c for (a, b), (c, d) in faces)
        return int(checkered + (nodes.sum() in (2, 6) and (nodes == nodes[::-1, ::-1, ::-1]).all()))

    counts, removed = list(map(faults, range(256))), np.full(256, -1)
    for code in np.flatnonzero(counts).tolist():
        removed[code] = min((counts[code ^ 1 << n], n) for n in range(8) if code >> n & 1)[1]
    return removed


@no_alloc_kernel
def _place_vertices(
    quads: np.ndarray,
    boundary: Boundary,
    on_edges: np.ndarray,
    points: np.ndarray,
    quadrics: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Moves each of the `points` from its cell's lowest corner to where its planes meet."""
    for edge in range(len(quads)):
        normal, offset = row(boundary.normals, edge), boundary.offsets[edge]
        for corner in range(4):
            vertex, weight = quads[edge, corner], boundary.weights[edge] / 4
            store(quadrics, vertex, with_plane(stored(quadrics, vertex), normal, offset, weight))
            sums[vertex, 3] += 1
            for axis in range(3):
                sums[vertex, axis] += on_edges[edge, axis]
    for vertex in range(len(points)):
        low, mean = row(points, vertex), times(row(sums, vertex), 1 / sums[vertex, 3])
        place = mean
        for pull in (1e-4, 0.02, 0.2, 1.0, 1e3):
            place = best_place(stored(quadrics, vertex), mean, pull)
            x, y, z = minus(place, low)
            if min(x, y, z) > 0 and max(x, y, z) < 1:
                break
        for axis in range(3):
            points[vertex, axis] = low[axis] + min(max(place[axis] - low[axis], _INSET), 1 - _INSET)


@no_alloc_kernel
def _choose_splits(
    quads: np.ndarray, points: np.ndarray, lows: np.ndarray, highs: np.ndarray, splits: np.ndarray
) -> None:
    for edge in range(len(quads)):
        a, b = row(points, quads[edge, 0]), row(points, quads[edge, 1])
        c, d = row(points, quads[edge, 2]), row(points, quads[edge, 3])
        low, high = row(lows, edge), row(highs, edge)
        first = _min_volume(a, b, c, d, low, high)
        second = _min_volume(b, c, d, a, low, high)
        splits[edge] = _STAR if max(first, second) < _MIN_VOLUME else second > first


@no_alloc_kernel
def _split_quads(
    quads: np.ndarray, splits: np.ndarray, is_turned: np.ndarray, hub: int, triangles: np.ndarray
) -> None:
    """Fills `triangles`. The central vertices of stars are numbered from `hub` on."""
    count = 0
    for edge in range(len(quads)):
        is_star = splits[edge] == _STAR
        apex = hub if is_star else quads[edge, splits[edge]]
        for side in range(4) if is_star else range(splits[edge] + 1, splits[edge] + 3):
            a, b, c = apex, quads[edge, side % 4], quads[edge, (side + 1) % 4]
            triangles[count, 0], triangles[count, 1], triangles[count, 2] = a, b, c
            if is_turned[edge]:
                triangles[count, 0], triangles[count, 2] = c, a
            count += 1
        hub += is_star


@no_alloc_kernel
def _min_volume(a: Vector, b: Vector, c: Vector, d: Vector, low: Vector, high: Vector) -> float:
    """Returns six times the smallest of the four tetrahedra around the diagonal from a to c."""
    diagonal, below, above = minus(c, a), minus(low, a), minus(high, a)
    right, left = cross(minus(b, a), diagonal), cross(diagonal, minus(d, a))
    return min(dot(right, above), dot(left, above), -dot(right, below), -dot(left, below))
