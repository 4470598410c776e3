"""A pulse's waveform, which is its hits convolved with the pulse, and the returns found in it.

A waveform is scaled so that its peak is the brightness of a wall that fills the beam and faces it.
"""

import math
from typing import NamedTuple

import numpy as np

from ...base.kernels import kernel, no_alloc_kernel
from ...base.threads import parallel_map, thread_count

_STEPS_PER_SIGMA = 2
_REACH_STEPS = 8  # of a hit's echo to either side, beyond which it is below 0.0004
_GAP_SIGMAS = 2 * _REACH_STEPS / _STEPS_PER_SIGMA  # hits that are farther apart do not interact
_NARROW_SIGMAS = 0.5  # hits within this spread make a peak at their mean


class WaveformDetector(NamedTuple):
    """How returns are found in a waveform."""

    sigma_m: float  # of the pulse, in range
    threshold: float  # the least amplitude
    faintest: float  # the least amplitude over the squared range
    dead_zone_m: float
    max_returns: int


class Detections(NamedTuple):
    """Returns by pulse, and the nearest first within a pulse."""

    rays: np.ndarray  # the sub-ray that adds most to the peak, as an index into all rays
    range_m: np.ndarray
    amplitude: np.ndarray
    sigma_m: np.ndarray  # the echo's standard deviation in range
    number: np.ndarray  # from 1
    in_pulse: np.ndarray  # how many returns its pulse has


def find_returns(
    range_m: np.ndarray, brightness: np.ndarray, detector: WaveformDetector
) -> Detections:
    """Returns the peaks that the detector reports, for hits of the shape (pulses, sub-rays)."""
    edges = np.linspace(0, len(range_m), 2 * thread_count() + 1).astype(int).tolist()

    def in_part(first: int, end: int) -> Detections:
        room = (end - first) * min(detector.max_returns, range_m.shape[1])
        found = Detections(
            *(np.empty(room, dtype) for dtype in ("i8", "f4", "f4", "f4", "u1", "u1"))
        )
        count = _detect(range_m, brightness, first, end, detector, found)
        return Detections(*(column[:count] for column in found))

    parts = parallel_map(lambda n: in_part(edges[n], edges[n + 1]), range(len(edges) - 1))
    return Detections(*map(np.concatenate, zip(*parts, strict=True)))


@kernel
def sample_waveforms(
    range_m: np.ndarray,
    brightness: np.ndarray,
    sigma_m: float,
    step_m: float,
    pulses: np.ndarray,
    starts_m: np.ndarray,
    waveforms: np.ndarray,
) -> None:
    """Adds the waveform of each of the `pulses` to a row of `waveforms`, from its start on."""
    width, reach = range_m.shape[1], 5 * sigma_m / step_m
    for row in range(len(pulses)):
        for ray in range(width):
            centre = (range_m[pulses[row], ray] - starts_m[row]) / step_m
            if np.isnan(centre):
                continue
            last = min(math.floor(centre + reach), waveforms.shape[1] - 1)
            for sample in range(max(math.ceil(centre - reach), 0), last + 1):
                shape = math.exp(-0.5 * ((sample - centre) * step_m / sigma_m) ** 2)
                waveforms[row, sample] += brightness[pulses[row], ray] / width * shape


class _Hits(NamedTuple):
    """One pulse's hits, the nearest first."""

    rays: np.ndarray
    range_m: np.ndarray
    energy: np.ndarray


@kernel
def _detect(
    range_m: np.ndarray,
    brightness: np.ndarray,
    first_pulse: int,
    end_pulse: int,
    detector: WaveformDetector,
    found: Detections,
) -> int:
    width, count = range_m.shape[1], 0
    hits = _Hits(np.empty(width, np.int64), np.empty(width), np.empty(width))
    samples = np.empty(2 * _REACH_STEPS * (width + 2))
    peaks = np.empty((width + 1, 3))
    for pulse in range(first_pulse, end_pulse):
        hit_count = _gather_hits(range_m, brightness, pulse, detector.sigma_m, hits)
        first_return, start = count, 0
        while start < hit_count:
            end = start + 1
            while end < hit_count and (
                hits.range_m[end] - hits.range_m[end - 1] < _GAP_SIGMAS * detector.sigma_m
            ):
                end += 1
            for peak in range(_find_peaks(hits, start, end, detector.sigma_m, samples, peaks)):
                peak_m, amplitude, last = peaks[peak, 0], peaks[peak, 1], start
                while last < end and hits.range_m[last] <= peaks[peak, 2]:
                    last += 1
                is_blind = count > first_return and (
                    count - first_return == detector.max_returns
                    or peak_m < found.range_m[count - 1] + detector.dead_zone_m
                )
                least = max(detector.threshold, detector.faintest * peak_m**2)
                if amplitude >= least and last > start and not is_blind:
                    found.range_m[count], found.amplitude[count] = peak_m, amplitude
                    found.rays[count], found.sigma_m[count] = _describe_echo(
                        hits, start, last, peak_m, detector.sigma_m
                    )
                    count += 1
                start = last
            start = end
        for row in range(first_return, count):
            found.number[row], found.in_pulse[row] = row - first_return + 1, count - first_return
    return count


