"""Primitive shapes around the origin, with texture coordinates and normals."""

from collections.abc import Sequence

import numpy as np

from .textured import Channel, TexturedMesh, area_vectors, normalised

_SIDES = 32
_QUAD = np.array([[[0, 0], [1, 0], [1, 1]], [[0, 0], [1, 1], [0, 1]]])
_QUARTER = np.linspace(0, np.pi / 2, _SIDES // 4 + 1)


def rectangle(size: np.ndarray) -> TexturedMesh:
    """Returns a rectangle that faces +z."""
    return _flat_shaded(np.pad((_QUAD - 0.5) * size, ((0, 0), (0, 0), (0, 1))), _QUAD)


def box(size: np.ndarray) -> TexturedMesh:
    top = np.pad(_QUAD - 0.5, ((0, 0), (0, 0), (0, 1)), constant_values=0.5)
    sides = [np.roll(top * (1, sign, sign), axis, axis=2) for axis in range(3) for sign in (1, -1)]
    return _flat_shaded(np.concatenate(sides) * size, np.tile(_QUAD, (6, 1, 1)))


def cylinder(radius: float, length: float, top_radius: float) -> TexturedMesh:
    low, high, slope = -length / 2, length / 2, (radius - top_radius) / length
    bottom = [[0, low, 0, -1], [radius, low, 0, -1]]
    top = [[top_radius, high, 0, 1], [0, high, 0, 1]]
    return _lathe(np.vstack([bottom, [radius, low, 1, slope], [top_radius, high, 1, slope], top]))


def capsule(radius: float, length: float) -> TexturedMesh:
    """Returns a capsule along z, which is a sphere if `length` is 0."""
    out, up = np.cos(_QUARTER).round(12), np.sin(_QUARTER)
    upper = np.column_stack([radius * out, length / 2 + radius * up, out, up])
    return _lathe(np.vstack([upper[::-1] * (1, -1, 1, -1), upper]))


def prism(outlines: Sequence[np.ndarray], height: float) -> TexturedMesh:
    """Extrudes outlines from z = 0 up. An outline inside another is a hole."""
    from manifold3d import CrossSection

    base = CrossSection()
    for outline in outlines:
        inside = CrossSection([outline]) + CrossSection([outline[::-1].copy()])  # either winding
        base = (base - inside) + (inside - base)
    solid = base.extrude(height).to_mesh()
    corners = np.array(solid.vert_properties, float)[np.asarray(solid.tri_verts), :3]
    return _flat_shaded(corners, corners[..., :2])


def _lathe(profile: np.ndarray) -> TexturedMesh:
    """Revolves a profile about z. Its rows, from the bottom up, are radius, height and normal."""
    cells = np.indices((_SIDES, len(profile) - 1)).reshape(2, -1).T
    steps, rows = (cells[:, None, None] + _QUAD).reshape(-1, 3, 2).transpose(2, 0, 1)
    angles, (radii, heights, out, up) = 2 * np.pi * (steps % _SIDES) / _SIDES, profile.T[:, rows]
    corners = np.dstack([radii * np.cos(angles), radii * np.sin(angles), heights]) + 0.0
    normals = normalised(np.dstack([out * np.cos(angles), out * np.sin(angles), up]))
    uvs = np.dstack([steps / _SIDES, (heights - heights.min()) / np.ptp(heights)])
    return _mesh(corners, normals, uvs).take(area_vectors(corners).any(axis=1))


def _flat_shaded(corners: np.ndarray, uvs: np.ndarray) -> TexturedMesh:
    return _mesh(corners, normalised(area_vectors(corners))[:, None].repeat(3, axis=1), uvs)


def _mesh(corners: np.ndarray, normals: np.ndarray, uvs: np.ndarray) -> TexturedMesh:
    bare = TexturedMesh.of_corners(corners)
    channels = Channel("normal", "Normal", normals), Channel("uv", "UVMap", uvs.astype(float))
    return TexturedMesh(bare.vertices, bare.triangles, bare.slots, channels)
