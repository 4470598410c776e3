"""Encodes a message as the length of a JSON header, that header, and the bytes of its arrays."""

import json
import math
import struct
from typing import Any

import numpy as np

from ..sim.base import errors
from ..sim.base.errors import InputError, SensorscapeError
from ..sim.live.references import Reference
from ..sim.samples.types import SAMPLE_TYPES, Sample, type_name

PATH, ROS_PATH = "/v1", "/ros"
MAX_REQUEST_BYTES = 16 << 20
MAX_ROSBRIDGE_BYTES = 10_000_000  # by default, rosbridge disconnects after a larger message
# What Python raises when a peer sends a value of the wrong type, shape or size.
VALUE_ERRORS = TypeError, ValueError, LookupError, AttributeError, OverflowError, RecursionError

_ALIGNMENT = 16
_DTYPES = {"|b1", "|u1", "|i1", "<u2", "<i2", "<u4", "<i4", "<u8", "<i8", "<f2", "<f4", "<f8"}
_dump_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def encode(message: Any) -> bytes:
    """Encodes JSON data that may also hold arrays, samples and references."""
    chunks: list[bytes | memoryview] = []
    size = 0

    def to_json(value: Any) -> Any:
        nonlocal size
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, Reference):
            return {"$": "ref", "ref": value}
        if isinstance(value, list | tuple | set):
            return list(map(to_json, value))
        if isinstance(value, dict):
            return {key: to_json(item) for key, item in value.items()}
        if isinstance(value, Sample):
            return {"$": type_name(type(value)), "arrays": to_json(dict(value))}
        if isinstance(value, np.generic):
            return value.item()
        array = np.asarray(value)
        if (dtype := array.dtype.newbyteorder("<").str) not in _DTYPES:
            name = type(value).__name__
            raise InputError(f"A {name} cannot be sent. Give numbers, text or arrays.")
        array, start = array.astype(dtype, "C", copy=False), size
        chunks.extend((array.reshape(-1).view(np.uint8).data, bytes(-array.nbytes % _ALIGNMENT)))
        size += array.nbytes + len(chunks[-1])
        return {"$": "array", "dtype": dtype, "shape": array.shape, "start": start}

    header = _dump_json(to_json(message)).encode()
    header += b" " * (-(len(header) + 4) % _ALIGNMENT)
    return b"".join([struct.pack("<I", len(header)), header, *chunks])


def decode(data: bytes | memoryview | str) -> dict[str, Any]:
    """Decodes a message, whose arrays are read-only views of `data`. Text is a header alone."""

    def from_json(table: dict[str, Any]) -> Any:
        match table.get("$"):
            case None:
                return table
            case "ref":
                reference = Reference(*table["ref"])
                if list(map(type, reference)) != [str, str, int, str, str]:
                    raise ValueError("a reference is malformed")
                return reference
            case "array":
                dtype, shape, start = table["dtype"], table["shape"], table["start"]
                if dtype not in _DTYPES or min([start, *shape]) < 0:
                    raise ValueError("an array has no usable type or shape")
                return np.frombuffer(body, dtype, math.prod(shape), start).reshape(shape)
        return SAMPLE_TYPES[table["$"]](table["arrays"])

    try:
        if isinstance(data, str):
            header, body = data, memoryview(b"")
        else:
            end = 4 + struct.unpack_from("<I", data)[0]
            header, body = str(data[4:end], "utf-8"), memoryview(data)[end:]
        message = json.loads(header, object_hook=from_json)
        if not isinstance(message, dict):
            raise ValueError("it is not a JSON object")
    except (*VALUE_ERRORS, struct.error) as error:
        reason = str(error)[:100]
        raise InputError(f"The message is malformed ({reason}). See docs/protocol.md.") from None
    return message


def error_to_json(error: SensorscapeError) -> dict[str, Any]:
    """Describes an error by its nearest class in `errors`, as a client knows no others."""
    details = {"nearest_m": error.nearest_m} if isinstance(error, errors.PlanError) else {}
    error_type = next(base for base in type(error).__mro__ if base.__module__ == errors.__name__)
    return {"type": error_type.__name__, "message": str(error), **details}


def error_from_json(fields: dict[str, Any]) -> SensorscapeError:
    """Rebuilds the server's error. An unknown type becomes an `InputError`."""
    error_type: Any = getattr(errors, fields["type"], None)
    if not (isinstance(error_type, type) and issubclass(error_type, SensorscapeError)):
        error_type = InputError
    error: SensorscapeError = error_type(fields["message"])
    if isinstance(error, errors.PlanError):
        error.nearest_m = fields.get("nearest_m")
    return error
