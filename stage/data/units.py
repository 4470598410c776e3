"""Conversions between Blender's frames and units, and seconds and metres."""

import math

import numpy as np
from bpy.types import Object, Scene
from mathutils import Matrix

from ...sim.geometry.poses import roll_pitch_yaw_deg
from .property_groups import short_float

# A Blender camera looks down its -z, with y up.
OPTICAL_FROM_BLENDER_CAMERA = np.diag([1.0, -1.0, -1.0, 1.0])

LAST_FRAME = 1_048_574  # Blender's limit


def frames_per_second(scene: Scene) -> float:
    return float(scene.render.fps / short_float(scene.render.fps_base))


def frame_at(scene: Scene, time_s: float) -> tuple[int, float]:
    """Returns the frame and the subframe at a time."""
    frames = time_s * frames_per_second(scene)
    whole = math.floor(frames + 1e-6)
    return scene.frame_start + whole, max(frames - whole, 0.0)


def current_time_s(scene: Scene) -> float:
    frames = scene.frame_current + scene.frame_subframe - scene.frame_start
    return float(frames / frames_per_second(scene))


def metres_per_unit(scene: Scene) -> float:
    settings = scene.unit_settings
    return 1.0 if settings.system == "NONE" else short_float(settings.scale_length)


def place(obj: Object, pose_m: np.ndarray, scene: Scene) -> None:
    """Gives an object a pose relative to its parent."""
    matrix = np.array(pose_m)
    matrix[:3, 3] /= metres_per_unit(scene)
    obj.matrix_basis = Matrix(matrix.tolist())


def rounded_angles_deg(pose: np.ndarray) -> list[float]:
    """Returns a pose's roll, pitch and yaw, without the noise of 32-bit floats, and without -0."""
    return [round(angle, 4) + 0.0 for angle in roll_pitch_yaw_deg(pose)]
