"""The cells that placed meshes touch or fill. Transforms lead into cell coordinates, z included."""

import math
from typing import NamedTuple

import numpy as np

from ...base.kernels import kernel, no_alloc_kernel
from ...geometry.vectors import Triangle, Vector, cross, dot, minus, normal_of, row
from ...mesh.voxels import cell_span, mark_triangle, overlaps_box

_HALF = 0.5 + 1e-6
_NUDGE = 1e-3  # so that a face between two cells marks only the one behind it
_LINE_OFFSET = (1.234567e-4, 2.718281e-4)  # so that no vertical line meets an edge


class Shape(NamedTuple):
    """A mesh's triangles, sorted by their lowest z."""

    corners: np.ndarray  # (3 T, 3)
    lowest: np.ndarray  # (T,) z
    reach: float  # of its vertices from its z axis


@kernel
def band_cells(
    shape: Shape,
    transforms: np.ndarray,
    floors: np.ndarray,
    highest: np.ndarray,
    band: tuple[float, float],
) -> np.ndarray:
    """Returns the (transform, cell) pairs at which the mesh is in a band above the floor.

    `highest` is, for each transform, an upper bound of the floor beneath the mesh.
    """
    found, owners = [(0, 0)][:0], np.zeros(floors.size, np.int32)
    half, middle = (_HALF, _HALF, (band[1] - band[0]) / 2), (band[0] + band[1]) / 2
    for owner in range(len(transforms)):
        matrix = transforms[owner]
        base = matrix[2, 3] - shape.reach * math.hypot(matrix[2, 0], matrix[2, 1])
        for number in range(len(shape.lowest)):
            lowest = base + matrix[2, 2] * shape.lowest[number]
            if matrix[2, 2] > 0 and lowest > highest[owner] + band[1]:
                break
            a, b, c = triangle = _placed(shape, number, matrix, _NUDGE)
            bottom, top = min(a[2], b[2], c[2]), max(a[2], b[2], c[2])
            for x in range(*cell_span(triangle, 0, floors.shape[0], _NUDGE)):
                for y in range(*cell_span(triangle, 1, floors.shape[1], _NUDGE)):
                    cell, z = x * floors.shape[1] + y, floors[x, y] + middle
                    if owners[cell] == owner + 1 or bottom - z > half[2] or top - z < -half[2]:
                        continue
                    if overlaps_box(triangle, (float(x), float(y), z), half):
                        owners[cell] = owner + 1
                        found.append((owner, cell))
    return np.array(found).reshape(-1, 2) if len(found) else np.zeros((0, 2), np.int64)


@no_alloc_kernel
def mark_voxels(shape: Shape, transforms: np.ndarray, is_occupied: np.ndarray) -> None:
    for owner in range(len(transforms)):
        matrix = transforms[owner]
        for number in range(len(shape.lowest)):
            mark_triangle(_placed(shape, number, matrix, _NUDGE), _HALF, _NUDGE, is_occupied)


def filled_spans(shape: Shape, transforms: np.ndarray, counts: tuple[int, ...]) -> np.ndarray:
    """Returns the vertical spans inside a closed mesh, as rows of transform, column, z and z."""
    crossings = _crossings(shape, transforms, (counts[0], counts[1]))
    owners, columns, heights, signs = crossings[np.lexsort(crossings.T[2::-1])].T
    goes_on = (np.diff(owners) == 0) & (np.diff(columns) == 0)
    depths = signs.cumsum()
    firsts = np.maximum.accumulate(np.append(0, np.arange(1, len(signs)) * ~goes_on))
    is_inside = goes_on & (depths != (depths - signs)[firsts[: len(signs)]])[:-1]
    spans = np.column_stack([owners[:-1], columns[:-1], heights[:-1], heights[1:]])
    return np.asarray(spans[is_inside])


@kernel
def _crossings(shape: Shape, transforms: np.ndarray, counts: tuple[int, int]) -> np.ndarray:
    """Returns rows of transform, column, z and direction, where vertical lines cross the mesh."""
    found = [(0.0, 0.0, 0.0, 0.0)][:0]
    for owner in range(len(transforms)):
        for number in range(len(shape.lowest)):
            a, b, c = triangle = _placed(shape, number, transforms[owner], 0.0)
            area = normal_of(a, b, c)[2]
            for x in range(*cell_span(triangle, 0, counts[0] if area else 0, _NUDGE)):
                for y in range(*cell_span(triangle, 1, counts[1], _NUDGE)):
                    line = x + _LINE_OFFSET[0], y + _LINE_OFFSET[1], 0.0
                    to_a, to_b, to_c = minus(a, line), minus(b, line), minus(c, line)
                    u, v, w = cross(to_b, to_c)[2], cross(to_c, to_a)[2], cross(to_a, to_b)[2]
                    weights = u / area, v / area, w / area
                    if min(weights) >= 0:
                        column, z = x * counts[1] + y, dot(weights, (a[2], b[2], c[2]))
                        found.append((float(owner), float(column), z, np.sign(area)))
    return np.array(found) if len(found) else np.zeros((0, 4))


@no_alloc_kernel
def _placed(shape: Shape, number: int, matrix: np.ndarray, nudge: float) -> Triangle:
    """Returns a triangle in cell coordinates, moved `nudge` against its normal."""
    a = _transformed(shape, 3 * number, matrix)
    b = _transformed(shape, 3 * number + 1, matrix)
    c = _transformed(shape, 3 * number + 2, matrix)
    x, y, z = normal_of(a, b, c)
    scale = nudge / (max(abs(x), abs(y), abs(z)) + 1e-300)
    step = scale * x, scale * y, scale * z  # backwards, into what the face bounds
    return minus(a, step), minus(b, step), minus(c, step)


@no_alloc_kernel
def _transformed(shape: Shape, corner: int, matrix: np.ndarray) -> Vector:
    point = row(shape.corners, corner)
    return (
        dot(row(matrix, 0), point) + matrix[0, 3],
        dot(row(matrix, 1), point) + matrix[1, 3],
        dot(row(matrix, 2), point) + matrix[2, 3],
    )
