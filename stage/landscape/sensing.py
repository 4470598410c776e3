"""What sensors see of a landscape. Rays and renderers get the same scenery, so they agree."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from bpy.types import Collection, Object, Scene

from ...sim.base.memory import release_freed_memory
from ...sim.geometry.views import View
from ...sim.landscape.ground import colors_at
from ...sim.landscape.patches import Patch
from ...sim.landscape.scenery import Scenery
from ...sim.rays import Batch, Snapshot
from ...sim.vegetation.species import Plants
from ..data import caches
from ..reading.contents import Part
from ..reading.labelling import Labelling
from ..terrain.ground_meshes import show_patches, users_material
from ..terrain.terrain import is_streamed, terrain_object
from ..vegetation.plant_objects import show_plants
from .opening import open_landscape, streamed_objects
from .shapes import Shapes, sensed_object

_LOOK_AHEAD_S = 2.0
_SHOWN = "sensorscape_shown"


def has_scenery(scene: Scene) -> bool:
    return is_streamed(scene) or bool(caches.find(scene, *caches.SCENERY.kinds))


@dataclass(eq=False)
class _Sight:
    viewer: str
    scenery: Scenery
    serial: int
    patches: tuple[Patch, ...]
    plants: dict[int, Plants]  # by species, in the shapes of their levels
    shapes: Snapshot | None = None  # that the batches were made from
    batches: tuple[Batch, ...] = ()
    rest: Snapshot | None = None  # that the whole was made from
    whole: Snapshot | None = None


class SensedLandscape:
    """Close it after use."""

    def __init__(self, scene: Scene, labelling: Labelling) -> None:
        stored = caches.find(scene, caches.LEVELLED, caches.BAKED)
        self._landscape = open_landscape(scene, stored)
        self._holders = [*streamed_objects(scene), *stored]
        self._terrain: Object = terrain_object(scene)  # there is one if there are patches
        self._labelling = labelling
        self._shapes = Shapes(scene, labelling, self._holders, self._landscape.species)
        self._sights: dict[str, _Sight] = {}
        self._sight: _Sight | None = None
        self._serial = 0

    @contextmanager
    def seen_from(self, viewer: str, view: Callable[[float], View | None]) -> Iterator[None]:
        earlier = self._sight
        if now := view(0.0):
            scenery = self._landscape.scenery(viewer, now)
            if viewer not in self._sights or self._sights[viewer].scenery is not scenery:
                self._sights[viewer] = self._new_sight(viewer, scenery)
            self._sight = self._sights[viewer]
            if later := view(_LOOK_AHEAD_S):
                self._landscape.prepare(viewer, later)
        try:
            yield
        finally:
            self._sight = earlier

    def added_to(self, rest: Snapshot, time_s: float, serves_renderer: bool) -> Snapshot:
        shapes, sight = self._shapes.at(time_s, serves_renderer), self._sight
        animated = rest.animated or shapes.animated
        if sight is None:
            return Snapshot(rest.batches, rest.materials, animated)
        if sight.shapes is not shapes:
            sight.shapes, sight.batches, sight.whole = shapes, tuple(self._batches(sight)), None
        if sight.whole is None or sight.rest is not rest:
            batches, materials = rest.batches + sight.batches, tuple(self._labelling.materials)
            sight.rest, sight.whole = rest, Snapshot(batches, materials, animated, sight.viewer)
        return sight.whole

    def fill_collection(self, home: Collection) -> None:
        """Fills a renderer's collection with what is in sight."""
        sight, ground = self._sight, self._landscape.ground
        if sight is None or home.get(_SHOWN) == sight.serial:
            return
        if ground:
            show_patches(home, self._terrain, ground, sight.patches)
        objects = {obj.get(_SHOWN): obj for obj in home.objects}
        for number, holder in enumerate(self._holders):
            plants = sight.plants.get(number, Plants.joined([]))
            if number in objects:
                show_plants(objects[number], plants)
            else:
                thing = sensed_object(holder, f".{holder.name}", plants)
                thing[_SHOWN] = number
                home.objects.link(thing)
        home[_SHOWN] = sight.serial
        release_freed_memory()

    def ground_srgb(self, places_m: np.ndarray) -> np.ndarray:
        ground = self._landscape.ground
        is_draped = ground and self._sight and not users_material(self._terrain)
        patches = self._sight.patches if is_draped and self._sight else ()
        return colors_at(ground.pictures(patches) if ground else (), places_m)

    def close(self) -> None:
        self._landscape.close()
        self._shapes.close()

    def _new_sight(self, viewer: str, scenery: Scenery) -> _Sight:
        self._serial += 1
        plants = {
            number: own.at_distances(scenery.view.distances_m(*[own.positions_m] * 2), species)
            for number, (own, species) in enumerate(
                zip(scenery.plants, self._landscape.species, strict=True)
            )
            if not self._holders[number].hide_render
        }
        patches = scenery.patches if scenery.patches and not self._terrain.hide_render else ()
        return _Sight(viewer, scenery, self._serial, patches, plants)

    def _batches(self, sight: _Sight) -> Iterator[Batch]:
        labelling, terrain = self._labelling, self._terrain
        if sight.patches:
            part = Part(sight.patches[0].mesh, tuple(terrain.data.materials[:1]) or (None,))
            in_place = np.eye(4, dtype=np.float32)[None, :3]
            ids = np.array([labelling.object_id(terrain)], np.uint32)
            slots = labelling.slot_classes(terrain, part), labelling.slot_materials(part)
            yield from (Batch(patch.mesh, in_place, ids, *slots) for patch in sight.patches)
        for number, plants in sight.plants.items():
            labelling.note_clashes(plants.ids, f"a plant of '{self._holders[number].name}'")
            yield from self._shapes.batches(number, plants)
