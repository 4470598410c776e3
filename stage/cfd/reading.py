"""The scene's triangles as it renders, instances included."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Scene

from ...sim.base.errors import InputError
from ...sim.cfd.settings import CfdSettings
from ...sim.cfd.soups import PlacedTriangles, Soup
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


def scene_pieces(scene: Scene) -> list[PlacedTriangles]:
    """At time 0."""
    ensure_registered()
    if is_streamed(scene):
        raise InputError("A streamed terrain cannot be meshed. Crop it, and turn streamed off.")
    with closing(BlenderWorld(scene)) as world, world.seen_from("cfd", lambda _: _EVERYWHERE):
        return list(_pieces(world.snapshot(0.0)))


def file_pieces(path: Path, overrides: dict[str, Any]) -> list[PlacedTriangles]:
    """Through a scene of their own, which is gone afterwards."""
    ensure_registered()
    kinds = [getattr(bpy.data, name) for name in _IMPORTED]
    before = {block for kind in kinds for block in kind}
    try:
        import_model(path, scene := bpy.data.scenes.new(".Sensorscape"), **overrides)
        return scene_pieces(scene)
    finally:
        bpy.data.batch_remove({block for kind in kinds for block in kind} - before)


def scene_soup(scene: Scene, settings: CfdSettings) -> Soup:
    return Soup.of(scene_pieces(scene), settings.foliage == "solid")


def _pieces(snapshot: Snapshot) -> Iterator[PlacedTriangles]:
    for batch in snapshot.batches:
        mesh, (placements, ids) = batch.mesh, batch.usable_placements()
        obj, holders = bpy.data.objects.get(batch.source), [batch.source]
        while obj := obj and obj.parent:
            holders.append(obj.name)
        slots = np.minimum(mesh.material_slots, len(batch.slot_materials) - 1)
        for slot in np.unique(slots):
            is_own, material = slots == slot, snapshot.materials[batch.slot_materials[slot]]
            is_cut_out = bool(
                mesh.cutouts and (mesh.cutouts.records[is_own, MASK_START] != SOLID).any()
            )
            is_foliage = is_cut_out or bool((ids >= FIRST_PLANT_ID).any())
            names = tuple(filter(None, (material.name, *holders))) or ("Object",)
            yield PlacedTriangles(
                mesh.vertices_m[mesh.triangles[is_own]], placements, names, is_foliage
            )
