"""Fewer and straighter legs, with the same clearance."""

import numpy as np

from ...base.kernels import kernel
from ..grids.clearance import is_clear


def corners_of(places: np.ndarray) -> np.ndarray:
    """Without repeats, and without the places that lie straight on the way."""
    places = places[np.append(True, np.linalg.norm(np.diff(places, axis=0), axis=1) > 1e-6)]
    legs = np.diff(places, axis=0)
    turns = np.diff(legs / np.linalg.norm(legs, axis=1, keepdims=True), axis=0)
    is_kept = np.ones(len(places), bool)
    is_kept[1:-1] = np.linalg.norm(turns, axis=1) > 1e-7
    return np.asarray(places[is_kept])


def pulled_straight(is_free: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Of a way through (N, 3) places in cells. It is pulled from each end in turn."""
    for _ in range(4):
        places = _pulled(is_free, np.ascontiguousarray(places))[::-1]
    return places


@kernel
def _pulled(is_free: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Goes as far along the way as can be seen, to within a cell, and looks on from there."""
    pulled, here, ahead = [places[0]], places[0], 1
    while ahead < len(places):
        stride = 1
        while stride:  # it doubles while there is sight, so that long legs cost little
            further = min(ahead + stride, len(places) - 1)
            if further > ahead and is_clear(is_free, here, places[further]):
                ahead, stride = further, 2 * stride
            else:
                stride //= 2
        there = places[ahead]
        if ahead + 1 < len(places) and is_clear(is_free, there, places[ahead + 1]):
            step = (places[ahead + 1] - there) / 2
            while np.abs(step).max() > 0.5:
                if is_clear(is_free, here, there + step):
                    there = there + step
                step = step / 2
        pulled.append(there)
        here, ahead = there, ahead + 1
    result = np.empty((len(pulled), 3))
    for number, place in enumerate(pulled):
        for axis in range(3):
            result[number, axis] = place[axis]
    return result
