"""The remote calls that read, change, add and delete the scene data in the allow-list."""

from collections import defaultdict
from contextlib import suppress
from typing import Any

import bpy
import numpy as np

from ...sim.base.errors import AccessError, InputError, suggest, warn
from ...sim.live.references import Reference
from ...sim.mesh import solids
from ...sim.rigs.settings import RigSettings
from ...sim.sensors.registry import SENSOR_TYPES
from ...sim.settings import Choice, Color, Name
from ...sim.settings.declaration import checked
from ...sim.settings.kinds import POSITION
from ...sim.settings.tables import from_table, paths_in
from ..data.meshes import new_mesh
from ..data.nodes import new_matte_material
from ..rigs import rigs
from ..rigs.sensor_groups import settings_group
from .allow_list import NOT_ALLOWED, allowed_property, type_name_of
from .references import for_client, reference_to, resolve
from .session import Session

_TRANSFORM_KEYS = ("location", "rotation_euler", "rotation_quaternion", "matrix_world")
_MAX_OBJECTS, _MAX_READ_KEYS = 200_000, 32


class SceneCalls:
    """Each public method is one remote call, so any client can run it."""

    def __init__(self, session: Session) -> None:
        self.session, self._is_evaluated = session, True

    def members(self, kind: str, keys: list[str] | None = None) -> dict[str, Any]:
        """Returns the names and references of all members of a kind, or else some properties."""
        members = self._members(kind)
        owners = list(members.values())
        if keys is None:
            return {"names": list(members), "references": for_client(owners)}
        return {key: _stack(self._read(owners, key)) for key in keys[:_MAX_READ_KEYS]}

    def member(self, kind: str, name: str) -> Reference:
        members = self.session.scene.objects if kind == "objects" else self._members(kind)
        if (member := members.get(name)) is None:
            advice = suggest(name, list(members.keys())[:2000])
            raise InputError(f"There is no '{name}' among the {kind}. {advice}")
        return reference_to(member)

    def get(self, owner: Reference, key: str) -> Any:
        return self._read([resolve(owner)], key)[0]

    def set(self, owner: Reference, key: str, value: Any) -> None:
        """Sets a property. Moving a rig's object steers the rig."""
        data = resolve(owner)
        setter, block, type_name = allowed_property(data, key).set, data.id_data, type_name_of(data)
        if not setter or block.library:
            raise AccessError(f"{type_name}.{key} can only be read.")
        role = block.sensorscape.role if isinstance(block, bpy.types.Object) else "none"
        if moves_rig := role == "rig" and data == block and key in _TRANSFORM_KEYS:
            self.session.steering.take(rigs.name_of(block))
        elif key in _TRANSFORM_KEYS and block.animation_data and block.animation_data.action:
            warn(f"'{block.name}' is animated, which overrides its {key}.")
        try:
            setter(data, resolve(value) if isinstance(value, Reference) else value)
        except (TypeError, ValueError, OverflowError, RuntimeError) as error:
            raise InputError(f"{type_name}.{key} of '{block.name}': {error}") from None
        self._is_evaluated = False
        if moves_rig:
            self.session.steering.adopt_moves()
        elif data != block or role != "none" or type_name == "Camera" or key == "parent":
            self.session.invalidate()  # a simulation reads these only when it opens

    def new_object(self, name: str, **shape: Any) -> Reference:
        """Adds a box of a `size`, a mesh of `vertices` and `triangles`, or else an empty."""
        name = _new_object_name(name)
        obj = bpy.data.objects.new(name, _mesh_of(name, **shape))
        self.session.scene.collection.objects.link(obj)
        return reference_to(obj)

    def new_copy(self, source: Reference, name: str) -> Reference:
        """Adds a copy of an object, which shares its mesh."""
        obj = resolve(source)
        if type_name_of(obj) != "Object" or obj.sensorscape.role != "none" or obj.sensorscape.cache:
            raise InputError("Only plain objects can be copied, and no rig, sensor or terrain.")
        name, copy = _new_object_name(name), obj.copy()
        copy.name, copy.sensorscape.label.use_id = name, False
        self.session.scene.collection.objects.link(copy)
        return reference_to(copy)

    def new_material(self, name: str, color: Any) -> Reference:
        return reference_to(new_matte_material(Name().check(name), Color().check(color))[0])

    def new_rig(self, settings: dict[str, Any]) -> None:
        rigs.add_rig(self.session.scene, _settings_without_files(RigSettings, settings))
        self.session.invalidate()

    def new_sensor(self, rig: str, kind: str, settings: dict[str, Any]) -> None:
        sensor_type = SENSOR_TYPES[checked("kind", Choice(tuple(SENSOR_TYPES)), kind)]
        new = _settings_without_files(sensor_type.settings_type, settings)
        if f"{rig}/{new.name}".casefold() in map(str.casefold, self._members("sensors")):
            raise InputError(f"Rig '{rig}' has a sensor '{new.name}' already. Choose another name.")
        rigs.add_sensor(self.session.scene, self.session.rig_object(rig), new)
        self.session.invalidate()

    def delete(self, owner: Reference) -> None:
        """Deletes a material, or an object, a rig or a sensor with all of its children."""
        block, type_name = (data := resolve(owner)).id_data, type_name_of(data)
        if type_name_of(block) not in ("Object", "Material") or type_name in ("Label", "Planning"):
            raise AccessError(f"A {type_name} cannot be deleted.")
        objects = [block, *block.children_recursive] if type_name_of(block) == "Object" else []
        if any(obj.sensorscape.role != "none" or rigs.rig_of(obj) for obj in objects):
            self.session.invalidate()
        object_data = {obj.data for obj in objects if obj.data}
        bpy.data.batch_remove(objects or [block])
        bpy.data.batch_remove([unused for unused in object_data if not unused.users])

    def _members(self, kind: str) -> dict[str, Any]:
        """Returns the scene's objects, rigs or sensors, or the file's materials or collections."""
        scene = self.session.scene
        match kind:
            case "scene":
                return {scene.name: scene}
            case "objects":
                return dict(scene.objects.items())
            case "materials" | "collections":
                blocks = getattr(bpy.data, kind)
                return {block.name: block for block in blocks if not block.name.startswith(".")}
            case "rigs":
                return {rigs.name_of(obj): obj.sensorscape.rig for obj in rigs.rig_objects(scene)}
            case "sensors":
                return {
                    rigs.path_of(sensor): settings_group(sensor)
                    for rig in rigs.rig_objects(scene)
                    for sensor in rigs.sensor_objects(rig)
                    if settings_group(sensor)  # which is None if its plug-in is missing
                }
        raise AccessError(f"'{kind}' {NOT_ALLOWED}")

    def _read(self, owners: list[Any], key: str) -> list[Any]:
        """Returns one property of several owners, which are all of the same type."""
        if not self._is_evaluated and key in ("matrix_world", "dimensions"):
            bpy.context.view_layer.update()
            self._is_evaluated = True
        if key == "children" and len(owners) > 1 and type_name_of(owners[0]) == "Object":
            children = defaultdict(list)  # `Object.children` would search all objects each time
            for obj in self.session.scene.objects:
                children[obj.parent].append(obj)
            return [for_client(children[owner]) for owner in owners]
        getter = allowed_property(owners[0], key).get if owners else None
        return [for_client(getter(owner)) for owner in owners if getter]


