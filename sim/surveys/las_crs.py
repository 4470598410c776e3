"""Finds the coordinate system and the units of a LAS file, from its WKT or its GeoTIFF keys."""

import json
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import rasterio
from rasterio.crs import CRS

from ..base.errors import InputError, warn
from ..maps.projection import GDAL_ERRORS, crs_text, vertical_unit_m

# The record ids of a LAS file. Those of the GeoTIFF keys are also their TIFF tags.
_WKT, _KEYS, _DOUBLES, _TEXTS = 2112, 34735, 34736, 34737
_MODEL, _GEOGRAPHIC, _PROJECTED, _METHOD, _UNIT = 1024, 2048, 3072, 3075, 3076
_VERTICAL, _VERTICAL_UNIT = 4096, 4099
_UNITS = {9001: ("metre", 1.0), 9002: ("foot", 0.3048), 9003: ("US survey foot", 1200 / 3937)}


class Reference(NamedTuple):
    """What the numbers of a file mean."""

    crs: CRS | None = None  # with its vertical part, if the file names one
    unit_m: float = 1.0  # of x and y, unless they are angles
    height_unit_m: float = 1.0

    @property
    def flat_crs(self) -> CRS | None:
        """The CRS without its vertical part."""
        parts = self.crs.to_dict(projjson=True).get("components") if self.crs else None
        return CRS.from_user_input(json.dumps(parts[0])) if parts else self.crs


def reference_of(path: Path, records: Mapping[int, bytes], prefers_wkt: bool) -> Reference:
    """Reads a file's projection records, which are given by their ids."""
    keys = _keys_in(records.get(_KEYS, b""))
    wkt = records.get(_WKT, b"").partition(b"\0")[0].decode(errors="replace").strip("'\" \r\n")
    with rasterio.Env():  # it keeps GDAL's complaints off the console
        crs = _from_wkt(wkt)
        if not crs or not (prefers_wkt or _is_on_earth(crs)):
            crs = _from_keys(keys, records) or crs
        if not crs and (wkt or keys.keys() & {_PROJECTED, _GEOGRAPHIC}):
            warn(
                f"{path}: its coordinate system cannot be understood, so its numbers are kept "
                "as they are. To place it on the map, write it again with an EPSG code."
            )
        return _with_units(path, crs, {} if prefers_wkt and wkt and crs else keys)


def crs_title(crs: CRS) -> str:
    """Returns the code of a CRS, or else its name in quotes."""
    text = crs_text(crs)
    return repr(text.split('"')[1][:80]) if '"' in text else text


def _with_units(path: Path, crs: CRS | None, keys: Mapping[int, tuple[int, ...]]) -> Reference:
    values = {key: value for key, (tag, _count, value) in keys.items() if tag == 0}
    flat = Reference(crs).flat_crs
    if flat and flat.to_dict().get("proj") == "geocent":
        raise InputError(
            f"{path}: its coordinates are measured from the Earth's centre, so it has no heights. "
            "Reproject it to a map projection, such as UTM."
        )
    unit_m = _UNITS.get(values.get(_UNIT, 0), ("", 1.0))[1]
    if flat and _is_on_earth(flat):
        unit_m = 1.0 if flat.is_geographic else flat.linear_units_factor[1]
    elif flat and _UNIT not in values:
        unit_m = flat.units_factor[1]
    stated_unit = _UNITS.get(values.get(_VERTICAL_UNIT, 0))
    if flat and _is_on_earth(flat) and not vertical_unit_m(crs):
        crs = _with_vertical(flat, values.get(_VERTICAL, 0), stated_unit)
    height_unit_m = vertical_unit_m(crs) or (stated_unit[1] if stated_unit else unit_m)
    return Reference(crs if flat and _is_on_earth(flat) else None, unit_m, height_unit_m)


def _is_on_earth(crs: CRS) -> bool:
    return bool(crs.is_projected or crs.is_geographic)


def _from_wkt(wkt: str) -> CRS | None:
    try:
        return CRS.from_wkt(wkt) if wkt else None
    except GDAL_ERRORS:
        return None


