"""Turning a model's tree of nodes into Blender objects."""

from contextlib import suppress
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import bpy
import numpy as np
from bpy.types import Collection, Object, Scene
from mathutils import Matrix

from ...sim.geometry.poses import pose
from ...sim.models.nodes import Z_UP_FROM, Node, Shape
from ..data.undo import rollback_from
from ..reading.edits import COPY_NAME
from .blender_formats import load_with_blender
from .materials import NO_MESH, MaterialMaker, multiply_opacity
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
            self._add_file(node, parent, matrix)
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

    def _add_file(self, node: Node, parent: Object, matrix: np.ndarray) -> None:
        self._scratch = self._scratch or bpy.data.scenes.new(COPY_NAME)
        objects, centre = load_with_blender(node, self._scratch)
        unturned = matrix @ Z_UP_FROM["y"].T  # Blender's importers take y for up already
        parent_inverse = Matrix((unturned @ pose(-centre)).tolist())
        for obj in objects:
            self._collection.objects.link(obj)
            if not obj.parent:
                obj.parent, obj.matrix_parent_inverse = parent, parent_inverse
            if node.materials and obj.type == "MESH":
                obj.data.materials.clear()
                obj.data.materials.append(self._materials.material(node.materials[0], NO_MESH))
        if node.opacity < 1:
            multiply_opacity([obj for obj in objects if obj.type == "MESH"], node.opacity)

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
