"""Shapes made of tubes, as (T, 3, 3) corners."""

from collections.abc import Sequence

import numpy as np

from ..rays import Mesh
from .textured import normalised


def tubes(
    starts: np.ndarray, ends: np.ndarray, start_radius_m: float, end_radius_m: float, sides: int
) -> np.ndarray:
    """Returns straight tubes with open ends."""
    axes = normalised(ends - starts)
    first = normalised(np.cross(axes, (0.6, 0.8, 0.013)))
    angles = (np.arange(sides) * 2 * np.pi / sides)[None, :, None]
    ring = np.cos(angles) * first[:, None] + np.sin(angles) * np.cross(axes, first)[:, None]
    low, high = starts[:, None] + start_radius_m * ring, ends[:, None] + end_radius_m * ring
    low_next, high_next = np.roll(low, -1, axis=1), np.roll(high, -1, axis=1)
    return np.stack([low, low_next, high_next, low, high_next, high], axis=2).reshape(-1, 3, 3)


def mesh_of(*slots: Sequence[np.ndarray]) -> Mesh:
    """Returns a mesh from one list of (T, 3, 3) parts for each material slot."""
    corners = np.concatenate([part for parts in slots for part in parts]).reshape(-1, 3)
    vertices, triangles = np.unique(corners.astype(np.float32), axis=0, return_inverse=True)
    counts = [sum(map(len, parts)) for parts in slots]
    return Mesh.of(vertices, triangles, np.repeat(np.arange(len(slots)), counts))
