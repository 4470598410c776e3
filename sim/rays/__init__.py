"""The scene as arrays, and the one interface through which rays are traced against it."""

from .backends import BACKENDS, open_backend
from .interface import Hits, RayBackend, RayTable, neighbour_order
from .snapshot import Batch, Material, Mesh, Snapshot

__all__ = [
    "BACKENDS",
    "Batch",
    "Hits",
    "Material",
    "Mesh",
    "RayBackend",
    "RayTable",
    "Snapshot",
    "neighbour_order",
    "open_backend",
]
