"""Choosing a back end by name."""

from ..errors import InputError, suggest
from .interface import RayBackend

BACKENDS = ("auto", "embree")


def open_backend(name: str = "auto") -> RayBackend:
    if name not in BACKENDS:
        raise InputError(f"The back end '{name}' is not known. {suggest(name, BACKENDS)}")
    from .embree import EmbreeBackend  # loads Numba, which is slow

    return EmbreeBackend()
