"""STL files, binary or text."""

import re
from pathlib import Path

import numpy as np

from ..base.errors import InputError
from ..base.files import read_bytes
from .textured import area_vectors, normalised

MAX_STL_BYTES = 1 << 30
_RECORD = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
_VERTEX = re.compile(rb"(?i)^[ \t]*vertex[ \t]+(\S+)[ \t]+(\S+)[ \t]+(\S+)", re.MULTILINE)


def read_stl(path: Path) -> np.ndarray:
    """Returns the (T, 3, 3) corners of the triangles of all solids in the file."""
    data = read_bytes(path, MAX_STL_BYTES)
    # A binary file may start with "solid" too, so its size decides.
    if len(data) == 84 + _RECORD.itemsize * int.from_bytes(data[80:84], "little"):
        numbers = np.frombuffer(data, _RECORD, offset=84)["corners"].ravel()
    elif b"endsolid" in data[-1024:].lower():
        try:
            numbers = np.array(_VERTEX.findall(data.replace(b",", b".")), float).ravel()
        except ValueError:
            numbers = np.full(1, np.nan)
    else:
        raise InputError(f"{path}: is truncated, or is not an STL file. Export it again.")
    if not len(numbers) or len(numbers) % 9 or not (np.abs(numbers) < 1e9).all():
        raise InputError(f"{path}: has no triangles, or some that are damaged. Export it again.")
    return numbers.reshape(-1, 3, 3).astype(float)


def binary_stl(corners: np.ndarray) -> bytes:
    records = np.zeros(len(corners), _RECORD)
    records["normal"], records["corners"] = normalised(area_vectors(corners)), corners
    return b"Sensorscape".ljust(80) + len(corners).to_bytes(4, "little") + records.tobytes()
