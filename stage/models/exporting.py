"""The scene's meshes as a COLLADA file."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from ...io_collada_simplify.collada.exporting import collada_of
from ...sim.base.errors import InputError
from ...sim.base.files import StrPath, check_output_file, write_whole
from ...sim.models.nodes import MAX_NODES, Material, Node, Shape, scaling
from ...sim.models.references import reference_to
from ..data.model_objects import with_descendants
from ..data.units import metres_per_unit
from .material_export import MaterialExporter
from .textured_meshes import read_textured


def export_dae(path: StrPath, objects: Object | Iterable[Object] | None = None) -> int:
    """Writes meshes as COLLADA 1.4.1, in metres with z up, as the viewport evaluates them.

    Textures go to the folder `<name>_textures` beside the file.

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
    nodes = _nodes(None if objects is None else chosen, exporter)
    model = Node(path.stem, children=tuple(nodes))
    if not model.triangles:
        raise InputError(f"{path}: there is no visible mesh to export. Select or show one.")
    textures = (texture for material in model.all_materials() for texture in material.textures)
    document = collada_of(model, {t: reference_to(t.path, path.parent) for t in textures})
    for target, picture in exporter.pictures.items():
        write_whole(target, picture)
    write_whole(path, document)
    return model.triangles


def _nodes(chosen: Any, exporter: MaterialExporter) -> list[Node]:
    in_metres, nodes = scaling(metres_per_unit(bpy.context.scene)), list[Node]()
    shapes: dict[int, Shape] = {}
    exported: dict[tuple[Any, ...], Material] = {}
    # Curves and text are among the instances, as meshes.
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        obj, owner = instance.object, (instance.parent or instance.object).original
        is_wanted = instance.show_self and (chosen is None or owner in chosen)
        if not (is_wanted and obj.type == "MESH" and len(obj.data.polygons)):
            continue
        if len(nodes) == MAX_NODES - 1:
            raise InputError(f"There are more than {MAX_NODES:,} objects to export. Select fewer.")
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
        nodes.append(Node(obj.name, matrix, shape=shapes[key], materials=slots))
    return nodes
