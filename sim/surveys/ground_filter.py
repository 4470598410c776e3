"""Tells the ground from what stands on it, in a cloud without classes.

This is the simple morphological filter (SMRF) of Pingel, Clarke and McBride. It assumes gentle
ground, so here it runs on the heights above a trend, which its own last result gives.
"""

import numpy as np
from scipy import ndimage

from ..base.steps import checkpoint
from .columns import parts_of
from .grids import Grid
from .surfaces import surface_through

_SLOPE = 0.15  # what rises more steeply than this above the trend is an object
_WIDEST_OBJECT_M = 40.0
_TREND_CELL_M = 10.0
_ROUGHNESS_M = 0.15
_ROUNDS = 2


def lowest_points(xyz_m: np.ndarray, grid: Grid) -> np.ndarray:
    """Returns the lowest point of each cell that has any."""
    lowest_m = np.full(grid.size, np.inf, np.float32)
    rows = np.full(grid.size, -1, np.int32)
    for part in parts_of(len(xyz_m)):
        cells, z_m = grid.cells_of(xyz_m[part]), xyz_m[part, 2]
        np.minimum.at(lowest_m, cells, z_m)
        found = np.flatnonzero(z_m == lowest_m[cells])
        rows[cells[found]] = part.start + found
    return xyz_m[rows[rows >= 0]]


def ground_points(xyz_m: np.ndarray, grid: Grid) -> np.ndarray:
    """Returns points on the ground, at most one for each cell."""
    lowest_m = lowest_points(xyz_m, grid)
    bounds_m = grid.corner_m + grid.cell_m * np.array([(0, 0), grid.shape[::-1]])
    coarse = Grid.around(bounds_m, _TREND_CELL_M)
    ground_m = lowest_points(lowest_m, coarse)
    for _ in range(_ROUNDS):
        trend_m = surface_through(ground_m, coarse)
        above_m = lowest_m[:, 2] - coarse.sample(trend_m, lowest_m)
        ground_m = lowest_m[~_are_objects(above_m, grid.cells_of(lowest_m), grid)]
    return ground_m


def _are_objects(heights_m: np.ndarray, cells: np.ndarray, grid: Grid) -> np.ndarray:
    """Opens the surface with ever wider windows, and marks what each one cuts off steeply."""
    surface_m = np.full(grid.shape, np.inf, np.float32)
    surface_m.flat[cells] = heights_m
    is_object, last_m = np.zeros(len(cells), bool), heights_m
    for radius in range(1, int(_WIDEST_OBJECT_M / 2 / grid.cell_m) + 1):
        checkpoint()
        opened_m = ndimage.grey_opening(surface_m, 2 * radius + 1, mode="nearest").flat[cells]
        is_object |= last_m - opened_m > _SLOPE * radius * grid.cell_m
        last_m = opened_m
    return is_object
