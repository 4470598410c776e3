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
    """The cubic cells that a gas simulation covers.

    Attributes:
        low_m: The lowest corner.
        high_m: The highest corner of the model. The last cells may reach further.
        cells: The number of cells along x, y and z.
        cell_m: The width of a cell.

    Raises:
        ValueError: The numbers make no grid. The message gives the cause.
    """

    low_m: tuple[float, ...]
    high_m: tuple[float, ...]
    cells: tuple[int, ...]
    cell_m: float

    def __post_init__(self) -> None:
        if min(self.cells) < 1 or self.size > MAX_CELLS:
            counts = " × ".join(map(str, self.cells))
            raise ValueError(f"it has {counts} cells, and must have 1 to {MAX_CELLS:,}")
        if not 1e-6 <= self.cell_m <= _LARGEST_M:
            raise ValueError(f"its cells are {self.cell_m:g} m wide")
        if not all(abs(bound) <= _LARGEST_M for bound in (*self.low_m, *self.high_m)):
            raise ValueError("its bounds are NaN or too large")
        if np.abs(self.far_corner_m - self.high_m).max() > 1.5 * self.cell_m:
            raise ValueError("its bounds do not fit the number and size of its cells")

    @classmethod
    def covering(cls, low_m: np.ndarray, high_m: np.ndarray, cell_m: float, key: str) -> "Grid":
        """Makes the smallest grid that covers a box.

        Args:
            low_m: The box's lowest corner.
            high_m: Its highest corner.
            cell_m: The width of a cell.
            key: The name of the setting that gave `cell_m`, for the error message.

        Returns:
            The grid.

        Raises:
            InputError: The grid would have too many cells, or the numbers are unusable.
        """
        cells = cell_counts(high_m - low_m, cell_m, slack=1e-4)
        try:
            return cls(tuple(low_m.tolist()), tuple(high_m.tolist()), cells, cell_m)
        except ValueError as error:
            advice = "Raise it, and check that all is in metres."
            raise InputError(f"{key}: {cell_m:g} m makes no grid, as {error}. {advice}") from None

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of an array over the cells, which is indexed [z, y, x]."""
        return self.cells[::-1]

    @property
    def size(self) -> int:
        """The number of cells."""
        return math.prod(self.cells)

    @property
    def far_corner_m(self) -> np.ndarray:
        """The highest corner of the last cell."""
        return np.asarray(self.low_m + self.cell_m * np.array(self.cells))

    def centres_m(self) -> tuple[np.ndarray, ...]:
        """Lists the coordinates of the cells' centres.

        Returns:
            One array for each of x, y and z.
        """
        axes = zip(self.low_m, self.cells, strict=True)
        return tuple(low + (np.arange(count) + 0.5) * self.cell_m for low, count in axes)

    def locate(self, points_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Finds the cells that contain points.

        Args:
            points_m: (N, 3) points.

        Returns:
            Which points are inside the grid, and for those the index into a flattened array.
        """
        cells = np.floor((points_m - self.low_m) / self.cell_m)
        inside = ((cells >= 0) & (cells < self.cells)).all(axis=1)
        return inside, np.ravel_multi_index(tuple(cells[inside].astype(int).T[::-1]), self.shape)

    def look_up(self, values: np.ndarray, points_m: np.ndarray) -> np.ndarray:
        """Reads an array over the cells at points.

        Args:
            values: An array indexed [z, y, x], with any further axes.
            points_m: (N, 3) points.

        Returns:
            The value in each point's cell, or 0 outside the grid.
        """
        inside, index = self.locate(points_m)
        found = np.zeros((len(points_m), *values.shape[3:]))
        found[inside] = values.reshape(self.size, *values.shape[3:])[index]
        return found

    def resampled(self, values: np.ndarray, other: "Grid") -> np.ndarray:
        """Resamples an array to a grid with the same lowest corner.

        Args:
            values: An array over this grid.
            other: The grid to resample to.

        Returns:
            The value at the centre of each of the other grid's cells.
        """
        for axis, count in enumerate(other.shape):
            cells = ((np.arange(count) + 0.5) * other.cell_m / self.cell_m).astype(int)
            values = values.take(cells, axis, mode="clip")
        return values

    def matches(self, other: "Grid") -> bool:
        """Compares two grids.

        Args:
            other: The other grid.

        Returns:
            Whether they have the same cell counts, and corners within a quarter of a cell.
        """
        corners_m = np.subtract(self.low_m, other.low_m), self.far_corner_m - other.far_corner_m
        return self.cells == other.cells and np.abs(corners_m).max() < self.cell_m / 4

    def __str__(self) -> str:
        corner = ", ".join(f"{bound:.6g}" for bound in self.low_m)
        return f"{' × '.join(map(str, self.cells))} cells of {self.cell_m:.6g} m from ({corner})"
