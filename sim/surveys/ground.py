"""The ground under a cloud, from its ground class or else from a filter."""

from dataclasses import dataclass

import numpy as np

from ..base.errors import InputError
from .clouds import Cloud
from .columns import GROUND, WATER, parts_of
from .grids import Grid
from .ground_filter import ground_points, lowest_points
from .surfaces import surface_through

_CELLS_M = (0.5, 1.0, 2.0)
_MOST_CELLS = 2_000_000  # beyond which the next larger cell is taken
_PATCH_M = 20.0  # the ground class is usable if most patches with points have some of it
_USABLE_SHARE = 0.5
# Half of a normalised cloud's ground lies this near to 0, and nine tenths this near.
_NORMALISED_M = {50: 0.15, 90: 0.5}


@dataclass(frozen=True, eq=False)
class Ground:
    """The height of the ground on a grid that covers a cloud, in the cloud's coordinates.

    Attributes:
        heights_m: The float32 heights at the cells' centres, with row 0 in the south.
        corner_m: The x and y of the grid's south-west corner.
        cell_m: The width of a cell.
        is_normalised: Whether the cloud's heights are measured from the ground, which is then 0.
        is_classified: Whether the cloud's own ground class was used.
    """

    heights_m: np.ndarray
    corner_m: np.ndarray
    cell_m: float
    is_normalised: bool
    is_classified: bool

    def height_m(self, places: np.ndarray) -> np.ndarray:
        """Returns the height at (..., 2) or (..., 3) places. Outside, it is that of the edge."""
        places = np.asarray(places)
        if self.is_normalised:
            return np.zeros(places.shape[:-1], np.float32)
        rows, columns = self.heights_m.shape
        return Grid(self.corner_m, self.cell_m, (rows, columns)).sample(self.heights_m, places)


def find_ground(cloud: Cloud) -> Ground:
    """Finds the ground, with cells that suit the cloud's density.

    Args:
        cloud: Any cloud that has points.

    Returns:
        The ground, which bridges the gaps under trees and buildings.

    Raises:
        InputError: The cloud is empty.
    """
    if not len(cloud):
        raise InputError(f"{cloud.name}: has no points, so it has no ground. Take a larger part.")
    grid = _grid_for(cloud)
    is_ground = (cloud.classification == GROUND) | (cloud.classification == WATER)
    is_classified = _is_usable(cloud, is_ground)
    if is_classified:
        points_m = _means_in_cells(cloud.xyz_m, is_ground, grid)
    else:
        points_m = ground_points(cloud.xyz_m, Grid.around(cloud.bounds_m, max(grid.cell_m, 1.0)))
    spread_m = np.percentile(np.abs(points_m[:, 2]), list(_NORMALISED_M))
    is_normalised = bool((spread_m <= list(_NORMALISED_M.values())).all())
    heights_m = (
        np.zeros(grid.shape, np.float32) if is_normalised else surface_through(points_m, grid)
    )
    return Ground(heights_m, grid.corner_m, grid.cell_m, is_normalised, is_classified)


def _grid_for(cloud: Cloud) -> Grid:
    """Takes the finest cells that have about one pulse each, where there are pulses."""
    patches = Grid.around(cloud.bounds_m, _PATCH_M / 4)
    counts = _counts(cloud.xyz_m, cloud.return_number <= 1, patches)
    per_m2 = np.median(counts[counts > 0]) / patches.cell_m**2 if counts.any() else 0
    grids = [Grid.around(cloud.bounds_m, cell_m) for cell_m in _CELLS_M]
    return next(
        (g for g in grids if per_m2 * g.cell_m**2 >= 1 and g.size <= _MOST_CELLS), grids[-1]
    )


def _counts(xyz_m: np.ndarray, is_counted: np.ndarray, grid: Grid) -> np.ndarray:
    counts = np.zeros(grid.size, np.int64)
    for part in parts_of(len(xyz_m)):
        np.add.at(counts, grid.cells_of(xyz_m[part][is_counted[part]]), 1)
    return counts


def _is_usable(cloud: Cloud, is_ground: np.ndarray) -> bool:
    if not is_ground.any():
        return False
    patches = Grid.around(cloud.bounds_m, _PATCH_M)
    lowest_m = lowest_points(cloud.xyz_m, patches)
    has_ground = _counts(cloud.xyz_m, is_ground, patches)[patches.cells_of(lowest_m)] > 0
    return bool(has_ground.mean() >= _USABLE_SHARE)


def _means_in_cells(xyz_m: np.ndarray, is_counted: np.ndarray, grid: Grid) -> np.ndarray:
    counts, sums_m = np.zeros(grid.size, np.int32), np.zeros((3, grid.size))
    for part in parts_of(len(xyz_m)):
        points_m = xyz_m[part][is_counted[part]].astype(np.float64)
        cells = grid.cells_of(points_m)
        np.add.at(counts, cells, np.int32(1))
        for axis in range(3):
            np.add.at(sums_m[axis], cells, points_m[:, axis])
    return (sums_m[:, counts > 0] / counts[counts > 0]).T
