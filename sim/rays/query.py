"""Rays and hits in the form that compiled kernels take."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ..base.kernels import kernel
from ..geometry.poses import TimedPoses, transform_points
from .interface import RayTable

# Embree, which Cycles uses too, can lose a ray within a rounding error of a shared vertex. Round
# numbers in a scene aim rays right there, so directions are scaled by this. Axes stay exact.
NUDGE = (1 + 3.3e-7, 1 - 4.5e-7, 1.0)


class Query(NamedTuple):
    """The checked arguments of `RayBackend.trace`."""

    directions: np.ndarray
    origins_m: np.ndarray  # empty for the sensor's origin
    pose_index: np.ndarray  # empty for the first pose
    order: np.ndarray
    world_from_sensor: np.ndarray
    near_m: float
    far_m: float


class HitArrays(NamedTuple):
    """The arrays of `Hits` as a tuple, which Numba can take."""

    range_m: np.ndarray
    normal: np.ndarray
    cos_incidence: np.ndarray
    instance: np.ndarray
    semantic: np.ndarray
    material: np.ndarray


@kernel
def write_miss(hits: HitArrays, ray: int) -> None:
    hits.range_m[ray] = hits.cos_incidence[ray] = np.nan
    hits.normal[ray, 0] = hits.normal[ray, 1] = hits.normal[ray, 2] = np.nan
    hits.instance[ray] = hits.semantic[ray] = hits.material[ray] = 0


# Each table's checked arrays and the number of poses it needs. All back ends share this cache.
_checked_tables = WeakKeyDictionary[RayTable, tuple[tuple[np.ndarray, ...], int]]()


def checked_query(rays: RayTable, poses: TimedPoses, near_m: float, far_m: float) -> Query:
    """Returns the arguments as a query. It checks them, because the kernels check nothing."""
    if rays not in _checked_tables:
        _checked_tables[rays] = _check_rays(rays)
    (directions, origins_m, pose_index, order), poses_needed = _checked_tables[rays]
    matrices = np.require(poses.matrices, np.float64, ["C", "W"])
    if matrices.shape[1:] != (4, 4):
        raise ValueError("Poses must have the shape (N, 4, 4).")
    if poses_needed > len(matrices):
        raise ValueError("A ray's pose index lies beyond the poses.")
    if not np.isfinite(matrices).all() or not 0 <= near_m <= far_m:
        raise ValueError("Poses must be finite, and 0 <= near_m <= far_m.")
    return Query(directions, origins_m, pose_index, order, matrices, float(near_m), float(far_m))


def _check_rays(rays: RayTable) -> tuple[tuple[np.ndarray, ...], int]:
    def array(values: np.ndarray | None, dtype: type, *row: int) -> np.ndarray:
        if values is None:
            return np.zeros((0, *row), dtype)
        if np.shape(values) != (len(rays), *row):
            raise ValueError(f"Expected an array of shape {(len(rays), *row)} in the ray table.")
        return np.require(values, dtype, ["C", "W"])

    directions, origins_m = (array(v, np.float32, 3) for v in (rays.directions, rays.origins_m))
    pose_index = array(rays.pose_index, np.uint32)
    if rays.order is None:
        order = np.arange(len(rays), dtype=np.uint32)
    else:
        order, is_listed = array(rays.order, np.uint32), np.zeros(len(rays), bool)
        is_listed[order[order < len(rays)]] = True
        if not is_listed.all():
            raise ValueError("The rays' order is not a permutation.")
    if not (np.isfinite(directions).all() and np.isfinite(origins_m).all()):
        raise ValueError("Rays must be finite.")
    return (directions, origins_m, pose_index, order), int(pose_index.max(initial=0)) + 1


def to_world_frame(rays: RayTable, poses: TimedPoses, near_m: float, far_m: float) -> RayTable:
    """Returns the same rays in the world's frame and in float64, each starting at `near_m`."""
    query = checked_query(rays, poses, near_m, far_m)
    matrices = query.world_from_sensor[query.pose_index if len(query.pose_index) else 0]
    directions = np.einsum("...ij,...j->...i", matrices[..., :3, :3], query.directions)
    origins_m = transform_points(matrices, query.origins_m if len(query.origins_m) else np.zeros(3))
    return RayTable(directions, origins_m + near_m * directions, order=rays.order)
