"""Turns ray hits into echoes, and those into a sweep's points. Kernels do each in one pass."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...base.kernels import kernel
from ...rays.sweeps import Detector, SweepRays
from ...samples.types import SWEEP_COLUMNS

_STRONGEST, _FIRST, _LAST, _DUAL = range(4)  # as in `settings.RETURNS`
_COLUMNS = {name: dtype for name, dtype in SWEEP_COLUMNS.items() if name != "xyz"}


class Echoes(NamedTuple):
    """Echoes in firing order. Brightness is reflectance times the cosine of incidence."""

    rays: np.ndarray  # indices into the hits
    range_m: np.ndarray
    brightness: np.ndarray


class LitHits(NamedTuple):
    """What a detector needs to know of each ray's hit."""

    range_m: np.ndarray
    brightness: np.ndarray
    instance: np.ndarray
    semantic: np.ndarray


class Readout(NamedTuple):
    sub_rays: int
    offset_m: float
    step_m: float
    half_intensity_m: float


@kernel
def thin_echoes(range_m: np.ndarray, brightness: np.ndarray, faintest: float) -> Echoes:
    """Returns an echo for each hit whose brightness over its squared range reaches `faintest`."""
    rays, count = np.empty(len(range_m), np.int64), 0
    kept_m, kept = np.empty_like(range_m), np.empty_like(brightness)
    for ray in range(len(range_m)):
        rays[count], kept_m[count], kept[count] = ray, range_m[ray], brightness[ray]
        count += brightness[ray] >= faintest * range_m[ray] ** 2
    return Echoes(rays[:count], kept_m[:count], kept[:count])


@kernel
def blended_echoes(
    range_m: np.ndarray, brightness: np.ndarray, mode: int, separation_m: float, faintest: float
) -> Echoes:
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
    return Echoes(rays[:count], reported[0, :count], reported[1, :count])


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


def detect(
    rays: SweepRays,
    hits: LitHits,
    detector: Detector,
    random: np.random.Generator,
    extras: Sequence[str],
) -> dict[str, np.ndarray]:
    """Returns the columns of a sweep, with a row for each echo. Points lie on their beams' axes.

    `extras` are as for `PendingSweep.columns`. `sweep.wgsl` does the same on a GPU.
    """
    if rays.sub_rays == 1:
        echoes = thin_echoes(hits.range_m, hits.brightness, detector.faintest)
    else:
        range_m, by_ray = (v.reshape(-1, rays.sub_rays) for v in (hits.range_m, hits.brightness))
        echoes = blended_echoes(
            range_m, by_ray, detector.mode, detector.separation_m, detector.faintest
        )
    if detector.dropout:
        is_kept = random.random(len(echoes.rays)) >= detector.dropout
        echoes = Echoes(*(values[is_kept] for values in echoes))
    count, beams = len(echoes.rays), rays.beams
    noise_m = np.zeros(count, np.float32)
    if detector.noise_m:
        noise_m = random.standard_normal(count, np.float32) * np.float32(detector.noise_m)

    rows: dict[str, np.ndarray] = {"xyz": np.empty((count, 3), np.float32)}
    rows |= {name: np.empty(count, dtype) for name, dtype in _COLUMNS.items()}
    origins_m = np.zeros((0, 3), np.float32) if beams.origins_m is None else beams.origins_m
    fired = (beams.directions, origins_m, rays.rings, beams.pose_index, rays.times_s)
    readout = Readout(rays.sub_rays, detector.offset_m, detector.step_m, detector.half_intensity_m)
    _gather(fired, (hits.instance, hits.semantic), echoes, readout, noise_m, tuple(rows.values()))
    if "return_number" in extras:
        is_second = np.diff(echoes.rays // rays.sub_rays, prepend=-1) == 0
        rows["return_number"] = (1 + is_second).astype(np.uint8)
        rows["number_of_returns"] = (1 + (is_second | np.roll(is_second, -1))).astype(np.uint8)
    if "beam" in extras:
        rows["beam"] = echoes.rays // rays.sub_rays
    return rows


@kernel
def _gather(
    fired: tuple, ids: tuple, echoes: Echoes, readout: Readout, noise_m: np.ndarray, rows: tuple
) -> None:
    directions, origins_m, rings, pose_index, times_s = fired
    xyz, range_m, intensity, ring, time_s, instance, semantic = rows
    sub_rays, offset_m, step_m, half_intensity_m = readout
    steps_per_m, fading = 1 / step_m, np.float32(1 / half_intensity_m**2)
    for row in range(len(xyz)):
        ray, true_m = np.uint64(echoes.rays[row]), echoes.range_m[row]
        beam = ray if sub_rays == 1 else ray // np.uint64(sub_rays)
        reported_m = max(true_m + noise_m[row], 0.0) + offset_m
        if step_m:
            reported_m = np.rint(reported_m * steps_per_m) * step_m
        for axis in range(3):
            xyz[row, axis] = directions[beam, axis] * (reported_m - offset_m)
            if len(origins_m):
                xyz[row, axis] += origins_m[beam, axis]
        range_m[row], ring[row], time_s[row] = reported_m, rings[beam], times_s[pose_index[beam]]
        faded = echoes.brightness[row] / (np.float32(1) + fading * true_m * true_m)
        intensity[row] = min(faded, np.float32(1))
        instance[row], semantic[row] = ids[0][ray], ids[1][ray]