def _stack(values: list[Any]) -> Any:
    return np.array(values) if values and isinstance(values[0], np.ndarray) else values


def _new_object_name(name: str) -> str:
    """Checks that the file has room for one more object, and returns its checked name."""
    if len(bpy.data.objects) >= _MAX_OBJECTS:
        raise InputError(f"The file has {_MAX_OBJECTS:,} objects, which is the limit. Delete some.")
    return Name().check(name)


def _mesh_of(name: str, vertices: Any = None, triangles: Any = None, size: Any = None) -> Any:
    if size is not None:
        if vertices is not None or triangles is not None:
            raise InputError("Give either the size of a box, or vertices and triangles.")
        box = solids.box(np.array(checked("size", POSITION, size)))
        vertices, triangles = box.vertices, box.triangles
    if vertices is None and triangles is None:
        return None
    vertices, triangles = (
        _rows_of_three("vertices", vertices),
        _rows_of_three("triangles", triangles),
    )
    if ((triangles < 0) | (triangles >= len(vertices)) | (triangles % 1 != 0)).any():
        raise InputError(
            f"triangles: must number the vertices from 0, with whole numbers below {len(vertices)}."
        )
    vertices, triangles = vertices.astype(np.float32), triangles.astype(np.int64)
    mesh = new_mesh(name, vertices, triangles)
    mesh.validate()
    mesh.shade_flat()
    return mesh


def _rows_of_three(name: str, rows: Any) -> np.ndarray:
    advice = "A mesh needs (N, 3) vertices, and (T, 3) triangles that number them from 0."
    if rows is None:
        raise InputError(f"{name}: are missing. {advice}")
    with suppress(TypeError, ValueError):
        array = np.array(rows, np.float64)
        if array.shape[1:] == (3,) and (np.abs(array) <= np.finfo(np.float32).max).all():
            return array
    raise InputError(f"{name}: are not rows of three finite numbers. {advice}")


def _settings_without_files(settings_type: Any, table: dict[str, Any]) -> Any:
    if paths_in(settings := from_table(settings_type, table)):
        raise AccessError("A client cannot name a file in settings. Load a scenario that has it.")
    return settings
