"""When each beam of a lidar fires, and where it points then."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from ...rays import RayTable, neighbour_order
from .firings import Firings

CLOCKWISE, ANTICLOCKWISE = -1, 1


class Pattern(ABC):
    range_offset_m = 0.0  # what a reported range includes before its ray starts

    @abstractmethod
    def firings(self, sweep: int, rate_hz: float, stretch: float = 1.0) -> Firings:
        """Returns a sweep's rays, with their times squeezed into `stretch` of its period."""

    @abstractmethod
    def rays_per_sweep(self, rate_hz: float) -> float: ...


@dataclass(frozen=True, kw_only=True)
class Spinning(Pattern):
    """Beams on a turning head. Each tuple has an entry per beam, or is empty for all zeros."""

    elevations_deg: tuple[float, ...]
    azimuths_deg: tuple[float, ...] = ()  # anticlockwise from the head's heading
    origins_m: tuple[tuple[float, ...], ...] = ()  # ahead, left and up on the head
    range_offset_m: float = 0.0
    start_deg: float = 0.0
    sense: int = CLOCKWISE

    @cached_property
    def rings(self) -> np.ndarray:
        return np.argsort(np.argsort(self.elevations_deg, kind="stable")).astype(np.uint16)

    @abstractmethod
    def image_width(self, rate_hz: float) -> int: ...

    def image_columns(self, directions: np.ndarray, rate_hz: float) -> np.ndarray:
        """Returns each ray's column in a range image, which runs clockwise like a panorama."""
        width = self.image_width(rate_hz)
        left_deg, step_deg = self._image_axis_deg(width)
        yaw_deg = np.degrees(np.arctan2(directions[:, 1], directions[:, 0]))
        columns = (left_deg - yaw_deg + step_deg / 2) % 360 // step_deg
        return np.asarray(columns % width, np.uint16)

    def _image_axis_deg(self, width: int) -> tuple[float, float]:
        return self.start_deg, 360 / width

    def beam_rays(
        self, turned: np.ndarray, beam: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Returns the directions and origins of beams once the head has turned by these radians."""
        heading = math.radians(self.start_deg) + self.sense * turned
        yaw = heading + (np.radians(self.azimuths_deg)[beam] if self.azimuths_deg else 0)
        directions = _directions(yaw, np.radians(self.elevations_deg)[beam])
        if not np.any(self.origins_m):
            return directions, None
        ahead, left, up = np.array(self.origins_m)[beam].T
        cos, sin = np.cos(heading), np.sin(heading)
        origins_m = np.column_stack([ahead * cos - left * sin, ahead * sin + left * cos, up])
        return directions, origins_m.astype(np.float32)


@dataclass(frozen=True, kw_only=True)
class FixedRate(Spinning):
    """Fires at a fixed rate, whatever the spin, so successive sweeps may land on other azimuths."""

    cycle_s: float
    delays_s: tuple[float, ...]

    def rays_per_sweep(self, rate_hz: float) -> float:
        return len(self.delays_s) / self.cycle_s / rate_hz

    def image_width(self, rate_hz: float) -> int:
        return math.ceil(1 / rate_hz / self.cycle_s - 1e-6)

    def firings(self, sweep: int, rate_hz: float, stretch: float = 1.0) -> Firings:
        start_s, period_s, lasers = sweep / rate_hz, 1 / rate_hz, len(self.delays_s)
        cycles = math.ceil(period_s / self.cycle_s) + 1
        delays_s = np.mod(self.delays_s, self.cycle_s)  # a late laser fires within the next cycle
        in_turn = np.argsort(delays_s, kind="stable")
        cycle_starts_s = (math.floor(start_s / self.cycle_s) + np.arange(cycles)) * self.cycle_s
        times_s = (cycle_starts_s[:, None] - start_s + delays_s[in_turn]).ravel()
        first, last = np.searchsorted(times_s, [-1e-8, period_s - 1e-8])
        times_s, beam = np.maximum(times_s[first:last], 0), in_turn[np.arange(first, last) % lasers]

        tiles = neighbour_order(cycles, lasers, (16, 1)).astype(np.int64)  # beams lie far apart
        rays = RayTable(
            *self.beam_rays(2 * np.pi * rate_hz * times_s, beam),
            pose_index=np.arange(len(times_s), dtype=np.uint32),
            order=tiles[(tiles >= first) & (tiles < last)] - first,
        )
        return Firings(rays, (stretch * times_s).astype(np.float32), self.rings[beam])


@dataclass(frozen=True, kw_only=True)
class FixedColumns(Spinning):
    """Fires all beams at once at fixed angles. Less than a whole turn includes both its ends."""

    columns: int
    sector_deg: float = 360.0
    active: tuple[int, int] | None = None  # the first and last column that fire, going round

    @property
    def step_deg(self) -> float:
        return self.sector_deg / max(self.columns - (self.sector_deg < 360), 1)

    def rays_per_sweep(self, rate_hz: float) -> float:
        return len(self.elevations_deg) * self.columns

    def image_width(self, rate_hz: float) -> int:
        return self.columns

    def firings(self, sweep: int, rate_hz: float, stretch: float = 1.0) -> Firings:
        return _column_firings(self, stretch / rate_hz)

    def _image_axis_deg(self, width: int) -> tuple[float, float]:
        last_deg = self.start_deg + self.sense * self.step_deg * (width - 1)
        return max(self.start_deg, last_deg), self.step_deg


@lru_cache(maxsize=8)
def _column_firings(pattern: FixedColumns, turn_s: float) -> Firings:
    columns, beams = np.arange(pattern.columns), len(pattern.elevations_deg)
    if pattern.active:
        first, last = pattern.active
        columns = columns[(columns - first) % len(columns) <= (last - first) % len(columns)]
    moment, beam = np.divmod(np.arange(len(columns) * beams), beams)
    directions, origins_m = pattern.beam_rays(np.radians(pattern.step_deg) * columns[moment], beam)
    rings = pattern.rings[beam]
    # The beams of a column are staggered, so neighbours are found by where they point.
    order = np.lexsort((rings, pattern.image_columns(directions, 1) // 4)).astype(np.uint32)
    times_s = columns * pattern.step_deg / 360 * turn_s
    rays = RayTable(directions, origins_m, moment.astype(np.uint32), order)
    return Firings(rays, times_s.astype(np.float32), rings)


@dataclass(frozen=True, kw_only=True)
class NonRepeating(Pattern):
    """A few stacked beams that a scanner moves along a curve that never repeats."""

    pulse_hz: float
    lines_deg: tuple[float, ...]  # added to the curve's elevation, lowest first

    @abstractmethod
    def curve_deg(self, times_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the curve's azimuths and elevations at these times."""

    def rays_per_sweep(self, rate_hz: float) -> float:
        return len(self.lines_deg) * self.pulse_hz / rate_hz

    def firings(self, sweep: int, rate_hz: float, stretch: float = 1.0) -> Firings:
        ends = (math.ceil(number / rate_hz * self.pulse_hz - 1e-6) for number in (sweep, sweep + 1))
        times_s, lines = np.arange(*ends) / self.pulse_hz, len(self.lines_deg)
        yaw, elevation = np.radians(self.curve_deg(times_s))
        pulse, line = np.divmod(np.arange(len(times_s) * lines), lines)
        directions = _directions(yaw[pulse], elevation[pulse] + np.radians(self.lines_deg)[line])
        offsets_s = stretch * np.maximum(times_s - sweep / rate_hz, 0)
        rays = RayTable(directions, pose_index=pulse.astype(np.uint32))
        return Firings(rays, offsets_s.astype(np.float32), line.astype(np.uint16))


@dataclass(frozen=True, kw_only=True)
class Rosette(NonRepeating):
    """Turning prisms, each of which bends the beam by a fixed angle."""

    prisms: tuple[tuple[float, float], ...]  # that angle in degrees, and turns a second

    def curve_deg(self, times_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        bend = np.sum([deg * np.exp(2j * np.pi * hz * times_s) for deg, hz in self.prisms], axis=0)
        return bend.real, bend.imag


@dataclass(frozen=True, kw_only=True)
class TurnAndTilt(NonRepeating):
    """A fast full turn in azimuth, with a slow sweep up and down."""

    turn_hz: float
    tilt_hz: float
    elevation_deg: tuple[float, float]

    def curve_deg(self, times_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        low, high = self.elevation_deg
        tilt = np.abs(2 * (self.tilt_hz * times_s % 1) - 1)
        return -360 * (self.turn_hz * times_s % 1), low + (high - low) * tilt


def _directions(yaw: np.ndarray, elevation: np.ndarray) -> np.ndarray:
    level = np.cos(elevation)
    directions = np.column_stack([level * np.cos(yaw), level * np.sin(yaw), np.sin(elevation)])
    return directions.astype(np.float32)
