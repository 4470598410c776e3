"""What plants and rigs stand on: the terrain, or an object of the user's."""

from contextlib import closing
from dataclasses import replace
from functools import cache

import numpy as np
from bpy.types import Object, Scene

from ...sim.backends.ground import Ground
from ...sim.base.errors import InputError
from ...sim.landscape.ground import StreamedGround
from ...sim.rays import Snapshot
from ..data import caches
from ..data.checks import find_named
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
        classes, materials = filled.astype(np.uint32), 0 * slots
        marked = (replace(b, slot_classes=classes, slot_materials=materials) for b in batches)
        super().__init__(Snapshot(tuple(marked)))

    def soil_height_m(self, places_m: np.ndarray) -> np.ndarray:
        """Returns the heights as `height_m` does, but with NaN over filled holes too."""
        heights_m, hits = self.look_down(places_m)
        return np.where(hits.semantic == 0, heights_m, np.nan)


class LazyGround:
    """Reads the ground when a height is first asked for, and then keeps it for many objects."""

    def __init__(self, scene: Scene) -> None:
        self._ground = cache(lambda: scene_ground(scene))

    def height_m(self, places_m: np.ndarray) -> np.ndarray:
        return self._ground().height_m(places_m)


def scene_ground(scene: Scene) -> SceneGround | StreamedGround:
    if ground_object(scene).sensorscape.cache == caches.TERRAIN and is_streamed(scene):
        return streamed_ground(scene)
    return SceneGround(scene)


def ground_object(scene: Scene) -> Object:
    name = scene.sensorscape.ground
    obj = find_named(scene.objects, name, "ground") if name else terrain_object(scene)
    if obj is None:
        raise InputError("There is no ground. Build a terrain, or name an object as ground.")
    return obj
