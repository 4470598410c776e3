"""STL files, binary or text. A text file may hold several solids, each with a name."""

import codecs
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..base.errors import InputError, warn
from ..base.files import read_bytes
from .textured import area_vectors, normalised

MAX_STL_BYTES = 1 << 30
MAX_SOLID_NAMES = 1000
_HEADER_BYTES = 84
_RECORD = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
_PADDING = b"\0\x1a \t\r\n"
_VERTEX = re.compile(rb"(?i)\n[ \t]*vertex[ \t]+(\S+)[ \t]+(\S+)[ \t]+(\S+)")
_SOLID = re.compile(rb"(?i)\n[ \t]*(end ?)?solid(.*)")
_FACET = re.compile(rb"(?i)\n[ \t]*(facet|vertex)")


class Solids(NamedTuple):
    """The triangles of an STL file. Solids of the same name count as one."""

    corners: np.ndarray  # (T, 3, 3)
    slots: np.ndarray  # (T,) each triangle's index in `names`
    names: tuple[str, ...]  # "" for a solid without a name, such as that of a binary file

    def groups(self) -> dict[str, np.ndarray]:
        return {name: self.corners[self.slots == slot] for slot, name in enumerate(self.names)}


def read_stl(path: Path) -> np.ndarray:
    """Returns the (T, 3, 3) corners of the triangles of all solids in the file."""
    return read_solids(path).corners


def read_solids(path: Path) -> Solids:
    data = read_bytes(path, MAX_STL_BYTES)
    if "facet normal" in data[:1024].decode("utf-16", "replace").lower():  # as PowerShell saves
        data = data.decode("utf-16", "replace").encode()
    # A binary file may start with "solid" too. Text in place of the count would mean gigabytes.
    count = int.from_bytes(data[80:_HEADER_BYTES], "little")
    is_binary = len(data) >= _HEADER_BYTES + _RECORD.itemsize * count
    parts = [("", _binary_numbers(path, data, count))] if is_binary else _text_solids(path, data)
    parts = [(name, numbers) for name, numbers in parts if len(numbers)]
    if not parts or any(len(n) % 9 or not (np.abs(n) < 1e9).all() for _, n in parts):
        raise InputError(f"{path}: has no triangles, or some that are damaged. Export it again.")
    corners = np.concatenate([numbers for _, numbers in parts], dtype=float).reshape(-1, 3, 3)
    names: dict[str, int] = {}
    slots = np.array([names.setdefault(name, len(names)) for name, _ in parts], np.int32)
    if len(names) > MAX_SOLID_NAMES:
        warn(f"{path}: has over {MAX_SOLID_NAMES:,} named solids, so their names are left out.")
        return Solids(corners, np.zeros(len(corners), np.int32), ("",))
    return Solids(corners, slots.repeat([len(numbers) // 9 for _, numbers in parts]), tuple(names))


def binary_stl(corners: np.ndarray) -> bytes:
    records = np.zeros(len(corners), _RECORD)
    records["normal"], records["corners"] = normalised(area_vectors(corners)), corners
    return b"Sensorscape".ljust(80) + len(corners).to_bytes(4, "little") + records.tobytes()


def _binary_numbers(path: Path, data: bytes, count: int) -> np.ndarray:
    tail = data[_HEADER_BYTES + _RECORD.itemsize * count :]
    if len(tail) >= _RECORD.itemsize and tail.strip(_PADDING):
        if count:
            warn(
                f"{path}: has {len(tail):,} bytes after the {count:,} triangles that it counts. "
                "They are left out. If a part is missing, export it again."
            )
        else:  # a program that writes to a pipe cannot go back to fill in the count
            count = len(tail) // _RECORD.itemsize
            warn(f"{path}: counts no triangles but has room for {count:,}, so those are read.")
    return np.frombuffer(data, _RECORD, count, _HEADER_BYTES)["corners"].ravel()


def _text_solids(path: Path, data: bytes) -> list[tuple[str, np.ndarray]]:
    """Returns each solid's name and the coordinates of its corners."""
    text = b"\n" + data.replace(codecs.BOM_UTF8, b"").replace(b"\r", b"\n")
    marks = list(_SOLID.finditer(text))
    if not marks or not marks[-1][1] or _FACET.search(text, marks[-1].end()):
        raise InputError(f"{path}: is truncated, or is not an STL file. Export it again.")
    solids, name, start = [], b"", 0
    for mark in marks:
        words = _VERTEX.findall(text[start : mark.start()].replace(b",", b"."))
        try:
            numbers = np.array(words, float).ravel()
        except ValueError:
            numbers = np.full(1, np.nan)
        solids.append((name.decode(errors="backslashreplace"), numbers))
        name, start = b"" if mark[1] else mark[2].strip(_PADDING + b'"'), mark.end()
        if mark[1] and (glued := re.search(rb"(?i)solid[ \t](.*)", mark[2])):
            name = glued[1].strip(_PADDING + b'"')  # files were joined without a line break
    return solids
