"""Keeping a radius away from occupied cells.

A cell is free if its centre has that clearance. Any point between free centres then has it too,
because a cell's nearest point to a square or cube of centres is nearest to one of its corners.
"""

import math

import numpy as np

from ...base.kernels import kernel, no_alloc_kernel

_ON_A_LINE = 1e-6


def too_near(is_occupied: np.ndarray, radius: float) -> np.ndarray:
    """Marks the cells within `radius` cells of an occupied cell or of the array's border."""
    limit = max(radius * (1 - 1e-6), 0.25) ** 2
    squares = np.where(is_occupied, np.float32(0), np.float32(np.inf))
    for axis, count in enumerate(squares.shape):
        lines = squares.reshape(math.prod(squares.shape[:axis]), count, -1)
        squares = _spread(lines, limit).reshape(is_occupied.shape)
    return np.asarray(squares < limit)


@kernel
def _spread(squares: np.ndarray, limit: float) -> np.ndarray:
    """Spreads squared distances along the middle axis, as far as they stay below the limit."""
    result, count = squares.copy(), squares.shape[1]
    for before in range(squares.shape[0]):
        for source in range(count):
            to_border = (min(source, count - 1 - source) + 0.5) ** 2
            for after in range(squares.shape[2]):
                result[before, source, after] = min(result[before, source, after], to_border)
                square = squares[before, source, after]
                if square >= limit:
                    continue
                for step in (-1, 1):
                    target, gap = source + step, 0.5
                    while 0 <= target < count and square + gap * gap < limit:
                        if squares[before, target, after] <= square:  # that cell reaches further
                            break
                        nearest = min(result[before, target, after], square + gap**2)
                        result[before, target, after] = nearest
                        target, gap = target + step, gap + 1
    return result


@no_alloc_kernel
def is_clear(is_free: np.ndarray, start: np.ndarray, end: np.ndarray) -> bool:
    """Returns whether a straight line stays between free centres. It takes three dimensions."""
    done = 0.0
    while done < 1:
        until = 1.0
        for axis in range(3):
            span = end[axis] - start[axis]
            if span != 0:
                here = start[axis] + done * span
                if span > 0:
                    line = math.floor(here + _ON_A_LINE) + 1
                else:
                    line = math.ceil(here - _ON_A_LINE) - 1
                until = min(until, (line - start[axis]) / span)
        fraction, done = (done + until) / 2, until
        x = _between(start, end, fraction, 0)
        y = _between(start, end, fraction, 1)
        z = _between(start, end, fraction, 2)
        if min(x[0], y[0], z[0]) < 0:
            return False
        if x[1] > is_free.shape[0] or y[1] > is_free.shape[1] or z[1] > is_free.shape[2]:
            return False
        for i in range(*x):
            for j in range(*y):
                for k in range(*z):
                    if not is_free[i, j, k]:
                        return False
    return True


@no_alloc_kernel
def is_clear_through(is_free: np.ndarray, points: np.ndarray) -> bool:
    for leg in range(len(points) - 1):  # noqa: SIM110  (Numba has no generator for `all`)
        if not is_clear(is_free, points[leg], points[leg + 1]):
            return False
    return True


@no_alloc_kernel
def _between(start: np.ndarray, end: np.ndarray, fraction: float, axis: int) -> tuple[int, int]:
    """Returns the range of the one or two centres around a point on the line."""
    coordinate = start[axis] + fraction * (end[axis] - start[axis])
    return math.floor(coordinate + _ON_A_LINE / 4), math.ceil(coordinate - _ON_A_LINE / 4) + 1
