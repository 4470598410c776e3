"""Simplifying the meshes of Blender's objects."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from ...sim.base.errors import InputError
from ...sim.base.steps import Steps, run_in_thread, stepwise
from ...sim.mesh.simplify.pooling import Part
from ...sim.mesh.simplify.settings import SimplifySettings
from ...sim.mesh.simplify.simplifying import Simplified, simplify
from ...sim.models.nodes import Shape, Weights
from ..data.meshes import read_array, read_attribute, write_attribute
from ..data.model_objects import SIMPLIFIED, model_of, with_descendants
from ..data.units import metres_per_unit
from .textured_meshes import new_textured, read_textured, read_weights, source_faces, write_weights


@stepwise
def simplify_objects(
    objects: Object | Iterable[Object], settings: SimplifySettings
) -> Steps[tuple[int, int]]:
    """Gives objects and their children meshes with fewer triangles, and keeps their textures.

    They share one budget of triangles. Other objects that use the same meshes keep the old ones.

    Args:
        objects: An object, or several.
        settings: How far to simplify.

    Returns:
        The number of triangles before, and the number after.

    Raises:
        InputError: There is no mesh, Blender is not in Object Mode, or an object is linked, has
            shape keys or has children on its vertices.
    """
    bpy.context.view_layer.update()
    users: dict[Any, list[Object]] = defaultdict(list)
    for obj in with_descendants(objects):
        if obj.type == "MESH" and len(obj.data.polygons):
            _check(obj)
            users[obj.data].append(obj)
    if not users:
        raise InputError("There is no mesh with faces to simplify. Select one.")
    weights = [read_weights(objects[0]) for objects in users.values()]
    parts = list(map(_part, users.values(), weights))
    results = yield from run_in_thread("Simplifying", simplify, parts, settings)
    before = after = 0
    for owners, part, result, skin in zip(users.values(), parts, results, weights, strict=True):
        before += len(part.mesh.triangles) * part.copies
        after += len(result.mesh.triangles) * part.copies
        if result.mesh is not part.mesh:
            _replace_mesh(owners, result, skin)
            for obj in filter(model_of, owners):
                obj[SIMPLIFIED] = True
    return before, after


def _check(obj: Object) -> None:
    if obj.library:
        raise InputError(f"'{obj.name}' is linked from another file. Make it local.")
    if any(child.parent_type.startswith("VERTEX") for child in obj.children):
        raise InputError(f"'{obj.name}' has a child on its vertices. Parent that to the object.")
    if obj.data.shape_keys:
        raise InputError(f"'{obj.name}' has shape keys, which would be lost. Apply them first.")


def _part(objects: list[Object], weights: Weights | None) -> Part:
    mesh = read_textured(objects[0].data)
    if not np.isfinite(mesh.vertices).all():
        raise InputError(f"'{objects[0].name}' has a vertex that is not a number. Fix it.")
    scale = max(np.linalg.norm(np.array(obj.matrix_world)[:3, :3], 2) for obj in objects)
    unit_m = float(scale) * metres_per_unit(bpy.context.scene) or 1.0
    deformation = weights.deformation(len(mesh.vertices)) if weights else None
    return Part(mesh, unit_m, len(objects), deformation)


def _replace_mesh(objects: list[Object], result: Simplified, weights: Weights | None) -> None:
    old, mesh = objects[0].data, result.mesh
    is_loose = read_array(old.edges, "is_loose", bool, 1)
    loose_edges = read_array(old.edges, "vertices", np.int32, 2)[is_loose]
    ends, lines = np.unique(loose_edges, return_inverse=True)
    points = np.vstack([mesh.vertices, read_array(old.vertices, "co", np.float32, 3)[ends]])
    is_smooth = old.normals_domain == "POINT" and not old.has_custom_normals
    channels = tuple(c for c in mesh.channels if not (is_smooth and c.kind == "normal"))
    lines = len(mesh.vertices) + lines.reshape(-1, 2)
    shape = Shape(old.name, replace(mesh, vertices=points, channels=channels), lines)
    new, numbers = new_textured(shape)
    if is_smooth:
        new.shade_smooth()
    vertices = np.append(result.source_vertices, ends)[numbers]
    _copy_extras(old, new, {"POINT": vertices, "FACE": source_faces(old)[result.source_triangles]})
    locks = [group.lock_weight for group in objects[0].vertex_groups]
    for obj in objects:
        obj.data = new
    if weights and len(vertices):
        write_weights(objects[0], weights, vertices)
        objects[0].vertex_groups.foreach_set("lock_weight", locks)
    if not old.users:
        bpy.data.meshes.remove(old)
        new.name = shape.name


def _copy_extras(old: Any, new: Any, sources: dict[str, np.ndarray]) -> None:
    for attr in old.attributes:
        is_new = attr.domain in sources and not attr.is_internal and attr.name not in new.attributes
        if is_new and (values := read_attribute(old, attr.name)) is not None and values[0].size < 4:
            write_attribute(new, attr.name, values[sources[attr.domain]], attr.domain)
    for material in old.materials:
        new.materials.append(material)
    for key, value in old.items():
        new[key] = value
    for before, after in zip(old.uv_layers, new.uv_layers, strict=False):
        after.active, after.active_render = before.active, before.active_render
    for key in ("active_color_name", "default_color_name"):
        setattr(new.color_attributes, key, getattr(old.color_attributes, key))
