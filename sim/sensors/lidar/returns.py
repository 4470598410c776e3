"""Turns ray hits into the points of a sweep. Kernels do in one pass what takes NumPy many."""

from typing import NamedTuple

import numpy as np

from ...base.kernels import kernel
from ...rays import Hits
from ...samples.types import SWEEP_COLUMNS
from .firings import Firings

_COLUMNS = {name: dtype for name, dtype in SWEEP_COLUMNS.items() if name != "xyz"}


class Echoes(NamedTuple):
    """Echoes in firing order. Brightness is reflectance times the cosine of incidence."""

    rays: np.ndarray  # indices into the hits
    range_m: np.ndarray
    brightness: np.ndarray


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


def rows_of(
    firings: Firings, hits: Hits, echoes: Echoes, readout: Readout, noise_m: np.ndarray
) -> dict[str, np.ndarray]:
    """Returns the columns of a sweep, with a row for each echo. Points lie on their beams' axes."""
    count, rays = len(echoes.rays), firings.rays
    rows: dict[str, np.ndarray] = {"xyz": np.empty((count, 3), np.float32)}
    rows |= {name: np.empty(count, dtype) for name, dtype in _COLUMNS.items()}
    origins_m = np.zeros((0, 3), np.float32) if rays.origins_m is None else rays.origins_m
    fired = (rays.directions, origins_m, firings.rings, rays.pose_index, firings.times_s)
    _gather(fired, (hits.instance, hits.semantic), echoes, readout, noise_m, tuple(rows.values()))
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
