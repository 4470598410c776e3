"""Choosing a back end by name."""

from ..base.errors import InputError, suggest
from ..rays.interface import RayBackend
from .gpu.adapters import choose_adapter, may_have_hardware

RENDERERS = ("cycles", "eevee")  # these need a Blender scene, so a simulation opens them
BACKENDS = ("auto", "embree", "gpu", *RENDERERS)
CYCLES_DEVICES = ("cpu", "gpu", "optix", "cuda", "hip", "metal", "oneapi")


def open_backend(name: str = "auto") -> RayBackend:
    """Opens a ray back end that traces snapshots, without Blender.

    Args:
        name: "embree" traces on the CPU. "gpu" traces on a GPU, or with a warning on a software
            adapter. "auto" takes a hardware GPU if that passes a check and is faster than Embree,
            and falls back to Embree with a warning.

    Returns:
        A `RayBackend` with an empty scene. Call its `load`, then `trace`, and finally `close`.

    Raises:
        InputError: The name is unknown, or is "cycles" or "eevee", which need a Blender scene.
        SetupError: Embree cannot be loaded, or the GPU is missing or cannot be opened.
    """
    if name not in BACKENDS:
        raise InputError(f"The back end '{name}' is not known. {suggest(name, BACKENDS)}")
    if name in RENDERERS:
        raise InputError(
            f"The back end '{name}' renders a Blender scene, and a snapshot is not enough for it. "
            f"Use open_simulation(backend='{name}')."
        )
    # Back ends load Numba, which is slow, so they are imported late.
    if name == "gpu":
        adapter = choose_adapter(required=True)
        from .gpu.backend import GpuBackend

        return GpuBackend(adapter)
    if name == "auto" and may_have_hardware() and (adapter := choose_adapter(required=False)):
        from .automatic import checked_gpu_or_embree

        return checked_gpu_or_embree(adapter)
    from .embree.backend import EmbreeBackend

    return EmbreeBackend()
