"""Finding the GPUs that wgpu can use."""

import os
import sys
from collections import defaultdict
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from ...base.errors import SetupError, warn

_HARDWARE = ("DiscreteGPU", "IntegratedGPU", "VirtualGPU")  # the best first


def choose_adapter(required: bool) -> Any:
    """Returns the best hardware adapter, or None. If one is `required`, software will do."""
    best = next(iter(adapters()), None)
    if best is not None and is_hardware(best):
        return assigned_gpus([gpu for gpu in adapters() if _rank(gpu) == _rank(best)])[0]
    if not required:
        return None
    if best is None:
        raise SetupError(
            "The back end 'gpu' finds no Vulkan, Metal or Direct3D 12 device. "
            "Install the graphics driver, or choose the back end 'embree'."
        )
    warn(f"The back end 'gpu' runs on {name_of(best)}. The back end 'embree' is faster here.")
    return best


def assigned_gpus(gpus: list[Any]) -> list[Any]:
    """Returns all GPUs, or only the one at index `SENSORSCAPE_GPU`, modulo their number."""
    chosen = os.environ.get("SENSORSCAPE_GPU", "")
    return [gpus[int(chosen) % len(gpus)]] if chosen.isdecimal() and gpus else gpus


def is_hardware(adapter: Any) -> bool:
    return adapter.info["adapter_type"] in _HARDWARE


def name_of(adapter: Any) -> str:
    name = f"{adapter.info['device']}, {adapter.info['backend_type']}"
    return name if is_hardware(adapter) else f"{name}, a software adapter"


@cache
def adapters() -> tuple[Any, ...]:
    """Returns the adapters that wgpu offers, the best first."""
    if "XDG_RUNTIME_DIR" not in os.environ:
        os.environ.setdefault("NODEVICE_SELECT", "1")  # or Mesa complains of the missing desktop
    try:
        import wgpu
        from wgpu.backends.wgpu_native.extras import set_instance_extras
    except (ImportError, OSError):
        return ()
    with suppress(RuntimeError):  # another add-on has started wgpu already
        set_instance_extras(backends=["Primary"])  # OpenGL would disturb Blender's own context
    found = [a for a in wgpu.gpu.enumerate_adapters_sync() if "GL" not in a.info["backend_type"]]
    return tuple(sorted(distinct_cards(found), key=_rank))


def distinct_cards(found: list[Any]) -> list[Any]:
    """Returns each card under only one of the APIs that show it. Identical cards all stay."""
    by_model = defaultdict[tuple[int, int], dict[str, list[Any]]](dict)
    for adapter in found:
        model = adapter.info["vendor_id"], adapter.info["device_id"]
        by_model[model].setdefault(adapter.info["backend_type"], []).append(adapter)
    chosen = (
        max(apis.items(), key=lambda api: (len(api[1]), api[0] == "Vulkan"))[1]
        for apis in by_model.values()
    )
    return [adapter for cards in chosen for adapter in cards]


def may_have_hardware() -> bool:
    """Returns false on a Linux without a GPU's device file, which spares the second wgpu takes."""
    patterns = "dri", "nvidia*", "dxg", "mali*", "kgsl*", "nvhost*"
    return sys.platform != "linux" or any(any(Path("/dev").glob(name)) for name in patterns)


@cache
def device_of(adapter: Any) -> Any:
    """Returns the adapter's device, which lives as long as the process."""
    try:
        return adapter.request_device_sync()
    except RuntimeError as error:
        raise SetupError(
            f"{name_of(adapter)} cannot be opened ({error}). "
            "Update the graphics driver, or choose the back end 'embree'."
        ) from error


def _rank(adapter: Any) -> int:
    return _HARDWARE.index(adapter.info["adapter_type"]) if is_hardware(adapter) else len(_HARDWARE)
