"""Filling holes in a grid with a smooth surface."""

import numpy as np

_SWEEPS = 24


def fill_holes(values: np.ndarray) -> np.ndarray:
    """Returns a copy without NaN. Known cells stay, and filled cells lie within their range.

    A half-size grid is filled first and gives the first guess, so the time depends on the number of
    cells and not on how wide the holes are. At least one cell must be known.
    """
    holes = np.isnan(values)
    if not holes.any():
        return values.copy()
    height, width = values.shape
    rows, columns = np.nonzero(holes)
    filled = np.ascontiguousarray(values).copy()
    filled[rows, columns] = fill_holes(_halved(values))[rows // 2, columns // 2]

    flat, index = filled.ravel(), rows * width + columns
    left, right = index - (columns > 0), index + (columns < width - 1)
    up, down = index - width * (rows > 0), index + width * (rows < height - 1)
    is_black = (rows + columns) % 2 == 0
    stencil = (index, left, right, up, down)
    checkerboard = [[cells[half] for cells in stencil] for half in (is_black, ~is_black)]
    for _ in range(_SWEEPS):
        for cells, a, b, c, d in checkerboard:
            flat[cells] = (flat[a] + flat[b] + flat[c] + flat[d]) / 4
    return filled


def _halved(values: np.ndarray) -> np.ndarray:
    """Returns the mean of the known cells in each block of 2×2."""
    height, width = values.shape
    padded = np.pad(values, ((0, height % 2), (0, width % 2)), constant_values=np.nan)
    quarters = [padded[row::2, column::2] for row in (0, 1) for column in (0, 1)]
    total = np.sum([np.nan_to_num(quarter) for quarter in quarters], axis=0)
    known = np.sum([~np.isnan(quarter) for quarter in quarters], axis=0, dtype=np.uint8)
    return np.divide(total, known, out=np.full_like(total, np.nan), where=known > 0)
