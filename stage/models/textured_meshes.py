"""Conversions between Blender's meshes and `TexturedMesh`."""

from typing import Any

import numpy as np
from bpy.types import Object

from ...sim.mesh.textured import Channel, TexturedMesh, area_vectors, first_equal_rows, normalised
from ...sim.models.nodes import Shape, Weights
from ..data.meshes import new_mesh, read_array, read_attribute, triangle_corners, write_attribute

_MOST_UV_MAPS = 8  # Blender's limit
_FLAT = 0.9999  # the cosine between a face's normal and its corners'


def read_textured(source: Any, rendered_first: bool = False) -> TexturedMesh:
    """Reads a Blender mesh.

    With `rendered_first`, the UV map and the colours that Blender renders come first, as other
    programs use the first.
    """
    corners, faces = triangle_corners(source), source_faces(source)
    triangles = read_array(source.loops, "vertex_index", np.int32, 1)[corners]
    normals = read_array(source.corner_normals, "vector", np.float32, 3)
    channels = [Channel("normal", "Normal", normals[corners])]
    for layer in sorted(source.uv_layers, key=lambda uv: rendered_first and not uv.active_render):
        uvs = read_array(layer.uv, "vector", np.float32, 2)
        channels.append(Channel("uv", layer.name, uvs[corners]))
    layers, rendered = source.color_attributes, source.color_attributes.default_color_name
    for layer in sorted(layers, key=lambda layer: rendered_first and layer.name != rendered):
        colors = read_array(layer.data, "color", np.float32, 4)
        indices = corners if layer.domain == "CORNER" else triangles
        channels.append(Channel("color", layer.name, colors[indices]))
    slots = read_attribute(source, "material_index")
    slots = np.zeros(len(faces), np.int32) if slots is None else slots[faces]
    vertices = read_array(source.vertices, "co", np.float32, 3).astype(np.float64)
    slots = slots.clip(0, max(len(source.materials) - 1, 0))
    return TexturedMesh(vertices, triangles, slots, tuple(channels))


def source_faces(source: Any) -> np.ndarray:
    """Returns the index of the face that each triangle belongs to."""
    return read_array(source.loop_triangle_polygons, "value", np.int32, 1)


def new_textured(shape: Shape) -> tuple[Any, np.ndarray]:
    """Returns a new mesh without materials, and the index in the shape of each of its vertices."""
    mesh = shape.mesh
    sources, triangles, lines = _fit_for_blender(mesh.triangles, shape.lines)
    made = new_mesh(shape.name, mesh.vertices[sources], triangles, lines)
    write_attribute(made, "material_index", mesh.slots, "FACE")
    for channel in mesh.of_kind("uv")[:_MOST_UV_MAPS]:
        uvs = channel.values[..., :2].astype(np.float32).ravel()
        made.uv_layers.new(name=channel.name, do_init=False).uv.foreach_set("vector", uvs)
    for channel in mesh.of_kind("color"):
        colors = np.ones((triangles.size, 4), np.float32)
        colors[:, : channel.values.shape[2]] = channel.values.reshape(-1, channel.values.shape[2])
        layer = made.color_attributes.new(channel.name, "FLOAT_COLOR", "CORNER")
        layer.data.foreach_set("color", colors.ravel())
    if made.color_attributes:
        made.color_attributes.active_color_index = made.color_attributes.render_color_index = 0
    made.shade_flat()
    for channel in mesh.of_kind("normal")[:1]:
        normals = normalised(channel.values[..., :3])
        facing = normalised(area_vectors(mesh.corners))
        if ((normals * facing[:, None]).sum(axis=2) < _FLAT)[facing.any(axis=1)].any():
            made.shade_smooth()
            made.normals_split_custom_set(normals.reshape(-1, 3).tolist())
    return made, sources


def read_weights(obj: Object) -> Weights | None:
    """Reads an object's vertex groups, vertex by vertex, as Blender has no bulk access to them."""
    if not obj.vertex_groups:
        return None
    rows = [(v.index, entry.group, entry.weight) for v in obj.data.vertices for entry in v.groups]
    numbers, joints, shares = np.reshape(rows, (-1, 3)).T
    return Weights(tuple(obj.vertex_groups.keys()), numbers.astype(int), joints.astype(int), shares)


def write_weights(obj: Object, weights: Weights, sources: np.ndarray) -> None:
    """Adds weights as vertex groups. `sources` has the index in the weights of each vertex."""
    for joint, name in enumerate(weights.joint_names):
        group, rows = obj.vertex_groups.new(name=name), weights.joints == joint
        totals = np.bincount(weights.vertices[rows], weights.values[rows], sources.max() + 1)
        shares = totals[sources]
        held = np.flatnonzero(shares)
        held = held[np.argsort(shares[held], kind="stable")]
        for equal in np.split(held, np.flatnonzero(np.diff(shares[held])) + 1) if len(held) else ():
            group.add(equal.tolist(), float(shares[equal[0]]), "REPLACE")


def _fit_for_blender(triangles: np.ndarray, lines: np.ndarray) -> tuple[np.ndarray, ...]:
    """Returns the vertices in use, and triangles and lines that Blender accepts.

    Blender allows no two faces on the same vertices, as the two sides of a sheet are, and no face
    with a vertex twice. Such faces get vertices of their own.
    """
    ordered = np.sort(triangles, axis=1)
    span = max(triangles.max(initial=0), lines.max(initial=0)) + 1
    keys = triangles.astype(np.int64)
    is_repeated = first_equal_rows(ordered) != np.arange(len(ordered))
    keys[is_repeated] += span
    is_odd = (ordered[:, 1:] == ordered[:, :-1]).any(axis=1)
    is_odd |= first_equal_rows(np.sort(keys, axis=1)) != np.arange(len(keys))
    keys[is_odd] = triangles[is_odd] + span * (2 + np.arange(3 * is_odd.sum()).reshape(-1, 3))
    lines = np.unique(np.sort(lines[lines[:, 0] != lines[:, 1]], axis=1), axis=0)
    used, numbers = np.unique(np.append(keys, lines), return_inverse=True)
    return used % span, numbers[: keys.size].reshape(-1, 3), numbers[keys.size :].reshape(-1, 2)
