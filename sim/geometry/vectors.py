"""3D vectors as tuples, which Numba kernels keep in registers."""

import numpy as np

from ..base.kernels import no_alloc_kernel

Vector = tuple[float, float, float]
Triangle = tuple[Vector, Vector, Vector]


@no_alloc_kernel
def row(table: np.ndarray, number: int) -> Vector:
    return table[number, 0], table[number, 1], table[number, 2]


@no_alloc_kernel
def plus(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@no_alloc_kernel
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@no_alloc_kernel
def times(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@no_alloc_kernel
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@no_alloc_kernel
def squared(a: Vector) -> float:
    return dot(a, a)


@no_alloc_kernel
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@no_alloc_kernel
def normal_of(a: Vector, b: Vector, c: Vector) -> Vector:
    """Returns a triangle's normal, with a length of twice its area."""
    return cross(minus(b, a), minus(c, a))


@no_alloc_kernel
def midway(a: Vector, b: Vector) -> Vector:
    return times(plus(a, b), 0.5)


@no_alloc_kernel
def box_of(triangle: Triangle, margin: float) -> tuple[Vector, Vector]:
    """Returns the bounding box of three points, widened by a margin."""
    a, b, c = triangle
    low = min(a[0], b[0], c[0]), min(a[1], b[1], c[1]), min(a[2], b[2], c[2])
    high = max(a[0], b[0], c[0]), max(a[1], b[1], c[1]), max(a[2], b[2], c[2])
    return minus(low, (margin, margin, margin)), plus(high, (margin, margin, margin))
