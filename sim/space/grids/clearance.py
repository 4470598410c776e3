"""Keeping a radius away from occupied cells.

A cell is free if its centre has that clearance. So has any place between free centres, because a
cell's nearest point to a square or cube of centres is always nearest to one of its corners.
"""

import math

import numpy as np

from ...base.kernels import kernel, lean

_ON_A_LINE = 1e-6


def too_near(is_occupied: np.ndarray, radius: float) -> np.ndarray:
    """The cells within a radius, in cells, of occupied ones or of the array's rim."""
    limit = max(radius * (1 - 1e-6), 0.25) ** 2
    squares = np.where(is_occupied, np.float32(0), np.float32(np.inf))
    for axis, count in enumerate(squares.shape):
        lines = squares.reshape(math.prod(squares.shape[:axis]), count, -1)
        squares = _spread(lines, limit).reshape(is_occupied.shape)
    return np.asarray(squares < limit)


@kernel
def _spread(squares: np.ndarray, limit: float) -> np.ndarray:
    """Squared distances, carried along the middle axis as far as they stay below the limit."""
    least, count = squares.copy(), squares.shape[1]
    for before in range(squares.shape[0]):
        for source in range(count):
            to_rim = (min(source, count - 1 - source) + 0.5) ** 2
            for after in range(squares.shape[2]):
                least[before, source, after] = min(least[before, source, after], to_rim)
                own = squares[before, source, after]
                if own >= limit:
                    continue
                for way in (-1, 1):
                    target, gap = source + way, 0.5
                    while 0 <= target < count and own + gap * gap < limit:
                        if squares[before, target, after] <= own:  # that one reaches further
                            break
                        least[before, target, after] = min(
                            least[before, target, after], own + gap**2
                        )
                        target, gap = target + way, gap + 1
    return least


@lean
def is_clear(is_free: np.ndarray, start: np.ndarray, end: np.ndarray) -> bool:
    """Whether a straight way keeps between free centres. It takes three dimensions."""
    done = 0.0
    while done < 1:
        until = 1.0
        for axis in range(3):
            span = end[axis] - start[axis]
            if span != 0:
                here = start[axis] + done * span
                line = (
                    math.floor(here + _ON_A_LINE) + 1
                    if span > 0
                    else math.ceil(here - _ON_A_LINE) - 1
                )
                until = min(until, (line - start[axis]) / span)
        share, done = (done + until) / 2, until
        x = _between(start, end, share, 0)
        y = _between(start, end, share, 1)
        z = _between(start, end, share, 2)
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


@lean
def is_clear_through(is_free: np.ndarray, places: np.ndarray) -> bool:
    for leg in range(len(places) - 1):  # noqa: SIM110  (Numba has no generator for `all`)
        if not is_clear(is_free, places[leg], places[leg + 1]):
            return False
    return True


@lean
def _between(start: np.ndarray, end: np.ndarray, share: float, axis: int) -> tuple[int, int]:
    """The range of the one or two centres around a place on the way."""
    place = start[axis] + share * (end[axis] - start[axis])
    return math.floor(place + _ON_A_LINE / 4), math.ceil(place - _ON_A_LINE / 4) + 1
