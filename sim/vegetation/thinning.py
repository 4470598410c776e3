"""Removing the plants that a layer's limits rule out. The others keep their places and ids."""

from collections.abc import Callable, Sequence
from itertools import compress

import numpy as np

from ..geometry.bounds import bounds_of, touch
from ..maps.geojson import read_features
from ..maps.georeference import Georeference
from ..maps.map_files import find_files
from ..maps.mosaic import Mosaic
from ..maps.overlay import MAX_SIDE, OVERVIEW_SIDE, Drape, Overlay
from ..maps.regions import SortedPoints
from ..terrain.settings import METRES_PER_UNIT
from .probability import read_scaled
from .scatter import ScatteredPlants
from .settings import VegetationLayer
from .species import Plants, Species
from .tiles import wang_hash

_MIN_CANOPY = 0.1  # of the asset's height; no plant grows under a lower canopy


class Thinning:
    """Applies each layer's limits of slope, elevation, excluded areas and canopy height.

    `corridors` are power lines, each with the distance to both sides that is cleared of plants.
    No plant stands in the `cleared` polygons, each of which is a list of rings.
    """

    def __init__(
        self,
        layers: Sequence[VegetationLayer],
        slope_deg: Callable[[np.ndarray], np.ndarray],
        georeference: Georeference,
        bounds_m: np.ndarray,
        corridors: Sequence[tuple[np.ndarray, float]],
        cleared: Sequence[list[np.ndarray]] = (),
    ) -> None:
        self.georeference, self._slope_deg, self._corridors = georeference, slope_deg, corridors
        self._polygons = {
            patterns: _with_boxes([*_read_polygons(patterns, georeference), *cleared])
            for patterns in dict.fromkeys(layer.exclude for layer in layers)
        }
        self._canopies = {
            maps: Drape(Mosaic(maps), read_scaled, georeference, bounds_m)
            for maps in dict.fromkeys(layer.canopy_height for layer in layers)
            if maps
        }

    def check(self) -> None:
        """Raises `InputError` if a canopy height map does not overlap the ground."""
        for canopy in self._canopies.values():
            canopy.whole(OVERVIEW_SIDE)

    def __call__(self, plants: ScatteredPlants, species: Species, bounds_m: np.ndarray) -> Plants:
        """Returns the plants that remain, scaled to the canopy. All must lie within the bounds."""
        layer, places_m, scales = plants.layer, plants.positions_m[:, :2], plants.scales
        keep = self.allows(layer, plants.positions_m, bounds_m)
        variants = (wang_hash(plants.ids) % species.variants).astype(np.int32)  # by the id alone
        if layer.canopy_height:
            canopy = self._canopies[layer.canopy_height].part(bounds_m, MAX_SIDE)
            canopy_m = _values_at(canopy, places_m) * METRES_PER_UNIT[layer.canopy_unit]
            ratios = canopy_m / np.take(species.heights_m, variants)
            keep &= np.isnan(ratios) | (ratios >= _MIN_CANOPY)
            scales = np.where(np.isnan(ratios), scales, ratios * scales / plants.model.scale)
        scales = scales.astype(np.float32)
        scaled = Plants(plants.positions_m, plants.headings, scales, plants.ids, variants)
        return scaled.take(np.flatnonzero(keep))

    def allows(
        self, layer: VegetationLayer, positions_m: np.ndarray, bounds_m: np.ndarray | None = None
    ) -> np.ndarray:
        """Tells where the layer may have a plant. Bounds around the positions speed that up."""
        keep, places_m = np.ones(len(positions_m), bool), positions_m[:, :2]
        if layer.elevation_m:
            keep &= _within(positions_m[:, 2] + self.georeference.origin_m[2], layer.elevation_m)
        if layer.slope_deg:
            keep &= _within(self._slope_deg(places_m), layer.slope_deg)
        polygons, boxes_m = self._polygons[layer.exclude]
        if bounds_m is not None:
            polygons = list(compress(polygons, touch(boxes_m, bounds_m)))
        if polygons:
            keep &= ~SortedPoints(places_m).inside(polygons)
        if self._corridors and not layer.under_power_lines:
            keep &= ~SortedPoints(places_m).near(self._corridors)
        return keep


def _read_polygons(patterns: Sequence[str], georeference: Georeference) -> list[list[np.ndarray]]:
    """Returns the rings of each polygon in the GeoJSON files."""
    files = (read_features(path, ("Polygon",), georeference) for path in find_files(patterns))
    return [polygon.rings_m for features in files for polygon in features]


def _with_boxes(polygons: list[list[np.ndarray]]) -> tuple[list, np.ndarray]:
    return polygons, np.reshape([bounds_of(rings[0]) for rings in polygons], (-1, 2, 2))


def _values_at(overlay: Overlay | None, places_m: np.ndarray) -> np.ndarray:
    if overlay is None:
        return np.full(len(places_m), np.nan)
    is_inside = (np.abs(overlay.fractions(places_m) - 0.5) <= 0.5).all(axis=1)
    return np.where(is_inside, overlay.at(places_m)[:, 0], np.nan)


def _within(values: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
    return (values >= limits[0]) & (values <= limits[1])
