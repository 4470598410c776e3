"""The devices on which Cycles can render."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
from bpy.types import Scene

from ...sim.backends.gpu.adapters import own_gpus
from ...sim.base.errors import SetupError
from ..runtime.console import silenced_stdout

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
        'Check the graphics driver, or set the device to "cpu".'
    )


@contextmanager
def rendering_on(kind: str, scene: Scene) -> Iterator[None]:
    """Cycles takes its GPUs from the user's preferences, which get their values back."""
    with silenced_stdout():  # this makes Cycles look for drivers, and report the missing ones
        scene.cycles.device = "CPU" if kind == "cpu" else "GPU"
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
        chosen = own_gpus([own.id for own in preferences.devices if own.type == kind.upper()])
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
