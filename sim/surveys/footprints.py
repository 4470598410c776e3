"""The ground that a survey covers, which may be round, L-shaped or in several pieces."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from .clouds import Cloud
from .columns import parts_of
from .grids import Grid, within

_FINEST_CELL_M = 0.25
_MOST_CELLS = 4_000_000
_GAP_M = 10.0  # a bay in the outline that is narrower than this counts as covered
_GAP_IN_SPACINGS = 8  # or than this many times the distance between points, in a sparse cloud
_DENT_IN_SPACINGS = 3


@dataclass(frozen=True, eq=False)
class Footprint:
    """The marked cells of a grid, as far as they lie within the bounds."""

    grid: Grid
    is_covered: np.ndarray
    bounds_m: np.ndarray

    @classmethod
    def whole(cls, bounds_m: np.ndarray) -> "Footprint":
        """Returns a rectangle."""
        bounds_m = np.asarray(bounds_m, np.float64)
        grid = Grid(bounds_m[0], max(float(np.ptp(bounds_m, axis=0).max()), 1.0), (1, 1))
        return cls(grid, np.ones((1, 1), bool), bounds_m)

    @cached_property
    def area_m2(self) -> float:
        widths_m, depths_m = (
            np.diff(np.clip(self._edges_m(axis), *self.bounds_m[:, axis])) for axis in (0, 1)
        )
        return float(depths_m @ np.einsum("ij,j", self.is_covered, widths_m))

    def contains(self, places_m: np.ndarray) -> np.ndarray:
        """Returns a mask of the (N, 2) or (N, 3) places that lie in the footprint."""
        is_inside = within(places_m, self.bounds_m)
        if self.is_covered.all():
            return is_inside
        return is_inside & self.is_covered.reshape(-1)[self.grid.cells_of(places_m)]

    def cut_to(self, bounds_m: np.ndarray) -> "Footprint":
        """Returns the part within the (2, 2) lowest and highest x and y."""
        low_m, high_m = np.asarray(bounds_m, np.float64)
        low_m, high_m = np.maximum(self.bounds_m[0], low_m), np.minimum(self.bounds_m[1], high_m)
        return Footprint(self.grid, self.is_covered, np.array([low_m, np.maximum(low_m, high_m)]))

    def shared_with(self, other: "Footprint") -> "Footprint":
        """Returns the ground that both cover."""
        bounds_m = self.cut_to(other.bounds_m).bounds_m
        grid = _grid_over(bounds_m, min(self.grid.cell_m, other.grid.cell_m))
        centres_m = np.minimum(grid.centres_m().reshape(-1, 2), bounds_m[1])
        is_covered = self.contains(centres_m) & other.contains(centres_m)
        return Footprint(grid, is_covered.reshape(grid.shape), bounds_m)._tightened()

    def shrunk(self, margin_m: float) -> "Footprint":
        """Returns the part that lies at least `margin_m` from the outline."""
        is_covered = self.is_covered
        if not is_covered.all():
            is_covered = _distances_m(is_covered, self.grid) > margin_m + self.grid.cell_m / 2
        inner_m = self.bounds_m + np.array([[margin_m], [-margin_m]])
        return Footprint(self.grid, is_covered, self.bounds_m).cut_to(inner_m)._tightened()

    def _edges_m(self, axis: int) -> np.ndarray:
        return self.grid.corner_m[axis] + self.grid.cell_m * np.arange(
            self.grid.shape[1 - axis] + 1
        )

    def _tightened(self) -> "Footprint":
        if not self.is_covered.any():
            return self
        used = [np.flatnonzero(self.is_covered.any(axis=axis)) for axis in (0, 1)]
        ends_m = [self._edges_m(axis)[[used[axis][0], used[axis][-1] + 1]] for axis in (0, 1)]
        return self.cut_to(np.transpose(ends_m))


def footprint_of(cloud: Cloud) -> Footprint:
    """Returns the ground within a cloud's outline. That includes lakes, which return nothing."""
    patches = Grid.over(cloud.bounds_m, _GAP_M)
    spacing_m = _GAP_M * np.sqrt(_occupied(cloud, patches).sum() / max(len(cloud), 1))
    grid = _grid_over(cloud.bounds_m, max(spacing_m / 2, _FINEST_CELL_M))
    radius_m = max(_GAP_M, _GAP_IN_SPACINGS * spacing_m, 3 * grid.cell_m) / 2
    is_covered = _occupied(cloud, grid)
    if not len(cloud):
        return Footprint(grid, is_covered, cloud.bounds_m)
    # A closing by a disc, with room for the disc outside the bounds.
    room = int(radius_m / grid.cell_m) + 2
    is_near = _distances_m(~np.pad(is_covered, room), grid) <= radius_m
    is_covered = (_distances_m(is_near, grid) > radius_m)[room:-room, room:-room]
    is_covered = ndimage.binary_fill_holes(is_covered)
    # Points lie at random, so even the outline of a rectangle has small dents.
    is_covered |= _distances_m(~is_covered, grid).max() <= _DENT_IN_SPACINGS * max(
        spacing_m, grid.cell_m
    )
    return Footprint(grid, is_covered, cloud.bounds_m)


def _grid_over(bounds_m: np.ndarray, cell_m: float) -> Grid:
    return Grid.over(bounds_m, max(cell_m, np.sqrt(np.ptp(bounds_m, axis=0).prod() / _MOST_CELLS)))


def _occupied(cloud: Cloud, grid: Grid) -> np.ndarray:
    is_occupied = np.zeros(grid.size, bool)
    for part in parts_of(len(cloud)):
        is_occupied[grid.cells_of(cloud.xyz_m[part])] = True
    return is_occupied.reshape(grid.shape)


def _distances_m(mask: np.ndarray, grid: Grid) -> np.ndarray:
    """Returns how far each cell is from the nearest that is not marked."""
    return np.asarray(ndimage.distance_transform_edt(mask) * grid.cell_m)
