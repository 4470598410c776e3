"""The cells that placed meshes touch or fill. Transforms lead into cells, with z in cells too."""

import math
from typing import NamedTuple

import numpy as np

from ...base.kernels import kernel, lean
from ...geometry.vectors import Vector, cross, dot, minus, row
from ...mesh.intersections import Triangle

_HALF = 0.5 + 1e-6
_NUDGE = 1e-3  # so that a face between two cells marks only the one behind it
_ASIDE = (1.234567e-4, 2.718281e-4)  # so that no upright line meets an edge


class Shape(NamedTuple):
    """A mesh's triangles, the lowest first."""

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
    """Rows of a transform's number and a cell's, where the mesh is in the band above the floor.

    `highest` is, for each transform, a floor that none beneath it exceeds.
    """
    found, owners = [(0, 0)][:0], np.zeros(floors.size, np.int32)
    half, middle = (_HALF, _HALF, (band[1] - band[0]) / 2), (band[0] + band[1]) / 2
    for owner in range(len(transforms)):
        matrix = transforms[owner]
        base = matrix[2, 3] - shape.reach * math.hypot(matrix[2, 0], matrix[2, 1])
        for number in range(len(shape.lowest)):
            if (
                matrix[2, 2] > 0
                and base + matrix[2, 2] * shape.lowest[number] > highest[owner] + band[1]
            ):
                break
            triangle = _placed(shape, number, matrix, _NUDGE)
            for x in range(*_span(triangle, 0, floors.shape[0])):
                for y in range(*_span(triangle, 1, floors.shape[1])):
                    cell = x * floors.shape[1] + y
                    centre = float(x), float(y), floors[x, y] + middle
                    if owners[cell] != owner + 1 and _touches(triangle, centre, half):
                        owners[cell] = owner + 1
                        found.append((owner, cell))
    return np.array(found).reshape(-1, 2) if len(found) else np.zeros((0, 2), np.int64)


@lean
def mark_voxels(shape: Shape, transforms: np.ndarray, is_occupied: np.ndarray) -> None:
    for owner in range(len(transforms)):
        matrix = transforms[owner]
        for number in range(len(shape.lowest)):
            triangle = _placed(shape, number, matrix, _NUDGE)
            low, high = _span(triangle, 2, is_occupied.shape[2])
            for x in range(*_span(triangle, 0, is_occupied.shape[0])):
                for y in range(*_span(triangle, 1, is_occupied.shape[1])):
                    column = float(x), float(y), (low + high - 1) / 2
                    if high - low > 3 and not _touches(
                        triangle, column, (_HALF, _HALF, (high - low) / 2)
                    ):
                        continue
                    for z in range(low, high):
                        if not is_occupied[x, y, z] and _touches(
                            triangle, (float(x), float(y), float(z)), (_HALF, _HALF, _HALF)
                        ):
                            is_occupied[x, y, z] = True


def filled_spans(shape: Shape, transforms: np.ndarray, counts: tuple[int, ...]) -> np.ndarray:
    """For a closed mesh: rows of a transform's number, a column's, and the z from and to."""
    crossings = _crossings(shape, transforms, (counts[0], counts[1]))
    owners, columns, heights, signs = crossings[np.lexsort(crossings.T[2::-1])].T
    goes_on = (np.diff(owners) == 0) & (np.diff(columns) == 0)
    depths = signs.cumsum()
    firsts = np.maximum.accumulate(np.append(0, np.arange(1, len(signs)) * ~goes_on))
    is_inside = goes_on & (depths != (depths - signs)[firsts[: len(signs)]])[:-1]
    return np.asarray(
        np.column_stack([owners[:-1], columns[:-1], heights[:-1], heights[1:]])[is_inside]
    )


@kernel
def _crossings(shape: Shape, transforms: np.ndarray, counts: tuple[int, int]) -> np.ndarray:
    found = [(0.0, 0.0, 0.0, 0.0)][:0]
    for owner in range(len(transforms)):
        for number in range(len(shape.lowest)):
            a, b, c = triangle = _placed(shape, number, transforms[owner], 0.0)
            area = cross(minus(b, a), minus(c, a))[2]
            for x in range(*_span(triangle, 0, counts[0] if area else 0)):
                for y in range(*_span(triangle, 1, counts[1])):
                    line = x + _ASIDE[0], y + _ASIDE[1], 0.0
                    to_a, to_b, to_c = minus(a, line), minus(b, line), minus(c, line)
                    shares = (
                        cross(to_b, to_c)[2] / area,
                        cross(to_c, to_a)[2] / area,
                        cross(to_a, to_b)[2] / area,
                    )
                    if min(shares) >= 0:
                        height = dot(shares, (a[2], b[2], c[2]))
                        found.append(
                            (float(owner), float(x * counts[1] + y), height, np.sign(area))
                        )
    return np.array(found) if len(found) else np.zeros((0, 4))


@lean
def _placed(shape: Shape, number: int, matrix: np.ndarray, nudge: float) -> Triangle:
    a = _moved(shape, 3 * number, matrix)
    b = _moved(shape, 3 * number + 1, matrix)
    c = _moved(shape, 3 * number + 2, matrix)
    x, y, z = cross(minus(b, a), minus(c, a))
    scale = nudge / (max(abs(x), abs(y), abs(z)) + 1e-300)
    step = scale * x, scale * y, scale * z  # backwards, into what the face bounds
    return minus(a, step), minus(b, step), minus(c, step)


@lean
def _moved(shape: Shape, corner: int, matrix: np.ndarray) -> Vector:
    place = row(shape.corners, corner)
    return (
        dot(row(matrix, 0), place) + matrix[0, 3],
        dot(row(matrix, 1), place) + matrix[1, 3],
        dot(row(matrix, 2), place) + matrix[2, 3],
    )


@lean
def _span(triangle: Triangle, axis: int, count: int) -> tuple[int, int]:
    a, b, c = triangle[0][axis], triangle[1][axis], triangle[2][axis]
    first, end = min(a, b, c) + 0.5, max(a, b, c) + 1.5
    if end - first > 1 + 4 * _NUDGE:  # nor does an edge that ends between two cells mark the other
        first, end = first + _NUDGE, end - _NUDGE
    return int(min(max(first, 0.0), count)), int(min(max(end, 0.0), count))


@lean
def _touches(triangle: Triangle, centre: Vector, half: Vector) -> bool:
    """It does unless their shadows on one of 13 axes are apart."""
    own = minus(triangle[0], centre), minus(triangle[1], centre), minus(triangle[2], centre)
    for axis in ((0.0, 0.0, 1.0), (1.0, 0.0, 0.0), (0.0, 1.0, 0.0)):
        if _apart(own, axis, half):
            return False
    if _apart(own, cross(minus(own[1], own[0]), minus(own[2], own[0])), half):
        return False
    for side in range(3):
        x, y, z = minus(own[side], own[side - 1])
        if (
            _apart(own, (0.0, z, -y), half)
            or _apart(own, (-z, 0.0, x), half)
            or _apart(own, (y, -x, 0.0), half)
        ):
            return False
    return True


@lean
def _apart(triangle: Triangle, axis: Vector, half: Vector) -> bool:
    a, b, c = dot(triangle[0], axis), dot(triangle[1], axis), dot(triangle[2], axis)
    reach = abs(axis[0]) * half[0] + abs(axis[1]) * half[1] + abs(axis[2]) * half[2]
    return min(a, b, c) > reach or max(a, b, c) < -reach
