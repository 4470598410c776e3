"""GeoJSON whose properties are OpenStreetMap's tags."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import groupby
from pathlib import Path

import shapely
from shapely import Geometry

from ...maps.geojson import MapFeature, read_features
from ...maps.georeference import Georeference
from .features import Extract, Feature, Tags, is_area
from .shapes import area_of

_LONLAT = Georeference("EPSG:4326")
_ID = re.compile(r"(?:.*/)?(n|w|r|a|node|way|relation)/?(-?\d{1,18})")
_TYPES = {"n": "node", "w": "way", "r": "relation"}


def read_geojson(path: Path, keys: Collection[str]) -> Extract:
    """Returns the features that have any of these keys."""
    extract, skipped = Extract(), Counter[str]()
    shapes = read_features(path, ("Point", "LineString", "Polygon"), _LONLAT, skipped=skipped)
    extract.faults.update({f"features {why} are left out": n for why, n in skipped.items()})
    # The pieces of one geometry share the very same tags.
    groups = groupby(shapes, lambda shape: (id(shape.tags), shape.kind))
    for number, (_, group) in enumerate(groups, 1):
        pieces = list(group)
        if any(key in (tags := pieces[0].tags) for key in keys):
            osm_id = _osm_id(tags) or f"{path.name}/{number}"
            shape, is_mended = _joined(pieces)
            extract.features.append(Feature(osm_id, shape, tags, is_mended))
    return extract


def _joined(pieces: list[MapFeature]) -> tuple[Geometry, bool]:
    first, outer = pieces[0], [piece.rings_m[0] for piece in pieces]
    if first.kind == "Point":
        return shapely.union_all([shapely.Point(ring[0]) for ring in outer]), False
    if first.kind == "Polygon" or is_area(first.tags, bool((outer[0][0] == outer[0][-1]).all())):
        return area_of(outer, [ring for piece in pieces for ring in piece.rings_m[1:]])
    is_single = len(outer) == 1
    return shapely.LineString(outer[0]) if is_single else shapely.MultiLineString(outer), False


def _osm_id(tags: Tags) -> str:
    """Returns the id as Overpass, osmium, OSMnx or GDAL write it, or else any other id."""
    if "osm_way_id" in tags:
        return f"way/{tags['osm_way_id']}"
    name = next(filter(None, map(tags.get, ("@id", "osm_id", "osmid", "id"))), "")
    types = (tags.get(key, "") for key in ("@type", "osm_type", "element", "element_type", "type"))
    prefix = next((word for word in types if word in _TYPES.values()), "")
    if match := _ID.fullmatch(name) or _ID.fullmatch(prefix + name):
        letter, number = match[1][0], int(match[2])
        if letter == "a":  # osmium's areas: twice the id, and one more for a relation
            letter, number = "wr"[number % 2], number // 2
        return f"{_TYPES[letter]}/{number}"
    return name[:40].encode(errors="replace").decode().replace("\0", "")
