"""Square cells over a part of a cloud, with row 0 in the south."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from .columns import parts_of


class Grid(NamedTuple):
    """Where the cells of an array lie."""

    corner_m: np.ndarray  # in the south-west
    cell_m: float
    shape: tuple[int, int]

    @classmethod
    def over(cls, bounds_m: np.ndarray, cell_m: float) -> "Grid":
        """Starts at the bounds' lowest corner. The last row and column may reach past them."""
        low_m, high_m = np.asarray(bounds_m, np.float64)
        columns, rows = (
            np.maximum(np.ceil((high_m - low_m) / cell_m - 1e-6), 1).astype(int).tolist()
        )
        return cls(low_m, cell_m, (rows, columns))

    @classmethod
    def around(cls, bounds_m: np.ndarray, cell_m: float) -> "Grid":
        """Returns a grid whose cells' centres enclose the bounds, at multiples of the cell."""
        low_m = np.floor(bounds_m[0] / cell_m - 0.5) * cell_m
        return cls.over(
            np.array([low_m, np.maximum(bounds_m[1], low_m + cell_m) + cell_m / 2]), cell_m
        )

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    def cells_of(self, places_m: np.ndarray) -> np.ndarray:
        """Returns the number of each place's cell, or of the nearest one, counted row by row."""
        row, column = (
            np.clip(self._along(places_m, axis), 0, count - 1).astype(np.intp)
            for axis, count in zip((1, 0), self.shape, strict=True)
        )
        return row * self.shape[1] + column

    def centres_m(self) -> np.ndarray:
        """Returns the (rows, columns, 2) centres of the cells."""
        steps = np.meshgrid(np.arange(self.shape[1]), np.arange(self.shape[0]))
        return self.corner_m + (np.dstack(steps) + 0.5) * self.cell_m

    def sample(self, values: np.ndarray, places_m: np.ndarray) -> np.ndarray:
        """Interpolates between the cells' centres. Beyond them, the edge's values hold."""
        flat = places_m.reshape(-1, places_m.shape[-1])
        result = np.empty(len(flat), np.float32)
        for part in parts_of(len(flat)):
            where = [self._along(flat[part], axis) - 0.5 for axis in (1, 0)]
            ndimage.map_coordinates(values, where, result[part], order=1, mode="nearest")
        return result.reshape(places_m.shape[:-1])

    def _along(self, places_m: np.ndarray, axis: int) -> np.ndarray:
        return (places_m[:, axis].astype(np.float64) - self.corner_m[axis]) / self.cell_m


def within(places_m: np.ndarray, bounds_m: np.ndarray) -> np.ndarray:
    """Returns a mask of the places that lie in the bounds or on their edge."""
    (west, south), (east, north) = np.asarray(bounds_m, np.float64).tolist()
    x, y = places_m[:, 0], places_m[:, 1]
    return (west <= x) & (x <= east) & (south <= y) & (y <= north)
