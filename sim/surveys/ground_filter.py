"""Tells the ground from what stands on it, in a cloud without classes.

At its core is the simple morphological filter (SMRF) of Pingel, Clarke and McBride. That assumes
gentle ground, so here it runs on the heights above a trend, which its own last result gives.
Roofs and low noise would bend the trend, and are taken out first.
"""

import itertools

import numpy as np
from scipy import ndimage, sparse

from ..base.steps import checkpoint
from .columns import bounds_of, parts_of
from .grids import Grid
from .surfaces import surface_through

_SLOPE = 0.15  # what rises more steeply than this above the trend is an object
_WIDEST_OBJECT_M = 40.0
_SEED_CELL_M = 10.0  # the first trend passes through the lowest point of each
_TREND_CELLS_M = (10.0, 10.0, 5.0)  # one for each round

# Ground has a few other points at about its height nearby, which noise under it has not.
_COMPANY, _COMPANY_CELLS, _COMPANY_M, _COMPANY_SLOPE = 3, 6, 0.3, 0.15
_WALL_M, _WALL_SLOPE = 1.0, 1.2  # a step of this height on top of this slope is a wall
_LARGEST_ROOF_M2 = 40_000


def lowest_rows(xyz_m: np.ndarray, grid: Grid, heights_m: np.ndarray | None = None) -> np.ndarray:
    """Returns the row of the lowest point of each cell that has any, by z or by other heights."""
    heights_m = xyz_m[:, 2] if heights_m is None else heights_m
    lowest_m = np.full(grid.size, np.inf, heights_m.dtype)
    rows = np.full(grid.size, -1, np.int32)
    for part in parts_of(len(xyz_m)):
        cells = grid.cells_of(xyz_m[part])
        np.minimum.at(lowest_m, cells, heights_m[part])
        found = np.flatnonzero(heights_m[part] == lowest_m[cells])
        rows[cells[found]] = part.start + found
    return rows[rows >= 0]


def ground_points(xyz_m: np.ndarray, grid: Grid) -> np.ndarray:
    """Returns points on the ground, at most one for each cell."""
    lowest_m = xyz_m[lowest_rows(xyz_m, grid)]
    is_scanned = _scanned_cells(grid.cells_of(lowest_m), grid)
    points_m = _some(lowest_m, ~_are_roofs(lowest_m, grid))
    # Noise dents a fine trend so much that it would find company, and hardly a stiff one.
    rough_m = _above_trend(points_m, _seeds(points_m), _WIDEST_OBJECT_M)
    ground_m = _seeds(_some(points_m, _have_company(rough_m, points_m, grid)))
    for cell_m in _TREND_CELLS_M:
        above_m = _above_trend(points_m, ground_m, cell_m)
        rows = np.flatnonzero(
            _have_company(above_m, points_m, grid) | (np.abs(above_m) < _COMPANY_M)
        )
        if len(rows):
            is_object = _are_objects(above_m[rows], grid.cells_of(points_m[rows]), is_scanned, grid)
            ground_m = points_m[rows[~is_object]]
    return ground_m


def _some(points_m: np.ndarray, is_kept: np.ndarray) -> np.ndarray:
    """A handful of points may all fail a test, but some of them must serve as the ground."""
    return points_m[is_kept] if is_kept.any() else points_m


def _scanned_cells(cells: np.ndarray, grid: Grid) -> np.ndarray:
    is_empty = np.ones(grid.shape, bool)
    is_empty.flat[cells] = False
    return np.asarray(~ndimage.grey_opening(is_empty, 5, mode="nearest"))


def _seeds(points_m: np.ndarray) -> np.ndarray:
    """Returns the lowest point of each large cell, but not of slivers, which may be all tree."""
    grid = Grid.over(bounds_of(points_m), _SEED_CELL_M)
    seeds_m = points_m[lowest_rows(points_m, grid)]
    counts = np.bincount(grid.cells_of(points_m))[grid.cells_of(seeds_m)]
    return seeds_m[counts >= np.median(counts) / 3]


