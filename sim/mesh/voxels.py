"""Voxelising triangles, and flood filling the cells between them.

The kernels work in cell coordinates, in which a cell's centre is at whole numbers.
"""

import numpy as np
from numpy.typing import ArrayLike

from ..base.kernels import lean
from ..geometry.vectors import Triangle, Vector, dot, minus, normal_of
from .distances import triangle_in
from .textured import area_vectors

# A face that lies exactly between two cells marks only the one behind it.
_SHIFT, _HALF = 2e-4, 0.5 - 1e-5


def touched_cells(corners: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Returns a [z, y, x] mask of the cells that triangles touch.

    The (T, 3, 3) corners are x, y and z in cells from the grid's outer corner. Corners outside the
    grid count as lying on its border.
    """
    normals = area_vectors(corners)[:, None]
    corners = corners - _SHIFT * normals / (np.abs(normals).max(axis=2, keepdims=True) + 1e-300)
    corners = np.clip(corners[..., ::-1], _SHIFT, np.array(shape) - _SHIFT) - 0.5
    is_touched = np.zeros(shape, bool)
    _mark_triangles(np.ascontiguousarray(corners).reshape(-1, 3), is_touched)
    return is_touched


def reachable(is_free: np.ndarray, start: ArrayLike) -> np.ndarray:
    """Returns the free cells that are connected by faces to a free cell, in 2D or 3D."""
    unseen = np.ascontiguousarray(np.pad(is_free, 1))
    first = int(np.ravel_multi_index(tuple(np.add(start, 1)), unseen.shape))
    _flood(unseen.reshape(-1), np.array(unseen.strides), first, np.empty(unseen.size, np.int32))
    return np.asarray(is_free & ~unseen[(slice(1, -1),) * is_free.ndim])


@lean
def mark_triangle(triangle: Triangle, half: float, trim: float, is_touched: np.ndarray) -> None:
    """Marks the cells that a triangle touches, as cubes that reach `half` from their centres."""
    low, high = cell_span(triangle, 2, is_touched.shape[2], trim)
    for i in range(*cell_span(triangle, 0, is_touched.shape[0], trim)):
        for j in range(*cell_span(triangle, 1, is_touched.shape[1], trim)):
            column = float(i), float(j), (low + high - 1) / 2
            if high - low > 3 and not overlaps_box(
                triangle, column, (half, half, (high - low) / 2)
            ):
                continue
            for k in range(low, high):
                centre = float(i), float(j), float(k)
                if not is_touched[i, j, k] and overlaps_box(triangle, centre, (half, half, half)):
                    is_touched[i, j, k] = True


@lean
def cell_span(triangle: Triangle, axis: int, count: int, trim: float) -> tuple[int, int]:
    """Returns the range of cells along an axis that a triangle enters by more than `trim`."""
    a, b, c = triangle[0][axis], triangle[1][axis], triangle[2][axis]
    first, last = min(a, b, c) + 0.5, max(a, b, c) + 0.5
    if last - first > 4 * trim:
        first, last = first + trim, last - trim
    return int(min(max(first, 0.0), count)), int(min(max(np.floor(last) + 1, 0.0), count))


@lean
def overlaps_box(triangle: Triangle, centre: Vector, half: Vector) -> bool:
    """Tests ten separating axes. The caller must know that the two bounding boxes overlap."""
    a, b, c = triangle
    local = minus(a, centre), minus(b, centre), minus(c, centre)
    if _separates(local, normal_of(a, b, c), half):
        return False
    for side in range(3):
        x, y, z = minus(local[side], local[side - 1])
        if (
            _separates(local, (0.0, z, -y), half)
            or _separates(local, (-z, 0.0, x), half)
            or _separates(local, (y, -x, 0.0), half)
        ):
            return False
    return True


@lean
def _separates(triangle: Triangle, axis: Vector, half: Vector) -> bool:
    a, b, c = dot(triangle[0], axis), dot(triangle[1], axis), dot(triangle[2], axis)
    reach = abs(axis[0]) * half[0] + abs(axis[1]) * half[1] + abs(axis[2]) * half[2]
    return min(a, b, c) > reach or max(a, b, c) < -reach


@lean
def _mark_triangles(corners: np.ndarray, is_touched: np.ndarray) -> None:
    for number in range(len(corners) // 3):
        mark_triangle(triangle_in(corners, number), _HALF, 0.0, is_touched)


@lean
def _flood(unseen: np.ndarray, strides: np.ndarray, start: int, queue: np.ndarray) -> None:
    unseen[start], queue[0], done, count = False, start, 0, 1
    while done < count:
        for stride in strides:
            for other in (queue[done] - stride, queue[done] + stride):
                if unseen[other]:
                    unseen[other], queue[count] = False, other
                    count += 1
        done += 1
