"""Rotating lidars: when each beam fires, and where it points then."""

import itertools
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from ..rays import RayTable, neighbour_order


@dataclass(frozen=True, eq=False)
class Firings:
    """One sweep's rays in firing order. `rays.pose_index` points into `times_s`."""

    rays: RayTable
    times_s: np.ndarray  # float32, from the sweep's start, ascending
    rings: np.ndarray  # (N,) uint16, the rank by elevation, lowest first
    _slices: dict[int, list[RayTable]] = field(default_factory=dict)

    def in_slices(self, count: int, slice_s: float) -> list[RayTable]:
        """The rays of each slice of time. The tables are kept, so that a GPU keeps its copies."""
        if count == 1:
            return [self.rays]
        assert self.rays.pose_index is not None
        if count not in self._slices:
            first_poses = np.searchsorted(self.times_s, np.arange(1, count) * slice_s - 1e-8)
            edges = [
                0,
                *np.searchsorted(self.rays.pose_index, first_poses).tolist(),
                len(self.rays),
            ]
            self._slices[count] = [self.rays.part(*edge) for edge in itertools.pairwise(edges)]
        return self._slices[count]


@dataclass(frozen=True)
class LidarModel(ABC):
    elevations_deg: tuple[float, ...]  # in firing order
    min_range_m: float
    max_range_m: float
    range_noise_m: float

    @abstractmethod
    def firings(self, sweep: int, rate_hz: float) -> Firings: ...

    @property
    def rings(self) -> np.ndarray:
        return np.argsort(np.argsort(self.elevations_deg)).astype(np.uint16)


@dataclass(frozen=True)
class FixedRateLidar(LidarModel):
    """Fires its lasers one after another at a fixed rate, whatever the spin, as Velodynes do.

    It turns clockwise from straight ahead. A turn holds no whole number of cycles, so
    successive sweeps land on different azimuths.
    """

    cycle_s: float
    laser_delay_s: float

    def firings(self, sweep: int, rate_hz: float) -> Firings:
        start_s, period_s = sweep / rate_hz, 1 / rate_hz
        lasers, cycles = len(self.elevations_deg), math.ceil(period_s / self.cycle_s) + 1
        cycle_starts_s = (math.floor(start_s / self.cycle_s) + np.arange(cycles)) * self.cycle_s
        times_s = (
            cycle_starts_s[:, None] - start_s + np.arange(lasers) * self.laser_delay_s
        ).ravel()
        first, last = np.searchsorted(times_s, [-1e-8, period_s - 1e-8])
        times_s = np.maximum(times_s[first:last], 0)
        laser = np.arange(first, last) % lasers

        tiles = neighbour_order(cycles, lasers, (16, 1)).astype(np.int64)  # beams lie far apart
        rays = RayTable(
            _directions(-2 * np.pi * rate_hz * times_s, np.radians(self.elevations_deg)[laser]),
            pose_index=np.arange(len(times_s), dtype=np.uint32),
            order=tiles[(tiles >= first) & (tiles < last)] - first,
        )
        return Firings(rays, times_s.astype(np.float32), self.rings[laser])


@dataclass(frozen=True)
class FixedColumnLidar(LidarModel):
    """Fires all beams at once at fixed encoder angles, as Ousters do, clockwise from behind."""

    columns: int
    azimuth_offsets_deg: tuple[float, ...]

    def firings(self, sweep: int, rate_hz: float) -> Firings:
        return _column_firings(self, rate_hz)


@lru_cache(maxsize=8)
def _column_firings(model: FixedColumnLidar, rate_hz: float) -> Firings:
    beams = len(model.elevations_deg)
    column, beam = np.divmod(np.arange(model.columns * beams), beams)
    yaw = np.pi - 2 * np.pi * column / model.columns - np.radians(model.azimuth_offsets_deg)[beam]
    rings = model.rings[beam]
    # The beams of a column are staggered, so neighbours are found by where they point.
    sector = np.floor((yaw % (2 * np.pi)) * model.columns / (2 * np.pi) / 4)
    rays = RayTable(
        _directions(yaw, np.radians(model.elevations_deg)[beam]),
        pose_index=column.astype(np.uint32),
        order=np.lexsort((rings, sector)).astype(np.uint32),
    )
    return Firings(
        rays, (np.arange(model.columns) / model.columns / rate_hz).astype(np.float32), rings
    )


def _directions(yaw: np.ndarray, elevation: np.ndarray) -> np.ndarray:
    level = np.cos(elevation)
    directions = np.column_stack([level * np.cos(yaw), level * np.sin(yaw), np.sin(elevation)])
    return directions.astype(np.float32)


MODELS: dict[str, LidarModel] = {
    "vlp16": FixedRateLidar(
        elevations_deg=(-15, 1, -13, 3, -11, 5, -9, 7, -7, 9, -5, 11, -3, 13, -1, 15),
        min_range_m=0.4,
        max_range_m=100.0,
        range_noise_m=0.03,
        cycle_s=55.296e-6,
        laser_delay_s=2.304e-6,
    ),
    "os1_128": FixedColumnLidar(
        elevations_deg=tuple(np.linspace(21.2, -21.2, 128)),
        min_range_m=0.5,
        max_range_m=170.0,
        range_noise_m=0.015,
        columns=1024,
        azimuth_offsets_deg=(4.2, 1.4, -1.4, -4.2) * 32,
    ),
}
