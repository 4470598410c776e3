"""A town's roads and its water, each as one mesh."""

from dataclasses import dataclass, replace

import numpy as np
import shapely
from shapely import Geometry, Polygon

from ..reading.shapes import polygons_of
from .bridges import raised_faces
from .draping import Faces, GroundHeight, drape
from .layout import lay_out
from .markings import lane_lines
from .profiles import profiles_near_bridges
from .roads import WATER, Road
from .water import Water

_OUTLINE_M = 0.2  # how closely a footprint follows what it stands for


@dataclass(frozen=True, eq=False)
class Cover:
    vertices_m: np.ndarray
    triangles: np.ndarray
    surfaces: np.ndarray  # each triangle's index into `SURFACES`
    footprint: Geometry  # polygons, which may overlap


def level_ground(places_m: np.ndarray) -> np.ndarray:
    return np.zeros(len(places_m))


def roads_within(roads: list[Road], site: Polygon) -> list[Road]:
    """Returns the roads' parts within the site."""
    found = []
    for road in roads:
        if site.contains(road.shape):
            found.append(road)
        else:
            inside = road.shape & site
            parts = (
                polygons_of(inside)
                if road.is_area
                else shapely.get_parts(shapely.line_merge(inside, directed=True))
            )
            found += [replace(road, shape=part) for part in parts if part.length > 0.01]
    return found


def covers(
    roads: list[Road], waters: list[Water], site: Polygon, ground_height: GroundHeight | None
) -> tuple[Cover | None, Cover | None]:
    """Returns the roads and the water, or None for each that has no face on the ground."""
    lines = lane_lines(roads)
    faces = drape(lay_out(roads, lines, waters, site), ground_height)
    profiles = profiles_near_bridges(roads, waters, ground_height or level_ground)
    faces = Faces.joined([faces, raised_faces(roads, lines, profiles)])
    paved = [r.shape if r.is_area else r.shape.buffer(r.half_width_m, quad_segs=2) for r in roads]
    is_water = faces.surfaces == WATER
    return _cover(faces, ~is_water, paved), _cover(faces, is_water, [w.outline for w in waters])


def _cover(faces: Faces, is_chosen: np.ndarray, outlines: list[Geometry]) -> Cover | None:
    vertices_m, triangles = Faces(faces.corners_m[is_chosen].astype(np.float32), is_chosen).welded()
    has_area = (triangles != np.roll(triangles, 1, axis=1)).all(axis=1)
    if not has_area.any():
        return None
    footprint = shapely.GeometryCollection(list(shapely.simplify(outlines, _OUTLINE_M)))
    return Cover(vertices_m, triangles[has_area], faces.surfaces[is_chosen][has_area], footprint)
