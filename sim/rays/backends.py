"""Choosing a back end by name."""

from ..errors import InputError, suggest
from .gpu.adapters import choose_adapter
from .interface import RayBackend

BACKENDS = ("auto", "embree", "gpu")


def open_backend(name: str = "auto") -> RayBackend:
    """`auto` is a hardware GPU if there is one, and otherwise Embree."""
    if name not in BACKENDS:
        raise InputError(f"The back end '{name}' is not known. {suggest(name, BACKENDS)}")
    # Back ends load Numba, which is slow, so they are imported late.
    if name != "embree" and (adapter := choose_adapter(required=name == "gpu")):
        from .gpu.backend import GpuBackend

        return GpuBackend(adapter)
    from .embree import EmbreeBackend

    return EmbreeBackend()
