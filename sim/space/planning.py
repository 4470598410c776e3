"""Planning a path through goals, in metres, with any of the planners."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..base.errors import InputError, PlanError, UnreachableError, warn
from ..base.files import StrPath, check_output_file, write_whole
from ..formats.png import encode_png
from ..mesh.voxels import reachable
from ..motion.paths import GroundHeight
from .grids.free_space import FreeSpace, in_3d
from .grids.grid import leg_lengths, place_text
from .pictures import picture_of
from .planners.astar import EXACT, shortest_path
from .planners.hierarchy import Hierarchy
from .planners.smoothing import corners_of, pulled_straight
from .planners.tangent_bug import tangent_bug
from .settings import PlanSettings
from .surveys import survey_points
from .trajectories import Limits, PlannedPath

_FLIGHT_WEIGHT = 1.15  # exact A* would search most of the air, and the path is smoothed anyway
_SHORT_LEG = 64  # cells

Lift = Callable[[np.ndarray], np.ndarray]  # adds the ground's height to a user's (N, 3) points


@dataclass(frozen=True, eq=False)
class Plan:
    """A path of straight legs between waypoints.

    Attributes:
        space: The free space in which the path was planned.
        goals_m: The start and the goals. For a survey, these are its first and last point.
        waypoints_m: The (N, 2) corners of the path on the ground, or (N, 3) in flight.
        ground_height: A function from (N, 2) points to the ground's heights, or None if the plan
            was made without a scene.
    """

    space: FreeSpace
    goals_m: np.ndarray
    waypoints_m: np.ndarray
    ground_height: GroundHeight | None = None

    @property
    def length_m(self) -> float:
        """The total length of the legs."""
        return float(leg_lengths(self.waypoints_m).sum())

    def trajectory(
        self,
        speed_m_s: float,
        acceleration_m_s2: float = 1.0,
        turn_deg_s: float = 90.0,
        above_ground_m: float = 0.0,
    ) -> PlannedPath:
        """Turns the path into smooth motion, from rest to rest, level and facing forward.

        Args:
            speed_m_s: The top speed.
            acceleration_m_s2: The greatest acceleration, in any direction.
            turn_deg_s: The greatest yaw rate.
            above_ground_m: The height of the poses above the ground. Flights ignore it.

        Returns:
            A `PlannedPath`. Call it with times to get poses.

        Raises:
            InputError: A limit is out of range.
        """
        limits = Limits(
            speed_m_s=speed_m_s, acceleration_m_s2=acceleration_m_s2, turn_deg_s=turn_deg_s
        )
        return PlannedPath(self.space, self.waypoints_m, limits, self.ground_height, above_ground_m)

    def save_picture(self, path: StrPath) -> None:
        """Draws the map and the path, north up. A flight also gets its height profile.

        Args:
            path: The file to write, which must end in `.png`.

        Raises:
            InputError: The path is not a usable `.png` name.
            OutputError: The file cannot be written.
        """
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
                raise _blocked_error(space, stop_m, _title(number, len(stops_m)), lift)
    else:
        step_m = max(min(settings.spacing_m / 2, 8 * space.grid.cell_m), space.grid.cell_m)
        stops_m = _within_reach(space, lift(survey_points(goals_m, settings, step_m)))
    legs_m = [stops_m[:1]]
    for number, (start_m, goal_m) in enumerate(itertools.pairwise(stops_m), 1):
        if (leg_m := _leg(space, start_m, goal_m, settings, hierarchy)) is None:
            raise _unreachable_error(space, start_m, goal_m, _title(number, len(stops_m)), lift)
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
    ends_m, is_bug = np.array([start_m, goal_m]), settings.method == "tangentbug"
    if (settings.survey != "none" or (settings.smooth and not is_bug)) and space.is_clear(ends_m):
        return ends_m
    grid, (start, goal) = space.grid, space.grid.cell_at(ends_m)
    if is_bug:
        cells = tangent_bug(space.is_free, start, goal, settings.sensing_m / grid.cell_m)
    elif settings.method == "hpa":
        hierarchy.update(space.is_free)
        cells = hierarchy.path(start, goal)
    elif len(start) == 2:
        cells = shortest_path(space.is_free, start, goal, EXACT)
    else:
        is_short = np.abs(goal - start).max() < _SHORT_LEG  # otherwise a flood fails far sooner
        is_joined = is_short or reachable(space.is_free, start)[tuple(goal)]
        cells = shortest_path(space.is_free, start, goal, _FLIGHT_WEIGHT) if is_joined else None
    if cells is None:
        return None
    places = np.vstack([grid.in_cells(start_m), cells, grid.in_cells(goal_m)])
    if settings.smooth:
        places = pulled_straight(space.volume, in_3d(places))[:, : len(start)]
    return np.vstack([start_m, grid.in_metres(places[1:-1]), goal_m])


def _within_reach(space: FreeSpace, points_m: np.ndarray) -> np.ndarray:
    """Returns the largest group of a survey's points that are free and connected to each other."""
    cells, is_left = space.grid.cell_at(points_m), space.are_legal(points_m)
    best = np.zeros(len(points_m), bool)
    while is_left.sum() > best.sum():
        is_reached, is_joined = reachable(space.is_free, cells[is_left.argmax()]), is_left.copy()
        is_joined[is_left] = is_reached[tuple(cells[is_left].T)]
        best, is_left = max(best, is_joined, key=np.sum), is_left & ~is_joined
    if best.sum() < 2:
        raise InputError("The survey's lanes lie in obstacles or off the map. Move or raise them.")
    if best.mean() < 0.8:
        lost = 1 - best.mean()
        warn(f"{lost:.0%} of the survey's lanes are blocked or off the map, and left out.")
    return np.asarray(points_m[best])


