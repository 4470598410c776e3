"""A cone that holds all rays of a query, to tell quickly what they cannot hit."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from .interface import RayTable
from .query import Query


class Cone(NamedTuple):
    apex_m: np.ndarray
    axis: np.ndarray
    half_angle: float
    slack_m: float  # how far from the apex a ray may start

    def may_hit(self, centres_m: np.ndarray, radii_m: np.ndarray) -> np.ndarray:
        """Returns for each sphere false if it lies outside for certain."""
        offsets_m = centres_m - self.apex_m
        distances_m = np.sqrt((offsets_m * offsets_m).sum(axis=-1)) + 1e-9
        sines = (radii_m + self.slack_m) / distances_m
        angles = np.arccos(np.clip(offsets_m @ self.axis / distances_m, -1, 1))
        is_outside = (sines < 1) & (angles - np.arcsin(np.minimum(sines, 1)) > self.half_angle)
        return np.asarray(~is_outside)


# Each table's cone in the sensor's frame, and the poses that it uses.
_local_cones = WeakKeyDictionary[RayTable, tuple[Cone, slice]]()
_MARGIN_RAD = 2e-3  # against rounding


def cone_around(rays: RayTable, query: Query) -> Cone:
    """Returns a cone in the world around at least one ray."""
    if rays not in _local_cones:
        slack_m = float(np.linalg.norm(query.origins_m, axis=1).max(initial=0))
        used = query.pose_index if len(query.pose_index) else np.zeros(1, int)
        cone = Cone(np.zeros(3), *_axis_and_angle(query.directions), slack_m)
        _local_cones[rays] = cone, slice(int(used.min()), int(used.max()) + 1)
    local, used_poses = _local_cones[rays]
    poses = query.world_from_sensor[used_poses]
    middle = poses[len(poses) // 2]
    # A rotation by a small angle changes its matrix by more than that angle.
    turn, shift_m = (
        float(np.sqrt((change * change).reshape(len(poses), -1).sum(axis=1).max()))
        for change in (poses[:, :3, :3] - middle[:3, :3], poses[:, :3, 3] - middle[:3, 3])
    )
    half_angle = local.half_angle + (turn if turn < 1 else np.pi) + _MARGIN_RAD
    return Cone(middle[:3, 3], middle[:3, :3] @ local.axis, half_angle, local.slack_m + shift_m)


def _axis_and_angle(directions: np.ndarray) -> tuple[np.ndarray, float]:
    mean = directions.mean(axis=0, dtype=np.float64)
    axis = mean / np.linalg.norm(mean) if mean.any() else np.array([1.0, 0.0, 0.0])
    cosines = directions @ axis / np.linalg.norm(directions, axis=1)
    return axis, float(np.arccos(np.clip(cosines.min(), -1, 1)))
