"""A layer's map as probabilities over the ground."""

from collections.abc import Callable

import numpy as np
from rasterio.windows import Window

from ..base.errors import InputError, warn
from ..geometry.bounds import OUTWARD
from ..maps.georeference import Georeference
from ..maps.mosaic import Mosaic
from ..maps.overlay import MAX_SIDE, Drape, Overlay
from ..maps.tile import Tile
from ..terrain.imagery import read_codes, read_colors, white_level
from ..terrain.land_cover import warn_of_unknown
from ..terrain.legends import table_of
from .settings import VegetationLayer

_PART_SIDE = 1280


class ProbabilityMap:
    """A layer's map as one float32 band from 0 to 1, which is 0 where the map has no value.

    For a layer without a map, `provided` may return the probabilities within given bounds.
    """

    def __init__(
        self,
        layer: VegetationLayer,
        georeference: Georeference,
        bounds_m: np.ndarray,
        provided: Callable[[np.ndarray], Overlay | None] = lambda _bounds_m: None,
    ) -> None:
        self._provided = provided
        self._layer, self._bounds_m = layer, np.array(bounds_m, np.float64)
        self._classes = (table_of(layer.table) if layer.table else {}) | (layer.classes or {})
        self._has_classes = layer.classes is not None or bool(layer.table)
        read = read_codes if self._has_classes else self._read_probabilities
        self._drape = Drape(Mosaic(layer.map), read, georeference, bounds_m) if layer.map else None

    def whole(self, side: int = MAX_SIDE) -> Overlay:
        """Returns the probabilities over the whole ground, and warns of problems with the map."""
        layer = self._layer
        if not self._drape:
            return _uniform(layer.density, self._bounds_m)
        values, name = self._drape.whole(side), self._drape.mosaic.name
        if layer.table:
            consequence = f"{layer.table} lacks, so the layer '{layer.name}' does not grow there"
            warn_of_unknown(values.values, list(self._classes), name, consequence)
        probability = self._probability(values)
        if layer.density and not probability.values.any():
            remedy = "its classes against the map's legend" if layer.classes else "the map"
            warn(f"{name}: gives the layer '{layer.name}' no place to grow. Check {remedy}.")
        return probability

    def part(self, bounds_m: np.ndarray) -> Overlay:
        """Returns the probabilities within the bounds."""
        wider_m = bounds_m + 3 * self._layer.soften_m * OUTWARD
        if self._drape:
            values = self._drape.part(np.clip(wider_m, *self._bounds_m), _PART_SIDE)
        elif not (values := self._provided(wider_m)):
            return _uniform(self._layer.density, self._bounds_m)
        return self._probability(values) if values else _uniform(0, bounds_m)

    def _probability(self, overlay: Overlay) -> Overlay:
        if self._has_classes:
            values = np.zeros(overlay.values.shape, np.float32)
            for code, probability in self._classes.items():
                values[overlay.values == code] = probability
        else:
            values = np.nan_to_num(overlay.values).astype(np.float32, copy=False)
        overlay = Overlay(values * np.float32(self._layer.density), overlay.bounds_m)
        return overlay.blurred(self._layer.soften_m) if self._layer.soften_m else overlay

    def _read_probabilities(self, tile: Tile, window: Window, step: int) -> np.ndarray:
        full_value = self._layer.full_value
        if not tile.is_placed and (tile.palette is not None or tile.dtype.kind in "iu"):
            values, full_value = _read_paint(tile, window, step), full_value or white_level(tile)
        else:
            values = read_scaled(tile, window, step)
        if not full_value and (values > 1.001).any():
            raise InputError(
                f"{tile.source}: has values up to {np.nanmax(values):g}, so it does not hold "
                "probabilities. Give the layer classes if they are classes, or a full_value such "
                "as 100 if they are percentages."
            )
        return np.clip(values / (full_value or 1), 0, 1)


def read_scaled(tile: Tile, window: Window, step: int) -> np.ndarray:
    """Returns a window of the first band, with the file's scale and offset applied."""
    return tile.scaled(tile.read([1], window, step, average=True), 1)


def _uniform(probability: float, bounds_m: np.ndarray) -> Overlay:
    return Overlay(np.full((1, 1, 1), probability, np.float32), bounds_m)


def _read_paint(tile: Tile, window: Window, step: int) -> np.ndarray:
    """Returns a picture's brightness times its alpha."""
    grey = read_colors(tile, window, step).mean(axis=0, keepdims=True)
    if tile.palette is None and len(tile.colors) in (2, 4):  # a soft brush on a clear layer
        grey *= tile.read([len(tile.colors)], window, step, average=True) / white_level(tile)
    return grey
