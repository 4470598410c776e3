"""Turns ray hits into echoes, and those into a sweep's points. Kernels do each in one pass."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ...base.kernels import kernel
from ...base.threads import run_together
from ...optics.beams import Returns
from ...rays.scratch import unwritten_words
from ...rays.sweeps import Detector, SweepRays
from ...samples.types import SWEEP_COLUMNS

_STRONGEST, _FIRST, _LAST, _DUAL = range(4)  # as in `settings.RETURNS`
_COLUMNS = {name: dtype for name, dtype in SWEEP_COLUMNS.items() if name != "xyz"}
_LABELS = ("intensity", "ring", "time", "instance", "semantic")


class Echoes(NamedTuple):
    """Echoes in firing order. Brightness is as in `Returns`."""

    rays: np.ndarray  # indices into the hits
    range_m: np.ndarray
    brightness: np.ndarray


@kernel
def thin_echoes(range_m: np.ndarray, lit: np.ndarray, faintest: float, room: Echoes) -> Echoes:
    """Returns an echo for each hit whose brightness over its squared range reaches `faintest`."""
    (rays, kept_m, kept), count = room, np.uint64(0)
    for ray in range(len(range_m)):
        hit_m, brightness = range_m[ray], lit[ray]
        rays[count], kept_m[count], kept[count] = ray, hit_m, brightness
        count += np.uint64(brightness >= faintest * hit_m**2)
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
    rays, count = np.empty(2 * beams, np.int32), 0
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
    hits: Returns,
    detector: Detector,
    random: np.random.Generator,
    extras: Sequence[str],
) -> dict[str, np.ndarray]:
    """Returns the columns of a sweep, with a row for each echo. Points lie on their beams' axes.

    `extras` are as for `PendingSweep.columns`. `sweep.wgsl` does the same on a GPU.
    """

    def labelled_echoes() -> tuple[Echoes, np.ndarray, dict[str, np.ndarray]]:
        echoes = _find_echoes(rays.sub_rays, hits, detector)
        if detector.dropout:
            is_kept = random.random(len(echoes.rays)) >= detector.dropout
            echoes = Echoes(*(values[is_kept] for values in echoes))
        beam = echoes.rays if rays.sub_rays == 1 else echoes.rays // rays.sub_rays
        rows: dict[str, np.ndarray] = {"xyz": np.empty((len(beam), 3), np.float32)}
        rows |= {name: np.empty(len(beam), dtype) for name, dtype in _COLUMNS.items()}
        fired, ids = (rays.rings, beams.pose_index, rays.times_s), (hits.instance, hits.semantic)
        _label_points(echoes, beam, fired, ids, detector, tuple(rows[name] for name in _LABELS))
        return echoes, beam, rows

    def draw_noise(count: int) -> np.ndarray:
        draw = random.standard_normal if detector.noise_m else np.zeros
        return draw(count, np.float32)

    beams = rays.beams
    if detector.dropout or rays.sub_rays > 1:
        echoes, beam, rows = labelled_echoes()
        noise = draw_noise(len(beam))
    else:  # there are no more echoes than hits, so their noise need not wait for them
        hit_count = len(beams) - int(np.count_nonzero(np.isnan(hits.range_m)))
        (echoes, beam, rows), noise = run_together(labelled_echoes, partial(draw_noise, hit_count))
    origins_m = np.zeros((0, 3), np.float32) if beams.origins_m is None else beams.origins_m
    fired = beams.directions, origins_m
    _place_points(fired, beam, echoes.range_m, noise, detector, rows["range"], rows["xyz"])
    if "return_number" in extras:
        is_second = np.diff(beam, prepend=-1) == 0
        rows["return_number"] = (1 + is_second).astype(np.uint8)
        rows["number_of_returns"] = (1 + (is_second | np.roll(is_second, -1))).astype(np.uint8)
    if "beam" in extras:
        rows["beam"] = beam
    return rows


def _find_echoes(sub_rays: int, hits: Returns, detector: Detector) -> Echoes:
    if sub_rays == 1:
        words = unwritten_words(3, len(hits.range_m))
        room = Echoes(words[0].view(np.int32), *words[1:].view(np.float32))
        return thin_echoes(hits.range_m, hits.brightness, detector.faintest, room)
    range_m, by_ray = (values.reshape(-1, sub_rays) for values in hits[:2])
    return blended_echoes(range_m, by_ray, detector.mode, detector.separation_m, detector.faintest)


@kernel
def _label_points(
    echoes: Echoes, beams: np.ndarray, fired: tuple, ids: tuple, detector: Detector, rows: tuple
) -> None:
    rings, pose_index, times_s = fired
    intensity, ring, time_s, instance, semantic = rows
    fading = np.float32(1 / detector.half_intensity_m**2)
    for row in range(len(beams)):
        ray, beam, true_m = np.uint64(echoes.rays[row]), np.uint64(beams[row]), echoes.range_m[row]
        ring[row], time_s[row] = rings[beam], times_s[pose_index[beam]]
        faded = echoes.brightness[row] / (np.float32(1) + fading * true_m * true_m)
        intensity[row] = min(faded, np.float32(1))
        instance[row], semantic[row] = ids[0][ray], ids[1][ray]


@kernel
def _place_points(
    fired: tuple,
    beams: np.ndarray,
    true_m: np.ndarray,
    noise: np.ndarray,
    detector: Detector,
    range_m: np.ndarray,
    xyz: np.ndarray,
) -> None:
    directions, origins_m = fired
    noise_m, step_m, offset_m = np.float32(detector.noise_m), detector.step_m, detector.offset_m
    steps_per_m = 1 / step_m
    for row in range(len(xyz)):
        beam = np.uint64(beams[row])
        reported_m = max(true_m[row] + noise[row] * noise_m, 0.0) + offset_m
        if step_m:
            reported_m = np.rint(reported_m * steps_per_m) * step_m
        range_m[row] = reported_m
        for axis in range(3):
            xyz[row, axis] = directions[beam, axis] * (reported_m - offset_m)
            if len(origins_m):
                xyz[row, axis] += origins_m[beam, axis]
