"""A model is an empty that holds its settings and carries its parts."""

from typing import Any

import bpy
import numpy as np
from bpy.types import Object, Scene

from ...sim.base.errors import InputError
from ...sim.base.steps import Steps, aside, stepwise
from ...sim.geometry.poses import pose, rigid, roll_pitch_yaw_deg
from ...sim.models.settings import ModelSettings
from ...sim.motion.paths import WaypointPath
from ...sim.world.labels import ObjectLabel
from ..data import property_groups
from ..data.model_objects import model_objects
from ..data.property_groups import as_typed
from ..data.units import metres_per_unit, place
from ..rigs.animation import forget_path, key_path


@stepwise
def add_model(scene: Scene, settings: ModelSettings) -> Steps[Object]:
    """In a collection of its own."""
    from ...io_collada_simplify.model_files import read_model
    from .importing import add_objects

    if settings.name and settings.name in bpy.data.objects:
        raise InputError(f"model: the scene already has an object '{settings.name}'. Rename one.")
    model = yield from aside(
        "Reading the model", read_model, settings.file[0], settings.up_axis, settings.unit_m
    )
    if not (model.children or model.file):
        raise InputError(f"{settings.file[0]}: shows no geometry. Check that it is the right file.")
    name = settings.name or model.name
    matrix = pose(settings.position_m, settings.rotation_deg)
    if settings.above_ground and not settings.waypoints_m:
        matrix[2, 3] += _ground(scene).height_m(matrix[None, :2, 3])[0]
        if np.isnan(matrix[2, 3]):
            raise InputError(f"Model '{name}': its position is off the ground. Move it.")
    collection = bpy.data.collections.new(name)
    try:
        thing = add_objects(model, name, collection)
    except BaseException:
        bpy.data.collections.remove(collection)
        raise
    scene.collection.children.link(collection)
    place(thing, matrix, scene)
    thing.scale = (settings.scale / metres_per_unit(scene),) * 3
    thing.sensorscape.built_from = model.digest()
    property_groups.write(thing.sensorscape.model, settings)
    label = ObjectLabel(name=thing.name, id=settings.id, class_name=settings.class_name)
    property_groups.write(thing.sensorscape.label, label)
    return thing


def read_model_settings(scene: Scene, thing: Object) -> ModelSettings:
    group, unit_m = thing.sensorscape.model, metres_per_unit(scene)
    label = property_groups.read(thing.sensorscape.label, ObjectLabel, thing.name, name=thing.name)
    native: dict[str, Any] = {"id": label.id, "class_name": label.class_name}
    native["scale"] = min(max(as_typed(thing.scale[0] * unit_m), 1e-6), 1e6)
    if not group.waypoints_m:
        angles = roll_pitch_yaw_deg(rigid(np.array(thing.matrix_basis)))
        native["position_m"] = [as_typed(axis * unit_m) for axis in thing.location]
        native |= {"rotation_deg": [round(own, 4) + 0.0 for own in angles], "above_ground": False}
    name = thing.name.replace("/", "_")
    return property_groups.read(group, ModelSettings, f"Model '{thing.name}'", name=name, **native)


def key_model_paths(scene: Scene, duration_s: float) -> None:
    for thing in model_objects(scene):
        is_rig = thing.sensorscape.role == "rig"
        if thing.sensorscape.model.waypoints_m:
            _key_path(scene, thing, read_model_settings(scene, thing), duration_s)
        elif not is_rig:
            forget_path(thing)


def _key_path(scene: Scene, thing: Object, settings: ModelSettings, duration_s: float) -> None:
    ground_height = _ground(scene).height_m if settings.above_ground else None
    try:
        path = WaypointPath(settings.waypoints_m, settings.speed_m_s, duration_s, ground_height)
    except InputError as error:
        raise InputError(f"Model '{thing.name}': {error}") from None
    turn = pose((0, 0, 0), settings.rotation_deg)
    key_path(scene, thing, lambda times_s: path(times_s) @ turn, duration_s)


def _ground(scene: Scene) -> Any:
    from ..terrain.ground import scene_ground

    return scene_ground(scene)
