"""Rays and hits in the form that compiled kernels take."""

from typing import NamedTuple

import numpy as np

from ..poses import TimedPoses, transform_points
from .interface import RayTable


class Query(NamedTuple):
    directions: np.ndarray
    origins_m: np.ndarray  # empty for the sensor's origin
    pose_index: np.ndarray  # empty for the first pose
    order: np.ndarray
    world_from_sensor: np.ndarray
    near_m: float
    far_m: float


class HitArrays(NamedTuple):
    range_m: np.ndarray
    normal: np.ndarray
    cos_incidence: np.ndarray
    instance: np.ndarray
    semantic: np.ndarray
    material: np.ndarray


def checked_query(rays: RayTable, poses: TimedPoses, near_m: float, far_m: float) -> Query:
    """Kernels check no index and no number, so a mistake must be caught here."""

    def array(values: np.ndarray | None, dtype: type, *row: int) -> np.ndarray:
        if values is None:
            return np.zeros((0, *row), dtype)
        if np.shape(values) != (len(rays), *row):
            raise ValueError(f"Expected an array of shape {(len(rays), *row)} in the ray table.")
        return np.require(values, dtype, ["C", "W"])

    query = Query(
        array(rays.directions, np.float32, 3),
        array(rays.origins_m, np.float32, 3),
        array(rays.pose_index, np.uint32),
        array(np.arange(len(rays)) if rays.order is None else rays.order, np.uint32),
        np.require(poses.matrices, np.float64, ["C", "W"]),
        float(near_m),
        float(far_m),
    )
    if query.world_from_sensor.shape[1:] != (4, 4):
        raise ValueError("Poses must have the shape (N, 4, 4).")
    if query.pose_index.max(initial=0) >= len(poses.matrices):
        raise ValueError("A ray's pose index lies beyond the poses.")
    if len(rays) and query.order.max() >= len(rays):
        raise ValueError("The rays' order is not a permutation.")
    numbers = (query.directions, query.origins_m, query.world_from_sensor)
    if not all(np.isfinite(values).all() for values in numbers) or not 0 <= near_m <= far_m:
        raise ValueError("Rays and poses must be finite, and 0 <= near_m <= far_m.")
    return query


def in_the_world(rays: RayTable, poses: TimedPoses, near_m: float, far_m: float) -> RayTable:
    """The same rays in the world's frame and in float64, each starting at `near_m`."""
    query = checked_query(rays, poses, near_m, far_m)
    matrices = query.world_from_sensor[query.pose_index if len(query.pose_index) else 0]
    directions = np.einsum("...ij,...j->...i", matrices[..., :3, :3], query.directions)
    origins_m = transform_points(matrices, query.origins_m if len(query.origins_m) else np.zeros(3))
    return RayTable(directions, origins_m + near_m * directions, order=rays.order)
