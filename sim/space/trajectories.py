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
from .grids.grid import leg_lengths
from .settings import ACCELERATION, SPEED, TURN_RATE

_PEAK = 1.5  # a smoothstep's steepest slope
_MAX_CUT = 0.45  # the fraction of a leg that one corner may take
_MISS = 3 / 16  # a turn's distance from its corner, per unit of cut and of change of direction
_NEGLIGIBLE = 1e-3  # cells
_MAX_HEIGHTS = 200_000


@dataclass(frozen=True, kw_only=True)
class Limits(Settings):
    speed_m_s: float = setting("Speed", SPEED, "The top speed")
    acceleration_m_s2: float = setting("Acceleration", ACCELERATION, "The greatest acceleration")
    turn_deg_s: float = setting("Turn Rate", TURN_RATE, "The greatest yaw rate")


class PlannedPath:
    """Smooth motion along a plan, which `Plan.trajectory` makes. Call it with times to get poses.

    Waypoints without z follow the ground.

    Attributes:
        length_m: The total length of the plan's straight legs.
        duration_s: The time at which the motion ends.
    """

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
        triples_m = (waypoints_m[max(n - 1, 0) : n + 2] for n in range(len(waypoints_m)))
        self._cuts_m = np.array([_cut_m(space, triple_m) for triple_m in triples_m])
        self.length_m = float(leg_lengths(self._given_m).sum())
        self._ground_height = ground_height
        self._rise_m = above_ground_m if waypoints_m.shape[1] == 2 else 0.0
        self._schedule(waypoints_m, limits, limits.speed_m_s)
        if ground_height and waypoints_m.shape[1] == 2:
            spacing_m = 2 * max(space.radius_m, space.grid.cell_m)
            steepest = self._fit_ground(ground_height, spacing_m)
            self._schedule(waypoints_m, limits, limits.speed_m_s / math.hypot(1, steepest))

    def __call__(self, times_s: np.ndarray) -> np.ndarray:
        """Computes poses along the path.

        Args:
            times_s: Times of any shape. Before 0 and after `duration_s`, the agent stands still.

        Returns:
            The (..., 4, 4) poses in the world.
        """
        states, yaws = self._states(np.ravel(times_s).astype(np.float64))
        poses = rotations_of(np.degrees(yaws)[:, None] * (0, 0, 1))
        poses[:, :3, 3] = states[:, :3]
        poses[:, 2, 3] += self._rise_m + (self._heights(states[:, 3])[:, 0] if self._heights else 0)
        return poses.reshape(*np.shape(times_s), 4, 4)

    @property
    def waypoints_m(self) -> np.ndarray:
        """The plan's (N, 3) waypoints, with z even on the ground."""
        given_m = self._given_m
        if given_m.shape[1] == 3:
            return given_m
        floors_m = self._ground_height(given_m) if self._ground_height else np.zeros(len(given_m))
        return np.column_stack([given_m, np.nan_to_num(floors_m) + self._rise_m])

    def _schedule(self, waypoints_m: np.ndarray, limits: Limits, top_m_s: float) -> None:
        """Computes the phases of the motion. A state is x, y, z and the distance along the legs."""
        points_m = np.pad(waypoints_m, [(0, 0), (0, 4 - waypoints_m.shape[1])])
        lengths_m = leg_lengths(points_m)
        points_m[1:, 3] = lengths_m.cumsum()
        directions, cuts_m = np.diff(points_m, axis=0) / lengths_m[:, None], self._cuts_m
        yaws, ramp_m_s2 = _headings(directions), limits.acceleration_m_s2 / _PEAK
        turns_s = _PEAK * np.abs(np.diff(yaws)) / np.radians(limits.turn_deg_s)
        straights_m = lengths_m - cuts_m[:-1] - cuts_m[1:]
        speeds = np.zeros(len(points_m))
        bends = leg_lengths(directions) + 1e-12
        by_acceleration = np.sqrt(2 * cuts_m[1:-1] * ramp_m_s2 / bends)
        by_turn_rate = 2 * cuts_m[1:-1] / (turns_s + 1e-12)
        speeds[1:-1] = np.minimum(np.minimum(by_acceleration, by_turn_rate), top_m_s)
        for leg in (*range(len(directions)), *reversed(range(len(directions)))):
            slower = speeds[leg : leg + 2].min()
            reachable = math.sqrt(slower**2 + 2 * ramp_m_s2 * straights_m[leg])
            speeds[leg : leg + 2] = speeds[leg : leg + 2].clip(0, reachable)

        phases = [(1.0, np.zeros(4), yaws[0])]  # duration, final velocity and final yaw
        for leg, direction in enumerate(directions):
            first, last = speeds[leg : leg + 2]
            if leg:
                corner_s = 2 * cuts_m[leg] / first if first else turns_s[leg - 1]
                phases.append((corner_s, first * direction, yaws[leg]))
            peak = min(math.sqrt(ramp_m_s2 * straights_m[leg] + (first**2 + last**2) / 2), top_m_s)
            level_m = straights_m[leg] - (2 * peak**2 - first**2 - last**2) / (2 * ramp_m_s2)
            rise_s, fall_s = (peak - first) / ramp_m_s2, (peak - last) / ramp_m_s2
            steps = (rise_s, peak), (level_m / peak, peak), (fall_s, last)
            phases += [(duration_s, speed * direction, yaws[leg]) for duration_s, speed in steps]
        phases = [phase for phase in (*phases, (1.0, np.zeros(4), yaws[-1])) if phase[0] > 1e-9]
        durations_s, self._velocities, self._yaws = map(np.array, zip(*phases, strict=True))
        self._times_s = durations_s.cumsum() - 1
        moves_m = durations_s[1:, None] * (self._velocities[1:] + self._velocities[:-1]) / 2
        self._places_m = np.vstack([points_m[:1], moves_m]).cumsum(axis=0)
        self.duration_s = float(self._times_s[-2])

    def turn_from(self, yaw: float, turn_deg_s: float) -> None:
        """Makes the motion start with a turn on the spot, which delays the rest.

        Args:
            yaw: The yaw to start from, in radians.
            turn_deg_s: The greatest yaw rate of that turn.
        """
        turn = math.remainder(self._yaws[0] - yaw, math.tau)
        turn_s = max(_PEAK * abs(turn) / math.radians(turn_deg_s), 1e-6)
        self._times_s = np.append(0, self._times_s + turn_s)
        self.duration_s += turn_s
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

    def _fit_ground(self, ground_height: GroundHeight, spacing_m: float) -> float:
        """Fits a spline to the ground's heights along the path. Returns the steepest slope."""
        length_m = self._places_m[-1, 3]
        knots_m = np.linspace(0, length_m or 1, min(2 + int(length_m / spacing_m), _MAX_HEIGHTS))
        states = self._states(np.linspace(0, self.duration_s, 8 * len(knots_m)))[0]
        x, y = (np.interp(knots_m, states[:, 3], axis) for axis in states.T[:2])
        heights_m = ground_height(np.column_stack([x, y]))
        if not (is_known := np.isfinite(heights_m)).any():
            return 0.0
        heights_m = np.interp(knots_m, knots_m[is_known], heights_m[is_known])
        self._heights = Spline(knots_m, heights_m[:, None])
        return float(np.abs(self._heights.slope(np.linspace(0, length_m, 16 * len(knots_m)))).max())


