"""From hits to a sweep's rows in one pass. In NumPy that would take a fifth of the trace's time."""

import numpy as np

from ..kernels import kernel
from ..rays import Hits
from ..rays.query import HitArrays
from .lidar_models import Firings

_COLUMNS = {
    "range": np.float32, "intensity": np.float32, "ring": np.uint16, "time": np.float32,
    "instance": np.uint32, "semantic": np.uint32,
}  # fmt: skip


def returns_of(firings: Firings, hits: Hits, reflectance: np.ndarray) -> dict[str, np.ndarray]:
    """A row for each ray that hit."""
    count, rays = np.count_nonzero(~np.isnan(hits.range_m)), firings.rays
    rows = {"xyz": np.empty((count, 3), np.float32)}
    rows |= {name: np.empty(count, dtype) for name, dtype in _COLUMNS.items()}
    fired = (rays.directions, firings.rings, rays.pose_index, firings.times_s)
    _gather(fired, HitArrays(**vars(hits)), reflectance, tuple(rows.values()))
    return rows


@kernel
def moved_along_rays(
    xyz: np.ndarray, range_m: np.ndarray, shifts_m: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The points and ranges after a shift, which stops at the sensor."""
    moved, moved_m = np.empty_like(xyz), np.empty_like(range_m)
    for row in range(len(xyz)):
        true_m = max(range_m[row], np.float32(1e-9))
        moved_m[row] = max(true_m + shifts_m[row], np.float32(0))
        scale = moved_m[row] / true_m
        for axis in range(3):
            moved[row, axis] = xyz[row, axis] * scale
    return moved, moved_m


@kernel
def _gather(fired: tuple, hits: HitArrays, reflectance: np.ndarray, rows: tuple) -> None:
    directions, rings, pose_index, times_s = fired
    xyz, range_m, intensity, ring, time_s, instance, semantic = rows
    row = 0
    for ray in range(len(directions)):
        if np.isnan(hits.range_m[ray]):
            continue
        for axis in range(3):
            xyz[row, axis] = directions[ray, axis] * hits.range_m[ray]
        range_m[row], intensity[row] = hits.range_m[ray], reflectance[ray] * hits.cos_incidence[ray]
        ring[row], time_s[row] = rings[ray], times_s[pose_index[ray]]
        instance[row], semantic[row] = hits.instance[ray], hits.semantic[ray]
        row += 1
