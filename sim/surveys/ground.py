"""The ground under a cloud, from its ground class or else from a filter."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..base.errors import InputError
from .clouds import Cloud
from .columns import GROUND, WATER, parts_of
from .grids import Grid
from .ground_filter import ground_points
from .surfaces import surface_through

_CELLS_M = (0.5, 1.0, 2.0)
_MOST_CELLS = 2_000_000  # beyond which the next larger cell is taken
_FINEST_FILTER_M, _FILTER_SPACINGS = 1.0, 1.5  # the cells of the filter hold two pulses or more
_PATCH_M = 20.0  # the ground class is usable if most patches with points have some of it
_USABLE_SHARE = 0.5
_SAMPLE, _THICK_SHARE = 200_000, 0.03  # of the ground class, far from the mean of its cell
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
    points_m = _classified_points(cloud, grid)
    if not (is_classified := len(points_m) > 0):
        points_m = _filtered_points(cloud, grid)
    spread_m = np.percentile(np.abs(points_m[:, 2]), list(_NORMALISED_M))
    is_normalised = bool((spread_m <= list(_NORMALISED_M.values())).all())
    heights_m = (
        np.zeros(grid.shape, np.float32) if is_normalised else surface_through(points_m, grid)
    )
    return Ground(heights_m, grid.corner_m, grid.cell_m, is_normalised, is_classified)


def _grid_for(cloud: Cloud) -> Grid:
    """Takes the finest cells that have at least about one pulse each."""
    spacing_m = _spacing_m(cloud)
    grids = [Grid.around(cloud.bounds_m, cell_m) for cell_m in _CELLS_M]
    return next((g for g in grids if g.cell_m >= spacing_m and g.size <= _MOST_CELLS), grids[-1])


def _spacing_m(cloud: Cloud) -> float:
    """Returns the usual distance between pulses, where there are any."""
    is_first, patches = cloud.return_number <= 1, Grid.around(cloud.bounds_m, _PATCH_M / 2)
    counts = _counts(cloud.xyz_m, is_first | ~is_first.any(), patches)
    # Not the median, as the patches at the edge are only partly covered.
    return float(patches.cell_m / np.sqrt(np.percentile(counts[counts > 0], 75)))


def _counts(xyz_m: np.ndarray, is_counted: np.ndarray, grid: Grid) -> np.ndarray:
    counts = np.zeros(grid.size, np.int64)
    for part in parts_of(len(xyz_m)):
        np.add.at(counts, grid.cells_of(xyz_m[part][is_counted[part]]), 1)
    return counts


def _classified_points(cloud: Cloud, grid: Grid) -> np.ndarray:
    """Returns points of the ground and water classes, or none if those are not usable."""
    is_ground = cloud.classification == GROUND
    if not is_ground.any():
        return np.empty((0, 3))
    is_ground |= cloud.classification == WATER
    points_m = _means_in_cells(cloud.xyz_m, is_ground, grid)
    if cloud.is_recorded:
        return points_m
    patches = Grid.around(cloud.bounds_m, _PATCH_M)
    has_points = _counts(cloud.xyz_m, np.broadcast_to(True, len(cloud)), patches) > 0
    has_ground = np.bincount(patches.cells_of(points_m), minlength=patches.size) > 0
    if has_ground.sum() < _USABLE_SHARE * has_points.sum() or _is_thick(
        cloud, is_ground, points_m, grid
    ):
        return np.empty((0, 3))
    # A gap within the classified ground is a roof or a thicket. A wide one outside it is a tile
    # that nobody has classified.
    is_known = ndimage.binary_fill_holes(has_ground.reshape(patches.shape))
    if not (has_points & ~ndimage.maximum_filter(is_known, 3).reshape(-1)).any():
        return points_m
    found_m = _filtered_points(cloud, grid)
    return np.concatenate([points_m, found_m[~is_known.flat[patches.cells_of(found_m)]]])


def _is_thick(cloud: Cloud, is_ground: np.ndarray, means_m: np.ndarray, grid: Grid) -> bool:
    """Tells whether the ground class holds trees too, as when a program has given it to all."""
    rows = slice(None, None, len(cloud) // _SAMPLE + 1)
    sample_m, mean_m = cloud.xyz_m[rows][is_ground[rows]], np.zeros(grid.size, np.float32)
    mean_m[grid.cells_of(means_m)] = means_m[:, 2]
    is_off = np.abs(sample_m[:, 2] - mean_m[grid.cells_of(sample_m)]) > 1 + grid.cell_m
    return bool(is_off.sum() > _THICK_SHARE * len(is_off))


def _filtered_points(cloud: Cloud, grid: Grid) -> np.ndarray:
    cell_m = max(_FINEST_FILTER_M, _FILTER_SPACINGS * _spacing_m(cloud))
    cell_m = max(cell_m, grid.cell_m * np.sqrt(grid.size / (2 * _MOST_CELLS)))
    return ground_points(cloud.xyz_m, Grid.around(cloud.bounds_m, cell_m))


def _means_in_cells(xyz_m: np.ndarray, is_counted: np.ndarray, grid: Grid) -> np.ndarray:
    counts, sums_m = np.zeros(grid.size, np.int32), np.zeros((3, grid.size))
    for part in parts_of(len(xyz_m)):
        points_m = xyz_m[part][is_counted[part]].astype(np.float64)
        cells = grid.cells_of(points_m)
        np.add.at(counts, cells, np.int32(1))
        for axis in range(3):
            np.add.at(sums_m[axis], cells, points_m[:, axis])
    return (sums_m[:, counts > 0] / counts[counts > 0]).T
