"""The motions of rigs, and of the sensors on them."""

from collections import deque
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..base.errors import InputError, warn
from ..geometry.poses import Motion, TimedPoses, knot_times
from ..motion.paths import WaypointPath
from ..motion.piloting import Piloted
from ..motion.trajectory_files import FileTrajectory
from ..space.scenes.planning import plan_along, plan_in_scene
from ..space.trajectories import PlannedPath
from ..world.protocols import RigScene
from .settings import RigSettings

_MAX_PAST_POSES = 2000  # poses; several seconds, which outlasts any sweep


@dataclass(frozen=True, eq=False)
class MountedMotion:
    """A sensor's motion: that of its rig, with a fixed mount or a gimbal."""

    carrier: Motion
    fixed: np.ndarray
    gimbal: Motion | None

    @property
    def is_exact(self) -> bool:
        """Whether the poses are float64 throughout. Blender's animation has only 32 bits."""
        is_path = isinstance(self.carrier, WaypointPath | FileTrajectory | PlannedPath)
        return is_path and not self.gimbal

    @property
    def is_piloted(self) -> bool:
        return isinstance(self.carrier, Piloted)

    def __call__(self, times_s: np.ndarray) -> np.ndarray:
        return self.carrier(times_s) @ (self.gimbal(times_s) if self.gimbal else self.fixed)


def fixed_mount(motion: Motion) -> np.ndarray | None:
    """Returns a sensor's pose on its rig, or None if it moves there, as on a gimbal."""
    return motion.fixed if isinstance(motion, MountedMotion) and not motion.gimbal else None


class SceneMotion:
    """The motion of a rig that the scene animates, or that a program moves between steps.

    Once a program has moved the rig, Blender reports the new place for all times. This class
    therefore remembers the rig's past poses.
    """

    def __init__(self, current: Motion) -> None:
        self._current = current
        self._past: deque[tuple[float, np.ndarray]] = deque(maxlen=_MAX_PAST_POSES)
        self._track: TimedPoses | None = None
        self.was_moved = False

    def advance(self, start_s: float, end_s: float) -> None:
        """Stores the poses of one step. A move is spread over the step that follows it."""
        knots_s = knot_times(start_s, end_s)
        times_s = np.array([start_s, *knots_s[(knots_s > start_s) & (knots_s < end_s)], end_s])
        poses = list(zip(times_s.tolist(), self._current(times_s), strict=True))
        if self._past and not np.allclose(self._past[-1][1], poses[0][1], rtol=0, atol=1e-6):
            self.was_moved, poses = True, poses[-1:]
        self._past += poses
        self._track = None

    def __call__(self, times_s: np.ndarray) -> np.ndarray:
        if not self.was_moved:
            return self._current(times_s)
        self._track = self._track or TimedPoses(*map(np.array, zip(*self._past, strict=True)))
        poses, is_ahead = self._track.at(times_s), times_s > self._past[-1][0]
        if is_ahead.any():
            poses[is_ahead] = self._current(times_s[is_ahead])
        return poses


def rig_motion(world: RigScene, rig: RigSettings, duration_s: float) -> Motion:
    """Returns the motion that a rig's settings ask for."""
    if rig.trajectory:
        return _from_file(world, rig, duration_s)
    if not rig.path_keys:
        return SceneMotion(world.rig_motion(rig.name))
    ground_height = world.ground_height_m if rig.above_ground else None
    try:
        if rig.goals_m or rig.curve:
            return _planned(world, rig)
        waypoints_m = rig.waypoints_m or _along_power_line(world, rig).tolist()
        return WaypointPath(waypoints_m, rig.speed_m_s, duration_s, ground_height)
    except InputError as error:
        error.args = (f"Rig '{rig.name}': {error}",)
        raise


def _planned(world: RigScene, rig: RigSettings) -> PlannedPath:
    """Plans a path along a curve or to goals. A driving rig keeps its height above ground."""
    if rig.curve:
        points_m = world.curve_m(rig.curve)
        plan = plan_along(world, points_m, rig.planning, f"The curve '{rig.curve}'")
        assert plan.ground_height
        rise_m = np.nan_to_num(points_m[0, 2] - plan.ground_height(points_m[:1, :2])[0])
    else:
        plan = plan_in_scene(world, rig.goals_m, rig.planning, rig.above_ground)
        rise_m = rig.goals_m[0][2]
    return plan.trajectory(rig.speed_m_s, rig.acceleration_m_s2, rig.turn_deg_s, float(rise_m))


def _along_power_line(world: RigScene, rig: RigSettings) -> np.ndarray:
    """Returns waypoints that run parallel to each span of a line. Sharp corners are cut short."""
    tops_m, (left_m, up_m) = world.mast_tops_m(rig.follow_line), rig.line_offset_m
    spans = np.exp(1j * np.angle(np.diff(tops_m[:, :2] @ (1, 1j)))) if len(tops_m) > 1 else [1.0]
    ahead = ((np.append(spans, spans[-1]) + np.append(spans[0], spans)) / 2)[: len(tops_m)]
    sideways = 1j * left_m * ahead / np.maximum(np.abs(ahead) ** 2, 0.25)
    return tops_m + np.column_stack([sideways.real, sideways.imag, np.full(len(tops_m), up_m)])


def _from_file(world: RigScene, rig: RigSettings, duration_s: float) -> Motion:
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
