"""Queries to the space map that the server keeps of its scene."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...sim.space.grids.grid import Grid
from ...sim.space.grids.objects import Name, SpaceObject
from .connections import Connection


class RemoteSpaceMap:
    """The queries of a `SpaceMap`, answered by the server for its scene as it is now.

    Get one from `App.space_map`. `space[name]` returns the `SpaceObject` with that name. Every
    query raises an `InputError` if the map's settings are invalid.
    """

    def __init__(self, connection: Connection, settings: dict[str, Any]) -> None:
        self._connection, self._settings = connection, settings

    def __getitem__(self, name: Name) -> SpaceObject:
        return _space_object(self._query("object", name))

    def is_legal(self, place_m: ArrayLike) -> bool:
        """Tests whether an agent of the map's radius may stand at a point.

        Args:
            place_m: The point's x and y. Any z is ignored.

        Returns:
            Whether the point's cell is free.

        Raises:
            InputError: The point is invalid.
        """
        return bool(self._query("is_legal", place_m))

    def nearest_free(self, place_m: ArrayLike) -> Any:
        """Finds the nearest point at which the agent may stand.

        Args:
            place_m: The x and y to search from. Any z is ignored.

        Returns:
            The same x and y if they are legal, or else the centre of the nearest free cell. It is
            None if no cell is free.

        Raises:
            InputError: The point is invalid.
        """
        return self._query("nearest_free", place_m)

    def cells_of(self, name: Name) -> np.ndarray:
        """Finds the cells that an object covers.

        Args:
            name: The object's name, or an instance's id.

        Returns:
            The (N, 2) indices of the cells along x and y.

        Raises:
            InputError: The map has no such object.
        """
        return np.asarray(self._query("cells_of", name))

    def within(self, place_m: ArrayLike, distance_m: float) -> list[SpaceObject]:
        """Finds the objects within a distance of a point.

        Args:
            place_m: The point. Without a z, distances are measured as seen from above.
            distance_m: The greatest distance to an object's box.

        Returns:
            The objects, nearest first.

        Raises:
            InputError: The point is invalid, or the distance is negative.
        """
        return list(map(_space_object, self._query("within", place_m, distance_m)))

    def nearest(self, place_m: ArrayLike, class_name: str | None = None) -> SpaceObject | None:
        """Finds the object nearest to a point.

        Args:
            place_m: The point. Without a z, distances are measured as seen from above.
            class_name: The class that the object must have, or None for any class.

        Returns:
            The object, or None if there is none.

        Raises:
            InputError: The point is invalid.
        """
        fields = self._query("nearest", place_m, class_name)
        return _space_object(fields) if fields else None

    def relations(
        self,
        name: Name,
        other: Name,
        near_m: float = 2.0,
        next_to_m: float = 0.5,
        seen_from_m: ArrayLike | None = None,
    ) -> set[str]:
        """Describes where one object is in relation to another.

        Args:
            name: The object to describe.
            other: The object to compare it with.
            near_m: The widest gap that counts as `near`.
            next_to_m: The widest gap that counts as `next_to`.
            seen_from_m: The viewpoint that defines front, back, left and right. By default, the
                other object's axes define them.

        Returns:
            The relations that hold, among `near`, `next_to`, `above`, `below`, `inside`,
            `in_front_of`, `behind`, `left_of` and `right_of`.

        Raises:
            InputError: The map has no such object, or a distance or the viewpoint is invalid.
        """
        return set(self._query("relations", name, other, near_m, next_to_m, seen_from_m))

    def is_between(self, name: Name, first: Name, second: Name) -> bool:
        """Tests whether an object lies between two others.

        Args:
            name: The object to test.
            first: The object on one side.
            second: The object on the other side.

        Returns:
            The answer that `SpaceMap.is_between` gives.

        Raises:
            InputError: The map has no such object.
        """
        return bool(self._query("is_between", name, first, second))

    def free_cells(self) -> tuple[Grid, np.ndarray]:
        """Fetches the whole map of free space.

        Returns:
            The grid, and an array indexed by [x, y] that is true for each free cell.
        """
        fields = self._query("grid")
        grid = Grid(tuple(fields["origin_m"]), fields["cell_m"], tuple(fields["shape"]))
        return grid, fields["is_free"]

    def _query(self, query: str, *arguments: Any) -> Any:
        request = {"query": query, "settings": self._settings, "arguments": arguments}
        return self._connection.call("space", **request)


def _space_object(fields: dict[str, Any]) -> SpaceObject:
    fields.update(position_m=tuple(fields["position_m"]), size_m=tuple(fields["size_m"]))
    return SpaceObject(**fields)
