"""Finding a map's buildings, and the parts that belong to each."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import shapely
from shapely import Geometry

from ..reading.features import Feature, is_building, is_building_part

KEYS = ("building", "building:part")
SMALLEST_M2 = 0.05


@dataclass(frozen=True, eq=False)
class MappedBuilding:
    feature: Feature
    parts: list[Feature] = field(default_factory=list)

    @cached_property
    def footprint(self) -> Geometry:
        """All that it covers, as parts may reach beyond its outline."""
        shapes = [feature.shape for feature in (self.feature, *self.parts)]
        return shapely.union_all(shapes) if self.parts else self.feature.shape


def mapped_buildings(features: list[Feature]) -> list[MappedBuilding]:
    """Returns the buildings above the ground. A part that lies in none is a building itself."""
    areas = [f for f in features if f.shape.area >= SMALLEST_M2 and not _is_underground(f)]
    buildings = [MappedBuilding(f) for f in areas if is_building(f.tags)]
    parts = [f for f in areas if is_building_part(f.tags) and not is_building(f.tags)]
    outlines = np.array([building.feature.shape for building in buildings], object)
    index = shapely.STRtree(outlines)
    for part in parts:
        near = np.sort(index.query(part.shape))
        shares = shapely.area(shapely.intersection(outlines[near], part.shape)) / part.shape.area
        if len(near) and shares.max() > 0.5:
            owners = near[shares > shares.max() - 0.01]  # of nested outlines, the smallest
            buildings[owners[shapely.area(outlines[owners]).argmin()]].parts.append(part)
        else:
            buildings.append(MappedBuilding(part))
    return buildings


def _is_underground(feature: Feature) -> bool:
    tags = feature.tags
    has_only_cellars = tags.get("building:levels") == "0" and "building:levels:underground" in tags
    is_below = tags.get("location") == "underground"
    return (is_below or has_only_cellars) and "height" not in tags