def _above_trend(points_m: np.ndarray, ground_m: np.ndarray, cell_m: float) -> np.ndarray:
    grid = Grid.around(bounds_of(points_m), cell_m)
    return np.asarray(points_m[:, 2] - grid.sample(surface_through(ground_m, grid), points_m))


def _have_company(heights_m: np.ndarray, points_m: np.ndarray, grid: Grid) -> np.ndarray:
    cells, reach = grid.cells_of(points_m), _COMPANY_CELLS
    surface_m = np.full(grid.shape, np.nan, np.float32)
    surface_m.flat[cells] = heights_m
    padded_m, counts = np.pad(surface_m, reach, constant_values=np.nan), np.zeros(grid.shape, "u1")
    for north, east in itertools.product(range(-reach, reach + 1), repeat=2):
        if 0 < (distance := float(np.hypot(north, east))) <= reach:
            checkpoint()
            beside_m = padded_m[reach + north :, reach + east :][: grid.shape[0], : grid.shape[1]]
            counts += (
                np.abs(beside_m - surface_m) < _COMPANY_M + _COMPANY_SLOPE * distance * grid.cell_m
            )
    return np.asarray(counts.flat[cells] >= _COMPANY)


def _are_roofs(points_m: np.ndarray, grid: Grid) -> np.ndarray:
    """Marks the smooth patches that have walls going down along most of their outline."""
    count, owners = len(points_m), np.full(grid.shape, -1, np.int32)
    owners.flat[grid.cells_of(points_m)] = np.arange(count)
    nearest = ndimage.distance_transform_edt(
        owners < 0, return_distances=False, return_indices=True
    )
    owners = owners[tuple(nearest)]
    first = np.concatenate([owners[:-1], owners[:, :-1]], axis=None)
    second = np.concatenate([owners[1:], owners[:, 1:]], axis=None)
    first, second = first[first != second], second[first != second]
    east_m, north_m, rise_m = (axis[second] - axis[first] for axis in points_m.T)
    is_wall = np.abs(rise_m) > _WALL_M + _WALL_SLOPE * np.hypot(east_m, north_m)
    ends = first[~is_wall], second[~is_wall]
    links = sparse.coo_array((np.ones(len(ends[0]), bool), ends), shape=(count, count))
    patch_count, patches = sparse.csgraph.connected_components(links, directed=False)

    def tally(rows: np.ndarray) -> np.ndarray:
        return np.bincount(patches[rows], minlength=patch_count)

    is_wall &= patches[first] != patches[second]
    downward = tally(np.where(rise_m > 0, second, first)[is_wall])
    upward = tally(np.where(rise_m > 0, first, second)[is_wall])
    open_sides = tally(np.concatenate([owners[[0, -1]], owners[:, [0, -1]]], axis=None))
    sizes = np.bincount(patches)
    is_small = (sizes * grid.cell_m**2 < _LARGEST_ROOF_M2) & (sizes < sizes.max())
    return np.asarray((is_small & (downward > 3 * upward + open_sides))[patches])


def _are_objects(
    heights_m: np.ndarray, cells: np.ndarray, is_scanned: np.ndarray, grid: Grid
) -> np.ndarray:
    """Opens the surface with ever wider windows, and marks what each one cuts off steeply."""
    eroded_m = np.full(grid.shape, np.inf, np.float32)
    eroded_m.flat[cells] = heights_m
    is_object, last_m = np.zeros(len(cells), bool), heights_m
    for radius in range(1, int(_WIDEST_OBJECT_M / 2 / grid.cell_m) + 1):
        checkpoint()
        eroded_m = ndimage.minimum_filter(eroded_m, 3, mode="nearest")
        # A window that lay mostly outside the survey would fit under any tree at its edge.
        inside_m = np.where(is_scanned, eroded_m, np.float32(-np.inf))
        opened_m = ndimage.maximum_filter(inside_m, 2 * radius + 1, mode="nearest").flat[cells]
        is_object |= last_m - opened_m > _SLOPE * radius * grid.cell_m
        last_m = opened_m
    return is_object
