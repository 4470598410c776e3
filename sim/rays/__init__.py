"""The scene as arrays, and the one interface through which rays are traced against it."""

from .backends import BACKENDS, CYCLES_DEVICES, RENDERERS, open_backend
from .interface import Hits, PixelGrid, RayBackend, RayTable, neighbour_order
from .snapshot import Batch, Material, Mesh, Snapshot

__all__ = [
    "BACKENDS",
    "CYCLES_DEVICES",
    "RENDERERS",
    "Batch",
    "Hits",
    "Material",
    "Mesh",
    "PixelGrid",
    "RayBackend",
    "RayTable",
    "Snapshot",
    "neighbour_order",
    "open_backend",
]
