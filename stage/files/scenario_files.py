"""A scene as a scenario file."""

from dataclasses import replace
from pathlib import Path
from typing import Any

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
from ..data.checks import is_animated
from ..data.model_objects import is_model, model_of
from ..data.units import metres_per_unit
from ..daylight.daylight import is_our_sun
from ..features.feature import features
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
    untold = [obj for obj in scene.objects if not _is_reproduced(scene, obj)]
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
        in_file: dict[str, Any] = {key: () for feature in features() for key in feature.object_keys}
        scenario = replace(scenario, scene=(bpy.data.filepath,), **in_file)
        if bpy.data.is_dirty and not bpy.app.background:  # where 4.5 never resets it
            warn(f"{path}: starts from the saved .blend file. Save that too.")
    save_settings(scenario, path)
    return scenario


def _is_reproduced(scene: Scene, obj: Object) -> bool:
    """Tells whether a scenario without the .blend file would give this object as it is."""
    if rigs.is_sensor(obj):
        return rigs.is_fixed_to_rig(obj)
    if obj.sensorscape.role == "rig" and obj.type == "EMPTY" and not is_model(obj):
        return True
    for feature in reversed(features()):  # a later one's objects may belong to an earlier one's
        if (verdict := feature.reproduces(scene, obj)) is not None:
            return verdict
    return bool(obj.sensorscape.cache) or (obj.type in ("LIGHT", "CAMERA") and not is_animated(obj))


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
    return bool(rig.path_keys or (is_level and not is_animated(obj)))


def _standing_alone(scene: Scene, obj: Object, rig: RigSettings) -> RigSettings:
    if is_model(obj):
        return replace(rig, object=obj.name)
    if rig.path_keys:
        return rig
    x, y, z = (property_groups.short_float(own * metres_per_unit(scene)) for own in obj.location)
    return replace(rig, waypoints_m=((x, y, z),), above_ground=False)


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
