"""Messages as binary frames: the length of a JSON head, that head, and its arrays' bytes."""

import json
import math
import struct
from typing import Any

import numpy as np

from ..sim.base import errors
from ..sim.base.errors import InputError, SensorscapeError
from ..sim.live.references import Reference
from ..sim.samples.types import SAMPLE_TYPES, Sample, type_name

VERSION = 1
PATH, ROS_PATH = f"/v{VERSION}", "/ros"
MOST_REQUEST_BYTES = 16 << 20

Parts = list[bytes | memoryview]

_ALIGNMENT = 16
_DTYPES = {"|b1", "|u1", "|i1", "<u2", "<i2", "<u4", "<i4", "<u8", "<i8", "<f2", "<f4", "<f8"}
_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_MALFORMED = (ValueError, TypeError, LookupError, OverflowError, RecursionError, struct.error)


def encode(message: Any) -> bytes:
    return b"".join(encoded_parts(message))


def encoded_parts(message: Any) -> Parts:
    """Those of samples, which never change, share their memory."""
    parts: Parts = []
    size = 0

    def plain(value: Any, is_lasting: bool = False) -> Any:
        nonlocal size
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, Reference):
            return {"$": "ref", "ref": value}
        if isinstance(value, list | tuple | set):
            return [plain(own) for own in value]
        if isinstance(value, dict):
            return {key: plain(own) for key, own in value.items()}
        if isinstance(value, Sample):
            arrays = {key: plain(own, is_lasting=True) for key, own in value.items()}
            return {"$": type_name(type(value)), "arrays": arrays}
        if isinstance(value, np.generic):
            return value.item()
        array = np.asarray(value)
        if (dtype := array.dtype.newbyteorder("<").str) not in _DTYPES:
            raise InputError(
                f"A {type(value).__name__} cannot be sent. Give numbers, text or arrays."
            )
        array, start = array.astype(dtype, "C", copy=not is_lasting), size
        parts.extend((array.reshape(-1).view(np.uint8).data, bytes(-array.nbytes % _ALIGNMENT)))
        size += array.nbytes + len(parts[-1])
        return {"$": "array", "dtype": dtype, "shape": array.shape, "start": start}

    head = _to_json(plain(message)).encode()
    head += b" " * (-(len(head) + 4) % _ALIGNMENT)
    return [struct.pack("<I", len(head)) + head, *parts]


def decode(data: bytes | memoryview | str) -> dict[str, Any]:
    """A text frame is a head alone. Arrays are read-only views of the data."""

    def revived(table: dict[str, Any]) -> Any:
        match table.get("$"):
            case None:
                return table
            case "ref":
                reference = Reference(*table["ref"])
                if list(map(type, reference)) != [str, str, int, str, str]:
                    raise ValueError("a reference is malformed")
                return reference
            case "array":
                if table["dtype"] not in _DTYPES or min([table["start"], *table["shape"]]) < 0:
                    raise ValueError("an array has no usable type or shape")
                values = np.frombuffer(
                    body, table["dtype"], math.prod(table["shape"]), table["start"]
                )
                return values.reshape(table["shape"])
        return SAMPLE_TYPES[table["$"]](table["arrays"])

    try:
        if isinstance(data, str):
            head, body = data, memoryview(b"")
        else:
            end = 4 + struct.unpack_from("<I", data)[0]
            head, body = str(data[4:end], "utf-8"), memoryview(data)[end:]
        message = json.loads(head, object_hook=revived)
        if not isinstance(message, dict):
            raise ValueError("it is no JSON object")
    except (*_MALFORMED, AttributeError) as error:
        raise InputError(
            f"The message is malformed ({str(error)[:100]}). See the protocol's page."
        ) from None
    return message


def error_facts(error: SensorscapeError) -> dict[str, Any]:
    nearest = {"nearest_m": error.nearest_m} if isinstance(error, errors.PlanError) else {}
    kind = next(own for own in type(error).__mro__ if own.__module__ == errors.__name__)
    return {"type": kind.__name__, "message": str(error), **nearest}


def error_from(facts: dict[str, Any]) -> SensorscapeError:
    kind: Any = getattr(errors, facts["type"], None)
    if not (isinstance(kind, type) and issubclass(kind, SensorscapeError)):
        kind = InputError
    error: SensorscapeError = kind(facts["message"])
    if isinstance(error, errors.PlanError):
        error.nearest_m = facts.get("nearest_m")
    return error
