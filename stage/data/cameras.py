"""Conversions between Blender's cameras and `Lens`."""

import math
from typing import Any

import bpy
from bpy.types import Object, Scene

from ...sim.base.errors import InputError
from ...sim.geometry.lenses import Lens
from .property_groups import short_float
from .units import metres_per_unit


def fit_camera(camera: Any, lens: Lens) -> None:
    """Sets a camera to match a lens, but for the distortion and the scene's pixel aspect."""
    (width, height), (fx, fy), (cx, cy) = lens.size_px, lens.focal_px, lens.intrinsics[:2, 2]
    camera.sensor_fit = "HORIZONTAL"
    camera.lens = fx * camera.sensor_width / width
    camera.shift_x = ((width - 1) / 2 - cx) / width
    camera.shift_y = (cy - (height - 1) / 2) / width * fx / fy


def new_camera(settings: Any, unit_m: float) -> Any:
    lens = settings.load_lens()
    camera = bpy.data.cameras.new(settings.name)
    fit_camera(camera, lens)
    camera.clip_start, camera.clip_end = settings.near_m / unit_m, settings.far_m / unit_m
    return camera


def lens_settings(scene: Scene, obj: Object, group: Any, place_name: str) -> dict[str, Any]:
    """Returns the sensor settings that Blender's camera stores, such as the field of view."""
    camera, unit_m = obj.data, metres_per_unit(scene)
    if obj.type != "CAMERA" or camera.type != "PERSP":
        raise InputError(
            f"{place_name}: only a perspective camera can be recorded. Set its type to "
            "Perspective. For a fisheye, give a camera_info file."
        )
    scene_aspect = short_float(scene.render.pixel_aspect_x / scene.render.pixel_aspect_y)
    aspect = short_float(group.pixel_aspect) if group.use_pixel_aspect else scene_aspect
    wideness = group.size_px[0] * aspect / group.size_px[1]
    is_upright = camera.sensor_fit == "VERTICAL" or (camera.sensor_fit == "AUTO" and wideness < 1)
    width_in_fits = wideness if is_upright else 1  # shifts count in the side that is fitted
    fitted_mm = camera.sensor_height if camera.sensor_fit == "VERTICAL" else camera.sensor_width
    fov_deg = math.degrees(2 * math.atan(fitted_mm * width_in_fits / 2 / camera.lens))
    shifts = camera.shift_x, camera.shift_y
    return {
        "fov_deg": round(fov_deg, 4),
        "shift": [short_float(shift / width_in_fits) + 0.0 for shift in shifts],
        "pixel_aspect": aspect if group.use_pixel_aspect or aspect != 1 else None,
        "near_m": max(round(short_float(camera.clip_start * unit_m), 6), 0.001),
        "far_m": min(short_float(camera.clip_end * unit_m), 1e7),
    }
