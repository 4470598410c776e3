"""Triangles that follow a terrain's bilinear surface."""

from dataclasses import dataclass

import numpy as np

from .terrain import Terrain

# Two triangles miss the middle of a twisted quad by a quarter of its twist. Where that is more than
# this share of its width, the quad gets a vertex there, which leaves a sixteenth.
TWIST_TOLERANCE = 0.02


@dataclass(frozen=True, eq=False)
class TerrainMesh:
    vertices_m: np.ndarray  # (V, 3) float32
    triangles: np.ndarray  # (T, 3) int32, facing up
    filled: np.ndarray  # (T,) true where the map had a hole


def triangulate(terrain: Terrain) -> TerrainMesh:
    return triangulate_nodes(terrain.nodes_m, terrain.measured, is_mirrored(terrain.nodes_m))


def is_mirrored(nodes_m: np.ndarray) -> bool:
    """Returns whether columns and rows form left-handed axes, as those of north-up maps do."""
    along, across = nodes_m[0, -1] - nodes_m[0, 0], nodes_m[-1, 0] - nodes_m[0, 0]
    return bool(along[0] * across[1] - along[1] * across[0] < 0)


def triangulate_nodes(
    nodes_m: np.ndarray, measured: np.ndarray, mirrored: bool, merged: np.ndarray | None = None
) -> TerrainMesh:
    """Triangulates a lattice of nodes. Values after a node's x, y and z pass to its vertex.

    `merged` gives, for each node, the index of the node that replaces it.
    """
    vertices = nodes_m.reshape(measured.size, -1).astype(np.float32)
    quads = _quads(measured.shape, mirrored)
    if merged is not None:
        quads = merged.ravel()[quads]
    quads = quads[~np.isnan(vertices[:, 2])[quads].any(axis=1)]
    filled = ~measured.ravel()[quads].all(axis=1)

    a, b, c, d = vertices[:, 2][quads].T
    diagonal_m = np.linalg.norm(vertices[quads[:, 2], :2] - vertices[quads[:, 0], :2], axis=1)
    twisted = np.abs(a - b + c - d) / 4 > TWIST_TOLERANCE * diagonal_m / np.sqrt(2)
    if merged is not None:
        twisted &= _are_distinct(quads)
    flat, bent = quads[~twisted], quads[twisted]
    middles = np.arange(len(vertices), len(vertices) + len(bent), dtype=np.int32)
    fans = np.stack([bent, np.roll(bent, -1, axis=1), np.tile(middles[:, None], 4)], axis=-1)

    vertices = np.concatenate([vertices, vertices[bent].mean(axis=1)])
    triangles = np.concatenate([flat[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3), fans.reshape(-1, 3)])
    filled = np.concatenate([filled[~twisted].repeat(2), filled[twisted].repeat(4)])
    if merged is not None:
        has_area = _are_distinct(triangles)
        filled, triangles = filled[has_area], triangles[has_area]
    used = np.zeros(len(vertices), bool)
    used[triangles] = True
    if not used.all():
        vertices, triangles = vertices[used], (np.cumsum(used, dtype=np.int32) - 1)[triangles]
    return TerrainMesh(vertices, triangles, filled)


def _are_distinct(corners: np.ndarray) -> np.ndarray:
    return np.asarray((corners != np.roll(corners, 1, axis=1)).all(axis=1))


def _quads(shape: tuple[int, ...], mirrored: bool) -> np.ndarray:
    """Returns the corners of each quad, anticlockwise from above."""
    index = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)[:: -1 if mirrored else 1]
    corners = [index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]]
    return np.stack(corners, axis=-1).reshape(-1, 4)
