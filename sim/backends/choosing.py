"""Choosing a back end by name."""

from ..base.errors import InputError, suggest
from ..rays.interface import RayBackend
from .gpu.adapters import choose_adapter

RENDERERS = ("cycles", "eevee")  # these need the scene itself, so the `World` opens them
BACKENDS = ("auto", "embree", "gpu", *RENDERERS)
CYCLES_DEVICES = ("cpu", "gpu", "optix", "cuda", "hip", "metal", "oneapi")


def open_backend(name: str = "auto") -> RayBackend:
    """`auto` is a hardware GPU if there is one, and otherwise Embree."""
    if name not in BACKENDS:
        raise InputError(f"The back end '{name}' is not known. {suggest(name, BACKENDS)}")
    if name in RENDERERS:
        raise InputError(
            f"The back end '{name}' renders a Blender scene, and a snapshot is not enough for it. "
            f"Use open_simulation(backend='{name}')."
        )
    # Back ends load Numba, which is slow, so they are imported late.
    if name != "embree" and (adapter := choose_adapter(required=name == "gpu")):
        from .gpu.backend import GpuBackend

        return GpuBackend(adapter)
    from .embree.backend import EmbreeBackend

    return EmbreeBackend()
