"""Values between the cells of a grid."""

import numpy as np


def between_centres(cells: np.ndarray, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Returns bilinear values where fractional columns and rows cross, clamped at the edges."""
    for axis, lines in enumerate((rows, columns)):
        at = np.clip(lines - 0.5, 0, cells.shape[axis] - 1)
        before, after = np.floor(at).astype(int), np.ceil(at).astype(int)
        fraction = np.expand_dims(at - before, 1 - axis)
        cells = cells.take(before, axis) * (1 - fraction) + cells.take(after, axis) * fraction
    return cells