def _blend(before: np.ndarray, after: np.ndarray, done: np.ndarray) -> np.ndarray:
    """Returns the integral of a smoothstep between two velocities, in a phase of one second."""
    return np.asarray(before * done + (after - before) * (done**3 - done**4 / 2))


def _eased(space: FreeSpace, waypoints_m: np.ndarray) -> np.ndarray:
    """Moves corners outward as far as the legs allow, since a taut path leaves no room to turn."""
    waypoints_m = waypoints_m.copy()
    for corner in range(1, len(waypoints_m) - 1):
        triple_m = waypoints_m[corner - 1 : corner + 2]
        before, after, widest_m = _corner(space, triple_m)
        for cut_m in () if _has_room(space, triple_m, widest_m) else widest_m * 0.5 ** np.arange(5):
            moved_m = triple_m + np.outer((0, _MISS * cut_m, 0), before - after)
            if space.is_clear(moved_m):
                triple_m[:] = moved_m
                break
    return waypoints_m


def _cut_m(space: FreeSpace, triple_m: np.ndarray) -> float:
    """Returns how far before the middle waypoint its turn begins."""
    cuts_m = _corner(space, triple_m)[2] * 0.75 ** np.arange(24) if len(triple_m) == 3 else ()
    return next((float(cut_m) for cut_m in cuts_m if _has_room(space, triple_m, cut_m)), 0.0)


def _corner(space: FreeSpace, triple_m: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Returns the two directions, and the widest cut that passes the corner within a radius."""
    lengths_m = np.linalg.norm(legs_m := np.diff(triple_m, axis=0), axis=1)
    before, after = legs_m / lengths_m[:, None]
    miss = _MISS * np.linalg.norm(after - before) + 1e-12
    widest_m = max(space.radius_m, space.grid.cell_m) / miss
    return before, after, float(min(_MAX_CUT * lengths_m.min(), widest_m))


def _has_room(space: FreeSpace, triple_m: np.ndarray, cut_m: float) -> bool:
    before, after, _ = _corner(space, triple_m)
    miss = _MISS * np.linalg.norm(after - before) * cut_m / space.grid.cell_m
    done = np.linspace(0, 1, 8 + int(64 * math.sqrt(miss)))[:, None]
    curve_m = triple_m[1] + cut_m * (2 * _blend(before, after, done) - before)
    return bool(miss < _NEGLIGIBLE or space.is_clear(curve_m))


def _headings(directions: np.ndarray) -> np.ndarray:
    """Returns each leg's yaw. A steep leg keeps the yaw of the leg before it."""
    level = np.flatnonzero(np.hypot(directions[:, 0], directions[:, 1]) > 0.3)
    if not len(level):
        return np.zeros(max(len(directions), 1))
    latest = (np.searchsorted(level, np.arange(len(directions)), "right") - 1).clip(0)
    return np.asarray(np.unwrap(np.arctan2(directions[level, 1], directions[level, 0]))[latest])
