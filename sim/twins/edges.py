"""Moving and resizing crowns, so that their edges lie where the survey has them.

In each small window, the highest return of a trial is compared with that of the survey. A crown
that gives too high a return draws back from there, and one that should have given it reaches out.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from ..surveys.grids import Grid, within
from ..surveys.ground import Ground
from .outlines import Crowns
from .trials import Scan

_CELL_M, _WINDOW_CELLS = 1.0, 5
_NOISE_M = 1.0  # a smaller difference is chance
_DOUBT = 20.0  # a sum of squared differences that is too small to act on fully
_NEIGHBOURS = 8
_ROW_BITS = 32


class Peaks(NamedTuple):
    """The highest return in a window around each cell of a grid."""

    heights_m: np.ndarray  # NaN where there is none
    rows: np.ndarray

    @classmethod
    def of(cls, returns: Scan, ground: Ground, bounds_m: np.ndarray) -> "Peaks":
        grid, rows = Grid.over(bounds_m, _CELL_M), np.flatnonzero(within(returns.xyz_m, bounds_m))
        xyz_m = returns.xyz_m[rows]
        # One number holds both, so that the filter carries the row along with the height.
        centimetres = np.clip(100 * (xyz_m[:, 2] - ground.height_m(xyz_m)), 0, 2**20).round()
        keys = np.full(grid.size, -1.0)
        np.maximum.at(keys, grid.cells_of(xyz_m), centimetres.astype(float) * 2**_ROW_BITS + rows)
        keys = ndimage.maximum_filter(keys.reshape(grid.shape), _WINDOW_CELLS).ravel()
        centimetres, rows = np.divmod(keys, 2**_ROW_BITS)
        return cls(np.where(keys < 0, np.nan, centimetres / 100), rows.astype(np.int64))


def edge_pulls(
    crowns: Crowns, real: tuple[Scan, Peaks], ours: tuple[Scan, Peaks]
) -> tuple[np.ndarray, np.ndarray]:
    """Returns how much each crown should grow, from -1 to 1, and the (N, 2) way it should move."""
    excess_m = ours[1].heights_m - real[1].heights_m
    count, stems = len(crowns.shapes), KDTree(crowns.feet_m[:, :2])
    total, growth, moves = np.full(count, _DOUBT), np.zeros(count), np.zeros((count, 2))
    for sense, (returns, peaks) in ((1, real), (-1, ours)):
        windows = np.flatnonzero(-sense * excess_m > _NOISE_M)
        rows, of_window = np.unique(peaks.rows[windows], return_inverse=True)
        weights = np.bincount(of_window, excess_m[windows] ** 2, len(rows))
        plants = returns.plants[rows] if sense < 0 else _nearest(crowns, stems, returns.xyz_m[rows])
        rows, weights, plants = (values[plants >= 0] for values in (rows, weights, plants))
        outwards = returns.xyz_m[rows, :2] - crowns.feet_m[plants, :2]
        outwards /= np.maximum(np.linalg.norm(outwards, axis=1), crowns.radii_m[plants] / 2)[
            :, None
        ]
        np.add.at(total, plants, weights)
        np.add.at(growth, plants, sense * weights)
        np.add.at(moves, plants, sense * weights[:, None] * outwards)
    return growth / total, moves / total[:, None]


def _nearest(crowns: Crowns, stems: KDTree, xyz_m: np.ndarray) -> np.ndarray:
    """Returns the crown that is high enough for each point and nearest to holding it, or -1."""
    ranks = range(1, min(_NEIGHBOURS, stems.n) + 1)
    distances_m, plants = stems.query(xyz_m[:, :2], list(ranks))
    tops_m = crowns.feet_m[plants, 2] + crowns.heights_m[plants]
    gaps_m = np.where(
        tops_m > xyz_m[:, 2:] - _NOISE_M, distances_m - crowns.radii_m[plants], np.inf
    )
    best = np.arange(len(plants)), gaps_m.argmin(axis=1)
    return np.where(gaps_m[best] < _CELL_M * _WINDOW_CELLS / 2, plants[best], -1)
