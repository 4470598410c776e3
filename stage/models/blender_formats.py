"""Loading OBJ and glTF files through Blender's own importers."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import bpy
import numpy as np
from bpy.types import Object, Scene

from ...io_collada_simplify.blender_formats.gltf import write_resolved_gltf
from ...io_collada_simplify.blender_formats.obj import write_resolved_obj
from ...sim.base.errors import InputError, suggest, warn
from ...sim.geometry.bounds import bounds_of
from ...sim.geometry.poses import transform_points
from ...sim.models.nodes import Node
from ..data.meshes import read_attribute
from ..runtime.console import silenced_stdout


def load_with_blender(node: Node, scratch: Scene) -> tuple[list[Object], np.ndarray]:
    """Imports a node's file, and returns its objects, in no scene, and the point to centre on.

    It goes by way of an empty scene. In the user's, Blender's operator would first evaluate all
    that is there already.
    """
    assert node.file
    path, submesh, centre = node.file, node.submesh, np.zeros(3)
    write_resolved = write_resolved_obj if path.suffix.lower() == ".obj" else write_resolved_gltf
    with TemporaryDirectory() as folder:
        copy = Path(folder).resolve() / path.name
        try:
            names = write_resolved(path, copy, submesh.name if submesh else None)
            if submesh and submesh.name not in names:
                advice = suggest(submesh.name, names)
                warn(f"{path}: has no submesh '{submesh.name[:80]}', so it is left out. {advice}")
                return [], centre
            _run_importer(copy, scratch)
        except (OSError, RuntimeError) as error:
            cause = str(error).strip().splitlines()[-1].removeprefix("Error: ")[:200]
            problem = f"cannot be loaded ({cause}). Check that it is whole."
            raise InputError(f"{path}: {problem}") from None
    added = sorted(scratch.objects, key=lambda obj: obj.name)
    if not (meshes := [obj for obj in added if obj.type == "MESH" and len(obj.data.vertices)]):
        raise InputError(f"{path}: holds no mesh. Check that it is whole, and the right file.")
    if submesh:
        added = _without_unused(added, meshes)
    if submesh and submesh.is_centred:
        scratch.view_layers[0].update()
        centre = bounds_of(np.concatenate(list(map(_points_of, meshes)))).mean(axis=0)
    for obj in meshes:
        _pack_textures(obj)
    for obj in list(scratch.collection.objects):
        scratch.collection.objects.unlink(obj)
    if nested := scratch.collection.children_recursive:
        bpy.data.batch_remove(nested)
    return added, centre


def _run_importer(path: Path, scratch: Scene) -> None:
    # The glTF importer converts metres to the scene's unit, which is 1 here, and time to frames.
    user, layer = bpy.context.scene, scratch.view_layers[0]
    scratch.render.fps, scratch.render.fps_base = user.render.fps, user.render.fps_base
    context = {"scene": scratch, "view_layer": layer, "collection": scratch.collection}
    with (
        _kept_window_scene(),
        silenced_stdout(),
        bpy.context.temp_override(**context, layer_collection=layer.layer_collection),
    ):
        if path.suffix.lower() == ".obj":
            bpy.ops.wm.obj_import(filepath=str(path))
        else:
            bpy.ops.import_scene.gltf(
                filepath=str(path),
                loglevel=50,
                disable_bone_shape=True,  # it is a sphere that sensors would see
                import_scene_as_collection=False,  # or a node in no scene crashes Blender here
            )


@contextmanager
def _kept_window_scene() -> Iterator[None]:
    """The glTF importer switches the window to the scene in which it builds an armature."""
    window = bpy.context.window
    scene, layer = (window.scene, window.view_layer) if window else (None, None)
    try:
        yield
    finally:
        if window and window.scene != scene:
            window.scene, window.view_layer = scene, layer


def _without_unused(objects: list[Object], meshes: list[Object]) -> list[Object]:
    """Removes the empties that stand for the file's other meshes, and returns the rest."""
    used = [obj for obj in objects if obj.type == "ARMATURE"] + meshes
    for obj in used:  # this grows by their ancestors
        used += [obj.parent] if obj.parent else []
    kept = sorted(set(used), key=lambda obj: obj.name)
    bpy.data.batch_remove(set(objects).difference(kept))
    return kept


def _points_of(obj: Object) -> np.ndarray:
    points = np.asarray(read_attribute(obj.data, "position"))
    return transform_points(np.array(obj.matrix_world), points)


def _pack_textures(obj: Object) -> None:
    trees = (slot.material.node_tree for slot in obj.material_slots if slot.material)
    for node in (node for tree in trees if tree for node in tree.nodes):
        image = node.image if node.type == "TEX_IMAGE" else None
        if image and image.source == "FILE" and not image.packed_file:
            # The path may lead through the folder of the copy, which is gone.
            image.filepath_raw = os.path.normpath(bpy.path.abspath(image.filepath))
            if Path(image.filepath).is_file():
                image.pack()
            else:
                warn(f"{image.filepath}: is missing, so '{obj.name}' lacks that texture.")
