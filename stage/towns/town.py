"""Building the scene's town, with level ground beneath it if the scene has no other."""

import bpy
import numpy as np
import shapely
from bpy.types import Object, Scene

from ...sim.base.errors import InputError
from ...sim.base.steps import Steps, run_in_thread, stepwise
from ...sim.maps.georeference import Georeference
from ...sim.towns.reading.shapes import polygons_of
from ...sim.towns.settings import BUILDING_CLASS, OpenStreetMapSettings
from ...sim.towns.town import Town, make_town
from ...sim.world.labels import ObjectLabel
from ..data import caches, property_groups
from ..terrain import terrain
from ..terrain.ground import scene_ground
from .buildings import add_building, building_objects, footprints
from .materials import finish_material


def town_settings(scene: Scene) -> OpenStreetMapSettings:
    group = scene.sensorscape.openstreetmap
    return property_groups.read(group, OpenStreetMapSettings, "OpenStreetMap")


def town_digests(scene: Scene) -> set[str | None]:
    """Returns what the buildings were built from: one digest, or none without a town."""
    return {caches.built_from(scene, obj) for obj in building_objects(scene)}


def is_town_stale(scene: Scene) -> bool:
    return town_digests(scene) != ({_digest(scene)} if town_settings(scene) else set())


@stepwise
def build_town(scene: Scene) -> Steps[None]:
    """Replaces the town, or without a map removes it. If that fails, the old one stays."""
    town, is_level = None, _has_no_ground(scene)
    if settings := town_settings(scene):
        place = _georeference(scene, settings.map[0])
        height_m = None if is_level else scene_ground(scene).height_m
        town = yield from run_in_thread("Building the town", make_town, settings, place, height_m)
    if town and is_level:
        terrain.build_level_terrain(scene, town.bounds_m, town.georeference, _digest(scene))
    elif terrain.is_level(scene):
        caches.remove(caches.find(scene, caches.TERRAIN))
    _replace_buildings(scene, town)


def cleared_areas(scene: Scene) -> list[list[np.ndarray]]:
    """Returns the rings of each polygon that plants keep out of."""
    if not len(shapes := footprints(scene)):
        return []
    wider = shapely.buffer(shapes, town_settings(scene).clearance_m, quad_segs=2)
    polygons = (polygon for shape in wider for polygon in polygons_of(shape))
    return [list(map(shapely.get_coordinates, shapely.get_rings(p))) for p in polygons]


def changed_labels(scene: Scene) -> list[ObjectLabel]:
    """Returns the labels of the buildings to which the user has given an id or another class."""
    return [
        property_groups.read(label, ObjectLabel, obj.name, name=obj.name)
        for obj in building_objects(scene)
        if (label := obj.sensorscape.label).use_id or label.class_name != BUILDING_CLASS
    ]


def _has_no_ground(scene: Scene) -> bool:
    has_terrain = terrain.terrain_object(scene) and not terrain.is_level(scene)
    return not (scene.sensorscape.ground or has_terrain)


def _georeference(scene: Scene, map_name: str) -> Georeference | None:
    """Returns the scene's place on the Earth, or None if the map is to give it."""
    if _has_no_ground(scene) and terrain.terrain_settings(scene):
        raise InputError("The town needs its terrain first. Press Build Terrain.")
    is_mapped = terrain.terrain_object(scene) and not terrain.is_level(scene)
    place = terrain.georeference(scene) if is_mapped else terrain.origin_georeference(scene)
    if place and place.crs:
        return place
    if not _has_no_ground(scene):
        raise InputError(
            f"{map_name}: cannot be placed, as the ground has no CRS. Give the longitude and "
            "latitude of the scene's origin as origin_lonlat."
        )
    return None


def _digest(scene: Scene) -> str:
    obj = None if terrain.is_level(scene) else terrain.terrain_object(scene)
    place = terrain.georeference(scene) if obj else terrain.origin_georeference(scene)
    ground = scene.sensorscape.ground, obj and obj.sensorscape.built_from
    return caches.digest(town_settings(scene), ground, place and place.to_json())


def _replace_buildings(scene: Scene, town: Town | None) -> None:
    buildings, labels = town.buildings if town else [], changed_labels(scene)
    finishes = dict.fromkeys(finish for entry in buildings for finish in entry.mesh.finishes)
    materials = {finish: finish_material(finish) for finish in finishes}
    keeper = bpy.data.meshes.new("")  # so that the materials outlast the old buildings
    for material in materials.values():
        keeper.materials.append(material)
    caches.remove(building_objects(scene))
    bpy.data.meshes.remove(keeper)
    if not buildings:
        caches.move_to_collection(scene, caches.TOWN)
        return
    collection, digest = caches.ensure_collection(scene, caches.TOWN), _digest(scene)
    objects: dict[str, Object] = {}
    # Blender keeps its data sorted by name, so any other order takes quadratic time.
    for building in sorted(buildings, key=lambda building: building.osm_id.lower()):
        obj = add_building(scene, collection, building, materials, digest)
        objects[obj.name] = obj
    for label in (label for label in labels if label.name in objects):
        property_groups.write(objects[label.name].sensorscape.label, label)
