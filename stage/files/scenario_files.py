"""A scene as a scenario file."""

from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Object, Scene

from ...sim.base.errors import InputError, warn
from ...sim.base.files import StrPath, check_output_file
from ...sim.rigs.settings import RigSettings
from ...sim.settings.toml_files import save_settings
from ...sim.simulation.scenario import Scenario
from ...sim.world.labels import TERRAIN_CLASS, MaterialLabel, ObjectLabel
from ..data import caches, property_groups
from ..data.model_objects import SIMPLIFIED, is_model, model_of
from ..data.units import metres_per_unit
from ..daylight.daylight import is_our_sun
from ..gas.objects import gas_of
from ..rigs import rigs
from ..rigs.sensor_groups import require_plugins
from ..scenes.scenes import read_scenario


def save_scenario(path: StrPath, scene: Scene | None = None) -> Scenario:
    """Writes one that records as the scene does, and gives it.

    If the scene has more than a scenario can tell, such as meshes or keys of the user's, the
    scenario starts from the saved .blend file, in which models and gas then stay.
    """
    check_output_file(path := Path(path), (".toml",))
    scene = scene or bpy.context.scene
    require_plugins(scene)
    scenario = read_scenario(scene)
    carriers = list(zip(rigs.rig_objects(scene), scenario.rig, strict=True))
    untold = [own for own in scene.objects if not _can_be_told(own) or _is_edited(scene, own)]
    untold += _in_hidden_collections(scene)
    untold += [obj for obj, rig in carriers if not _can_stand_alone(obj, rig)]
    if not untold:
        scenario = replace(
            scenario,
            rig=tuple(_standing_alone(scene, obj, rig) for obj, rig in carriers),
            object=_object_labels(scene),
            material=_material_labels(scene),
        )
        if any(own.type == "LIGHT" and not is_our_sun(own) for own in scene.objects):
            warn(f"{path}: has a sun and a sky in place of the scene's own lights.")
    elif not bpy.data.filepath:
        raise InputError(
            f"'{untold[0].name}' is more than a scenario can tell. Save the .blend file first, "
            "and the scenario will start from it."
        )
    else:
        scenario = replace(scenario, scene=(bpy.data.filepath,), gas=(), model=())
        if bpy.data.is_dirty and not bpy.app.background:  # where 4.5 never resets it
            warn(f"{path}: starts from the saved .blend file. Save that too.")
    save_settings(scenario, path)
    return scenario


def _can_be_told(obj: Object) -> bool:
    if obj.sensorscape.cache:
        return bool(obj.sensorscape.cache != caches.BAKED)
    if rigs.is_sensor(obj):
        return rigs.is_fixed_to_rig(obj)
    if obj.sensorscape.role == "rig" and obj.type == "EMPTY":
        return True
    if is_model(obj) and obj.sensorscape.model.waypoints_m:
        return not obj.parent
    if _is_driven(obj) or (is_model(obj) and obj.parent):
        return False
    is_gas = gas_of(obj) and (obj.sensorscape.role == "gas" or obj.sensorscape.built_from)
    return bool(is_gas or model_of(obj) or obj.type in ("LIGHT", "CAMERA"))


def _is_edited(scene: Scene, obj: Object) -> bool:
    """In a way that its settings do not hold."""
    scale_m, own = np.multiply(obj.scale, metres_per_unit(scene)), obj.sensorscape
    if own.cache == caches.TERRAIN:
        is_in_place = not np.any([obj.location, obj.rotation_euler]) and np.allclose(scale_m, 1)
        return bool(obj.hide_render or obj.parent or _is_driven(obj) or not is_in_place)
    if own.role == "gas":
        return not np.allclose(obj.scale, 1)
    if is_model(obj) and not (scale_m[0] > 0 and np.allclose(scale_m / scale_m[0], 1)):
        return True
    if model_of(obj):
        return bool(obj.hide_render or obj.modifiers or obj.get(SIMPLIFIED))
    is_scenery = own.cache in (*caches.SCATTERED, caches.POWER, caches.GAS)
    is_wall = gas_of(obj) and obj.display_type != "WIRE" and own.built_from
    return bool(obj.hide_render and (is_scenery or is_wall))


def _in_hidden_collections(scene: Scene) -> list[Object]:
    layers, hidden = list(scene.view_layers[0].layer_collection.children), list[Object]()
    for layer in layers:
        layers += layer.children
        if layer.exclude or layer.collection.hide_render:
            hidden += layer.collection.all_objects
    return hidden


def _can_stand_alone(obj: Object, rig: RigSettings) -> bool:
    if is_model(obj):
        return True
    if obj.type != "EMPTY" or obj.parent or obj.constraints or rig.curve:
        return False
    is_level = np.allclose(np.array(obj.matrix_basis)[:3, :3], np.eye(3))
    return bool(rig.path_keys or (is_level and not _is_driven(obj)))


def _standing_alone(scene: Scene, obj: Object, rig: RigSettings) -> RigSettings:
    if is_model(obj):
        return replace(rig, object=obj.name)
    if rig.path_keys:
        return rig
    x, y, z = (property_groups.as_typed(own * metres_per_unit(scene)) for own in obj.location)
    return replace(rig, waypoints_m=((x, y, z),), above_ground=False)


def _is_driven(obj: Object) -> bool:
    keys = obj.animation_data
    return bool(obj.constraints or (keys and (keys.action or keys.drivers or keys.nla_tracks)))


def _object_labels(scene: Scene) -> tuple[ObjectLabel, ...]:
    """Of the terrain and of models' parts. A model has its own in its settings."""
    objects = [own for own in scene.objects if model_of(own) and not is_model(own)]
    labels = (
        property_groups.read(own.sensorscape.label, ObjectLabel, own.name, name=own.name)
        for own in (*objects, *caches.find(scene, caches.TERRAIN))
    )
    return tuple(own for own in labels if own.id or own.class_name not in ("", TERRAIN_CLASS))


def _material_labels(scene: Scene) -> tuple[MaterialLabel, ...]:
    slots = (slot for own in scene.objects for slot in own.material_slots if slot.material)
    labels = (
        property_groups.read(own.sensorscape, MaterialLabel, own.name, name=own.name)
        for own in dict.fromkeys(slot.material for slot in slots)
    )
    return tuple(own for own in labels if own != MaterialLabel(name=own.name))
