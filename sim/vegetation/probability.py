"""A layer's map as probabilities over the ground."""

import numpy as np
from rasterio.enums import Resampling
from rasterio.windows import Window

from ..errors import InputError, warn
from ..maps.georeference import Georeference
from ..maps.imagery import read_colors, white_level
from ..maps.land_cover import read_codes, table_of, warn_of_unknown
from ..maps.mosaic import Mosaic
from ..maps.overlay import Overlay, lay_over
from ..maps.tile import Tile
from .settings import VegetationLayer


def load_probability(
    layer: VegetationLayer, georeference: Georeference, bounds_m: np.ndarray
) -> Overlay:
    """One band of float32 from 0 to 1. It is 0 where the map has no value."""
    if not layer.map:
        return Overlay(np.full((1, 1, 1), layer.density, np.float32), np.array(bounds_m))
    mosaic = Mosaic(layer.map)

    def read(tile: Tile, window: Window, step: int) -> np.ndarray:
        if not tile.is_placed and (tile.palette is not None or tile.dtype.kind in "iu"):
            return _of_paint(tile, window, step, layer.full_value)
        return _of_numbers(tile, window, step, layer.full_value)

    if layer.classes is None and not layer.table:
        overlay = lay_over(mosaic, read, Resampling.nearest, georeference, bounds_m)
    else:
        codes = read_codes(mosaic, georeference, bounds_m)
        classes = (table_of(layer.table) if layer.table else {}) | (layer.classes or {})
        if layer.table:
            consequence = f"{layer.table} lacks, so the layer '{layer.name}' does not grow there"
            warn_of_unknown(codes.values, list(classes), mosaic.name, consequence)
        overlay = Overlay(_of_classes(codes.values, classes), codes.bounds_m)
    probability = np.nan_to_num(overlay.values).astype(np.float32, copy=False)
    if not probability.any():
        remedy = (
            "Check its classes against the map's legend." if layer.classes else "Check the map."
        )
        warn(f"{mosaic.name}: gives the layer '{layer.name}' no place to grow. {remedy}")
    overlay = Overlay(probability * np.float32(layer.density), overlay.bounds_m)
    return overlay.blurred(layer.soften_m) if layer.soften_m else overlay


def _of_classes(codes: np.ndarray, classes: dict[int, float]) -> np.ndarray:
    probability = np.where(np.isnan(codes), np.float32(np.nan), np.float32(0))
    for code, chance in classes.items():
        probability[codes == code] = chance
    return probability


def _of_paint(tile: Tile, window: Window, step: int, full_value: float | None) -> np.ndarray:
    grey = read_colors(tile, window, step).mean(axis=0, keepdims=True)
    if tile.palette is None and len(tile.colors) in (2, 4):  # a soft brush on a clear layer
        grey *= tile.read([len(tile.colors)], window, step, average=True) / white_level(tile)
    return np.clip(grey / (full_value or white_level(tile)), 0, 1)


def _of_numbers(tile: Tile, window: Window, step: int, full_value: float | None) -> np.ndarray:
    values = tile.scaled(tile.read([1], window, step, average=True), 1)
    if not full_value and (values > 1.001).any():
        raise InputError(
            f"{tile.path}: has values up to {np.nanmax(values):g}, so it does not hold "
            "probabilities. Give the layer classes if they are classes, or a full_value such "
            "as 100 if they are percentages."
        )
    return np.clip(values / (full_value or 1), 0, 1)
