"""Axis-aligned bounding boxes, as arrays of their lowest and their highest corner."""

import numpy as np

OUTWARD = np.array([[-1], [1]])  # added to bounds, it widens them by 1


def bounds_of(points: np.ndarray) -> np.ndarray:
    """Returns the bounding box of (..., axes) points, ignoring NaN."""
    axes = np.reshape(points, (-1, np.shape(points)[-1])).T.astype(np.float64, order="C")
    return np.array([np.nanmin(axes, axis=1), np.nanmax(axes, axis=1)])


def touch(boxes: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Returns whether each of the (..., 2, axes) boxes overlaps or touches the bounds."""
    return np.asarray(((boxes[..., 0, :] <= bounds[1]) & (boxes[..., 1, :] >= bounds[0])).all(-1))


def cell_counts(size_m: np.ndarray, cell_m: float, slack: float = 1e-6) -> tuple[int, ...]:
    """Returns how many cells cover each side of a box, which may overhang by `slack` of a cell."""
    return tuple(map(int, np.ceil(size_m / cell_m - slack).clip(1)))
