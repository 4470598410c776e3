"""Crowns as solids of revolution, and the points that lie in them."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from ..base.kernels import inlined, kernel
from ..surveys.grids import Grid
from ..vegetation.crowns import PROFILE_STEPS, crown_of
from ..vegetation.trees import VARIANTS

SHAPES = [
    (species, variant)
    for species in ("spruce", "pine", "birch", "oak", "shrub")
    for variant in range(VARIANTS)
]
SURFACE_STEPS = 32
_CELL_M = 2.0
_MARGIN_M = 0.4  # around an outline, within which a point still belongs to the crown


class Outlines(NamedTuple):
    """The outline of each of `SHAPES`, in shares of its height and of its radius."""

    tops: (
        np.ndarray
    )  # (shapes, SURFACE_STEPS + 1) the height of its surface, from the stem outwards
    bases: np.ndarray  # the height at which its leaves begin
    aspects: np.ndarray  # its own radius over its own height
    is_shrub: np.ndarray


class Crowns(NamedTuple):
    """Plants, with the tallest first."""

    feet_m: np.ndarray  # (N, 3)
    heights_m: np.ndarray
    radii_m: np.ndarray
    shapes: np.ndarray  # indices into `SHAPES`


class PointGrid(NamedTuple):
    """Points that are sorted by square cells."""

    xyz_m: np.ndarray
    rows: np.ndarray  # each point's number before sorting
    starts: np.ndarray  # of each cell's points, and one more for the end
    corner_m: np.ndarray
    columns: int

    @classmethod
    def of(cls, xyz_m: np.ndarray, bounds_m: np.ndarray) -> "PointGrid":
        grid = Grid.over(bounds_m, _CELL_M)
        cells = grid.cells_of(xyz_m).astype(np.int32)
        rows = np.argsort(cells, kind="stable")
        starts = np.append(0, np.cumsum(np.bincount(cells, minlength=grid.size)))
        return cls(xyz_m[rows].astype(np.float32), rows, starts, grid.corner_m, grid.shape[1])


@cache
def outlines() -> Outlines:
    crowns = [crown_of(*shape) for shape in SHAPES]
    middles, tops = (np.arange(PROFILE_STEPS) + 0.5) / PROFILE_STEPS, []
    for crown in crowns:
        from_top = np.maximum.accumulate(crown.radii_m[::-1]) / crown.radii_m.max()
        shares, first = np.unique(np.append(0, from_top), return_index=True)
        steps = np.linspace(0, 1, SURFACE_STEPS + 1)
        tops.append(np.interp(steps, shares, np.append(1, middles[::-1])[first]))
    return Outlines(
        np.array(tops),
        np.array([np.argmax(crown.radii_m > 0) / PROFILE_STEPS for crown in crowns]),
        np.array([crown.width_m / 2 / crown.height_m for crown in crowns]),
        np.array([species == "shrub" for species, _ in SHAPES]),
    )


@kernel
def owners_of(points: PointGrid, crowns: Crowns, outlines: Outlines) -> np.ndarray:
    """Returns for each of the sorted points the first crown that holds it, or -1."""
    owners, near = np.full(len(points.xyz_m), -1, np.int32), np.empty(len(points.xyz_m), np.int32)
    for plant in range(len(crowns.shapes)):
        claim_points(points, crowns, plant, outlines, near, owners)
    return owners


@kernel
def claim_points(
    points: PointGrid,
    crowns: Crowns,
    plant: int,
    outlines: Outlines,
    near: np.ndarray,
    owners: np.ndarray,
) -> None:
    """Gives a plant the points in its crown that have no owner yet. `near` is scratch memory."""
    x, y, foot_m = crowns.feet_m[plant, 0], crowns.feet_m[plant, 1], crowns.feet_m[plant, 2]
    height_m, radius_m, shape = crowns.heights_m[plant], crowns.radii_m[plant], crowns.shapes[plant]
    for point in near[: find_near(points, x, y, radius_m + _MARGIN_M, near)]:
        if owners[point] < 0:
            distance_m = math.hypot(points.xyz_m[point, 0] - x, points.xyz_m[point, 1] - y)
            top = surface_at(outlines, shape, max(distance_m - _MARGIN_M, 0) / radius_m)
            above_m = points.xyz_m[point, 2] - foot_m
            if outlines.bases[shape] * height_m <= above_m <= top * height_m + _MARGIN_M:
                owners[point] = plant


@inlined
def surface_at(outlines: Outlines, shape: int, share_of_radius: float) -> float:
    steps = min(share_of_radius * SURFACE_STEPS, SURFACE_STEPS - 1e-6)
    inner, outer = outlines.tops[shape, int(steps)], outlines.tops[shape, int(steps) + 1]
    return float(inner + (steps - int(steps)) * (outer - inner))


@kernel
def find_near(points: PointGrid, x: float, y: float, radius_m: float, found: np.ndarray) -> int:
    """Writes the numbers of the points within a circle, and returns how many there are."""
    east_m, north_m = x - points.corner_m[0], y - points.corner_m[1]
    last_column, last_row = points.columns - 1, (len(points.starts) - 1) // points.columns - 1
    left = min(max(int((east_m - radius_m) / _CELL_M), 0), last_column)
    right = min(max(int((east_m + radius_m) / _CELL_M), 0), last_column)
    low = min(max(int((north_m - radius_m) / _CELL_M), 0), last_row)
    high = min(max(int((north_m + radius_m) / _CELL_M), 0), last_row)
    count = 0
    for row in range(low, high + 1):
        first = row * points.columns
        for point in range(points.starts[first + left], points.starts[first + right + 1]):
            if (points.xyz_m[point, 0] - x) ** 2 + (points.xyz_m[point, 1] - y) ** 2 <= radius_m**2:
                found[count] = point
                count += 1
    return count
