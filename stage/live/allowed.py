"""All that a client can reach. Whatever is not named here does not exist for it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import bpy
import numpy as np

from ...sim import settings as kinds
from ...sim.rigs.settings import RigSettings
from ...sim.sensors.registry import SENSOR_TYPES
from ...sim.space.settings import PlanSettings
from ...sim.world.labels import ObjectLabel
from ..data import property_groups
from ..data.meshes import read_attribute
from ..reading.labelling import base_color, color_socket
from ..rigs.sensor_groups import MOUNT_KEYS

# Of Blender's own properties: those that may be set, and those that may only be read.
_NATIVE = {
    "Scene": ("", "name frame_current frame_start collection camera"),
    "Collection": ("hide_render", "name objects children"),
    "Object": (
        "name location rotation_euler rotation_quaternion rotation_mode scale matrix_world "
        "dimensions parent color hide_render hide_viewport active_material",
        "type data children",
    ),
    "Mesh": ("", "name materials"),
    "Camera": ("lens sensor_width shift_x shift_y clip_start clip_end", "name"),
    "Light": ("energy color", "name type"),
    "Material": ("name diffuse_color", ""),
}


@dataclass(frozen=True)
class Property:
    help: str
    get: Callable[[Any], Any]
    set: Callable[[Any, Any], None] | None = None


def type_of(value: Any) -> str | None:
    """Its name in the allow-list, if it has one."""
    if settings_type := getattr(value, "settings_type", None):
        return next((name for name, own in _settings_types().items() if own is settings_type), None)
    return next((name for name in _NATIVE if isinstance(value, getattr(bpy.types, name))), None)


def type_help(name: str) -> str:
    own = _settings_types().get(name)
    return str(own.__doc__ if own else getattr(bpy.types, name).bl_rna.description)


def allow_list() -> dict[str, dict[str, Property]]:
    """Returns the properties that clients may reach, by the names of their types."""
    return _allow_list(tuple(_settings_types().items()))


def _settings_types() -> dict[str, Any]:
    fixed = {"Label": ObjectLabel, "Rig": RigSettings, "Planning": PlanSettings}
    for kind, sensor_type in SENSOR_TYPES.items():
        # A plug-in must not take the name of one of Blender's types.
        is_taken = kind.title() in (*fixed, *_NATIVE)
        fixed[kind.title() + "Sensor" * is_taken] = sensor_type.settings_type
    return fixed


@cache
def _allow_list(settings_types: tuple[tuple[str, Any], ...]) -> dict[str, dict[str, Property]]:
    types = {
        name: {
            key: _native(name, key, key in settable.split())
            for key in f"{settable} {readable}".split()
        }
        for name, (settable, readable) in _NATIVE.items()
    }
    types |= {
        name: {entry.key: _setting(entry) for entry in _plain_entries(settings_type)}
        for name, settings_type in settings_types
    }
    types["Object"]["label"] = Property("Its id and class", lambda obj: obj.sensorscape.label)
    types["Rig"]["planning"] = Property("How it finds its way", lambda rig: rig.planning)
    types["Mesh"]["vertices"] = Property("(N, 3) places", _vertices, _move_vertices)
    types["Mesh"]["triangles"] = Property("(T, 3) numbers of vertices", _triangles)
    types["Material"]["color"] = Property(
        "That which it renders in, as linear RGB", base_color, _paint
    )
    return types


def _native(type_name: str, key: str, is_settable: bool) -> Property:
    declared = getattr(bpy.types, type_name).bl_rna.properties.get(key)

    def set_value(owner: Any, value: Any) -> None:
        if declared.type == "FLOAT":
            numbers = _finite(value)
            value = numbers.T.tolist()  # Blender takes a matrix by columns
        elif declared.type == "POINTER" and not (value is None or isinstance(value, bpy.types.ID)):
            raise TypeError(f"give a proxy of a {declared.fixed_type.name}, or None")
        setattr(owner, key, value)

    text = (declared.description or declared.name) if declared else f"Its {key}"
    return Property(text, lambda owner: getattr(owner, key), set_value if is_settable else None)


def _plain_entries(settings_type: Any) -> list[kinds.Declared]:
    """Leaves out paths, which are out of reach, and what Blender keeps elsewhere."""
    elsewhere = ("name", "object", *MOUNT_KEYS, *getattr(settings_type, "lens_keys", ()))
    return [
        entry
        for entry in kinds.declared(settings_type)
        if not isinstance(entry.kind, kinds.Section | kinds.Sections | kinds.Files)
        and entry.key not in elsewhere
    ]


def _setting(entry: kinds.Declared) -> Property:
    def set_value(group: Any, value: Any) -> None:
        value = None if value is None and entry.optional else entry.kind.check(value)
        property_groups.write_value(group, entry, value)

    text = f"{entry.help}: {entry.kind.describe()}"
    return Property(text, lambda group: property_groups.read_value(group, entry, ""), set_value)


def _finite(value: Any) -> np.ndarray:
    numbers = np.array(value, np.float64)
    if not (np.abs(numbers) < 1e30).all():
        raise ValueError("give finite numbers")
    return numbers


def _vertices(mesh: Any) -> np.ndarray:
    places = read_attribute(mesh, "position")
    return np.zeros((0, 3), np.float32) if places is None else places


def _move_vertices(mesh: Any, places: Any) -> None:
    if np.shape(places) != (len(mesh.vertices), 3):
        raise ValueError(f"give an array of the shape ({len(mesh.vertices)}, 3)")
    mesh.vertices.foreach_set("co", _finite(places).astype(np.float32).ravel())
    mesh.update()


def _triangles(mesh: Any) -> np.ndarray:
    numbers = np.empty((len(mesh.loop_triangles), 3), np.int32)
    mesh.loop_triangles.foreach_get("vertices", numbers.ravel())
    return numbers


def _paint(material: Any, color: Any) -> None:
    material.diffuse_color = (*kinds.Color().check(color), 1)
    if socket := color_socket(material):
        socket.default_value = material.diffuse_color
