"""Planning in a scene as it is at one time, on a map of as much of it as is needed."""

import itertools
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ...backends.ground import Ground
from ...base.errors import InputError, UnreachableError, warn
from ...geometry.bounds import OUTWARD, bounds_of, cell_counts
from ...rays import Snapshot
from ...world.protocols import PlanningScene
from ..grids.free_space import FreeSpace
from ..grids.grid import Grid, as_places, place_text
from ..planners.hierarchy import Hierarchy
from ..planners.smoothing import corners_of
from ..planning import Plan, plan_through
from ..settings import PlanSettings
from .airspace import airspace, heights_to_map, sample_places
from .ground_maps import GroundMap, LiveSpaceMap, RigPoses
from .views import SceneView

_CELL_BUDGET = {2: 2**23, 3: 2**25}  # beyond this many, the default cell size grows
_FEW_CELLS = 2**21  # a scene that needs no more is mapped whole
_MARGIN_RADII = 30
_NO_GROUND = "Name an object as the ground, so that its heights and holes count."


def plan_in_scene(
    world: PlanningScene,
    goals_m: ArrayLike,
    settings: PlanSettings,
    above_ground: bool = False,
    time_s: float = 0,
) -> Plan:
    """Plans on a map of the goals' surroundings, and on a wider map if no path is found there."""
    goals_m = _goals(goals_m, settings)
    near_m, wide_m = _areas(world, settings, goals_m)

    def plan_within(area_m: np.ndarray) -> Plan:
        view = SceneView(world, settings, time_s, area_m + OUTWARD * 4 * _default_cell_m(settings))
        return _plan(view, area_m, goals_m, above_ground)

    try:
        return plan_within(near_m)
    except UnreachableError as error:
        if np.array_equal(near_m, wide_m):
            raise
        try:
            return plan_within(wide_m)
        except InputError:
            searched = f"The search went from {place_text(wide_m[0])} to {place_text(wide_m[1])}"
            message = f"{error} {searched}; bounds_m widens it."
            raise UnreachableError(message, error.nearest_m) from None


def plan_along(
    world: PlanningScene, waypoints_m: np.ndarray, settings: PlanSettings, title: str
) -> Plan:
    """Returns a plan along waypoints that the user has drawn. It warns where they are not clear."""
    waypoints_m = corners_of(_goals(waypoints_m, settings))
    view = SceneView(world, settings, 0, area_m := _areas(world, settings, waypoints_m)[0])
    space = _free_space(view, area_m, waypoints_m)
    for start_m, end_m in itertools.pairwise(waypoints_m):
        count = 2 + min(int(math.dist(start_m, end_m) / space.grid.cell_m), 10**5)
        places_m = np.linspace(start_m, end_m, count)
        if len(near_m := places_m[~space.are_legal(places_m)]):
            warn(
                f"{title} comes within {settings.radius_m:g} m of an obstacle or of the map's "
                f"edge at {place_text(near_m[0])}. Move it away from there."
            )
            break
    return Plan(space, waypoints_m[[0, -1]], waypoints_m, view.floor_m)


def live_map(
    world: PlanningScene,
    settings: PlanSettings,
    now: Callable[[], float] = lambda: 0,
    rigs: RigPoses = lambda _: {},
) -> LiveSpaceMap:
    """Returns a map for driving in the whole scene."""
    settings = replace(settings, flies=False)
    grid = _grid(_scene_bounds_m(world, settings), settings)
    return LiveSpaceMap(world, settings, grid, now, rigs)


def _plan(view: SceneView, area_m: np.ndarray, goals_m: np.ndarray, above_ground: bool) -> Plan:
    settings = view.settings

    def lift(places_m: np.ndarray) -> np.ndarray:
        if not (above_ground and settings.flies):
            return places_m
        floors_m = view.floor_m(places_m[:, :2])
        known_m = floors_m[np.isfinite(floors_m)]
        floors_m = np.nan_to_num(floors_m, nan=known_m.mean() if len(known_m) else 0)
        return np.asarray(places_m + floors_m[:, None] * (0, 0, 1))

    highest_m = goals_m
    if settings.survey != "none" and settings.flies:  # lanes pass over hills between the corners
        level_m = sample_places(bounds_of(goals_m[:, :2]))
        highest_m = np.column_stack([level_m, np.full(len(level_m), goals_m[0, 2])])
    space = _free_space(view, area_m, lift(highest_m))
    if above_ground and not view.ground:
        warn(f"Heights count from z = {settings.floor_m:g} m. {_NO_GROUND}")
    plan = plan_through(space, goals_m, settings, Hierarchy(), lift)
    if not (view.ground or settings.flies):
        _warn_of_holes(view, plan)
    return replace(plan, ground_height=view.floor_m)