def _title(number: int, count: int) -> str:
    return "The start" if number == 0 else "The goal" if count == 2 else f"Goal {number + 1}"


def _blocked_error(space: FreeSpace, place_m: np.ndarray, title: str, lift: Lift) -> PlanError:
    cell = space.grid.cell_at(place_m)
    if not space.grid.holds(cell):
        cause = "is off the map"
    elif space.is_occupied[tuple(cell)]:
        cause = "is in an obstacle"
    else:
        limits = "an obstacle or of the map's edge" + ", or too high" * (len(cell) == 3)
        cause = f"is within {space.radius_m:g} m of {limits}"
    problem = f"{title} {place_text(_as_given(place_m, lift))} {cause}."
    if (nearest_m := space.nearest_free(place_m)) is None:
        return PlanError(f"{problem} No place is free: check the radius, the floor and the slope.")
    nearest_m = _as_given(nearest_m, lift)
    return PlanError(f"{problem} The nearest free point is {place_text(nearest_m)}.", nearest_m)


def _unreachable_error(
    space: FreeSpace, start_m: np.ndarray, goal_m: np.ndarray, title: str, lift: Lift
) -> UnreachableError:
    nearest_m = space.nearest_free(goal_m, reachable(space.is_free, space.grid.cell_at(start_m)))
    assert nearest_m is not None
    start_m, goal_m, nearest_m = (_as_given(point, lift) for point in (start_m, goal_m, nearest_m))
    return UnreachableError(
        f"{title} {place_text(goal_m)} is unreachable from {place_text(start_m)} with a radius of "
        f"{space.radius_m:g} m, on cells of {space.grid.cell_m:g} m. The nearest point that can be "
        f"reached is {place_text(nearest_m)}.",
        nearest_m,
    )


def _as_given(place_m: np.ndarray, lift: Lift) -> np.ndarray:
    """Undoes `lift`, so that a message shows a point in the user's terms."""
    return np.asarray(2 * place_m - lift(place_m[None])[0])
