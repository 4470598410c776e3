"""ROS messages as rosbridge's JSON, for either version of ROS."""

import base64
from typing import Any

import numpy as np

from ...sim.base.errors import InputError, suggest
from ...sim.exports import ros_messages as ros

_IN_ROS_1 = {
    "builtin_interfaces/msg/Time": {"sec": "secs", "nanosec": "nsecs"},
    "sensor_msgs/msg/CameraInfo": {name: name.upper() for name in "dkrp"},
}


def type_name(name: str, version: str) -> str:
    return name if version == "2" else name.replace("/msg/", "/").replace("/srv/", "/")


def as_json(value: Any, version: str) -> Any:
    if kind := getattr(value, "__msgtype__", None):
        names = _IN_ROS_1.get(kind, {}) if version == "1" else {}
        fields = (name for name, _ in ros.typestore().fielddefs[kind][1])
        return {names.get(name, name): as_json(getattr(value, name), version) for name in fields}
    if isinstance(value, np.ndarray) and value.dtype == np.uint8:
        return base64.b64encode(value.data).decode()
    if isinstance(value, np.ndarray | list):
        return [as_json(own, version) for own in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not np.isfinite(value) else value


def numbers(message: dict[str, Any], axes: str = "xyz") -> list[Any]:
    """A field that is left out is zero, as rosbridge has it."""
    return [only(message, *axes).get(axis, float(axis == "w")) for axis in axes]


def only(message: dict[str, Any], *fields: str) -> dict[str, Any]:
    for name in message.keys() - fields:
        raise InputError(f"The message has a field '{name[:40]}'. {suggest(name[:40], fields)}")
    return message