def _warn_of_holes(view: SceneView, plan: Plan) -> None:
    """Warns if only part of the path has a floor. Scenes with no floor at all are fine."""
    ends_m, settings = itertools.pairwise(plan.waypoints_m), view.settings
    cell_m = plan.space.grid.cell_m
    legs_m = [np.linspace(a, b, 2 + int(math.dist(a, b) / cell_m / 2)) for a, b in ends_m]
    places_m = np.concatenate([plan.waypoints_m[:1], *legs_m])
    on_rigs = view.inventory.on_rigs
    batches = [batch for batch in view.batches if not np.isin(batch.instance_ids, on_rigs).all()]
    snapshot = Snapshot(tuple(batches), view.snapshot.materials)
    floor = Ground(snapshot, settings.floor_m + settings.step_m)
    has_floor = floor.height_m(places_m) > settings.floor_m - settings.step_m
    if has_floor.any() and not has_floor.all():
        warn(f"The way has no floor at {place_text(places_m[has_floor.argmin()])}. {_NO_GROUND}")


def _free_space(view: SceneView, area_m: np.ndarray, goals_m: np.ndarray) -> FreeSpace:
    if view.settings.flies:
        bounds_m = np.column_stack([area_m, heights_to_map(view, area_m, goals_m)])
        return airspace(view, _grid(bounds_m, view.settings))
    layout = GroundMap(view, _grid(area_m, view.settings)).layout()
    return layout.base.free_space(layout)


def _goals(goals_m: ArrayLike, settings: PlanSettings) -> np.ndarray:
    places_m = as_places(goals_m, "goals_m", rank=2)
    if settings.flies and places_m.shape[1] == 2:
        raise InputError("goals_m: a flight needs heights. Give x, y and z for each.")
    return places_m[:, : 2 + settings.flies]


def _scene_bounds_m(world: PlanningScene, settings: PlanSettings) -> np.ndarray:
    if settings.bounds_m:
        return np.reshape(settings.bounds_m, (2, 2))
    return SceneView(world, settings, 0).bounds_m


def _areas(world: PlanningScene, settings: PlanSettings, goals_m: np.ndarray) -> list[np.ndarray]:
    """Returns an area that holds the usual detours around the goals, and a wider area."""
    whole_m, cell_m = _scene_bounds_m(world, settings), _default_cell_m(settings)
    layers = 40 if settings.flies else 1
    if settings.bounds_m or layers * np.ptp(whole_m, axis=0).prod() <= _FEW_CELLS * cell_m**2:
        return [whole_m, whole_m]
    box_m = bounds_of(goals_m[:, :2].clip(*whole_m))
    margin_m = max(_MARGIN_RADII * settings.radius_m, 60 * cell_m, np.ptp(box_m, axis=0).max() / 8)
    return [(box_m + OUTWARD * factor * margin_m).clip(*whole_m) for factor in (1, 5)]


def _default_cell_m(settings: PlanSettings) -> float:
    return settings.cell_m or max(round(settings.radius_m / (2 if settings.flies else 6), 6), 0.02)


def _grid(bounds_m: np.ndarray, settings: PlanSettings) -> Grid:
    """Returns a grid with lines at multiples of its cell, so that maps of different areas agree."""
    cell_m, sides_m = _default_cell_m(settings), np.ptp(bounds_m, axis=0)
    while not settings.cell_m and (sides_m / cell_m + 1).prod() > _CELL_BUDGET[len(sides_m)]:
        cell_m = float(f"{1.25 * cell_m:.3g}")
    low, high = bounds_m / cell_m
    aligned_m = cell_m * np.array([np.floor(low + 1e-3), np.ceil(high - 1e-3)])
    aligned_m[1, 2:] += 3 * cell_m
    if settings.bounds_m:
        aligned_m[:, :2] = bounds_m[:, :2]
    low_m, high_m = aligned_m
    return Grid(tuple(low_m.tolist()), cell_m, cell_counts(high_m - low_m, cell_m))
