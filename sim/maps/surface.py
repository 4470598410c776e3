"""Triangles that follow a terrain's bilinear surface."""

from dataclasses import dataclass

import numpy as np

from .terrain import Terrain

# Two triangles miss the middle of a twisted quad by a quarter of its twist. Where that is more than
# this share of its width, the quad gets a vertex there, which leaves a sixteenth.
_TOLERANCE = 0.02


@dataclass(frozen=True, eq=False)
class Surface:
    vertices_m: np.ndarray  # (V, 3) float32
    triangles: np.ndarray  # (T, 3) int32, facing up
    filled: np.ndarray  # (T,) true where the map had a hole


def triangulate(terrain: Terrain) -> Surface:
    vertices = terrain.nodes_m.reshape(-1, 3).astype(np.float32)
    quads = _quads(terrain.nodes_m)
    quads = quads[~np.isnan(vertices[:, 2])[quads].any(axis=1)]
    filled = ~terrain.measured.ravel()[quads].all(axis=1)

    a, b, c, d = vertices[:, 2][quads].T
    diagonal_m = np.linalg.norm(vertices[quads[:, 2], :2] - vertices[quads[:, 0], :2], axis=1)
    twisted = np.abs(a - b + c - d) / 4 > _TOLERANCE * diagonal_m / np.sqrt(2)
    flat, bent = quads[~twisted], quads[twisted]
    middles = np.arange(len(vertices), len(vertices) + len(bent), dtype=np.int32)
    fans = np.stack([bent, np.roll(bent, -1, axis=1), np.tile(middles[:, None], 4)], axis=-1)

    vertices = np.concatenate([vertices, vertices[bent].mean(axis=1)])
    triangles = np.concatenate([flat[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3), fans.reshape(-1, 3)])
    used = np.zeros(len(vertices), bool)
    used[triangles] = True
    if not used.all():
        vertices, triangles = vertices[used], (np.cumsum(used, dtype=np.int32) - 1)[triangles]
    filled = np.concatenate([filled[~twisted].repeat(2), filled[twisted].repeat(4)])
    return Surface(vertices, triangles, filled)


def _quads(nodes_m: np.ndarray) -> np.ndarray:
    """The corners of each quad, anticlockwise from above."""
    rows, columns, _ = nodes_m.shape
    index = np.arange(rows * columns, dtype=np.int32).reshape(rows, columns)
    along, across = nodes_m[0, 1] - nodes_m[0, 0], nodes_m[1, 0] - nodes_m[0, 0]
    if along[0] * across[1] - along[1] * across[0] < 0:
        index = index[::-1]
    corners = [index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]]
    return np.stack(corners, axis=-1).reshape(-1, 4)
