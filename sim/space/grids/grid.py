"""Square cells in two or three dimensions. Arrays over them are [x, y] or [x, y, z]."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ...base.errors import InputError
from ...geometry.poses import pose

MOST_CELLS = 2**26


@dataclass(frozen=True)
class Grid:
    """A place in cells is a whole number at a cell's centre."""

    origin_m: tuple[float, ...]  # the outer corner of the first cell
    cell_m: float
    shape: tuple[int, ...]
    yaw_deg: float = 0.0  # about that corner

    def __post_init__(self) -> None:
        if self.size > MOST_CELLS:
            fitting_m = 1.1 * self.cell_m * (self.size / MOST_CELLS) ** (1 / len(self.shape))
            raise InputError(
                f"A map of {self.size:,} cells is over the limit of {MOST_CELLS:,}. "
                f"Narrow its bounds, or use cells of {fitting_m:.2g} m."
            )

    @classmethod
    def covering(cls, bounds_m: np.ndarray, cell_m: float) -> "Grid":
        counts = np.ceil((bounds_m[1] - bounds_m[0]) / cell_m - 1e-6).clip(1)
        return cls(tuple(bounds_m[0].tolist()), cell_m, tuple(map(int, counts)))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @cached_property
    def turn(self) -> np.ndarray:
        """The grid's axes, as columns."""
        return pose((0, 0, 0), (0, 0, self.yaw_deg))[: len(self.shape), : len(self.shape)]

    def in_cells(self, places_m: ArrayLike) -> np.ndarray:
        return np.asarray(np.subtract(places_m, self.origin_m) @ self.turn / self.cell_m - 0.5)

    def in_metres(self, places: ArrayLike) -> np.ndarray:
        return np.asarray(np.add(places, 0.5) * self.cell_m @ self.turn.T + self.origin_m)

    def cell_at(self, places_m: ArrayLike) -> np.ndarray:
        """It may lie off the grid."""
        return np.floor(self.in_cells(places_m) + 0.5).clip(-1, self.shape).astype(np.int64)

    def holds(self, cells: np.ndarray) -> np.ndarray:
        return np.asarray(((cells >= 0) & (cells < self.shape)).all(axis=-1))

    def cells_numbered(self, numbers: np.ndarray) -> np.ndarray:
        return np.column_stack(np.unravel_index(numbers, self.shape))


def window(low: ArrayLike, high: ArrayLike) -> tuple[slice, ...]:
    """From the one cell to the other, as far as an array has them."""
    ends = zip(np.maximum(low, 0).tolist(), np.maximum(np.add(high, 1), 0).tolist(), strict=True)
    return tuple(slice(int(first), int(end)) for first, end in ends)


def as_places(values: ArrayLike, name: str, rank: int = 1) -> np.ndarray:
    """A user's place, or with `rank` 2 a list of them."""
    try:
        places_m = np.array(values, np.float64)
    except (TypeError, ValueError):
        places_m = np.zeros(0)
    if places_m.ndim != rank or places_m.shape[-1] not in (2, 3) or not (abs(places_m) < 1e9).all():
        each = "for each place, " if rank == 2 else ""
        raise InputError(f"{name}: give {each}x and y, or x, y and z, as numbers in metres.")
    return places_m


def place_text(place_m: np.ndarray) -> str:
    return "(" + ", ".join(f"{round(axis, 3) + 0.0:.10g}" for axis in place_m.tolist()) + ")"
