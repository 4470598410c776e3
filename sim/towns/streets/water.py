"""Lakes, which are level, and rivers, which follow their bed."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import shapely
from shapely import Geometry, Polygon

from ..reading import tags as parse
from ..reading.features import Feature, Tags
from ..reading.shapes import polygons_of
from .roads import is_hidden

KEYS = ("natural", "waterway", "landuse")
_WIDTHS_M = {"river": 12.0, "canal": 8.0, "stream": 2.0, "drain": 1.0, "ditch": 1.0}
_FLOWING = (*_WIDTHS_M, "riverbank", "rapids")
_PROBES = 32  # along each side of a lake's box


@dataclass(frozen=True, eq=False)
class Water:
    outline: Polygon
    level_m: float | None  # None if it flows


def waters_of(
    features: list[Feature],
    site: Polygon,
    ground_height: Callable[[np.ndarray], np.ndarray],
    faults: Counter[str],
) -> list[Water]:
    """Returns the water within the site, with lakes first."""
    waters = []
    for feature in (feature for feature in features if _is_water(feature.tags)):
        tags = parse.TagReader(feature.tags, faults)
        if is_hidden(tags) or not (outlines := polygons_of(_area(feature.shape, tags) & site)):
            continue
        if feature.is_mended and feature.shape.area:
            faults["waters that are cut off or have a broken ring are built in part"] += 1
        flows = not feature.shape.area or tags.word("water", "waterway") in _FLOWING
        for outline in outlines:
            waters.append(Water(outline, None if flows else _level_m(outline, ground_height)))
    waters = [water for water in waters if not np.isnan(water.level_m or 0)]
    return sorted(waters, key=lambda water: water.level_m is None)


def _is_water(tags: Tags) -> bool:
    return (
        tags.get("natural") == "water"
        or tags.get("waterway") in (*_WIDTHS_M, "riverbank", "dock")
        or tags.get("landuse") in ("reservoir", "basin")
    )


def _area(shape: Geometry, tags: parse.TagReader) -> Geometry:
    if shape.area:
        return shape
    if not shape.length or (usual_m := _WIDTHS_M.get(tags.word("waterway"))) is None:
        return Polygon()
    return shape.buffer((tags.value(parse.length_m, "width") or usual_m) / 2, quad_segs=3)


def _level_m(outline: Polygon, ground_height: Callable[[np.ndarray], np.ndarray]) -> float:
    """Returns the median height within a lake, as elevation maps show its surface."""
    west, south, east, north = outline.bounds
    x, y = np.meshgrid(np.linspace(west, east, _PROBES), np.linspace(south, north, _PROBES))
    inside = np.dstack([x, y])[shapely.contains_xy(outline, x, y)]
    heights_m = ground_height(np.vstack([inside, outline.representative_point().coords]))
    return float(np.nanmedian(heights_m)) if np.isfinite(heights_m).any() else np.nan
