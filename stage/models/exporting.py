"""The scene's meshes as a COLLADA file."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from ...io_collada_simplify.collada.exporting import collada_of
from ...sim.base.errors import InputError, warn
from ...sim.base.files import StrPath, check_output_file, write_whole
from ...sim.models.nodes import MAX_NODES, Material, Node, Shape, scaling
from ...sim.models.references import reference_to
from ..data.model_objects import with_descendants
from ..data.units import metres_per_unit
from .material_export import MaterialExporter
from .textured_meshes import read_textured

_TOO_MANY = f"There are more than {MAX_NODES:,} objects to export. Select fewer."
_MAX_DEPTH = 100  # XML parsers refuse documents that are nested much deeper


def export_dae(path: StrPath, objects: Object | Iterable[Object] | None = None) -> int:
    """Writes meshes as COLLADA 1.4.1, in metres with z up, as the viewport evaluates them.

    The nodes are nested as the objects are. Textures go to the folder `<name>_textures`
    beside the file.

    Args:
        path: The `.dae` file to write.
        objects: The objects to export, with their children. The default is all visible ones.

    Returns:
        The number of triangles that were written.

    Raises:
        InputError: There is no visible mesh, or Blender is not in Object Mode.
        OutputError: A file cannot be written.
    """
    path = Path(path).absolute()
    check_output_file(path, (".dae",))
    chosen = set(with_descendants(objects or ()))
    exporter = MaterialExporter(path.with_name(f"{path.stem}_textures"))
    wanted = None if objects is None else chosen
    model = Node(path.stem, children=_nested(_parts(wanted, exporter), wanted))
    if model.count > MAX_NODES:
        raise InputError(_TOO_MANY)
    if not model.triangles:
        raise InputError(f"{path}: there is no visible mesh to export. Select or show one.")
    textures = (texture for material in model.all_materials() for texture in material.textures)
    document = collada_of(model, {t: reference_to(t.path, path.parent) for t in textures})
    for target, picture in exporter.pictures.items():
        write_whole(target, picture)
    write_whole(path, document)
    return model.triangles


def _parts(chosen: Any, exporter: MaterialExporter) -> dict[Object, list[Node]]:
    """Returns the meshes that each visible object shows, placed in the world. An empty has none."""
    in_metres, count = scaling(metres_per_unit(bpy.context.scene)), 0
    parts = defaultdict[Object, list[Node]](list)
    shapes: dict[int, Shape] = {}
    exported: dict[tuple[Any, ...], Material] = {}
    # Curves and text are among the instances, as meshes.
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        obj, owner = instance.object, (instance.parent or instance.object).original
        is_wanted = instance.show_self and (chosen is None or owner in chosen)
        if is_wanted and owner.type == "EMPTY":
            parts.setdefault(owner, [])
        if not (is_wanted and obj.type == "MESH" and len(obj.data.polygons)):
            continue
        if (count := count + 1) == MAX_NODES:
            raise InputError(_TOO_MANY)
        if (key := obj.data.as_pointer()) not in shapes:
            shapes[key] = Shape(obj.data.name, read_textured(obj.data, rendered_first=True))
        uv_names = tuple(uv.name for uv in shapes[key].mesh.of_kind("uv"))
        materials = [slot.material and slot.material.original for slot in obj.material_slots]
        for material in materials:
            if material and (material, uv_names) not in exported:
                exported[material, uv_names] = exporter.read(material, uv_names)
        matrix = in_metres @ np.array(instance.matrix_world)
        if not (np.isfinite(matrix).all() and np.isfinite(shapes[key].mesh.vertices.sum())):
            raise InputError(f"'{owner.name}' has a position that is not a number. Fix it.")
        slots = tuple(exported.get((material, uv_names)) for material in materials)
        parts[owner].append(Node(obj.name, matrix, shape=shapes[key], materials=slots))
    return parts


def _nested(parts: dict[Object, list[Node]], chosen: Any) -> tuple[Node, ...]:
    """Returns the top nodes. Each object is a node that holds its meshes and its children."""
    graph = bpy.context.evaluated_depsgraph_get()
    in_metres = scaling(metres_per_unit(bpy.context.scene))
    below, objects = defaultdict[Object | None, list[Object]](list), list(parts)
    listed = set(objects)
    for obj in objects:  # this grows by the parents that show nothing themselves
        parent = obj.parent if chosen is None or obj.parent in chosen else None
        below[parent].append(obj)
        if parent and parent not in listed:
            listed.add(parent)
            objects.append(parent)

    def nodes_in(parent: Object | None, parent_from_world: np.ndarray, depth: int) -> list[Node]:
        nodes, members = [], list(below[parent])
        for obj in members:
            matrix = in_metres @ np.array(obj.evaluated_get(graph).matrix_world)
            meshes = parts.get(obj, [])
            # Nothing can be placed relative to an object that is scaled flat.
            is_flat = not np.isfinite(matrix).all() or np.linalg.cond(matrix[:3, :3]) > 1e9
            if is_flat or depth == _MAX_DEPTH:
                nodes += [_moved(mesh, parent_from_world) for mesh in meshes]
                members += below[obj]
                if below[obj]:
                    cause = "is scaled flat" if is_flat else f"is nested {_MAX_DEPTH} deep or more"
                    warn(f"'{obj.name}' {cause}, so its children are exported beside it.")
                continue
            inverse = np.linalg.inv(matrix)
            is_plain = len(meshes) == 1 and np.array_equal(meshes[0].parent_from_node, matrix)
            inner = [] if is_plain else [_moved(mesh, inverse) for mesh in meshes]
            node = replace(
                meshes[0] if is_plain else Node(obj.name),
                name=obj.name,
                parent_from_node=parent_from_world @ matrix,
                children=(*inner, *nodes_in(obj, inverse, depth + 1)),
            )
            nodes.append(node)
        return nodes

    return tuple(nodes_in(None, np.eye(4), 1))


def _moved(node: Node, matrix: np.ndarray) -> Node:
    return replace(node, parent_from_node=matrix @ node.parent_from_node)