def _with_vertical(flat: CRS, code: int, unit: tuple[str, float] | None) -> CRS:
    """Adds a vertical CRS. Files often name one in metres, and state feet in the unit's key."""
    try:
        vertical = CRS.from_epsg(code).to_dict(projjson=True) if code else {}
        if vertical.get("type") != "VerticalCRS":
            return flat
        parts = [flat.to_dict(projjson=True), vertical]
        compound: dict[str, Any] = {"type": "CompoundCRS", "components": parts}
        compound["name"] = " + ".join(part.get("name", "unnamed") for part in parts)
        crs = CRS.from_user_input(json.dumps(compound))
        if not unit or np.isclose(vertical_unit_m(crs) or 1.0, unit[1], rtol=1e-8, atol=0):
            return crs
        vertical.pop("id", None)
        axis = vertical["coordinate_system"]["axis"][0]
        axis["unit"] = {"type": "LinearUnit", "name": unit[0], "conversion_factor": unit[1]}
        return CRS.from_user_input(json.dumps(compound))
    except GDAL_ERRORS:  # GeoTIFF 1.0 has codes of its own, which are not EPSG's
        return flat


def _keys_in(record: bytes) -> dict[int, tuple[int, ...]]:
    """Returns the tag, the count and the value of each GeoTIFF key that is set."""
    rows = np.frombuffer(record, "<u2", len(record) // 8 * 4).reshape(-1, 4)[1:].tolist()
    return {key: tuple(rest) for key, *rest in rows if key and (rest[0] or rest[2])}


def _from_keys(keys: Mapping[int, tuple[int, ...]], records: Mapping[int, bytes]) -> CRS | None:
    """Lets GDAL read the keys, as those of a GeoTIFF of one pixel."""
    if not keys.keys() & {_PROJECTED, _METHOD, _GEOGRAPHIC}:
        return None
    model = 1 if keys.keys() & {_PROJECTED, _METHOD} else 2  # many writers leave it out
    flat_keys = {_MODEL: (0, 1, model)} | {key: keys[key] for key in keys if key < _VERTICAL}
    rows = [(1, 1, 0, len(flat_keys)), *((key, *flat_keys[key]) for key in sorted(flat_keys))]
    texts = records.get(_TEXTS, b"").replace(b"\0", b"|")
    tiff = _one_pixel_tiff(np.array(rows, "<u2").tobytes(), records.get(_DOUBLES, b""), texts)
    try:
        with rasterio.MemoryFile(tiff) as file, file.open(driver="GTiff") as picture:
            crs = picture.crs
    except (*GDAL_ERRORS, UnicodeDecodeError):
        return None
    is_geocentric = flat_keys[_MODEL][2] == 3
    return crs if crs and (is_geocentric or _is_on_earth(crs)) else None


def _one_pixel_tiff(keys: bytes, doubles: bytes, texts: bytes) -> bytes:
    text, short, double = 2, 3, 12  # TIFF's types
    # Width, height, bits, shade of zero, and the place and size of the pixel, which is any byte.
    plain = {256: 1, 257: 1, 258: 8, 262: 1, 273: 1, 279: 1}
    entries = [struct.pack("<HHII", tag, short, 1, value) for tag, value in plain.items()]
    body = b""
    for tag, kind, size, data in (
        (33550, double, 8, struct.pack("<3d", 2, 2, 0)),  # rasterio warns without a pixel size
        (33922, double, 8, bytes(48)),  # and a place
        (_KEYS, short, 2, keys),
        (_DOUBLES, double, 8, doubles.ljust(8, b"\0")),
        (_TEXTS, text, 1, texts.ljust(7, b"|") + b"\0"),
    ):
        entries.append(struct.pack("<HHII", tag, kind, len(data) // size, 8 + len(body)))
        body += data + bytes(len(data) % 2)
    start = struct.pack("<2sHI", b"II", 42, 8 + len(body))
    return start + body + struct.pack("<H", len(entries)) + b"".join(entries) + bytes(4)
