"""The server's space map, which follows its scene."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...sim.space.grids.grid import Grid
from ...sim.space.grids.objects import Name, SpaceObject
from .connections import Connection


class RemoteSpaceMap:
    """It has the queries of a `SpaceMap`, but `nearest` takes a class in place of a function."""

    def __init__(self, link: Connection, settings: dict[str, Any]) -> None:
        self._link, self._settings = link, settings

    def __getitem__(self, name: Name) -> SpaceObject:
        return _object(self._ask("object", name))

    def is_legal(self, place_m: ArrayLike) -> bool:
        return bool(self._ask("is_legal", place_m))

    def nearest_free(self, place_m: ArrayLike) -> Any:
        return self._ask("nearest_free", place_m)

    def cells_of(self, name: Name) -> np.ndarray:
        return np.asarray(self._ask("cells_of", name))

    def within(self, place_m: ArrayLike, distance_m: float) -> list[SpaceObject]:
        return list(map(_object, self._ask("within", place_m, distance_m)))

    def nearest(self, place_m: ArrayLike, class_name: str | None = None) -> SpaceObject | None:
        found = self._ask("nearest", place_m, class_name)
        return _object(found) if found else None

    def relations(
        self,
        name: Name,
        other: Name,
        near_m: float = 2.0,
        next_to_m: float = 0.5,
        seen_from_m: ArrayLike | None = None,
    ) -> set[str]:
        return set(self._ask("relations", name, other, near_m, next_to_m, seen_from_m))

    def is_between(self, name: Name, first: Name, second: Name) -> bool:
        return bool(self._ask("is_between", name, first, second))

    def free_cells(self) -> tuple[Grid, np.ndarray]:
        """The grid, and whether each [x, y] cell is free."""
        own = self._ask("grid")
        return Grid(tuple(own["origin_m"]), own["cell_m"], tuple(own["shape"])), own["is_free"]

    def _ask(self, query: str, *arguments: Any) -> Any:
        return self._link.call("space", query=query, settings=self._settings, arguments=arguments)


def _object(facts: dict[str, Any]) -> SpaceObject:
    facts.update(position_m=tuple(facts["position_m"]), size_m=tuple(facts["size_m"]))
    return SpaceObject(**facts)
