"""Scene data by reference: getting, setting, making and deleting what the allow-list has."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import bpy
import numpy as np
from mathutils import Color, Euler, Matrix, Quaternion, Vector

from ...sim import settings as kinds
from ...sim.base.errors import AccessError, GoneError, InputError, suggest, warn
from ...sim.live.references import Reference
from ...sim.mesh import solids
from ...sim.settings.kinds import Name
from ..data.meshes import new_mesh
from ..data.nodes import new_matte_material
from ..rigs import rigs
from ..rigs.sensor_groups import kind_of, settings_group
from .allowed import Property, allow_list, type_help, type_of
from .session import Session

_TRANSFORM = ("location", "rotation_euler", "rotation_quaternion", "matrix_world")
_HOMES = {
    "Object": "objects", "Mesh": "meshes", "Camera": "cameras", "Light": "lights",
    "Material": "materials", "Collection": "collections", "Scene": "scenes",
}  # fmt: skip
_MOST_OBJECTS = 200_000
_OUT_OF_REACH = "is not among the data that clients may reach."


class Reflection:
    def __init__(self, session: Session) -> None:
        self._session, self._is_evaluated = session, True

    def describe(self) -> dict[str, Any]:
        return {
            name: {
                "help": type_help(name),
                "properties": {key: [own.help, bool(own.set)] for key, own in properties.items()},
            }
            for name, properties in allow_list().items()
        }

    def members(self, kind: str) -> dict[str, Any]:
        """By name: the scene's objects, rigs or sensors, or the file's materials or collections."""
        scene = self._session.scene
        match kind:
            case "scene":
                return {scene.name: scene}
            case "objects":
                return dict(scene.objects.items())
            case "materials" | "collections":
                return {own.name: own for own in getattr(bpy.data, kind) if own.name[0] != "."}
            case "rigs":
                return {rigs.name_of(own): own.sensorscape.rig for own in rigs.rig_objects(scene)}
            case "sensors":
                return {
                    rigs.path_of(sensor): settings_group(sensor)
                    for rig in rigs.rig_objects(scene)
                    for sensor in rigs.sensor_objects(rig)
                    if settings_group(sensor)
                }
        raise AccessError(f"'{kind}' {_OUT_OF_REACH}")

    def member(self, kind: str, name: str) -> Any:
        found = (
            self._session.scene.objects.get(name)
            if kind == "objects"
            else self.members(kind).get(name)
        )
        if found is None:
            advice = suggest(name, list(self.members(kind))[:2000])
            raise InputError(f"There is no '{name}' among the {kind}. {advice}")
        return found

    def get(self, owners: Sequence[Any], key: str) -> list[Any]:
        if not self._is_evaluated and key in ("matrix_world", "dimensions"):
            bpy.context.view_layer.update()
            self._is_evaluated = True
        if key == "children" and len(owners) > 1 and type_of(owners[0]) == "Object":
            children = defaultdict(list)  # Blender would search all objects for each
            for obj in self._session.scene.objects:
                children[obj.parent].append(obj)
            return [self.exported(children[owner]) for owner in owners]
        getter = _property(owners[0], key).get if owners else None
        return [self.exported(getter(owner)) for owner in owners if getter]

    def set(self, owner: Any, key: str, value: Any) -> None:
        setter, holder = _property(owner, key).set, owner.id_data
        if not setter or holder.library:
            raise AccessError(f"{type_of(owner)}.{key} can only be read.")
        role = holder.sensorscape.role if isinstance(holder, bpy.types.Object) else "none"
        if moves_rig := role == "rig" and owner == holder and key in _TRANSFORM:
            self._session.pilots.take(rigs.name_of(holder))
        elif key in _TRANSFORM and holder.animation_data and holder.animation_data.action:
            warn(f"'{holder.name}' is animated, which overrides its {key}.")
        try:
            setter(owner, self.resolved(value) if isinstance(value, Reference) else value)
        except (TypeError, ValueError, OverflowError, RuntimeError) as error:
            raise InputError(f"{type_of(owner)}.{key} of '{holder.name}': {error}") from None
        self._is_evaluated = False
        is_setting = (
            owner != holder or role != "none" or type_of(owner) == "Camera" or key == "parent"
        )
        if moves_rig:
            self._session.pilots.adopt_moves()
        elif is_setting:  # a simulation reads those once
            self._session.invalidate()

    def new_object(
        self, name: str, vertices: Any = None, triangles: Any = None, size: Any = None
    ) -> Any:
        """A mesh, a box of some size, or else an empty."""
        if len(bpy.data.objects) >= _MOST_OBJECTS:
            raise InputError(
                f"The file has {_MOST_OBJECTS:,} objects, which is the limit. Delete some."
            )
        name, mesh = Name().check(name), None
        if size is not None:
            box = solids.box(np.array(size, np.float64).reshape(3))
            vertices, triangles = box.vertices, box.triangles
        if vertices is not None:
            places, numbers = np.array(vertices, np.float32), np.array(triangles, np.int64)
            is_shaped = places.shape[1:] == numbers.shape[1:] == (3,) and np.isfinite(places).all()
            if not (is_shaped and ((numbers >= 0) & (numbers < len(places))).all()):
                raise InputError(
                    "Give (N, 3) vertices, and (T, 3) triangles that number them from 0."
                )
            mesh = new_mesh(name, places, numbers)
            mesh.validate()
            mesh.shade_flat()
        obj = bpy.data.objects.new(name, mesh)
        self._session.scene.collection.objects.link(obj)
        return obj

    def new_copy(self, source: Any, name: str) -> Any:
        """It shares the source's mesh."""
        if (
            type_of(source) != "Object"
            or source.sensorscape.role != "none"
            or source.sensorscape.cache
        ):
            raise InputError("Only plain objects can be copied, and no rig, sensor or terrain.")
        obj = self.new_object(name)
        bpy.data.objects.remove(obj)
        obj = source.copy()
        obj.name, obj.sensorscape.label.use_id = name, False
        self._session.scene.collection.objects.link(obj)
        return obj

    def new_material(self, name: str, color: Sequence[float]) -> Any:
        return new_matte_material(Name().check(name), kinds.Color().check(color))[0]

    def delete(self, owner: Any) -> None:
        """An object with all that it carries, a rig, a sensor or a material."""
        block = owner.id_data
        if type_of(block) not in ("Object", "Material") or type_of(owner) in ("Label", "Planning"):
            raise AccessError(f"A {type_of(owner)} cannot be deleted.")
        objects = [block, *block.children_recursive] if type_of(block) == "Object" else []
        if any(obj.sensorscape.role != "none" or rigs.rig_of(obj) for obj in objects):
            self._session.invalidate()
        data = {obj.data for obj in objects if obj.data}
        bpy.data.batch_remove(objects or [block])
        bpy.data.batch_remove([own for own in data if not own.users])

    def exported(self, value: Any) -> Any:
        """Plain data, and references to what is allowed. Anything else is None."""
        if value is None or isinstance(value, str | int | float | np.ndarray):
            return value
        if isinstance(
            value, Vector | Euler | Quaternion | Color | Matrix | bpy.types.bpy_prop_array
        ):
            return np.array(value, np.float64)
        if isinstance(value, list | tuple | bpy.types.bpy_prop_collection):
            return [self.exported(own) for own in value]
        if not (name := type_of(value)):
            return None
        block = value.id_data
        if block == value and block.is_embedded_data:  # a scene's own collection
            return Reference(
                name,
                "Scene",
                self._session.scene.session_uid,
                self._session.scene.name,
                "collection",
            )
        path = "" if block == value else value.path_from_id()
        return Reference(name, name if not path else "Object", block.session_uid, block.name, path)

    def resolved(self, reference: Reference) -> Any:
        if not isinstance(reference, Reference) or reference.home not in _HOMES:
            raise AccessError("That is no reference to data that clients may reach.")
        blocks = getattr(bpy.data, _HOMES[reference.home])
        block = blocks.get(reference.name)
        if block is None or block.session_uid != reference.uid:
            block = next((own for own in blocks if own.session_uid == reference.uid), None)
        if block is None or block.name.startswith(".Sensorscape"):
            raise GoneError(
                f"'{reference.name}' was deleted, or another file was loaded. Look it up again."
            )
        if reference.path and reference.path not in _paths(block):
            raise AccessError(f"'{reference.path[:80]}' {_OUT_OF_REACH}")
        return block.path_resolve(reference.path) if reference.path else block


def _paths(block: Any) -> Iterable[str]:
    if isinstance(block, bpy.types.Scene):
        return ("collection",)
    if not isinstance(block, bpy.types.Object):
        return ()
    names = ["rig", "rig.planning"] if block.sensorscape.role == "rig" else [kind_of(block)]
    return [f"sensorscape.{name}" for name in ("label", *names) if name]


def _property(owner: Any, key: str) -> Property:
    properties = allow_list()[name := str(type_of(owner))]
    if key not in properties:
        raise AccessError(f"{name}.{key[:80]} {_OUT_OF_REACH} {suggest(key[:80], properties)}")
    return properties[key]
