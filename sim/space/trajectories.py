"""Moving along straight legs within limits, from rest to rest, level and facing forward.

In each phase the velocity goes from one value to another along a smoothstep, so the acceleration
is continuous. A corner is such a phase too, and cuts inside as far as the map has room.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..geometry.poses import rotations_of
from ..geometry.spline import Spline
from ..motion.paths import GroundHeight
from ..settings import Settings, setting
from .grids.free_space import FreeSpace
from .settings import ACCELERATION, SPEED, TURN_RATE

_PEAK = 1.5  # a smoothstep's steepest slope
_MOST_OF_A_LEG = 0.45  # that one corner may take
_MISS = 3 / 16  # how far a turn passes its corner, over its cut and its change of direction
_UNNOTICED = 1e-3  # cells
_MOST_HEIGHTS = 200_000


@dataclass(frozen=True, kw_only=True)
class Limits(Settings):
    speed_m_s: float = setting("Speed", SPEED, "The most")
    acceleration_m_s2: float = setting("Acceleration", ACCELERATION, "The most, in any direction")
    turn_deg_s: float = setting("Turn Rate", TURN_RATE, "The most")


class PlannedPath:
    """Call it with times to get poses. Waypoints without z ride on the ground."""

    def __init__(
        self,
        space: FreeSpace,
        waypoints_m: np.ndarray,
        limits: Limits,
        ground_height: GroundHeight | None,
        above_ground_m: float,
    ) -> None:
        self._given_m = waypoints_m
        self._heights: Spline | None = None
        waypoints_m = _eased(space, waypoints_m)
        self._cuts_m = np.array(
            [_cut_m(space, waypoints_m[max(n - 1, 0) : n + 2]) for n in range(len(waypoints_m))]
        )
        self.length_m = float(np.linalg.norm(np.diff(self._given_m, axis=0), axis=1).sum())
        self._ground_height = ground_height
        self._rise_m = above_ground_m if waypoints_m.shape[1] == 2 else 0.0
        self._time(waypoints_m, limits, limits.speed_m_s)
        if ground_height and waypoints_m.shape[1] == 2:
            steepest = self._follow(ground_height, max(2 * space.radius_m, 2 * space.grid.cell_m))
            self._time(waypoints_m, limits, limits.speed_m_s / math.hypot(1, steepest))

    def __call__(self, times_s: np.ndarray) -> np.ndarray:
        states, yaws = self._states(np.ravel(times_s).astype(np.float64))
        poses = rotations_of(np.degrees(yaws)[:, None] * (0, 0, 1))
        poses[:, :3, 3] = states[:, :3]
        poses[:, 2, 3] += self._rise_m + (self._heights(states[:, 3])[:, 0] if self._heights else 0)
        return poses.reshape(*np.shape(times_s), 4, 4)

    @property
    def waypoints_m(self) -> np.ndarray:
        """With z, even on the ground."""
        if self._given_m.shape[1] == 3:
            return self._given_m
        floors_m = (
            self._ground_height(self._given_m) if self._ground_height else 0 * self._given_m[:, 0]
        )
        return np.column_stack([self._given_m, np.nan_to_num(floors_m) + self._rise_m])

    def _time(self, waypoints_m: np.ndarray, limits: Limits, top_m_s: float) -> None:
        """A state is x, y, z and the distance along the legs."""
        points_m = np.pad(waypoints_m, [(0, 0), (0, 4 - waypoints_m.shape[1])])
        lengths_m = np.linalg.norm(np.diff(points_m, axis=0), axis=1)
        points_m[1:, 3] = lengths_m.cumsum()
        ways, cuts_m = np.diff(points_m, axis=0) / lengths_m[:, None], self._cuts_m
        yaws, ramp_m_s2 = _headings(ways), limits.acceleration_m_s2 / _PEAK
        turns_s = _PEAK * np.abs(np.diff(yaws)) / np.radians(limits.turn_deg_s)
        straights_m = lengths_m - cuts_m[:-1] - cuts_m[1:]
        speeds = np.zeros(len(points_m))
        bends = np.linalg.norm(np.diff(ways, axis=0), axis=1) + 1e-12
        fastest = (
            np.sqrt(2 * cuts_m[1:-1] * ramp_m_s2 / bends),
            2 * cuts_m[1:-1] / (turns_s + 1e-12),
        )
        speeds[1:-1] = np.minimum(np.minimum(*fastest), top_m_s)
        for leg in (*range(len(ways)), *reversed(range(len(ways)))):
            slower = speeds[leg : leg + 2].min()
            speeds[leg : leg + 2] = speeds[leg : leg + 2].clip(
                0, math.sqrt(slower**2 + 2 * ramp_m_s2 * straights_m[leg])
            )

        phases = [(1.0, np.zeros(4), yaws[0])]  # each one's duration, and last velocity and yaw
        for leg, way in enumerate(ways):
            first, last = speeds[leg : leg + 2]
            if leg:
                phases.append(
                    (2 * cuts_m[leg] / first if first else turns_s[leg - 1], first * way, yaws[leg])
                )
            peak = min(math.sqrt(ramp_m_s2 * straights_m[leg] + (first**2 + last**2) / 2), top_m_s)
            level_m = straights_m[leg] - (2 * peak**2 - first**2 - last**2) / (2 * ramp_m_s2)
            steps = (
                ((peak - first) / ramp_m_s2, peak),
                (level_m / peak, peak),
                ((peak - last) / ramp_m_s2, last),
            )
            phases += [(duration_s, speed * way, yaws[leg]) for duration_s, speed in steps]
        phases = [phase for phase in (*phases, (1.0, np.zeros(4), yaws[-1])) if phase[0] > 1e-9]
        durations_s, self._velocities, self._yaws = map(np.array, zip(*phases, strict=True))
        self._times_s = durations_s.cumsum() - 1
        moves_m = durations_s[1:, None] * (self._velocities[1:] + self._velocities[:-1]) / 2
        self._places_m = np.vstack([points_m[:1], moves_m]).cumsum(axis=0)
        self.duration_s = float(self._times_s[-2])

    def turn_from(self, yaw: float, turn_deg_s: float) -> None:
        """Has it start by turning on the spot from that yaw."""
        turn = math.remainder(self._yaws[0] - yaw, math.tau)
        turn_s = max(_PEAK * abs(turn) / math.radians(turn_deg_s), 1e-6)
        self._times_s = np.append(0, self._times_s + turn_s)
        self.duration_s = self.duration_s + turn_s
        self._yaws = np.append(self._yaws[0] - turn, self._yaws)
        self._velocities = np.vstack([self._velocities[:1], self._velocities])
        self._places_m = np.vstack([self._places_m[:1], self._places_m])

    def _states(self, times_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        times_s = times_s.clip(0, self.duration_s)
        phase = np.searchsorted(self._times_s, times_s, "right") - 1
        duration_s = self._times_s[phase + 1] - self._times_s[phase]
        done = (times_s - self._times_s[phase]) / duration_s
        moved = _blend(self._velocities[phase], self._velocities[phase + 1], done[:, None])
        turn = (self._yaws[phase + 1] - self._yaws[phase]) * done**2 * (3 - 2 * done)
        return self._places_m[phase] + duration_s[:, None] * moved, self._yaws[phase] + turn

    def _follow(self, ground_height: GroundHeight, spacing_m: float) -> float:
        """Fits the heights by distance. Gives the steepest slope."""
        length_m = self._places_m[-1, 3]
        knots_m = np.linspace(0, length_m or 1, min(2 + int(length_m / spacing_m), _MOST_HEIGHTS))
        states = self._states(np.linspace(0, self.duration_s, 8 * len(knots_m)))[0]
        places_m = np.column_stack(
            [np.interp(knots_m, states[:, 3], axis) for axis in states.T[:2]]
        )
        heights_m = ground_height(places_m)
        if not (is_known := np.isfinite(heights_m)).any():
            return 0.0
        self._heights = Spline(
            knots_m, np.interp(knots_m, knots_m[is_known], heights_m[is_known])[:, None]
        )
        return float(np.abs(self._heights.slope(np.linspace(0, length_m, 16 * len(knots_m)))).max())


def _blend(before: np.ndarray, after: np.ndarray, done: np.ndarray) -> np.ndarray:
    """The integral of a smoothstep from one velocity to another, in a phase of a second."""
    return np.asarray(before * done + (after - before) * (done**3 - done**4 / 2))


def _eased(space: FreeSpace, waypoints_m: np.ndarray) -> np.ndarray:
    """A taut way has no room inside its corners. Those move outward, as far as the legs allow."""
    waypoints_m = waypoints_m.copy()
    for corner in range(1, len(waypoints_m) - 1):
        three_m = waypoints_m[corner - 1 : corner + 2]
        before, after, widest_m = _corner(space, three_m)
        for cut_m in () if _has_room(space, three_m, widest_m) else widest_m * 0.5 ** np.arange(5):
            moved_m = three_m + np.outer((0, _MISS * cut_m, 0), before - after)
            if space.is_clear(moved_m):
                three_m[:] = moved_m
                break
    return waypoints_m


def _cut_m(space: FreeSpace, three_m: np.ndarray) -> float:
    """How far before the middle waypoint its turn begins."""
    cuts_m = _corner(space, three_m)[2] * 0.75 ** np.arange(24) if len(three_m) == 3 else ()
    return next((float(cut_m) for cut_m in cuts_m if _has_room(space, three_m, cut_m)), 0.0)


def _corner(space: FreeSpace, three_m: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The two directions, and the widest cut, which passes the corner within a radius."""
    lengths_m = np.linalg.norm(legs_m := np.diff(three_m, axis=0), axis=1)
    before, after = legs_m / lengths_m[:, None]
    widest_m = max(space.radius_m, space.grid.cell_m) / (
        _MISS * np.linalg.norm(after - before) + 1e-12
    )
    return before, after, float(min(_MOST_OF_A_LEG * lengths_m.min(), widest_m))


def _has_room(space: FreeSpace, three_m: np.ndarray, cut_m: float) -> bool:
    before, after, _ = _corner(space, three_m)
    miss = _MISS * np.linalg.norm(after - before) * cut_m / space.grid.cell_m
    done = np.linspace(0, 1, 8 + int(64 * math.sqrt(miss)))[:, None]
    curve_m = three_m[1] + cut_m * (2 * _blend(before, after, done) - before)
    return bool(miss < _UNNOTICED or space.is_clear(curve_m))


def _headings(ways: np.ndarray) -> np.ndarray:
    """A steep leg keeps the yaw of the one before."""
    level = np.flatnonzero(np.hypot(ways[:, 0], ways[:, 1]) > 0.3)
    if not len(level):
        return np.zeros(max(len(ways), 1))
    latest = (np.searchsorted(level, np.arange(len(ways)), "right") - 1).clip(0)
    return np.asarray(np.unwrap(np.arctan2(ways[level, 1], ways[level, 0]))[latest])
