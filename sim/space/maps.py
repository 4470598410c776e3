"""A space map: objects on a grid, and what an agent of some radius makes of them."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..base.errors import InputError, suggest
from ..settings import Number, SettingError
from ..settings.declaration import checked
from .grids import relations
from .grids.footprints import spans
from .grids.free_space import FreeSpace
from .grids.grid import Grid, as_places
from .grids.objects import REMOVED, Name, SpaceObject, key_of, new_rows
from .grids.tables import Table
from .layouts import Backdrop, Layout
from .planning import Plan, plan_through
from .settings import CELL, RADIUS, PlanSettings

_DISTANCE = Number(0, np.inf, "m")


class SpaceMap:
    """`bounds_m` are west, south, east and north. `occupied` marks fixed cells, as [x, y]."""

    def __init__(
        self,
        bounds_m: ArrayLike,
        cell_m: float,
        radius_m: float = 0,
        occupied: ArrayLike | None = None,
    ) -> None:
        corners_m = PlanSettings(bounds_m=np.ravel(bounds_m).tolist()).bounds_m
        grid = Grid.covering(np.array(corners_m).reshape(2, 2), checked("cell_m", CELL, cell_m))
        is_fixed = (
            np.zeros(grid.shape, bool) if occupied is None else np.array(occupied, bool, order="C")
        )
        if is_fixed.shape != grid.shape:
            raise SettingError("occupied", f"has the shape {is_fixed.shape}. Give {grid.shape}.")
        self._layout = Layout(Backdrop(grid, checked("radius_m", RADIUS, radius_m), is_fixed))
        self._is_shared = False

    @staticmethod
    def of(layout: Layout) -> "SpaceMap":
        space = SpaceMap.__new__(SpaceMap)
        space._layout, space._is_shared = layout, True
        return space

    @property
    def layout(self) -> Layout:
        return self._layout

    @property
    def grid(self) -> Grid:
        return self.layout.backdrop.grid

    @property
    def radius_m(self) -> float:
        return self.layout.backdrop.radius_m

    @property
    def free_space(self) -> FreeSpace:
        """With `is_occupied` and `is_free`, as [x, y]."""
        layout = self.layout
        return layout.backdrop.free_space(layout)

    def copy(self) -> "SpaceMap":
        """It costs nothing until either changes, and then only the changes."""
        self._is_shared = True
        return SpaceMap.of(self.layout)

    def __len__(self) -> int:
        return self.layout.count()

    def __iter__(self) -> Iterator[SpaceObject]:
        return map(SpaceObject.of, self.layout.rows())

    def __contains__(self, name: Name) -> bool:
        return self.layout.row(key_of(name)) is not None

    def __getitem__(self, name: Name) -> SpaceObject:
        return SpaceObject.of(self._row(name).rows[0])

    def add(
        self,
        name: Name,
        position_m: ArrayLike,
        size_m: ArrayLike,
        yaw_deg: float = 0,
        is_obstacle: bool = True,
        class_name: str = "",
    ) -> None:
        """It takes the place of any with that name."""
        self.add_many([name], position_m, size_m, yaw_deg, is_obstacle, class_name)

    def add_many(
        self,
        names: Any,
        positions_m: ArrayLike,
        sizes_m: ArrayLike,
        yaws_deg: ArrayLike = 0,
        is_obstacle: ArrayLike = True,
        class_names: Any = "",
    ) -> None:
        """All after the positions may be given once for all."""
        self._change(
            Table.of(new_rows(names, positions_m, sizes_m, yaws_deg, is_obstacle, class_names))
        )

    def update(self, name: Name, **changes: Any) -> None:
        """Takes any of `add`'s arguments."""
        values = dataclasses.asdict(self[name])
        for key in changes.keys() - values.keys():
            raise SettingError(key, f"is no property of an object. {suggest(key, values)}")
        old, rows = self._row(name), new_rows([name], *list((values | changes).values())[1:])
        if changes.keys() <= {"is_obstacle", "class_name"}:  # a scene's object keeps its true cells
            rows["run_count"] = old.rows["run_count"]
        self._change(Table.of(rows, old.runs))

    def remove(self, name: Name) -> None:
        rows = self._row(name).rows
        rows["run_count"] = REMOVED
        self._change(Table(rows))

    def is_legal(self, place_m: ArrayLike) -> bool:
        """Whether the agent may stand in its cell."""
        return bool(self.free_space.are_legal(as_places(place_m, "place_m")[:2]))

    def nearest_free(self, place_m: ArrayLike) -> np.ndarray | None:
        """The place itself if it is legal, or else the centre of the nearest free cell."""
        space, place_m = self.free_space, as_places(place_m, "place_m")[:2]
        return place_m if space.are_legal(place_m) else space.nearest_free(place_m)

    def cells_of(self, name: Name) -> np.ndarray:
        """(N, 2) numbers along x and y. `grid.in_metres` gives their centres."""
        firsts, ends = self._row(name).runs_on(self.grid).T
        return self.grid.cells_numbered(spans(firsts, ends - firsts))

    def within(self, place_m: ArrayLike, distance_m: float) -> list[SpaceObject]:
        """Nearest first. From a place without z, distances are as seen from above."""
        reach_m = checked("distance_m", _DISTANCE, distance_m)
        return list(
            map(SpaceObject.of, self.layout.within(as_places(place_m, "place_m"), reach_m)[0])
        )

    def nearest(
        self, place_m: ArrayLike, where: Callable[[SpaceObject], Any] | None = None
    ) -> SpaceObject | None:
        layout, place_m = self.layout, as_places(place_m, "place_m")
        reach_m, tried = 8 * layout.backdrop.grid.cell_m, 0
        while tried < layout.count():
            rows = layout.within(place_m, reach_m)[0]
            if found := next(filter(where, map(SpaceObject.of, rows[tried:])), None):
                return found
            reach_m, tried = 3 * reach_m, len(rows)
        return None

    def relations(
        self,
        name: Name,
        other: Name,
        near_m: float = 2.0,
        next_to_m: float = 0.5,
        seen_from_m: ArrayLike | None = None,
    ) -> set[str]:
        """Of near, next_to, above, below, inside, in_front_of, behind, left_of and right_of."""
        eye_m = None if seen_from_m is None else as_places(seen_from_m, "seen_from_m")
        limits_m = checked("near_m", _DISTANCE, near_m), checked("next_to_m", _DISTANCE, next_to_m)
        return relations.relations(self[name], self[other], *limits_m, eye_m)

    def is_between(self, name: Name, first: Name, second: Name) -> bool:
        return relations.is_between(self[name], self[first], self[second])

    def plan(self, goals_m: ArrayLike, **settings: Any) -> Plan:
        """From the first goal through the others. `settings` are those of `PlanSettings`."""
        layout, chosen = self.layout, planner_settings(settings)
        places_m = as_places(goals_m, "goals_m", rank=2)[:, :2]
        return plan_through(
            layout.backdrop.free_space(layout), places_m, chosen, layout.backdrop.hierarchy
        )

    def _row(self, name: Name) -> Table:
        if row := self.layout.row(key_of(name)):
            return row
        names = filter(None, self.layout.rows()["name"][:10_000])
        raise InputError(f"The map has no object {name!r}. {suggest(str(name), names)}")

    def _change(self, table: Table) -> None:
        self._layout = self._layout.changed(table, replaces_self=not self._is_shared)
        self._is_shared = False


def planner_settings(values: dict[str, Any]) -> PlanSettings:
    known = ("method", "sensing_m", "smooth", "survey", "spacing_m")
    for key in values.keys() - known:
        raise SettingError(key, f"is no setting of a way on a given map. {suggest(key, known)}")
    return PlanSettings(**values)
