"""A space map: objects on a grid, with spatial queries and path planning for a round agent."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..base.errors import InputError, suggest
from ..geometry.bounds import cell_counts
from ..settings import Number, SettingError
from ..settings.declaration import checked
from .grids import relations
from .grids.footprints import spans
from .grids.free_space import FreeSpace
from .grids.grid import Grid, as_places
from .grids.objects import REMOVED, Name, SpaceObject, key_of, new_rows
from .grids.tables import Table
from .layouts import BaseMap, Layout
from .planning import Plan, plan_through
from .settings import CELL, RADIUS, PlanSettings

_DISTANCE = Number(0, np.inf, "m")
_PLANNER_KEYS = ("method", "sensing_m", "smooth", "survey", "spacing_m")


class SpaceMap:
    """A 2D occupancy map with named objects, for spatial queries and path planning.

    `len`, `in` and iteration work on a map, and `space[name]` gives a `SpaceObject`, or raises
    `InputError` if there is none.

    Args:
        bounds_m: The west, south, east and north edges of the map.
        cell_m: The width of a cell.
        radius_m: The agent's radius, which it keeps clear of obstacles and of the map's edge.
        occupied: A boolean array of the cells that are always occupied, indexed [x, y].

    Raises:
        InputError: An argument is out of range, the map has too many cells, or `occupied` has the
            wrong shape.
    """

    def __init__(
        self,
        bounds_m: ArrayLike,
        cell_m: float,
        radius_m: float = 0,
        occupied: ArrayLike | None = None,
    ) -> None:
        edges_m = PlanSettings(bounds_m=np.ravel(bounds_m).tolist()).bounds_m
        (low_m, high_m), cell_m = np.array(edges_m).reshape(2, 2), checked("cell_m", CELL, cell_m)
        grid = Grid(tuple(low_m.tolist()), cell_m, cell_counts(high_m - low_m, cell_m))
        occupied = np.zeros(grid.shape, bool) if occupied is None else occupied
        is_fixed = np.array(occupied, bool, order="C")
        if is_fixed.shape != grid.shape:
            raise SettingError("occupied", f"has the shape {is_fixed.shape}. Give {grid.shape}.")
        self._layout = Layout(BaseMap(grid, checked("radius_m", RADIUS, radius_m), is_fixed))
        self._is_shared = False

    @staticmethod
    def of(layout: Layout) -> "SpaceMap":
        """Makes a map from the internal state of another.

        Args:
            layout: The other map's `layout`.

        Returns:
            A map that starts in that state, and changes independently.
        """
        space = SpaceMap.__new__(SpaceMap)
        space._layout, space._is_shared = layout, True
        return space

    @property
    def layout(self) -> Layout:
        """The map's current state, which is immutable and meant for internal use."""
        return self._layout

    @property
    def grid(self) -> Grid:
        """The map's grid, which converts between metres and cells."""
        return self.layout.base.grid

    @property
    def radius_m(self) -> float:
        """The agent's radius."""
        return self.layout.base.radius_m

    @property
    def free_space(self) -> FreeSpace:
        """The occupancy, with the arrays `is_occupied` and `is_free`, indexed [x, y]."""
        layout = self.layout
        return layout.base.free_space(layout)

    def copy(self) -> "SpaceMap":
        """Copies the map. The copy takes memory only for later changes to either map.

        Returns:
            An independent map.
        """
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
        """Adds an object, replacing any object of the same name.

        Args:
            name: Text, or a whole number from 0.
            position_m: The centre of the object's box, as x and y, or x, y and z.
            size_m: The box's size along its local axes. A missing z is 0.
            yaw_deg: The box's rotation about z.
            is_obstacle: Whether the agent must avoid the object.
            class_name: The object's class.

        Raises:
            InputError: A value is unusable, or the map follows a scene.
        """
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
        """Adds many objects at once, replacing any objects of the same names.

        Each argument after the positions is either one value per object, or one value for all.

        Args:
            names: Distinct names, each text or a whole number from 0.
            positions_m: The (N, 2) or (N, 3) centres of the boxes.
            sizes_m: The boxes' sizes along their local axes.
            yaws_deg: The boxes' rotations about z.
            is_obstacle: Whether the agent must avoid the objects.
            class_names: The objects' classes.

        Raises:
            InputError: A name is repeated, a value is unusable, or the map follows a scene.
        """
        rows = new_rows(names, positions_m, sizes_m, yaws_deg, is_obstacle, class_names)
        self._change(Table.of(rows))

    def update(self, name: Name, **changes: Any) -> None:
        """Changes some properties of an object.

        Args:
            name: The object's name.
            **changes: New values for any of the other arguments of `add`.

        Raises:
            InputError: The object or a property is unknown, a value is unusable, or the map follows
                a scene.
        """
        values = dataclasses.asdict(self[name])
        for key in changes.keys() - values.keys():
            raise SettingError(key, f"is not a property of an object. {suggest(key, values)}")
        old, rows = self._row(name), new_rows([name], *list((values | changes).values())[1:])
        if changes.keys() <= {"is_obstacle", "class_name"}:  # a scene's object keeps its true cells
            rows["run_count"] = old.rows["run_count"]
        self._change(Table.of(rows, old.runs))

    def remove(self, name: Name) -> None:
        """Removes an object.

        Args:
            name: The object's name.

        Raises:
            InputError: There is no such object, or the map follows a scene.
        """
        rows = self._row(name).rows
        rows["run_count"] = REMOVED
        self._change(Table(rows))

    def is_legal(self, place_m: ArrayLike) -> bool:
        """Tests whether the agent may stand at a point.

        Args:
            place_m: The point's x and y. Any z is ignored.

        Returns:
            Whether the point's cell is on the map and free.

        Raises:
            InputError: `place_m` is not a point.
        """
        return bool(self.free_space.are_legal(as_places(place_m, "place_m")[:2]))

    def nearest_free(self, place_m: ArrayLike) -> np.ndarray | None:
        """Finds the nearest point at which the agent may stand.

        Args:
            place_m: The point's x and y. Any z is ignored.

        Returns:
            The same x and y if they are legal, or else the centre of the nearest free cell. None if
            no cell is free.

        Raises:
            InputError: `place_m` is not a point.
        """
        space, place_m = self.free_space, as_places(place_m, "place_m")[:2]
        return place_m if space.are_legal(place_m) else space.nearest_free(place_m)

    def cells_of(self, name: Name) -> np.ndarray:
        """Lists the cells that an object covers.

        Args:
            name: The object's name.

        Returns:
            (N, 2) cell indices along x and y. `grid.in_metres` gives their centres.

        Raises:
            InputError: There is no such object.
        """
        firsts, ends = self._row(name).runs_on(self.grid).T
        return self.grid.cells_numbered(spans(firsts, ends - firsts))

    def within(self, place_m: ArrayLike, distance_m: float) -> list[SpaceObject]:
        """Finds the objects near a point.

        Args:
            place_m: The point. Without z, distances are horizontal.
            distance_m: The greatest distance from the point to an object's box.

        Returns:
            The objects, nearest first.

        Raises:
            InputError: `place_m` is not a point, or the distance is negative.
        """
        reach_m = checked("distance_m", _DISTANCE, distance_m)
        rows, _ = self.layout.within(as_places(place_m, "place_m"), reach_m)
        return list(map(SpaceObject.of, rows))

    def nearest(
        self, place_m: ArrayLike, where: Callable[[SpaceObject], Any] | None = None
    ) -> SpaceObject | None:
        """Finds the object whose box is nearest to a point.

        Args:
            place_m: The point. Without z, distances are horizontal.
            where: A function that takes a `SpaceObject` and says whether it counts.

        Returns:
            The object, or None if no object counts.

        Raises:
            InputError: `place_m` is not a point.
        """
        layout, place_m = self.layout, as_places(place_m, "place_m")
        reach_m, tried = 8 * layout.base.grid.cell_m, 0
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
        """Describes where one object lies relative to another.

        Args:
            name: The object to describe.
            other: The object to compare it with.
            near_m: The greatest distance between the boxes that counts as "near".
            next_to_m: The greatest horizontal gap that counts as "next_to".
            seen_from_m: A viewpoint for front, back, left and right. By default, those are the
                sides of `other`.

        Returns:
            The relations that hold, out of "near", "next_to", "above", "below", "inside",
            "in_front_of", "behind", "left_of" and "right_of".

        Raises:
            InputError: An object is unknown, or a distance or the viewpoint is unusable.
        """
        eye_m = None if seen_from_m is None else as_places(seen_from_m, "seen_from_m")
        limits_m = checked("near_m", _DISTANCE, near_m), checked("next_to_m", _DISTANCE, next_to_m)
        return relations.relations(self[name], self[other], *limits_m, eye_m)

    def is_between(self, name: Name, first: Name, second: Name) -> bool:
        """Tests whether an object lies between two others, as seen from above.

        Args:
            name: The object to test.
            first: The object on one side.
            second: The object on the other side.

        Returns:
            Whether its centre is between theirs, and its box reaches into the band that joins them.

        Raises:
            InputError: An object is unknown.
        """
        return relations.is_between(self[name], self[first], self[second])

    def plan(self, goals_m: ArrayLike, **settings: Any) -> Plan:
        """Plans a path from the first goal through the others.

        Args:
            goals_m: Two or more points, or for a survey the corners of its area. Any z is ignored.
            **settings: Any of `method`, `sensing_m`, `smooth`, `survey` and `spacing_m`, as in
                `PlanSettings`.

        Returns:
            The plan.

        Raises:
            PlanError: A goal is off the map, or in or too near an obstacle.
            UnreachableError: No path leads to a goal.
            InputError: The goals or settings are unusable.
        """
        for key in settings.keys() - _PLANNER_KEYS:
            advice = suggest(key, _PLANNER_KEYS)
            raise SettingError(key, f"does not apply to an existing map. {advice}")
        layout, chosen = self.layout, PlanSettings(**settings)
        places_m = as_places(goals_m, "goals_m", rank=2)[:, :2]
        space = layout.base.free_space(layout)
        return plan_through(space, places_m, chosen, layout.base.hierarchy)

    def _row(self, name: Name) -> Table:
        if row := self.layout.row(key_of(name)):
            return row
        names = filter(None, self.layout.rows()["name"][:10_000])
        raise InputError(f"The map has no object {name!r}. {suggest(str(name), names)}")

    def _change(self, table: Table) -> None:
        self._layout = self._layout.changed(table, replaces_self=not self._is_shared)
        self._is_shared = False
