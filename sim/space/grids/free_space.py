"""Where an agent may be, on the ground or in the air."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .clearance import is_clear_through
from .grid import Grid, window


@dataclass(frozen=True, eq=False)
class FreeSpace:
    """The cells in which an agent of some radius may be.

    Attributes:
        grid: The grid, which has three dimensions for a flight.
        radius_m: The agent's radius.
        is_occupied: Whether an obstacle touches each cell, indexed [x, y] or [x, y, z].
        is_free: Whether the agent's centre may be in each cell.
    """

    grid: Grid
    radius_m: float
    is_occupied: np.ndarray
    is_free: np.ndarray

    def __post_init__(self) -> None:
        self.is_occupied.flags.writeable = False

    @cached_property
    def volume(self) -> np.ndarray:
        """`is_free` with three axes, even on the ground."""
        return np.atleast_3d(self.is_free)

    def are_legal(self, places_m: np.ndarray) -> np.ndarray:
        """Tests whether points lie in free cells.

        Args:
            places_m: One point or (N, axes) points, with as many axes as the grid.

        Returns:
            One boolean for each point.
        """
        cells = self.grid.cell_at(places_m)
        is_on_map = self.grid.holds(cells)
        return np.asarray(is_on_map & self.is_free[tuple((cells * is_on_map[..., None]).T)])

    def is_clear(self, places_m: np.ndarray) -> bool:
        """Tests whether a polyline keeps the agent's clearance.

        Args:
            places_m: The (N, axes) points of the polyline.

        Returns:
            Whether every segment is clear.
        """
        return is_clear_through(self.volume, in_3d(self.grid.in_cells(places_m)))

    def nearest_free(
        self, place_m: np.ndarray, among: np.ndarray | None = None
    ) -> np.ndarray | None:
        """Finds the nearest free cell.

        Args:
            place_m: The point to search from.
            among: A mask of the cells to choose from, in place of `is_free`.

        Returns:
            The cell's centre in metres, or None if there is no such cell.
        """
        place, among = self.grid.in_cells(place_m), self.is_free if among is None else among
        on_map, reach = place.clip(0, np.subtract(self.grid.shape, 1)), 4.0
        while True:
            around = window(np.floor(on_map - reach), np.ceil(on_map + reach))
            cells = np.argwhere(among[around]) + [side.start for side in around]
            if len(cells):
                # No cell beyond this reach from the map's nearest place can be nearer.
                squares = ((cells - place) ** 2).sum(axis=1)
                needed = np.sqrt(max(squares.min() - ((place - on_map) ** 2).sum(), 0))
                if needed <= reach:
                    return self.grid.in_metres(cells[squares.argmin()])
            elif reach > max(self.grid.shape):
                return None
            reach = needed if len(cells) else 2 * reach


def in_3d(places: np.ndarray) -> np.ndarray:
    return np.pad(places.astype(np.float64), [(0, 0), (0, 3 - places.shape[1])])
