"""The errors for goals that are blocked or unreachable, which suggest the nearest usable point."""

from collections.abc import Callable

import numpy as np

from ..base.errors import PlanError, UnreachableError
from ..mesh.voxels import reachable
from .grids.free_space import FreeSpace
from .grids.grid import place_text

Lift = Callable[[np.ndarray], np.ndarray]  # adds the ground's height to a user's (N, 3) points


def illegal(space: FreeSpace, place_m: np.ndarray, title: str, lift: Lift) -> PlanError:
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


def unreachable(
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
