"""Valid shapes from ways that may lack nodes, stay open or cross themselves.

A way is an (N, 2) array, with NaN for each node that the file lacks.
"""

from collections.abc import Sequence

import numpy as np
import shapely
from shapely import Geometry, Polygon


def polygons_of(shape: Geometry) -> list[Polygon]:
    """Returns the polygons in any shape, without its points and lines."""
    if isinstance(shape, Polygon):
        return [] if shape.is_empty else [shape]
    return [polygon for part in getattr(shape, "geoms", ()) for polygon in polygons_of(part)]


def valid_area(shape: Geometry) -> Geometry:
    """Returns what a polygon encloses, even if it crosses itself. That may be empty."""
    if shape.is_valid:
        return shape
    return shapely.make_valid(shape, method="structure", keep_collapsed=False)


def line_of(way: np.ndarray) -> tuple[Geometry, bool]:
    """Returns the stretches of a way between its missing nodes, and whether any is missing."""
    is_missing = np.isnan(way[:, 0])
    runs = (run[~np.isnan(run[:, 0])] for run in np.split(way, np.flatnonzero(is_missing)))
    lines = [run for run in runs if len(run) > 1]
    shape = shapely.LineString(lines[0]) if len(lines) == 1 else shapely.MultiLineString(lines)
    return shape, bool(is_missing.any())


def area_of(outer: Sequence[np.ndarray], inner: Sequence[np.ndarray] = ()) -> tuple[Geometry, bool]:
    """Returns the area within the outer ways and without the inner, and whether it was mended.

    Gaps are closed by straight lines.
    """
    is_mended = any(np.isnan(way).any() for way in (*outer, *inner))
    rings = []
    for ways, is_outer in ((outer, True), (inner, False)):
        for chain in _chains(ways):
            is_mended |= len(chain) < 4 or bool((chain[0] != chain[-1]).any())
            if len(chain) >= 3:
                ring = Polygon(chain)
                rings.append((area := valid_area(ring), is_outer))
                is_mended |= area is not ring
    shape = Polygon()
    # The largest first, so that an island within a hole stays.
    for ring, is_outer in sorted(rings, key=lambda pair: -pair[0].area):
        if is_outer:
            shape = ring if shape.is_empty else shape | ring
        else:
            shape -= ring
    return shape, is_mended


def _chains(ways: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Joins the ways that share an end."""
    present = (way[~np.isnan(way[:, 0])] for way in ways)
    chains, pieces = list[np.ndarray](), list[np.ndarray]()
    for way in (way for way in present if len(way) > 1):
        (chains if (way[0] == way[-1]).all() else pieces).append(way)
    if pieces:
        merged = shapely.line_merge(shapely.MultiLineString(pieces))
        chains += map(shapely.get_coordinates, shapely.get_parts(merged))
    return chains
