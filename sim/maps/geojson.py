"""GeoJSON features as points, lines and polygons in the scene."""

import json
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from rasterio.crs import CRS

from ..base.errors import InputError, warn
from ..base.files import read_text
from .georeference import Georeference
from .projection import WGS84, crs_named, reproject

MAX_GEOJSON_BYTES = 256 << 20
_MAX_DEPTH = 16
_MIN_POINTS = {"Point": 1, "LineString": 2, "Polygon": 3}


@dataclass(frozen=True, eq=False)
class MapFeature:
    """A point, line or polygon with its properties."""

    kind: str  # "Point", "LineString" or "Polygon"
    rings_m: list[np.ndarray]  # each (N, 2); only a polygon with holes has several
    tags: dict[str, str]  # keys in lower case


def read_features(
    path: Path,
    kinds: Collection[str],
    georeference: Georeference,
    crs: str = "",
    skipped: Counter[str] | None = None,
) -> list[MapFeature]:
    """Returns the features of the wanted kinds in scene coordinates, and warns of the others.

    A `crs` that is given replaces the file's CRS. With `skipped`, the others are counted there
    by their fault, in place of the warning.
    """
    root = _parse(path)
    found, warns = [], skipped is None
    skipped = Counter[str]() if skipped is None else skipped
    for geometry, tags in _geometries(root, {}, 0):
        kind = geometry.get("type") if isinstance(geometry, dict) else None
        if not isinstance(kind, str) or (single := kind.removeprefix("Multi")) not in kinds:
            reason = "without geometry" if geometry is None else f"of the type {str(kind)[:30]}"
            skipped[reason] += 1
            continue
        coordinates = geometry.get("coordinates")
        is_multi = kind != single and isinstance(coordinates, list)
        for part in coordinates if is_multi else [coordinates]:
            if rings := _rings(single, part):
                found.append(MapFeature(single, rings, tags))
            else:
                skipped["with unusable coordinates"] += 1
    counts = ", ".join(f"{count:,} {why}" for why, count in skipped.items())
    if not found:
        raise InputError(
            f"{path}: has no {' or '.join(kinds)}{counts and ', only features: '}{counts}. "
            "Check that it is the right file."
        )
    if skipped and warns:
        warn(f"{path}: these features are left out: {counts}.")
    all_rings = [ring for feature in found for ring in feature.rings_m]
    move_into_scene(all_rings, path, _crs(root, crs, path), georeference)
    return found


def _parse(path: Path) -> dict[str, Any]:
    try:
        root = json.loads(read_text(path, MAX_GEOJSON_BYTES))
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {error.lineno}: is not JSON ({error.msg}). Export it again as GeoJSON."
        ) from None
    except (RecursionError, ValueError):
        raise InputError(
            f"{path}: is nested too deeply, or has an endless number. Export it again."
        ) from None
    if not isinstance(root, dict) or "type" not in root:
        raise InputError(f"{path}: is JSON, but not GeoJSON. Export it again as that.")
    return root


def _geometries(
    node: Any, tags: dict[str, str], depth: int
) -> Iterator[tuple[Any, dict[str, str]]]:
    kind = node.get("type") if isinstance(node, dict) and depth < _MAX_DEPTH else None
    if kind in ("FeatureCollection", "GeometryCollection"):
        members = node.get("features", node.get("geometries"))
        for member in members if isinstance(members, list) else ():
            yield from _geometries(member, tags, depth + 1)
    elif kind == "Feature":
        properties = _member_object(node, "properties")
        values = {"id": node.get("id"), **properties, **_member_object(properties, "tags")}
        tags = {key.lower(): str(text).strip() for key, text in values.items() if text is not None}
        yield from _geometries(node.get("geometry"), tags, depth + 1)
    else:
        yield node, tags


def _member_object(node: dict[str, Any], key: str) -> dict[str, Any]:
    """Returns the JSON object under a key, or an empty one if anything else is there."""
    return node[key] if isinstance(node.get(key), dict) else {}


def _rings(kind: str, coordinates: Any) -> list[np.ndarray]:
    """Returns a geometry's points as (N, 2) arrays, or none if its coordinates are unusable."""
    lists = {"Point": [[coordinates]], "LineString": [coordinates]}.get(kind, coordinates)
    try:
        rings = [
            np.array([(place[0], place[1]) for place in ring if isinstance(place, list)], float)
            for ring in lists
        ]
    except (TypeError, ValueError, LookupError, OverflowError):
        return []
    for ring, points in zip(rings, lists, strict=True):
        is_complete = len(ring) == len(points) >= _MIN_POINTS[kind]
        if not (is_complete and ring.ndim == 2 and np.isfinite(ring).all()):
            return []
    return rings


def _crs(root: dict[str, Any], chosen: str, path: Path) -> CRS | None:
    """Returns the chosen CRS, or else the file's."""
    properties = _member_object(root, "crs").get("properties")
    in_file = str(properties.get("name", properties)) if isinstance(properties, dict) else ""
    name = chosen or in_file
    return crs_named(name, str(path), takes_proj=bool(chosen)) if name else None


def move_into_scene(
    rings: list[np.ndarray], path: Path, crs: CRS | None, georeference: Georeference
) -> None:
    """Moves the rings into the scene, in place. A ground without a CRS shares their coordinates."""
    places = np.concatenate(rings)
    if georeference.crs:
        if crs is None and (np.abs(places) > (360, 90)).any():
            raise InputError(
                f"{path}: names no CRS, and is not in longitude and latitude. Give its CRS."
            )
        places = reproject(crs or WGS84, CRS.from_user_input(georeference.crs), places)
        if not np.isfinite(places).all():
            raise InputError(
                f"{path}: lies outside the terrain's CRS. Check its CRS, and that x comes first."
            )
    ends = np.cumsum([len(ring) for ring in rings])[:-1]
    for ring, placed in zip(rings, np.split(places - georeference.origin_m[:2], ends), strict=True):
        ring[:] = placed
