"""Sums of squared linear functions of a place."""

from ...kernels import lean
from ..vectors import Vector, cross, dot, plus, times

# The matrix's diagonal; its entries xy, yz and zx; half the linear terms; and the constant.
Quadric = tuple[Vector, Vector, Vector, float]

NOTHING = (0.0, 0.0, 0.0), (0.0, 0.0, 0.0), (0.0, 0.0, 0.0), 0.0


@lean
def with_plane(quadric: Quadric, normal: Vector, offset: float, weight: float) -> Quadric:
    """Adds weight · (normal · place + offset)²."""
    (x, y, z), scaled = normal, times(normal, weight)
    return (
        plus(quadric[0], (scaled[0] * x, scaled[1] * y, scaled[2] * z)),
        plus(quadric[1], (scaled[0] * y, scaled[1] * z, scaled[2] * x)),
        plus(quadric[2], times(scaled, offset)),
        quadric[3] + weight * offset * offset,
    )


@lean
def error_at(quadric: Quadric, place: Vector) -> float:
    (x, y, z), (squares, mixed, linear, constant) = place, quadric
    halves = dot(mixed, (x * y, y * z, z * x)) + dot(linear, place)
    return max(dot(squares, (x * x, y * y, z * z)) + 2 * halves + constant, 0.0)


@lean
def best_place(quadric: Quadric, anchor: Vector, pull: float) -> Vector:
    """A weak pull to the anchor decides in directions that the quadric leaves open."""
    (xx, yy, zz), (xy, yz, zx), linear, _ = quadric
    pull += 1e-12 * (xx + yy + zz)
    x, y, z = (xx + pull, xy, zx), (xy, yy + pull, yz), (zx, yz, zz + pull)
    wanted, determinant = plus(times(anchor, pull), times(linear, -1.0)), dot(x, cross(y, z))
    if not determinant > 0:
        return anchor
    place = dot(wanted, cross(y, z)), dot(wanted, cross(z, x)), dot(wanted, cross(x, y))
    return times(place, 1 / determinant)
