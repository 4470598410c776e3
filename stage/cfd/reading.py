"""Reading a scene's triangles as it renders, instances included."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Scene

from ...sim.base.errors import InputError
from ...sim.cfd.settings import CfdSettings
from ...sim.cfd.soups import PlacedTriangles
from ...sim.geometry.views import Area
from ...sim.rays import Snapshot
from ...sim.rays.cutouts import MASK_START, SOLID
from ...sim.world.labels import FIRST_PLANT_ID
from ..addon.properties import ensure_registered
from ..data import property_groups
from ..scenes.editing import import_model
from ..scenes.world import BlenderWorld
from ..terrain.terrain import is_streamed

_IMPORTED = ("scenes", "collections", "objects", "meshes", "materials", "images")
_EVERYWHERE = Area((-1e6, -1e6), (1e6, 1e6))


def cfd_settings(scene: Scene) -> CfdSettings:
    return property_groups.read(scene.sensorscape.cfd, CfdSettings, "CFD")


def scene_triangles(scene: Scene) -> list[PlacedTriangles]:
    """Returns the scene's triangles at time 0."""
    ensure_registered()
    if is_streamed(scene):
        raise InputError("A streamed terrain cannot be meshed. Crop it, and turn streamed off.")
    with closing(BlenderWorld(scene)) as world, world.seen_from("cfd", lambda _: _EVERYWHERE):
        return list(_triangles_of(world.snapshot(0.0)))


def file_triangles(path: Path, overrides: dict[str, Any]) -> list[PlacedTriangles]:
    """Returns a model's triangles, by importing it into a temporary scene."""
    ensure_registered()
    kinds = [getattr(bpy.data, name) for name in _IMPORTED]
    before = {block for kind in kinds for block in kind}
    try:
        import_model(path, scene := bpy.data.scenes.new(".Sensorscape"), **overrides)
        return scene_triangles(scene)
    finally:
        bpy.data.batch_remove({block for kind in kinds for block in kind} - before)


def _triangles_of(snapshot: Snapshot) -> Iterator[PlacedTriangles]:
    for batch in snapshot.batches:
        mesh, (placements, ids) = batch.mesh, batch.usable_placements()
        obj, lineage = bpy.data.objects.get(batch.source), [batch.source]
        while obj := obj and obj.parent:
            lineage.append(obj.name)
        slots = np.minimum(mesh.material_slots, len(batch.slot_materials) - 1)
        for slot in np.unique(slots):
            is_used, material = slots == slot, snapshot.materials[batch.slot_materials[slot]]
            is_cutout = mesh.cutouts and (mesh.cutouts.records[is_used, MASK_START] != SOLID).any()
            is_foliage = bool(is_cutout or (ids >= FIRST_PLANT_ID).any())
            names = tuple(filter(None, (material.name, *lineage))) or ("Object",)
            corners = mesh.vertices_m[mesh.triangles[is_used]]
            yield PlacedTriangles(corners, placements, names, is_foliage)
