"""What plants and rigs stand on: the terrain, or an object of the user's."""

import dataclasses
from contextlib import closing
from typing import Any

import numpy as np
from bpy.types import Object, Scene

from ...sim.backends.ground import Ground
from ...sim.base.errors import InputError, suggest
from ...sim.landscape.ground import StreamedGround
from ...sim.rays import Snapshot
from ..data import caches
from ..reading.labelling import Labelling
from ..reading.snapshots import SnapshotReader
from .terrain import FILLED_SLOT, is_streamed, streamed_ground, terrain_object


class SceneGround(Ground):
    """The ground as it renders at time 0."""

    def __init__(self, scene: Scene) -> None:
        obj = ground_object(scene)
        with closing(SnapshotReader(scene, Labelling(scene), only=[obj])) as reader:
            batches = reader.at(0.0).batches
        if not batches:
            raise InputError(
                f"The ground object '{obj.name}' has no faces in a render. "
                "Choose a mesh, and let it show in renders."
            )
        # Here a hit's class says only whether the ground was made up to fill a hole.
        slots = np.arange(FILLED_SLOT + 2, dtype=np.uint32)
        filled = (slots == FILLED_SLOT) & (obj.sensorscape.cache == caches.TERRAIN)
        marks: dict[str, Any] = {
            "slot_classes": filled.astype(np.uint32),
            "slot_materials": 0 * slots,
        }
        super().__init__(Snapshot(tuple(dataclasses.replace(b, **marks) for b in batches)))

    def soil_height_m(self, places_m: np.ndarray) -> np.ndarray:
        """Like `height_m`, but NaN over filled holes too."""
        heights_m, hits = self.look_down(places_m)
        return np.where(hits.semantic == 0, heights_m, np.nan)


def scene_ground(scene: Scene) -> SceneGround | StreamedGround:
    if ground_object(scene).sensorscape.cache == caches.TERRAIN and is_streamed(scene):
        return streamed_ground(scene)
    return SceneGround(scene)


def ground_object(scene: Scene) -> Object:
    name = scene.sensorscape.ground
    if name and name not in scene.objects:
        names = scene.objects.keys()
        raise InputError(f"ground: the scene has no object '{name}'. {suggest(name, names)}")
    obj = scene.objects[name] if name else terrain_object(scene)
    if obj is None:
        raise InputError("There is no ground. Build a terrain, or name an object as ground.")
    return obj
