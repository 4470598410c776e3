"""Quadric error metrics: sums of squared distances from a point to planes."""

import numpy as np

from ...base.kernels import no_alloc_kernel
from ...geometry.vectors import Vector, cross, dot, plus, times

# The matrix's diagonal; its entries xy, yz and zx; half the linear terms; and the constant.
Quadric = tuple[Vector, Vector, Vector, float]

ZERO_QUADRIC = (0.0, 0.0, 0.0), (0.0, 0.0, 0.0), (0.0, 0.0, 0.0), 0.0


@no_alloc_kernel
def with_plane(quadric: Quadric, normal: Vector, offset: float, weight: float) -> Quadric:
    """Returns the quadric plus weight · (normal · point + offset)²."""
    (x, y, z), scaled = normal, times(normal, weight)
    return (
        plus(quadric[0], (scaled[0] * x, scaled[1] * y, scaled[2] * z)),
        plus(quadric[1], (scaled[0] * y, scaled[1] * z, scaled[2] * x)),
        plus(quadric[2], times(scaled, offset)),
        quadric[3] + weight * offset * offset,
    )


@no_alloc_kernel
def error_at(quadric: Quadric, point: Vector) -> float:
    (x, y, z), (squares, mixed, linear, constant) = point, quadric
    halves = dot(mixed, (x * y, y * z, z * x)) + dot(linear, point)
    return max(dot(squares, (x * x, y * y, z * z)) + 2 * halves + constant, 0.0)


@no_alloc_kernel
def best_place(quadric: Quadric, anchor: Vector, pull: float) -> Vector:
    """Returns the quadric's minimum. A weak pull to the anchor settles any free directions."""
    (xx, yy, zz), (xy, yz, zx), linear, _ = quadric
    pull += 1e-12 * (xx + yy + zz)
    x, y, z = (xx + pull, xy, zx), (xy, yy + pull, yz), (zx, yz, zz + pull)
    wanted, determinant = plus(times(anchor, pull), times(linear, -1.0)), dot(x, cross(y, z))
    if not determinant > 0:
        return anchor
    point = dot(wanted, cross(y, z)), dot(wanted, cross(z, x)), dot(wanted, cross(x, y))
    return times(point, 1 / determinant)


@no_alloc_kernel
def stored(table: np.ndarray, number: int) -> Quadric:
    """Reads a quadric from a row of ten numbers."""
    return (
        (table[number, 0], table[number, 1], table[number, 2]),
        (table[number, 3], table[number, 4], table[number, 5]),
        (table[number, 6], table[number, 7], table[number, 8]),
        table[number, 9],
    )


@no_alloc_kernel
def store(table: np.ndarray, number: int, quadric: Quadric) -> None:
    for axis in range(3):
        table[number, axis], table[number, 3 + axis] = quadric[0][axis], quadric[1][axis]
        table[number, 6 + axis] = quadric[2][axis]
    table[number, 9] = quadric[3]


@no_alloc_kernel
def summed(a: Quadric, b: Quadric) -> Quadric:
    return plus(a[0], b[0]), plus(a[1], b[1]), plus(a[2], b[2]), a[3] + b[3]
