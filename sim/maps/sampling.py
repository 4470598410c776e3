"""Values between the cells of a grid."""

import numpy as np


def between_centres(cells: np.ndarray, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Bilinear values on a lattice. Beyond the outermost centres, the values are held."""
    for axis, lines in enumerate((rows, columns)):
        at = np.clip(lines - 0.5, 0, cells.shape[axis] - 1)
        before, after = np.floor(at).astype(int), np.ceil(at).astype(int)
        share = np.expand_dims(at - before, 1 - axis)
        cells = cells.take(before, axis) * (1 - share) + cells.take(after, axis) * share
    return cells
