"""What sensors see of a landscape. Rays and renderers get the same scenery, so they agree."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
from bpy.types import Collection, Object, Scene

from ...sim.base.memory import release_freed_memory
from ...sim.geometry.views import View
from ...sim.landscape.ground import colors_at
from ...sim.landscape.patches import Patch
from ...sim.landscape.scenery import Scenery
from ...sim.rays import Batch, Layer, LayeredSnapshot, Material, Snapshot
from ...sim.rays.textures import GroundPicture
from ...sim.vegetation.species import Plants
from ..data import caches
from ..reading.contents import Part
from ..reading.labelling import Labelling
from ..terrain.ground_meshes import ground_pictures, show_patches, users_material
from ..terrain.terrain import is_streamed, terrain_object
from ..vegetation.plant_objects import show_plants
from .opening import open_landscape, streamed_objects
from .shapes import PlantShapes, sensed_object

_LOOK_AHEAD_S = 2.0
_SHOWN = "sensorscape_shown"


def has_scenery(scene: Scene) -> bool:
    """Returns whether the scene has streamed ground, or plants that depend on the viewer."""
    return is_streamed(scene) or bool(caches.find(scene, *caches.SCENERY.kinds))


@dataclass(eq=False)
class _ViewerScenery:
    """What one viewer sees now, with the snapshot that was last made of it."""

    viewer: str
    scenery: Scenery
    serial: int  # tells a renderer's collection whether it shows this already
    patches: tuple[Patch, ...]
    plants: dict[int, Plants]  # by species, each with the shape of its level of detail
    imagery: tuple[GroundPicture, ...] | None = None  # of the patches, once rays need it
    shapes: Snapshot | None = None  # what `added` was made from
    added: Snapshot = Snapshot()  # the ground and the plants
    base: Snapshot | None = None  # the rest of the scene
    combined: Snapshot | None = None  # `base` and `added`


class SensedLandscape:
    """Adds each sensor's part of the landscape to snapshots and renders. Close it after use."""

    def __init__(self, scene: Scene, labelling: Labelling) -> None:
        stored = caches.find(scene, caches.LEVELLED, caches.BAKED)
        self._landscape = open_landscape(scene, stored)
        self._plant_objects = [*streamed_objects(scene), *stored]
        self._terrain: Object = terrain_object(scene)  # there is one if there are patches
        self._labelling = labelling
        self._shapes = PlantShapes(scene, labelling, self._plant_objects, self._landscape.species)
        self._by_viewer: dict[str, _ViewerScenery] = {}
        self._current: _ViewerScenery | None = None
        self._serials = itertools.count(1)

    @contextmanager
    def seen_from(self, viewer: str, view: Callable[[float], View | None]) -> Iterator[None]:
        """Makes a viewer the current one. See `SnapshotSource.seen_from`."""
        earlier = self._current
        if now := view(0.0):
            scenery = self._landscape.scenery(viewer, now)
            if viewer not in self._by_viewer or self._by_viewer[viewer].scenery is not scenery:
                self._by_viewer[viewer] = self._select_levels(viewer, scenery)
            self._current = self._by_viewer[viewer]
            if later := view(_LOOK_AHEAD_S):
                self._landscape.prepare(viewer, later)
        try:
            yield
        finally:
            self._current = earlier

    def added_to(self, base: Snapshot, time_s: float, serves_renderer: bool) -> Snapshot:
        """Returns a snapshot with the current viewer's ground and plants added."""
        shapes, seen = self._shapes.at(time_s, serves_renderer), self._current
        animated = base.animated or shapes.animated
        if seen is None:
            return LayeredSnapshot(base.still, base.moving, base.materials, animated)
        if seen.shapes is not shapes:
            seen.shapes, seen.combined = shapes, None
            seen.added = Snapshot(tuple(self._batches(seen)))
        if seen.combined is None or seen.base is not base:
            if seen.combined and seen.base and seen.base.still is base.still:
                still = seen.combined.still
            else:
                still = Layer(base.still.batches + seen.added.still.batches)
            moving = Layer(base.moving.batches + seen.added.moving.batches)
            materials, seen.base = self._materials(seen), base
            seen.combined = LayeredSnapshot(still, moving, materials, animated, seen.viewer)
        return seen.combined

    def fill_collection(self, collection: Collection) -> None:
        """Fills a renderer's collection with what the current viewer sees."""
        seen, ground = self._current, self._landscape.ground
        if seen is None or collection.get(_SHOWN) == seen.serial:
            return
        if ground:
            show_patches(collection, self._terrain, ground, seen.patches)
        objects = {obj.get(_SHOWN): obj for obj in collection.objects}
        for number, plant_object in enumerate(self._plant_objects):
            plants = seen.plants.get(number, Plants.joined([]))
            if number in objects:
                show_plants(objects[number], plants)
            else:
                obj = sensed_object(plant_object, f".{plant_object.name}", plants)
                obj[_SHOWN] = number
                collection.objects.link(obj)
        collection[_SHOWN] = seen.serial
        release_freed_memory()

    def ground_srgb(self, places_m: np.ndarray) -> np.ndarray:
        """Returns the imagery's (N, 3) colours at the places, as `colors_at` does."""
        seen, ground = self._current, self._landscape.ground
        patches = seen.patches if ground and seen and not users_material(self._terrain) else ()
        return colors_at(ground.pictures(patches) if ground else (), places_m)

    def close(self) -> None:
        self._landscape.close()
        self._shapes.close()

    def _select_levels(self, viewer: str, scenery: Scenery) -> _ViewerScenery:
        shown = {}
        for number, plants in enumerate(scenery.plants):
            if not self._plant_objects[number].hide_render:
                distances_m = scenery.view.distances_m(plants.positions_m, plants.positions_m)
                shown[number] = plants.at_distances(distances_m, self._landscape.species[number])
        patches = scenery.patches if scenery.patches and not self._terrain.hide_render else ()
        return _ViewerScenery(viewer, scenery, next(self._serials), patches, shown)

    def _materials(self, seen: _ViewerScenery) -> tuple[Material, ...]:
        """Returns the scene's materials, where the terrain's has the pictures of the patches."""
        labelling, ground = self._labelling, self._landscape.ground
        materials = list(labelling.materials)
        if (
            labelling.textures.is_on
            and ground
            and seen.patches
            and not users_material(self._terrain)
        ):
            if seen.imagery is None:
                seen.imagery = ground_pictures(ground.pictures(seen.patches))
            for index in set(seen.added.batches[0].slot_materials.tolist()) - {0}:
                materials[index] = replace(materials[index], imagery=seen.imagery)
        return tuple(materials)

    def _batches(self, seen: _ViewerScenery) -> Iterator[Batch]:
        labelling, terrain = self._labelling, self._terrain
        if seen.patches:
            part = Part(seen.patches[0].mesh, tuple(terrain.data.materials[:1]) or (None,))
            in_place = np.eye(4, dtype=np.float32)[None, :3]
            ids = np.array([labelling.object_id(terrain)], np.uint32)
            slots = labelling.slot_classes(terrain, part), labelling.slot_materials(part)
            yield from (Batch(patch.mesh, in_place, ids, *slots) for patch in seen.patches)
        for number, plants in seen.plants.items():
            labelling.note_clashes(plants.ids, f"a plant of '{self._plant_objects[number].name}'")
            yield from self._shapes.batches(number, plants)
