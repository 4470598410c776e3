"""Guessing the storeys of buildings whose tags give no height."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import shapely
from scipy.spatial import KDTree

from ..reading import tags as parse
from ..reading.features import Feature
from ..settings import OpenStreetMapSettings

SHEDS = (
    "garage", "garages", "carport", "shed", "hut", "kiosk", "roof", "service", "utility",
    "greenhouse", "glasshouse", "transformer_tower", "toilets", "container",
)  # fmt: skip
HOUSES = ("house", "detached", "semidetached_house", "terrace", "farm", "bungalow", "cabin")
FARM_BUILDINGS = ("barn", "stable", "cowshed", "farm_auxiliary")
HALLS = ("industrial", "warehouse", "hangar", "supermarket", "sports_hall")
_BY_KIND = {
    **dict.fromkeys((*HOUSES, *HALLS), 2.0),
    **dict.fromkeys(FARM_BUILDINGS, 1.5),
    **dict.fromkeys((*SHEDS, "bungalow", "cabin", "pavilion"), 1.0),
}
_BLOCKS = ("apartments", "office", "hotel", "hospital", "dormitory", "church", "cathedral")
_SHED_M2 = 50.0  # anything smaller has one storey
_NEIGHBOURS = 7
_NEIGHBOURHOOD_M = 300.0
_LIKE_IN_AREA = 4.0  # a neighbour counts if it is at most this many times as large


def guessed_levels(buildings: Sequence[Feature], settings: OpenStreetMapSettings) -> list[float]:
    """Returns the storeys that each building has if its tags do not say."""
    if settings.levels:
        return [settings.levels] * len(buildings)
    shapes = np.array([building.shape for building in buildings], object)
    areas_m2, centres_m = shapely.area(shapes), shapely.get_coordinates(shapely.centroid(shapes))
    tagged = np.array([_tagged_levels(building, settings) for building in buildings])
    known = np.flatnonzero((tagged > 0) & (areas_m2 >= _SHED_M2))
    nearest = np.zeros((len(buildings), 0), int)
    if len(known):
        tree = KDTree(centres_m[known])
        nearest = tree.query(centres_m, _NEIGHBOURS, distance_upper_bound=_NEIGHBOURHOOD_M)[1]
    guesses = []
    for building, area_m2, found in zip(buildings, areas_m2, nearest, strict=True):
        kind, near = building.tags.get("building", ""), known[found[found < len(known)]]
        alike = sorted(tagged[near[areas_m2[near] <= _LIKE_IN_AREA * area_m2]].tolist())
        usual = round(alike[(len(alike) - 1) // 2]) if alike else 4 if kind in _BLOCKS else 2
        guesses.append(_BY_KIND.get(kind, 1 if area_m2 < _SHED_M2 else max(usual, 1)))
    return guesses


def _tagged_levels(building: Feature, settings: OpenStreetMapSettings) -> float:
    tags = parse.TagReader(building.tags, Counter())  # faults are counted when it is built
    height_m = tags.value(parse.length_m, "height") or 0
    return tags.value(parse.levels, "building:levels") or height_m / settings.level_height_m
