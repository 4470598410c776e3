"""A way through goals, in metres, by any of the planners."""

import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..base.errors import InputError, warn
from ..base.files import StrPath, check_output_file, write_whole
from ..formats.png import encode_png
from ..motion.paths import GroundHeight
from .grids.free_space import FreeSpace, in_3d
from .pictures import picture_of
from .planners.astar import EXACT, reached_from, shortest_way
from .planners.hierarchy import Hierarchy
from .planners.smoothing import corners_of, pulled_straight
from .planners.tangent_bug import tangent_bug
from .refusals import Lift, illegal, unreachable
from .settings import PlanSettings
from .surveys import survey_points
from .trajectories import Limits, PlannedPath

_FLIGHT_WEIGHT = 1.15  # the exact way would search most of the air, and is smoothed anyway
_SHORT_LEG = 64  # cells


@dataclass(frozen=True, eq=False)
class Plan:
    """Straight legs between waypoints, which have z only in flight."""

    space: FreeSpace
    goals_m: np.ndarray
    waypoints_m: np.ndarray
    ground_height: GroundHeight | None = None

    @property
    def length_m(self) -> float:
        return float(np.linalg.norm(np.diff(self.waypoints_m, axis=0), axis=1).sum())

    def trajectory(
        self,
        speed_m_s: float,
        acceleration_m_s2: float = 1.0,
        turn_deg_s: float = 90.0,
        above_ground_m: float = 0.0,
    ) -> PlannedPath:
        """Call it with times to get poses."""
        limits = Limits(
            speed_m_s=speed_m_s, acceleration_m_s2=acceleration_m_s2, turn_deg_s=turn_deg_s
        )
        return PlannedPath(self.space, self.waypoints_m, limits, self.ground_height, above_ground_m)

    def save_picture(self, path: StrPath) -> None:
        check_output_file(Path(path), (".png",))
        write_whole(Path(path), encode_png(picture_of(self.space, self.goals_m, self.waypoints_m)))


def plan_through(
    space: FreeSpace,
    goals_m: np.ndarray,
    settings: PlanSettings,
    hierarchy: Hierarchy,
    lift: Lift = np.asarray,
) -> Plan:
    if len(goals_m) < 2:
        raise InputError("goals_m: give the start and at least one goal.")
    if settings.survey == "none":
        stops_m = lift(goals_m)
        for number, stop_m in enumerate(stops_m):
            if not space.are_legal(stop_m):
                raise illegal(space, stop_m, _title(number, len(stops_m)), lift)
    else:
        step_m = max(min(settings.spacing_m / 2, 8 * space.grid.cell_m), space.grid.cell_m)
        stops_m = _within_reach(space, lift(survey_points(goals_m, settings, step_m)))
    legs_m = [stops_m[:1]]
    for number, (start_m, goal_m) in enumerate(itertools.pairwise(stops_m), 1):
        if (leg_m := _leg(space, start_m, goal_m, settings, hierarchy)) is None:
            raise unreachable(space, start_m, goal_m, _title(number, len(stops_m)), lift)
        legs_m.append(leg_m)
    marked_m = stops_m if settings.survey == "none" else stops_m[[0, -1]]
    return Plan(space, marked_m, corners_of(np.concatenate(legs_m)))


def _leg(
    space: FreeSpace,
    start_m: np.ndarray,
    goal_m: np.ndarray,
    settings: PlanSettings,
    hierarchy: Hierarchy,
) -> np.ndarray | None:
    ends_m, is_blind = np.array([start_m, goal_m]), settings.method == "tangentbug"
    if (settings.survey != "none" or (settings.smooth and not is_blind)) and space.is_clear(ends_m):
        return ends_m
    grid, (start, goal) = space.grid, space.grid.cell_at(ends_m)
    if is_blind:
        cells = tangent_bug(space.is_free, start, goal, settings.sensing_m / grid.cell_m)
    elif settings.method == "hpa":
        hierarchy.update(space.is_free)
        cells = hierarchy.way(start, goal)
    elif len(start) == 2:
        cells = shortest_way(space.is_free, start, goal, EXACT)
    else:
        is_short = np.abs(goal - start).max() < _SHORT_LEG  # otherwise a flood fails far sooner
        is_joined = is_short or reached_from(space.is_free, start)[tuple(goal)]
        cells = shortest_way(space.is_free, start, goal, _FLIGHT_WEIGHT) if is_joined else None
    if cells is None:
        return None
    places = np.vstack([grid.in_cells(start_m), cells, grid.in_cells(goal_m)])
    if settings.smooth:
        places = pulled_straight(space.volume, in_3d(places))[:, : len(start)]
    return np.vstack([start_m, grid.in_metres(places[1:-1]), goal_m])


def _within_reach(space: FreeSpace, points_m: np.ndarray) -> np.ndarray:
    """Those of a survey's points that are free, and joined to the most others."""
    cells, is_left = space.grid.cell_at(points_m), space.are_legal(points_m)
    best = np.zeros(len(points_m), bool)
    while is_left.sum() > best.sum():
        is_reached, is_joined = reached_from(space.is_free, cells[is_left.argmax()]), is_left.copy()
        is_joined[is_left] = is_reached[tuple(cells[is_left].T)]
        best, is_left = max(best, is_joined, key=np.sum), is_left & ~is_joined
    if best.sum() < 2:
        raise InputError("The survey's lanes lie in obstacles or off the map. Move or raise them.")
    if best.mean() < 0.8:
        warn(
            f"{1 - best.mean():.0%} of the survey's lanes are blocked or off the map, and left out."
        )
    return np.asarray(points_m[best])


def _title(number: int, count: int) -> str:
    return "The start" if number == 0 else "The goal" if count == 2 else f"Goal {number + 1}"
