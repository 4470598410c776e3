"""Square cells in two or three dimensions. Arrays over them are [x, y] or [x, y, z]."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ...base.errors import InputError
from ...geometry.poses import pose

MAX_CELLS = 2**26


@dataclass(frozen=True)
class Grid:
    """The cells of a space map. In cell coordinates, a cell's centre is at whole numbers.

    Attributes:
        origin_m: The outer corner of the first cell.
        cell_m: The width of a cell.
        shape: The number of cells along x and y, and along z for a flight.
        yaw_deg: The grid's rotation about its origin.

    Raises:
        InputError: The grid has too many cells.
    """

    origin_m: tuple[float, ...]
    cell_m: float
    shape: tuple[int, ...]
    yaw_deg: float = 0.0

    def __post_init__(self) -> None:
        if self.size > MAX_CELLS:
            fitting_m = 1.1 * self.cell_m * (self.size / MAX_CELLS) ** (1 / len(self.shape))
            raise InputError(
                f"A map of {self.size:,} cells is over the limit of {MAX_CELLS:,}. "
                f"Narrow its bounds, or use cells of {fitting_m:.2g} m."
            )

    @property
    def size(self) -> int:
        """The number of cells."""
        return math.prod(self.shape)

    @cached_property
    def turn(self) -> np.ndarray:
        """The rotation matrix whose columns are the grid's axes."""
        return pose((0, 0, 0), (0, 0, self.yaw_deg))[: len(self.shape), : len(self.shape)]

    def in_cells(self, places_m: ArrayLike) -> np.ndarray:
        """Converts metres to cell coordinates.

        Args:
            places_m: (..., axes) points in the world.

        Returns:
            Their fractional cell coordinates.
        """
        return np.asarray(np.subtract(places_m, self.origin_m) @ self.turn / self.cell_m - 0.5)

    def in_metres(self, places: ArrayLike) -> np.ndarray:
        """Converts cell coordinates to metres.

        Args:
            places: (..., axes) cell coordinates. Whole numbers give the cells' centres.

        Returns:
            The points in the world.
        """
        return np.asarray(np.add(places, 0.5) * self.cell_m @ self.turn.T + self.origin_m)

    def cell_at(self, places_m: ArrayLike) -> np.ndarray:
        """Finds the cells that contain points.

        Args:
            places_m: (..., axes) points in the world.

        Returns:
            Integer cell coordinates. A point off the grid gives a cell just outside it.
        """
        return np.floor(self.in_cells(places_m) + 0.5).clip(-1, self.shape).astype(np.int64)

    def holds(self, cells: np.ndarray) -> np.ndarray:
        """Tests whether cells are on the grid.

        Args:
            cells: (..., axes) integer cell coordinates.

        Returns:
            One boolean for each cell.
        """
        return np.asarray(((cells >= 0) & (cells < self.shape)).all(axis=-1))

    def cells_numbered(self, numbers: np.ndarray) -> np.ndarray:
        """Converts flat indices to cell coordinates.

        Args:
            numbers: (N,) indices into a flattened array over the grid.

        Returns:
            (N, axes) integer cell coordinates.
        """
        return np.column_stack(np.unravel_index(numbers, self.shape))


def window(low: ArrayLike, high: ArrayLike) -> tuple[slice, ...]:
    """Returns slices from cell `low` to cell `high`, both included, with no negative index."""
    ends = zip(np.maximum(low, 0).tolist(), np.maximum(np.add(high, 1), 0).tolist(), strict=True)
    return tuple(slice(int(first), int(end)) for first, end in ends)


def as_places(values: ArrayLike, name: str, rank: int = 1) -> np.ndarray:
    """Checks a point that a user has given, or with `rank` 2 a list of points."""
    try:
        places_m = np.array(values, np.float64)
    except (TypeError, ValueError):
        places_m = np.zeros(0)
    if places_m.ndim != rank or places_m.shape[-1] not in (2, 3) or not (abs(places_m) < 1e9).all():
        each = "for each place, " if rank == 2 else ""
        raise InputError(f"{name}: give {each}x and y, or x, y and z, as numbers in metres.")
    return places_m


def leg_lengths(points: np.ndarray) -> np.ndarray:
    """Returns the distance from each point of a polyline to the next."""
    return np.asarray(np.linalg.norm(np.diff(points, axis=0), axis=1))


def place_text(place_m: np.ndarray) -> str:
    return "(" + ", ".join(f"{round(axis, 3) + 0.0:.10g}" for axis in place_m.tolist()) + ")"
