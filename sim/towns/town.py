"""Placing a map's buildings on the ground."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import shapely
from shapely import Geometry

from ..base.errors import InputError
from ..base.steps import checkpoint
from ..geometry.bounds import OUTWARD, bounds_of
from ..maps.georeference import Georeference
from .buildings.blocks import Plot, blocks_of
from .buildings.finishes import draw
from .buildings.outlines import KEYS, MappedBuilding, mapped_buildings
from .buildings.solids import BuildingMesh, building_mesh
from .buildings.storeys import guessed_levels
from .reading.maps import TownMap, read_map
from .settings import MAX_SIDE_M, OpenStreetMapSettings

GroundHeight = Callable[[np.ndarray], np.ndarray]

MAX_BUILDINGS = 100_000
_PROBE_M = 2.0  # between the places along a wall where the ground is measured
_LONGEST_WALLS_M = 20_000.0  # of one building; more means that a node is misplaced
_MARGIN_M = 10.0  # of level ground around the outermost building
_BAY_M = (2.5, 3.5)


@dataclass(frozen=True, eq=False)
class Building:
    osm_id: str
    footprint: Geometry
    position_m: np.ndarray  # of the mesh's origin: its middle, as low as the ground at its walls
    mesh: BuildingMesh


@dataclass(frozen=True, eq=False)
class Town:
    buildings: list[Building]
    georeference: Georeference
    bounds_m: np.ndarray  # (2, 2), around the map, or the part that was asked for


def make_town(
    settings: OpenStreetMapSettings,
    georeference: Georeference | None = None,
    ground_height: GroundHeight | None = None,
) -> Town:
    """Builds the town, and warns of the map's faults.

    By default the scene is centred on the map, and the ground is level at z = 0.
    """
    town_map = read_map(settings.map, KEYS, georeference)
    mapped, faults = mapped_buildings(town_map.features), town_map.faults
    # Before any are left out, so that a building looks the same in every part of the map.
    levels = guessed_levels([building.feature for building in mapped], settings)
    footprints = np.array([building.footprint for building in mapped], object)
    centres_m = shapely.get_coordinates(shapely.centroid(footprints))
    is_chosen = (np.abs(centres_m) <= np.divide(settings.size_m or np.inf, 2)).all(axis=1)
    is_sane = shapely.length(footprints) <= _LONGEST_WALLS_M
    faults["buildings with walls of over 20 km are left out"] = int((is_chosen & ~is_sane).sum())
    chosen = np.flatnonzero(is_chosen & is_sane)
    ground_m = np.full((len(mapped), 2), np.nan)
    ground_m[chosen] = _ground_range_m(footprints[chosen], ground_height) if ground_height else 0
    chosen = np.flatnonzero(np.isfinite(ground_m[:, 0]))
    _check_count(town_map, len(chosen), centres_m)
    bounds_m = bounds_around(footprints[chosen], settings.size_m)
    if not settings.size_m:
        bounds_m = bounds_of(np.concatenate([bounds_m, town_map.bounds_m]))
    if not ground_height and (side_m := np.ptp(bounds_m, axis=0).max()) > MAX_SIDE_M + 1000:
        raise InputError(
            f"{town_map.name}: spans {side_m / 1000:,.0f} km, above the limit of "
            f"{MAX_SIDE_M // 1000} km. Choose a part of it with origin_lonlat and size_m."
        )
    buildings = []
    for done, number in enumerate(chosen.tolist()):
        checkpoint(done, len(chosen))
        osm_id, (low_m, high_m) = mapped[number].feature.osm_id, ground_m[number].tolist()
        plot = Plot(osm_id, levels[number], high_m - low_m, settings, faults)
        if mesh := _mesh(mapped[number], plot, centres_m[number]):
            position_m = np.append(centres_m[number], low_m)
            buildings.append(Building(osm_id, footprints[number], position_m, mesh))
    town_map.warn_of_faults()
    return Town(buildings, town_map.georeference, bounds_m)


def bounds_around(footprints: np.ndarray, size_m: tuple[float, float] | None) -> np.ndarray:
    """Returns the bounds of the buildings with a margin, and of the size that was asked for."""
    built_m = shapely.total_bounds(footprints).reshape(2, 2) + _MARGIN_M * OUTWARD
    return bounds_of(
        np.concatenate([built_m, np.outer((-0.5, 0.5), size_m)]) if size_m else built_m
    )


def _mesh(building: MappedBuilding, plot: Plot, centre_m: np.ndarray) -> BuildingMesh | None:
    bay_m = float(np.interp(draw(plot.osm_id, "bay"), (0, 1), _BAY_M))
    if not (mesh := building_mesh(blocks_of(building, plot), centre_m, bay_m)):
        plot.faults["buildings without a volume are left out"] += 1
    elif any(feature.is_mended for feature in (building.feature, *building.parts)):
        plot.faults["buildings that are cut off or have a broken ring are built in part"] += 1
    return mesh


def _ground_range_m(footprints: np.ndarray, ground_height: GroundHeight) -> np.ndarray:
    """Returns the lowest and highest ground at each one's walls, or NaN if most have none."""
    if not len(footprints):
        return np.zeros((0, 2))
    walls = shapely.segmentize(footprints, _PROBE_M)
    places_m, owners = shapely.get_coordinates(walls, return_index=True)
    heights_m, starts = ground_height(places_m), np.searchsorted(owners, range(len(walls)))
    range_m = np.column_stack([pick.reduceat(heights_m, starts) for pick in (np.fmin, np.fmax)])
    range_m[np.bincount(owners, np.isnan(heights_m)) > np.bincount(owners) / 2] = np.nan
    return range_m


def _check_count(town_map: TownMap, count: int, centres_m: np.ndarray) -> None:
    if not len(centres_m):
        raise InputError(
            f"{town_map.name}: has no building with an outline above the ground. Export the "
            "map with its ways and their nodes."
        )
    if not count:
        raise InputError(
            f"{town_map.name}: has no building on the ground. The nearest is "
            f"{np.hypot(*centres_m.T).min():,.0f} m from the scene's origin. Check that the map "
            "shows your site, and that size_m is large enough."
        )
    if count > MAX_BUILDINGS:
        raise InputError(
            f"{town_map.name}: has {count:,} buildings, above the limit of {MAX_BUILDINGS:,}. "
            "Choose a part of it with size_m."
        )
