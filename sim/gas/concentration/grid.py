"""The cubic cells that a gas simulation covers. Arrays over them are indexed [z, y, x]."""

import math
from dataclasses import dataclass

import numpy as np

from ...base.errors import InputError
from ...geometry.bounds import cell_counts

MAX_CELLS = 200_000_000
_LARGEST_M = 1e7

FREE, OBSTACLE, OUTLET = range(3)


@dataclass(frozen=True)
class Grid:
    """Raises `ValueError`, with the cause, for numbers that make no grid."""

    low_m: tuple[float, ...]
    high_m: tuple[float, ...]  # of the model; the last cells may reach further
    cells: tuple[int, ...]  # along x, y and z
    cell_m: float

    def __post_init__(self) -> None:
        if min(self.cells) < 1 or self.size > MAX_CELLS:
            counts = " × ".join(map(str, self.cells))
            raise ValueError(f"it has {counts} cells, and must have 1 to {MAX_CELLS:,}")
        if not 1e-6 <= self.cell_m <= _LARGEST_M:
            raise ValueError(f"its cells are {self.cell_m:g} m wide")
        if not all(abs(bound) <= _LARGEST_M for bound in (*self.low_m, *self.high_m)):
            raise ValueError("its bounds are no usable numbers")
        if np.abs(self.far_corner_m - self.high_m).max() > 1.5 * self.cell_m:
            raise ValueError("its bounds do not fit the number and size of its cells")

    @classmethod
    def covering(cls, low_m: np.ndarray, high_m: np.ndarray, cell_m: float, key: str) -> "Grid":
        cells = cell_counts(high_m - low_m, cell_m, slack=1e-4)
        try:
            return cls(tuple(low_m.tolist()), tuple(high_m.tolist()), cells, cell_m)
        except ValueError as error:
            advice = "Raise it, and check that all is in metres."
            raise InputError(f"{key}: {cell_m:g} m makes no grid, as {error}. {advice}") from None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.cells[::-1]

    @property
    def size(self) -> int:
        return math.prod(self.cells)

    @property
    def far_corner_m(self) -> np.ndarray:
        return np.asarray(self.low_m + self.cell_m * np.array(self.cells))

    def centres_m(self) -> tuple[np.ndarray, ...]:
        """The cells' x, y and z."""
        axes = zip(self.low_m, self.cells, strict=True)
        return tuple(low + (np.arange(count) + 0.5) * self.cell_m for low, count in axes)

    def locate(self, points_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which (N, 3) points are inside, and for those the index into a flattened array."""
        cells = np.floor((points_m - self.low_m) / self.cell_m)
        inside = ((cells >= 0) & (cells < self.cells)).all(axis=1)
        return inside, np.ravel_multi_index(tuple(cells[inside].astype(int).T[::-1]), self.shape)

    def look_up(self, values: np.ndarray, points_m: np.ndarray) -> np.ndarray:
        """The value of each point's cell, and 0 outside."""
        inside, index = self.locate(points_m)
        found = np.zeros((len(points_m), *values.shape[3:]))
        found[inside] = values.reshape(self.size, *values.shape[3:])[index]
        return found

    def resampled(self, values: np.ndarray, other: "Grid") -> np.ndarray:
        """For each cell of a grid with the same corner, the value at its centre."""
        for axis, count in enumerate(other.shape):
            cells = ((np.arange(count) + 0.5) * other.cell_m / self.cell_m).astype(int)
            values = values.take(cells, axis, mode="clip")
        return values

    def matches(self, other: "Grid") -> bool:
        corners_m = np.subtract(self.low_m, other.low_m), self.far_corner_m - other.far_corner_m
        return self.cells == other.cells and np.abs(corners_m).max() < self.cell_m / 4

    def __str__(self) -> str:
        corner = ", ".join(f"{bound:.6g}" for bound in self.low_m)
        return f"{' × '.join(map(str, self.cells))} cells of {self.cell_m:.6g} m from ({corner})"
