"""Converts ROS messages to and from rosbridge's JSON, for ROS 1 or ROS 2."""

import base64
import json
import uuid
from typing import Any

import numpy as np

from ...sim.base.errors import InputError, suggest
from ...sim.exports import ros_messages as ros

_ROS_1_FIELD_NAMES = {
    "builtin_interfaces/msg/Time": {"sec": "secs", "nanosec": "nsecs"},
    "sensor_msgs/msg/CameraInfo": {name: name.upper() for name in "dkrp"},
}


def type_name(name: str, version: str) -> str:
    """Returns the name that a ROS 2 type has in the given version of ROS."""
    return name if version == "2" else name.replace("/msg/", "/")


def to_json(value: Any, version: str) -> Any:
    """Converts a `rosbags` message. Bytes become base64, and NaN and infinity become null."""
    if message_type := getattr(value, "__msgtype__", None):
        renamed = _ROS_1_FIELD_NAMES.get(message_type, {}) if version == "1" else {}
        fields = (name for name, _ in ros.typestore().fielddefs[message_type][1])
        return {renamed.get(name, name): to_json(getattr(value, name), version) for name in fields}
    if isinstance(value, np.ndarray) and value.dtype == np.uint8:
        return base64.b64encode(value.data).decode()
    if isinstance(value, np.ndarray | list):
        return [to_json(item, version) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not np.isfinite(value) else value


def fragments(text: str, length: int) -> list[str]:
    """Splits the text of an operation into `fragment` operations of `length` characters each."""
    pieces = [text[start : start + length] for start in range(0, len(text), length)]
    # A rosbridge server keeps the fragments of all its clients in one table.
    fields = {"op": "fragment", "id": uuid.uuid4().hex, "total": len(pieces)}
    return [json.dumps(fields | {"num": num, "data": data}) for num, data in enumerate(pieces)]


def read_vectors(message: dict[str, Any], **axes_by_field: str) -> list[list[Any]]:
    """Returns the vectors of a twist or a pose. What is left out is 0, or 1 for a `w`."""
    _refuse_other_fields(message, *axes_by_field)
    vectors = []
    for field, axes in axes_by_field.items():
        _refuse_other_fields(vector := message.get(field, {}), *axes)
        vectors.append([vector.get(axis, float(axis == "w")) for axis in axes])
    return vectors


def _refuse_other_fields(message: dict[str, Any], *fields: str) -> None:
    for name in message.keys() - fields:
        raise InputError(f"The message has a field '{name[:40]}'. {suggest(name[:40], fields)}")
