"""A camera's colour, from Cycles."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Scene

from ..sim.errors import SensorscapeError, SetupError, warn
from ..sim.kernels import thread_count
from ..sim.recording.png import decode_png
from ..sim.world import ColorRequest
from .console import silenced_stdout
from .render_scene import RenderScene
from .units import OPTICAL_FROM_BLENDER_CAMERA, metres_per_unit, place

GPU_KINDS = ("optix", "cuda", "hip", "metal", "oneapi")


def gpu_names(kind: str) -> list[str]:
    """The devices of one of the `GPU_KINDS` that Cycles can use here."""
    preferences = _cycles_preferences()
    if kind.upper() not in (item[0] for item in preferences.get_device_types(bpy.context)):
        return []
    return [
        name for name, own, *_ in preferences.get_device_list(kind.upper()) if own == kind.upper()
    ]


def has_denoiser() -> bool:
    """Some Linux distributions build Blender without one."""
    import _cycles

    return bool(_cycles.with_openimagedenoise)


def choose_device(wanted: str) -> tuple[str, str]:
    """The kind of device and its name. Cycles itself would fall back to the CPU unasked."""
    _cycles_preferences()
    if wanted == "cpu":
        return "cpu", "CPU"
    for kind in GPU_KINDS if wanted == "gpu" else (wanted,):
        if names := gpu_names(kind):
            return kind, f"{', '.join(names)} ({kind})"
    raise SetupError(
        f"Cycles finds no device of the kind '{wanted}' on this machine. "
        'Check the graphics driver, or set the camera\'s device to "cpu".'
    )


class ColorRenderer:
    """Keeps the scene loaded in Cycles from frame to frame. Close it after use."""

    def __init__(self, scene: Scene) -> None:
        self._copy = RenderScene(scene)
        render = self._copy.scene.render
        render.engine = "CYCLES"
        render.dither_intensity = 0
        render.threads_mode, render.threads = "FIXED", thread_count()
        if hasattr(render.image_settings, "media_type"):  # Blender 5
            render.image_settings.media_type = "IMAGE"
        render.image_settings.file_format = "PNG"
        render.image_settings.color_mode, render.image_settings.color_depth = "RGB", "8"
        render.image_settings.compression = 0
        cycles = self._copy.scene.cycles
        cycles.use_animated_seed, cycles.time_limit = False, 0
        if has_denoiser():
            cycles.denoiser = "OPENIMAGEDENOISE"
        for layer in self._copy.scene.view_layers:
            layer.samples, layer.cycles.use_denoising = 0, True

    def render(self, time_s: float, request: ColorRequest) -> np.ndarray:
        scene, camera = self._copy.scene, self._copy.camera
        unit_m = metres_per_unit(scene)
        place(camera, request.world_from_optical @ OPTICAL_FROM_BLENDER_CAMERA, scene)
        camera.data.sensor_fit = "HORIZONTAL"
        camera.data.lens = request.focal_px * camera.data.sensor_width / request.size_px[0]
        camera.data.clip_start, camera.data.clip_end = (
            request.near_m / unit_m,
            request.far_m / unit_m,
        )
        scene.render.resolution_x, scene.render.resolution_y = request.size_px
        scene.cycles.samples, scene.cycles.seed = request.samples, request.seed
        scene.cycles.use_denoising = request.denoise and has_denoiser()
        if request.denoise and not has_denoiser():
            warn(
                "This Blender was built without a denoiser, so colour stays grainy. "
                "Use a build from blender.org, or turn denoise off and raise samples."
            )
        kind, _ = choose_device(request.device)
        with silenced_stdout():  # this makes Cycles look for drivers, and report the missing ones
            scene.cycles.device = "CPU" if kind == "cpu" else "GPU"

        with tempfile.TemporaryDirectory(prefix="sensorscape-") as folder, _devices_enabled(kind):
            path = Path(folder, "color.png")
            scene.render.filepath = str(path)
            self._copy.render(time_s, write_still=True)
            if not path.is_file():
                raise SensorscapeError(
                    f"Cycles gave no picture. Check the memory, and the free space in {folder}."
                )
            return decode_png(path.read_bytes())

    def close(self) -> None:
        self._copy.close()


def _cycles_preferences() -> Any:
    if "cycles" not in bpy.context.preferences.addons:
        raise SetupError("Cycles is turned off. Enable it under Preferences > Add-ons.")
    return bpy.context.preferences.addons["cycles"].preferences


@contextmanager
def _devices_enabled(kind: str) -> Iterator[None]:
    """Cycles takes its GPUs from the user's preferences, which get their values back."""
    if kind == "cpu":
        yield
        return
    preferences = _cycles_preferences()
    kind_before = preferences.compute_device_type
    preferences.compute_device_type = kind.upper()
    used_before = {
        device.id: device.use for device in preferences.get_devices_for_type(kind.upper())
    }
    try:
        for device in preferences.devices:
            if device.id in used_before:
                device.use = device.type == kind.upper()
        yield
    finally:
        for device in preferences.devices:
            device.use = used_before.get(device.id, device.use)
        preferences.compute_device_type = kind_before
