"""GADEN's rule for walls: a filament counts at a point only if free cells lie between them."""

import math
from typing import NamedTuple

import numpy as np

from ...base.kernels import inlined, kernel
from .grid import FREE, Grid


class Walls(NamedTuple):
    """The cells that block gas. Lengths are in cells from the grid's corner.

    Attributes:
        blocked: A uint8 array that is 1 in solid cells, indexed [z, y, x].
        summed: Its summed-volume table: the number of blocked cells below each corner of a cell.
        extent: The x, y and z beyond which there is no gas.
        is_old_rule: Whether visibility follows GADEN's players up to version 2.6.
        cut_off: How many sigmas a filament reaches.
    """

    blocked: np.ndarray
    summed: np.ndarray
    extent: tuple[float, float, float]
    is_old_rule: bool
    cut_off: float

    @classmethod
    def of(cls, grid: Grid, states: np.ndarray | None, is_old_rule: bool) -> "Walls":
        """Makes the walls of an occupancy grid.

        Args:
            grid: The simulation's cells.
            states: Each cell's state, or None if all cells are free.
            is_old_rule: Whether visibility follows GADEN's players up to version 2.6.

        Returns:
            The walls.
        """
        blocked = np.zeros(grid.shape, bool) if states is None else states != FREE
        summed = np.pad(blocked, (1, 0)).astype(np.int32)
        for axis in range(3):
            summed.cumsum(axis, out=summed)
        model = np.subtract(grid.high_m, grid.low_m) / grid.cell_m
        x, y, z = np.minimum(grid.cells, model if is_old_rule else np.inf).tolist()
        cut_off = 5.0 if is_old_rule else 3.0
        return cls(blocked.view(np.uint8), summed, (x, y, z), is_old_rule, cut_off)


@inlined
def is_open(walls: Walls, x: float, y: float, z: float) -> bool:
    wide, deep, high = walls.extent
    is_inside = 0 <= x < wide and 0 <= y < deep and 0 <= z < high
    return is_inside and not walls.blocked[int(z), int(y), int(x)]


@kernel
def are_open(walls: Walls, places: np.ndarray) -> np.ndarray:
    return np.array([is_open(walls, p[0], p[1], p[2]) for p in places], np.bool_)


@inlined
def is_box_free(s: np.ndarray, i: int, j: int, k: int, to_i: int, to_j: int, to_k: int) -> bool:
    """Returns whether all cells between two corner cells are free. `s` is `Walls.summed`."""
    x0, x1 = np.uint32(min(i, to_i)), np.uint32(max(i, to_i) + 1)
    y0, y1 = np.uint32(min(j, to_j)), np.uint32(max(j, to_j) + 1)
    z0, z1 = np.uint32(min(k, to_k)), np.uint32(max(k, to_k) + 1)
    upper = s[z1, y1, x1] - s[z1, y1, x0] - s[z1, y0, x1] + s[z1, y0, x0]
    return bool(upper == s[z0, y1, x1] - s[z0, y1, x0] - s[z0, y0, x1] + s[z0, y0, x0])


@inlined
def is_in_sight(
    walls: Walls, x: float, y: float, z: float, fx: float, fy: float, fz: float
) -> bool:
    """Returns whether a free point sees a filament. Like GADEN, it can miss a thin wall."""
    if is_box_free(walls.summed, int(x), int(y), int(z), int(fx), int(fy), int(fz)):
        return True
    dx, dy, dz = fx - x, fy - y, fz - z
    length = math.sqrt(dx * dx + dy * dy + dz * dz)
    divisions = math.ceil(length) if walls.is_old_rule else math.floor(length)
    for step in range(1, divisions - walls.is_old_rule):
        fraction = step / divisions
        if walls.blocked[int(z + dz * fraction), int(y + dy * fraction), int(x + dx * fraction)]:
            return False
    return True
