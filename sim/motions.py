"""How rigs move, and sensors on them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .errors import InputError, warn
from .paths import WaypointPath
from .poses import Motion
from .sensors import RigSettings
from .trajectory_files import FileTrajectory
from .world import World


@dataclass(frozen=True, eq=False)
class Mounted:
    """A sensor's motion. It is exact if Blender's 32-bit animation has no part in it."""

    carrier: Motion
    fixed: np.ndarray
    gimbal: Motion | None

    @property
    def is_exact(self) -> bool:
        return not self.gimbal and isinstance(self.carrier, WaypointPath | FileTrajectory)

    def __call__(self, times_s: np.ndarray) -> np.ndarray:
        return np.asarray(
            self.carrier(times_s) @ (self.gimbal(times_s) if self.gimbal else self.fixed)
        )


def rig_motion(world: World, rig: RigSettings, duration_s: float) -> Motion:
    if rig.trajectory:
        return _from_file(world, rig, duration_s)
    if not rig.waypoints_m:
        return world.rig_motion(rig.name)
    ground_height = world.ground_height_m if rig.above_ground else None
    try:
        return WaypointPath(rig.waypoints_m, rig.speed_m_s, duration_s, ground_height)
    except InputError as error:
        raise InputError(f"Rig '{rig.name}': {error}") from None


def _from_file(world: World, rig: RigSettings, duration_s: float) -> Motion:
    origin_m = world.georeference.origin_m if rig.trajectory_frame == "map" else (0, 0, 0)
    path = Path(rig.trajectory[0])
    trajectory = FileTrajectory(path, rig.name, np.subtract(rig.trajectory_offset_m, origin_m))
    if duration_s > trajectory.duration_s + 1e-3:
        trajectory.stops = True
        if trajectory.duration_s:
            warn(
                f"{path}: ends after {trajectory.duration_s:.4g} s, and the rig stops dead there. "
                "Shorten duration_s."
            )
    return trajectory
