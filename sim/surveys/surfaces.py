"""Fits a smooth surface to scattered points, from coarse cells to fine ones."""

import numpy as np
from scipy import ndimage

from ..base.steps import checkpoint
from .grids import Grid

_PASSES = 3  # over the points, at each size of cell
_DAMPING = 0.02  # a weight in points, so that corrections fade out away from the points


def surface_through(points_m: np.ndarray, grid: Grid) -> np.ndarray:
    """Returns heights at the centres of the grid's cells. A plane comes out exactly.

    Each level halves the cells, and adds a smooth correction for what the last one has missed.
    So gaps of any width are bridged, in a time that is linear in the points and the cells.
    """
    # Positions count cells from the first centre. Node i of a level lies at i * its step.
    places = (points_m[:, :2] - grid.corner_m) / grid.cell_m - 0.5
    column, row = np.clip(places, 0, np.array(grid.shape[::-1]) - 1).T
    z_m = points_m[:, 2].astype(np.float64)
    step = 1 << max(grid.shape).bit_length()
    heights_m = _plane(row / step, column / step, z_m)
    while step > 1:
        checkpoint()
        step //= 2
        shape = (-(-(grid.shape[0] - 1) // step) + 1, -(-(grid.shape[1] - 1) // step) + 1)
        heights_m = np.ascontiguousarray(_doubled(_doubled(heights_m).T).T[: shape[0], : shape[1]])
        _correct(heights_m, *_merged(row / step, column / step, z_m, shape))
    return heights_m


def _plane(row: np.ndarray, column: np.ndarray, z_m: np.ndarray) -> np.ndarray:
    """Returns the best plane at the corners of the unit square. It is level across a line."""
    offsets = np.array([row - row.mean(), column - column.mean()])
    slope = np.linalg.lstsq(offsets @ offsets.T, offsets @ (z_m - z_m.mean()), rcond=1e-6)[0]
    rows, columns = np.mgrid[:2, :2]
    tilt_m = slope[0] * (rows - row.mean()) + slope[1] * (columns - column.mean())
    return np.asarray(z_m.mean() + tilt_m, np.float32)


def _doubled(values: np.ndarray) -> np.ndarray:
    """Puts a row between every two, on the cubic through the four nearest."""
    result = np.empty((2 * len(values) - 1, values.shape[1]), np.float32)
    padded = np.pad(values, ((1, 1), (0, 0)), "reflect", reflect_type="odd")
    middle = (padded[1:-2] + padded[2:-1]) / 2
    result[::2], result[1::2] = values, middle + (middle - (padded[:-3] + padded[3:]) / 2) / 8
    return result


def _merged(
    row: np.ndarray, column: np.ndarray, z_m: np.ndarray, shape: tuple[int, int]
) -> list[np.ndarray]:
    """Replaces the points in each quarter of a cell by their mean, where that saves work."""
    if len(z_m) < 4 * shape[0] * shape[1]:
        return [row, column, z_m]
    quarters = (2 * row).astype(np.intp) * 2 * shape[1] + (2 * column).astype(np.intp)
    counts = np.bincount(quarters)
    return [np.bincount(quarters, of)[counts > 0] / counts[counts > 0] for of in (row, column, z_m)]


def _correct(heights_m: np.ndarray, row: np.ndarray, column: np.ndarray, z_m: np.ndarray) -> None:
    rows, columns = heights_m.shape
    south, west = np.minimum(row.astype(np.intp), rows - 2), column.astype(np.intp)
    west = np.minimum(west, columns - 2)
    up, right = (row - south).astype(np.float32), (column - west).astype(np.float32)
    first, flat_m = south * columns + west, heights_m.reshape(-1)
    corners = {
        0: (1 - up) * (1 - right), 1: (1 - up) * right,
        columns: up * (1 - right), columns + 1: up * right,
    }  # fmt: skip

    def spread(values: np.ndarray | float) -> np.ndarray:
        total = np.zeros(heights_m.size, np.float32)
        for offset, weight in corners.items():
            np.add.at(total[offset:], first, weight * values)
        return ndimage.gaussian_filter(total.reshape(rows, columns), 0.6, mode="constant")

    weights = spread(1.0) + _DAMPING
    for _ in range(_PASSES):
        fitted_m = sum(weight * flat_m[offset:][first] for offset, weight in corners.items())
        heights_m += spread((z_m - fitted_m).astype(np.float32)) / weights
