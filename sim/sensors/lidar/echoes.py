"""Combines the hits of a beam's sub-rays into the echoes that a lidar reports."""

import numpy as np

from ...base.kernels import kernel

_STRONGEST, _FIRST, _LAST, _DUAL = range(4)  # as in `settings.RETURNS`


@kernel
def echoes_of(
    range_m: np.ndarray, brightness: np.ndarray, mode: int, separation_m: float, faintest: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Returns each echo's brightest sub-ray, range and brightness, for (beams, sub-rays) hits.

    Hits that follow one another within `separation_m` blend, weighted by their brightness. An echo
    is lost if its brightness over its squared range is below `faintest`.
    """
    beams, width = range_m.shape
    rays, count = np.empty(2 * beams, np.int64), 0
    reported = np.empty((2, 2 * beams), np.float32)
    by_range, found = np.empty(width, np.int64), np.empty((3, width))
    for beam in range(beams):
        hits = by_range[: _sort_hits(range_m[beam], by_range)]
        echoes = _blend(range_m[beam], brightness[beam], hits, separation_m, faintest, found)
        nearer, farther = _choose(found[1, :echoes], found[2, :echoes], mode)
        for echo in (nearer, farther):
            if echo >= 0:
                rays[count] = beam * width + int(found[0, echo])
                reported[0, count], reported[1, count] = found[1, echo], found[2, echo]
                count += 1
    return rays[:count], reported[0, :count], reported[1, :count]


@kernel
def _sort_hits(range_m: np.ndarray, by_range: np.ndarray) -> int:
    """Fills `by_range` with the sub-rays that hit, nearest first, and returns their number."""
    count = 0
    for ray in range(len(range_m)):
        if not np.isnan(range_m[ray]):
            place = count
            while place and range_m[by_range[place - 1]] > range_m[ray]:
                by_range[place] = by_range[place - 1]
                place -= 1
            by_range[place] = ray
            count += 1
    return count


@kernel
def _blend(
    range_m: np.ndarray,
    brightness: np.ndarray,
    by_range: np.ndarray,
    separation_m: float,
    faintest: float,
    found: np.ndarray,
) -> int:
    """Fills `found` with each echo's sub-ray, range and brightness, and returns their number."""
    count, total, moment, brightest = 0, 0.0, 0.0, -1
    for place, ray in enumerate(by_range):
        weight = brightness[ray] + 1e-12
        total, moment = total + weight, moment + weight * range_m[ray]
        if brightest < 0 or brightness[ray] > brightness[brightest]:
            brightest = ray
        if place + 1 == len(by_range) or range_m[by_range[place + 1]] > range_m[ray] + separation_m:
            mean_m, share = moment / total, total / len(range_m)
            if share >= faintest * mean_m**2:
                found[0, count], found[1, count], found[2, count] = brightest, mean_m, share
                count += 1
            total, moment, brightest = 0.0, 0.0, -1
    return count


@kernel
def _choose(range_m: np.ndarray, brightness: np.ndarray, mode: int) -> tuple[int, int]:
    """Returns two echoes, with -1 for none. Dual keeps the last and the strongest before it."""
    last = len(range_m) - 1
    if last < 0 or mode in (_FIRST, _LAST):
        return (min(last, 0) if mode == _FIRST else last), -1
    best, power = -1, -1.0
    for echo in range(last + (mode == _STRONGEST)):
        if brightness[echo] / range_m[echo] ** 2 > power:
            best, power = echo, brightness[echo] / range_m[echo] ** 2
    return best, last if mode == _DUAL else -1
