"""Turning a model's tree of nodes into Blender objects."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import bpy
import numpy as np
from bpy.types import Collection, Object, Scene
from mathutils import Matrix

from ...sim.base.errors import InputError, warn
from ...sim.models.nodes import Z_UP_FROM, Node, Shape
from ..data.undo import rollback_from
from ..reading.edits import COPY_NAME
from ..runtime.console import silenced_stdout
from .materials import MaterialMaker
from .textured_meshes import new_textured, write_weights


class ModelImporter:
    """Adds any number of models, each at the same cost. Close it after use."""

    def __init__(self) -> None:
        self._materials = MaterialMaker()
        self._scratch: Scene | None = None
        self._collection: Collection = None
        self._meshes: dict[tuple[Any, ...], Any] = {}
        self._first_meshes = WeakKeyDictionary[Shape, dict[tuple[Any, ...], Any]]()

    def add_objects(self, model: Node, name: str, collection: Collection) -> Object:
        """Adds a model's objects in metres, and returns the empty that carries them."""
        self._collection, self._meshes = collection, {}
        self._materials.start_model()
        with rollback_from(top := self._add_empty(name)):
            self._add_inside(model, top, model.parent_from_node)
        return top

    def close(self) -> None:
        with suppress(ReferenceError):  # a failed import has removed all that it added
            if self._scratch:
                bpy.data.scenes.remove(self._scratch)

    def _add_empty(self, name: str) -> Object:
        obj = bpy.data.objects.new(name, None)
        obj.empty_display_size = 0.1
        self._collection.objects.link(obj)
        return obj

    def _add_inside(self, node: Node, parent: Object, matrix: np.ndarray) -> None:
        if node.file:
            unturned = matrix @ Z_UP_FROM["y"].T  # Blender's importers take y for up already
            self._scratch = self._scratch or bpy.data.scenes.new(COPY_NAME)
            for obj in _load_with_blender(node.file, self._collection, self._scratch):
                obj.parent, obj.matrix_parent_inverse = parent, Matrix(unturned.tolist())
        for child in node.children:
            placed = matrix @ child.parent_from_node
            if len(child.children) == 1 and not child.shape and child.children[0].shape:
                (inner,) = child.children  # an empty around one mesh would say nothing
                child, placed = replace(inner, name=child.name), placed @ inner.parent_from_node
            obj = self._add_mesh(child) if child.shape else self._add_empty(child.name)
            obj.parent, obj.matrix_basis = parent, Matrix(placed.tolist())
            if not np.allclose(obj.matrix_basis, placed, 1e-5, 1e-5 * np.abs(placed[:3, :3]).max()):
                # It is sheared, which only the parent inverse can hold.
                obj.matrix_parent_inverse, obj.matrix_basis = Matrix(placed.tolist()), Matrix()
            if not child.shape:
                obj.empty_display_size = 1e-4
            self._add_inside(child, obj, np.eye(4))

    def _add_mesh(self, node: Node) -> Object:
        assert node.shape
        if (key := (node.shape, node.materials, node.weights)) in self._meshes:
            obj = bpy.data.objects.new(node.name, self._meshes[key])
        elif not node.weights and (first := self._first_meshes.get(node.shape, {}).get(key[1:])):
            self._meshes[key] = first.copy()  # which is much faster than making it again
            obj = bpy.data.objects.new(node.name, self._meshes[key])
            for slot, source in enumerate(node.materials):
                obj.data.materials[slot] = self._materials.material(source, node.shape.mesh)
        else:
            self._meshes[key], sources = new_textured(node.shape)
            self._first_meshes.setdefault(node.shape, {})[key[1:]] = self._meshes[key]
            obj = bpy.data.objects.new(node.name, self._meshes[key])
            for source in node.materials:
                obj.data.materials.append(self._materials.material(source, node.shape.mesh))
            if node.weights:
                write_weights(obj, node.weights, sources)
        self._collection.objects.link(obj)
        return obj


def _load_with_blender(path: Path, collection: Collection, scratch: Scene) -> list[Object]:
    """Imports an OBJ or glTF file by way of an empty scene, and returns its root objects.

    In the user's scene, Blender's operator would first evaluate all that is there already.
    """
    layer = scratch.view_layers[0]
    context = {"scene": scratch, "view_layer": layer, "collection": scratch.collection}
    try:
        with (
            silenced_stdout(),
            bpy.context.temp_override(**context, layer_collection=layer.layer_collection),
        ):
            if path.suffix.lower() == ".obj":
                bpy.ops.wm.obj_import(filepath=str(path))
            else:
                bpy.ops.import_scene.gltf(filepath=str(path), loglevel=50)
    except RuntimeError as error:
        cause = str(error).strip().splitlines()[-1].removeprefix("Error: ")[:200]
        raise InputError(f"{path}: cannot be loaded ({cause}). Check that it is whole.") from None
    added = sorted(scratch.objects, key=lambda obj: obj.name)
    if not any(obj.type == "MESH" and len(obj.data.vertices) for obj in added):
        raise InputError(f"{path}: holds no mesh. Check that it is whole, and the right file.")
    for obj in added:
        collection.objects.link(obj)
        _pack_textures(obj)
    for obj in list(scratch.collection.objects):
        scratch.collection.objects.unlink(obj)
    if nested := scratch.collection.children_recursive:
        bpy.data.batch_remove(nested)
    return [obj for obj in added if not obj.parent]


def _pack_textures(obj: Object) -> None:
    trees = (slot.material.node_tree for slot in obj.material_slots if slot.material)
    for node in (node for tree in trees if tree for node in tree.nodes):
        image = node.image if node.type == "TEX_IMAGE" else None
        if image and image.source == "FILE" and not image.packed_file:
            if Path(bpy.path.abspath(image.filepath)).is_file():
                image.pack()
            else:
                warn(f"{image.filepath}: is missing, so '{obj.name}' lacks that texture.")
