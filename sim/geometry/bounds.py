"""Boxes along the axes, as arrays of their lowest and their highest corner."""

import numpy as np

OUTWARD = np.array([[-1], [1]])  # added to bounds, it widens them by 1


def bounds_of(points: np.ndarray) -> np.ndarray:
    """Of (..., axes) points. NaN does not count."""
    axes = np.reshape(points, (-1, np.shape(points)[-1])).T.astype(np.float64, order="C")
    return np.array([np.nanmin(axes, axis=1), np.nanmax(axes, axis=1)])


def touch(boxes: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Whether each of the (..., 2, axes) boxes has a point in the bounds."""
    return np.asarray(((boxes[..., 0, :] <= bounds[1]) & (boxes[..., 1, :] >= bounds[0])).all(-1))