@no_alloc_kernel
def _gather_hits(
    range_m: np.ndarray, brightness: np.ndarray, pulse: int, sigma_m: float, hits: _Hits
) -> int:
    """Fills `hits`, and returns their number. If they make one narrow echo, any order will do."""
    width, count, nearest_m, farthest_m = range_m.shape[1], 0, np.inf, -np.inf
    for ray in range(width):
        hit_m, energy = range_m[pulse, ray], brightness[pulse, ray] / width
        if energy > 0 and not np.isnan(hit_m):
            hits.rays[count], hits.range_m[count] = pulse * width + ray, hit_m
            hits.energy[count], count = energy, count + 1
            nearest_m, farthest_m = min(nearest_m, hit_m), max(farthest_m, hit_m)
    for place in range(1, count if farthest_m - nearest_m > _NARROW_SIGMAS * sigma_m else 0):
        ray, hit_m, energy = hits.rays[place], hits.range_m[place], hits.energy[place]
        while place and hits.range_m[place - 1] > hit_m:
            hits.rays[place], hits.range_m[place] = hits.rays[place - 1], hits.range_m[place - 1]
            hits.energy[place] = hits.energy[place - 1]
            place -= 1
        hits.rays[place], hits.range_m[place], hits.energy[place] = ray, hit_m, energy
    return count


@no_alloc_kernel
def _find_peaks(
    hits: _Hits, start: int, end: int, sigma_m: float, samples: np.ndarray, peaks: np.ndarray
) -> int:
    """Writes each peak's range and amplitude, and the range at which its echo ends."""
    nearest_m, spread_m = hits.range_m[start], hits.range_m[end - 1] - hits.range_m[start]
    if spread_m <= _NARROW_SIGMAS * sigma_m:
        energy, mean_m, variance = _moments(hits, start, end)
        amplitude = energy * sigma_m / math.sqrt(sigma_m**2 + variance)
        peaks[0, 0], peaks[0, 1], peaks[0, 2] = mean_m, amplitude, np.inf
        return 1

    step_m, count = sigma_m / _STEPS_PER_SIGMA, 0
    origin_m, length = nearest_m - _REACH_STEPS * step_m, int(spread_m / step_m)
    for sample in range(length + 2 * _REACH_STEPS + 2):
        samples[sample] = 1e-30
    for hit in range(start, end):
        _add_echo(samples, (hits.range_m[hit] - nearest_m) / step_m, hits.energy[hit])
    for sample in range(_REACH_STEPS - 1, length + _REACH_STEPS + 3):
        before, here, after = samples[sample - 1], samples[sample], samples[sample + 1]
        if count and before > here <= after:
            peaks[count - 1, 2] = origin_m + sample * step_m
        elif before < here >= after and count < end - start:
            # The parabola through three logarithms is exact for a Gaussian.
            rise, fall = math.log(here / before), math.log(here / after)
            shift = (rise - fall) / (2 * (rise + fall))
            peaks[count, 0] = origin_m + (sample + shift) * step_m
            peaks[count, 1], peaks[count, 2] = here * math.exp((rise - fall) * shift / 4), np.inf
            count += 1
    return count


@no_alloc_kernel
def _add_echo(samples: np.ndarray, steps: float, energy: float) -> None:
    """Adds a Gaussian. Neighbouring samples have a ratio that changes by a constant factor."""
    first = int(steps)
    offset, variance = first - steps - _REACH_STEPS, _STEPS_PER_SIGMA**2
    value = energy * math.exp(-0.5 * offset**2 / variance)
    ratio, change = math.exp(-(offset + 0.5) / variance), math.exp(-1 / variance)
    for sample in range(first, first + 2 * _REACH_STEPS + 2):
        samples[sample] += value
        value, ratio = value * ratio, ratio * change


@no_alloc_kernel
def _moments(hits: _Hits, start: int, end: int) -> tuple[float, float, float]:
    """Returns the hits' energy, and the mean and the variance of their ranges."""
    energy = first = second = 0.0
    for hit in range(start, end):
        offset_m = hits.range_m[hit] - hits.range_m[start]
        energy += hits.energy[hit]
        first += hits.energy[hit] * offset_m
        second += hits.energy[hit] * offset_m**2
    mean_m = first / energy
    return energy, hits.range_m[start] + mean_m, max(second / energy - mean_m**2, 0.0)


@no_alloc_kernel
def _describe_echo(
    hits: _Hits, start: int, end: int, peak_m: float, sigma_m: float
) -> tuple[int, float]:
    """Returns the ray that adds most to an echo's peak, and the echo's standard deviation."""
    best, most = start, 0.0
    for hit in range(start, end):
        share = hits.energy[hit] / (1 + ((hits.range_m[hit] - peak_m) / sigma_m) ** 2)
        if share > most:
            best, most = hit, share
    return hits.rays[best], math.sqrt(sigma_m**2 + _moments(hits, start, end)[2])
