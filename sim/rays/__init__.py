"""The scene as arrays, and the one interface through which rays are traced against it."""

from .interface import Hits, PixelGrid, RayBackend, RayTable, neighbour_order
from .snapshot import Batch, Layer, LayeredSnapshot, Material, Mesh, Snapshot

__all__ = [
    "Batch",
    "Hits",
    "Layer",
    "LayeredSnapshot",
    "Material",
    "Mesh",
    "PixelGrid",
    "RayBackend",
    "RayTable",
    "Snapshot",
    "neighbour_order",
]
