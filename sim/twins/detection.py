"""Finding the plants in a cloud, from the highest return down.

The highest return that no crown holds yet is the top of a new plant. It gets the outline that has
the most returns just under its surface, and through which the fewest pulses have passed unseen.
"""

import math
from typing import NamedTuple

import numpy as np

from ..base.kernels import inlined, kernel
from ..base.steps import checkpoint
from .outlines import Crowns, Outlines, PointGrid, claim_points, find_near, outlines, surface_at

LOWEST_PLANT_M = 0.5
TALLEST_SHRUB_M = 3.0
_TALLEST_PLANT_M = 150.0
_TOPS_PER_STEP = 100_000
# Lengths that grow with a plant: each is so many metres, and such a share of its height.
_NARROWEST, _WIDEST = (0.45, 0.05), (1.6, 0.22)  # a crown's radius
_DEEPEST = (2.0, 0.16)  # a first return deeper under the surface speaks against the crown
_WIDEST_M = 12.0
_RADII, _PATIENCE = 9, 2  # how many are tried, and how many after the best so far
_SHIFT = 0.2  # of its radius, by which a stem may stand beside the highest return
_MOST_STRETCH = 2.5  # by which a built-in plant may be made wider or narrower
_LEAST_AREA_M2 = 0.4  # that a plant must account for
_ABOVE_M = 0.5  # a return this far above a surface still lies on it
_COST_PER_PULSE = 0.03  # keeps a hidden crown from growing without returns to show for it


class Evidence(NamedTuple):
    """The returns, in the order of `points`."""

    points: PointGrid
    heights_m: np.ndarray  # above the ground
    is_first: np.ndarray
    pulses_per_m2: float


def find_crowns(evidence: Evidence) -> Crowns:
    """Returns crowns that together hold nearly all returns from plants."""
    heights_m = evidence.heights_m
    tops = np.flatnonzero((heights_m >= LOWEST_PLANT_M) & (heights_m <= _TALLEST_PLANT_M))
    tops = tops[np.argsort(-evidence.points.xyz_m[tops, 2], kind="stable")]
    owners, near = np.full(len(heights_m), -1, np.int32), np.empty(len(heights_m), np.int32)
    parts = []
    for start in range(0, max(len(tops), 1), _TOPS_PER_STEP):
        checkpoint(start, len(tops))
        step = tops[start : start + _TOPS_PER_STEP]
        room = Crowns(*(np.empty(len(step), dtype) for dtype in ("3f8", "f8", "f8", "i8")))
        count = _fit_crowns(evidence, step, outlines(), near, owners, room)
        parts.append([column[:count].copy() for column in room])
    return Crowns(*map(np.concatenate, zip(*parts, strict=True)))


@kernel
def _fit_crowns(
    evidence: Evidence,
    tops: np.ndarray,
    outlines: Outlines,
    near: np.ndarray,
    owners: np.ndarray,
    crowns: Crowns,
) -> int:
    count, points = 0, evidence.points
    for top in tops:
        if owners[top] >= 0:
            continue
        x, y = np.float64(points.xyz_m[top, 0]), np.float64(points.xyz_m[top, 1])
        z, height_m = np.float64(points.xyz_m[top, 2]), np.float64(evidence.heights_m[top])
        narrowest_m, widest_m = _at(_NARROWEST, height_m), min(_at(_WIDEST, height_m), _WIDEST_M)
        best, shape, radius_m, best_step = -np.inf, 0, narrowest_m, 0
        for step in range(_RADII):
            if step > best_step + _PATIENCE:
                break
            tried_m = narrowest_m * (widest_m / narrowest_m) ** (step / (_RADII - 1))
            around = near[: find_near(points, x, y, tried_m, near)]
            for tried in range(len(outlines.bases)):
                if _suits(outlines, tried, height_m, tried_m):
                    trial = x, y, z, height_m, tried_m
                    score = _score(evidence, around, owners, outlines, tried, trial)
                    if score > best:
                        best, shape, radius_m, best_step = score, tried, tried_m, step
        around = near[: find_near(points, x, y, (1 + _SHIFT) * radius_m, near)]
        east_m, north_m = x, y
        for turn in range(6):  # the highest return need not be over the stem
            moved_x = x + _SHIFT * radius_m * math.cos(turn * math.pi / 3)
            moved_y = y + _SHIFT * radius_m * math.sin(turn * math.pi / 3)
            trial = moved_x, moved_y, z, height_m, radius_m
            score = _score(evidence, around, owners, outlines, shape, trial) - 1
            if score > best:
                best, east_m, north_m = score, moved_x, moved_y
        if best >= _LEAST_AREA_M2 * evidence.pulses_per_m2 - 1:
            crowns.feet_m[count, 0], crowns.feet_m[count, 1] = east_m, north_m
            crowns.feet_m[count, 2], crowns.heights_m[count] = z - height_m, height_m
            crowns.radii_m[count], crowns.shapes[count] = radius_m, shape
            claim_points(points, crowns, count, outlines, near, owners)
            count += 1
    return count


@inlined
def _at(length: tuple[float, float], height_m: float) -> float:
    return length[0] + length[1] * height_m


@inlined
def _suits(outlines: Outlines, shape: int, height_m: float, radius_m: float) -> bool:
    if height_m <= TALLEST_SHRUB_M or outlines.is_shrub[shape]:
        return bool(height_m <= TALLEST_SHRUB_M and outlines.is_shrub[shape])
    return bool(1 / _MOST_STRETCH < radius_m / height_m / outlines.aspects[shape] < _MOST_STRETCH)


@kernel
def _score(
    evidence: Evidence,
    around: np.ndarray,
    owners: np.ndarray,
    outlines: Outlines,
    shape: int,
    trial: tuple[float, float, float, float, float],
) -> float:
    """Counts the returns that a crown would account for, less the pulses that it would stop."""
    x, y, top_m, height_m, radius_m = trial
    xyz_m, deep_m = evidence.points.xyz_m, _at(_DEEPEST, height_m)
    score = -_COST_PER_PULSE * evidence.pulses_per_m2 * math.pi * radius_m**2
    for point in around:
        squared_m2 = (xyz_m[point, 0] - x) ** 2 + (xyz_m[point, 1] - y) ** 2
        if squared_m2 >= radius_m**2:
            continue
        surface = surface_at(outlines, shape, math.sqrt(squared_m2) / radius_m)
        depth_m = top_m - (1 - surface) * height_m - xyz_m[point, 2]
        if depth_m < -_ABOVE_M:
            continue
        fit = max(1 - abs(depth_m) / deep_m, -1.0)
        if evidence.heights_m[point] < LOWEST_PLANT_M:
            fit = -1.0
        if (fit > 0 and owners[point] < 0) or (fit < 0 and evidence.is_first[point]):
            score += fit
    return score
