"""Rays in the world that are traced a second time, for a texture or beyond water and glass."""

from typing import NamedTuple

import numpy as np

from ..base.kernels import kernel
from ..rays import RayTable
from ..rays.query import HitArrays, Query
from .beams import along_axis

_RANGE_TOLERANCE = 0.02  # as a share of the range; Eevee's are wrong by up to half of this


class Paths(NamedTuple):
    """The parts of rays that are still under way."""

    rays: np.ndarray  # the index of the ray that each began as
    origins_m: np.ndarray
    directions: np.ndarray
    pose_index: np.ndarray  # which gives its time
    travelled_m: np.ndarray  # the range that its origin stands for
    shares: np.ndarray  # of the light, after the losses on the way there and back
    in_water: np.ndarray

    def table(self) -> RayTable:
        return RayTable(self.directions, self.origins_m, self.pose_index)

    def first(self, count: int) -> "Paths":
        return Paths(*(values[:count] for values in self))


@kernel
def unwritten_paths(count: int) -> Paths:
    return Paths(
        np.empty(count, np.uint32),
        np.empty((count, 3), np.float32),
        np.empty((count, 3), np.float32),
        np.empty(count, np.uint32),
        np.empty(count, np.float32),
        np.ones(count, np.float32),
        np.zeros(count, np.bool_),
    )


@kernel
def paths_to(is_wanted: np.ndarray, query: Query, hits: HitArrays) -> Paths:
    """Returns the rays that have hit a wanted material, each from just before its hit."""
    count = 0
    for ray in range(len(hits.material)):
        count += is_wanted[hits.material[ray]] and hits.range_m[ray] >= 0
    paths, row = unwritten_paths(count), 0
    for ray in query.order[: len(query.order) if count else 0]:
        if is_wanted[hits.material[ray]] and hits.range_m[ray] >= 0:
            start_m = max(hits.range_m[ray] * (1 - _RANGE_TOLERANCE) - 0.01, query.near_m)
            for axis in range(3):
                origin_m, direction = along_axis(query, ray, axis)
                paths.origins_m[row, axis] = origin_m + start_m * direction
                paths.directions[row, axis] = direction
            paths.rays[row], paths.travelled_m[row] = ray, start_m
            paths.pose_index[row] = query.pose_index[ray] if len(query.pose_index) else 0
            row += 1
    return paths
