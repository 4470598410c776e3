"""Finding the nearest of many boxes to each point."""

import math

import numpy as np

from ..base.kernels import kernel

_CENTRE_WEIGHT = 1e-3  # so that the distance to a box's centre only breaks ties


def nearest_boxes(boxes_m: np.ndarray, points_m: np.ndarray) -> np.ndarray:
    """Returns the index of each point's nearest box. Boxes are (N, 2, 3) low and high corners."""
    centres_m, half_sizes_m = boxes_m.mean(axis=1), (boxes_m[:, 1] - boxes_m[:, 0]) / 2
    order = np.argsort(centres_m[:, 0], kind="stable")
    points_m = np.ascontiguousarray(points_m, np.float64)
    starts = np.searchsorted(centres_m[order, 0], points_m[:, 0])
    return order[_search_along_x(centres_m[order], half_sizes_m[order], points_m, starts)]


@kernel
def _search_along_x(
    centres_m: np.ndarray, half_sizes_m: np.ndarray, points_m: np.ndarray, starts: np.ndarray
) -> np.ndarray:
    nearest, widest_m = np.zeros(len(points_m), np.int64), half_sizes_m[:, 0].max()
    for point in range(len(points_m)):
        best_m = math.inf
        for step in (1, -1):
            box = starts[point] + min(step, 0)
            while 0 <= box < len(centres_m):
                if abs(centres_m[box, 0] - points_m[point, 0]) - widest_m > best_m:
                    break
                to_box = to_centre = 0.0
                for axis in range(3):
                    offset_m = abs(centres_m[box, axis] - points_m[point, axis])
                    to_box += max(offset_m - half_sizes_m[box, axis], 0.0) ** 2
                    to_centre += offset_m**2
                distance_m = math.sqrt(to_box) + _CENTRE_WEIGHT * math.sqrt(to_centre)
                if distance_m < best_m:
                    best_m, nearest[point] = distance_m, box
                box += step
    return nearest
