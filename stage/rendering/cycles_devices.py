"""The devices on which Cycles can render."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
from bpy.types import Scene

from ...sim.backends.gpu.adapters import assigned_gpus
from ...sim.base.errors import SetupError
from ..runtime.console import silenced_stdout

GPU_KINDS = ("optix", "cuda", "hip", "metal", "oneapi")


def gpu_names(kind: str) -> list[str]:
    """Returns the names of the devices of one of the `GPU_KINDS` that Cycles can use here."""
    preferences = _cycles_preferences()
    if kind.upper() not in (item[0] for item in preferences.get_device_types(bpy.context)):
        return []
    devices = preferences.get_device_list(kind.upper())
    return [name for name, device_type, *_ in devices if device_type == kind.upper()]


def has_denoiser() -> bool:
    """Returns whether Blender has a denoiser. Some Linux distributions build it without one."""
    import _cycles

    return bool(_cycles.with_openimagedenoise)


def choose_device(wanted: str) -> tuple[str, str]:
    """Returns the device's kind and name. Raises where Cycles would silently use the CPU."""
    _cycles_preferences()
    if wanted == "cpu":
        return "cpu", "CPU"
    for kind in GPU_KINDS if wanted == "gpu" else (wanted,):
        if names := gpu_names(kind):
            return kind, f"{', '.join(names)} ({kind})"
    raise SetupError(
        f"Cycles finds no device of the kind '{wanted}' on this machine. "
        'Check the graphics driver, or set the device to "cpu".'
    )


@contextmanager
def rendering_on(kind: str, scene: Scene) -> Iterator[None]:
    """Makes Cycles use a kind of device, and then restores the user's preferences."""
    with silenced_stdout():  # this makes Cycles look for drivers, and report the missing ones
        scene.cycles.device = "CPU" if kind == "cpu" else "GPU"
    if kind == "cpu":
        yield
        return
    preferences = _cycles_preferences()
    kind_before = preferences.compute_device_type
    preferences.compute_device_type = kind.upper()
    devices = preferences.get_devices_for_type(kind.upper())
    used_before = {device.id: device.use for device in devices}
    try:
        chosen = assigned_gpus([gpu.id for gpu in preferences.devices if gpu.type == kind.upper()])
        for device in preferences.devices:
            if device.id in used_before:
                device.use = device.id in chosen
        yield
    finally:
        for device in preferences.devices:
            device.use = used_before.get(device.id, device.use)
        preferences.compute_device_type = kind_before


def _cycles_preferences() -> Any:
    if "cycles" not in bpy.context.preferences.addons:
        raise SetupError("Cycles is turned off. Enable it under Preferences > Add-ons.")
    return bpy.context.preferences.addons["cycles"].preferences
