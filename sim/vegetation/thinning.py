"""What a layer's limits leave of its plants. Those that stay keep their places and ids."""

from collections.abc import Callable, Sequence

import numpy as np
from rasterio.enums import Resampling

from ..geometry.bounds import bounds_of, touch
from ..maps.geojson import read_shapes
from ..maps.georeference import Georeference
from ..maps.map_files import find_files
from ..maps.mosaic import Mosaic
from ..maps.overlay import MAX_SIDE, OVERVIEW_SIDE, Drape, Overlay
from ..maps.regions import Places
from ..terrain.settings import METRES_PER_UNIT
from .scatter import Stand
from .settings import VegetationLayer
from .species import Plants, Species

_LEAST_CANOPY = 0.1  # of the asset's height; under a lower canopy it does not grow


class Thinning:
    """`corridors` are lines with how far to both sides they are cleared."""

    def __init__(
        self,
        layers: Sequence[VegetationLayer],
        slope_deg: Callable[[np.ndarray], np.ndarray],
        georeference: Georeference,
        bounds_m: np.ndarray,
        corridors: Sequence[tuple[np.ndarray, float]],
    ) -> None:
        self.georeference, self._slope_deg, self._corridors = georeference, slope_deg, corridors
        self._polygons = {
            patterns: _Polygons(patterns, georeference)
            for patterns in dict.fromkeys(layer.exclude for layer in layers)
        }
        self._canopies = {
            patterns: Drape(
                Mosaic(patterns),
                lambda tile, window, step: tile.scaled(tile.read([1], window, step, True), 1),
                Resampling.nearest,
                georeference,
                bounds_m,
            )
            for patterns in dict.fromkeys(layer.canopy_height for layer in layers)
            if patterns
        }

    def check(self) -> None:
        """Refuses canopy maps of another place."""
        for canopy in self._canopies.values():
            canopy.whole(OVERVIEW_SIDE)

    def __call__(self, stand: Stand, species: Species, bounds_m: np.ndarray) -> Plants:
        """The stand lies within the bounds."""
        layer, places_m, scales = stand.layer, stand.positions_m[:, :2], stand.scales
        stays, variants = np.ones(len(stand), bool), stand.variants(species.variants)
        if layer.elevation_m:
            elevations_m = stand.positions_m[:, 2] + self.georeference.origin_m[2]
            stays &= _within(elevations_m, layer.elevation_m)
        if layer.slope_deg:
            stays &= _within(self._slope_deg(places_m), layer.slope_deg)
        if polygons := self._polygons[layer.exclude].touching(bounds_m):
            stays &= ~Places(places_m).inside(polygons)
        if self._corridors and not layer.under_power_lines:
            stays &= ~Places(places_m).near(self._corridors)
        if layer.canopy_height:
            canopy = self._canopies[layer.canopy_height].part(bounds_m, MAX_SIDE)
            canopy_m = _values_at(canopy, places_m) * METRES_PER_UNIT[layer.canopy_unit]
            fits = canopy_m / np.take(species.heights_m, variants)
            stays &= np.isnan(fits) | (fits >= _LEAST_CANOPY)
            scales = np.where(np.isnan(fits), scales, fits * scales / stand.model.scale)
        columns = stand.positions_m, stand.headings, scales.astype(np.float32), stand.ids, variants
        return Plants(*columns).take(np.flatnonzero(stays))


class _Polygons:
    def __init__(self, patterns: Sequence[str], georeference: Georeference) -> None:
        shapes = (read_shapes(path, ("Polygon",), georeference) for path in find_files(patterns))
        self._rings = [shape.rings_m for own in shapes for shape in own]
        self._boxes_m = np.reshape([bounds_of(rings[0]) for rings in self._rings], (-1, 2, 2))

    def touching(self, bounds_m: np.ndarray) -> list[list[np.ndarray]]:
        return [self._rings[number] for number in np.flatnonzero(touch(self._boxes_m, bounds_m))]


def _values_at(overlay: Overlay | None, places_m: np.ndarray) -> np.ndarray:
    if overlay is None:
        return np.full(len(places_m), np.nan)
    is_inside = (np.abs(overlay.shares(places_m) - 0.5) <= 0.5).all(axis=1)
    return np.where(is_inside, overlay.at(places_m)[:, 0], np.nan)


def _within(values: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
    return (values >= limits[0]) & (values <= limits[1])
