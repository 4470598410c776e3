"""What a layer's limits leave of its plants. Those that stay keep their places and ids."""

import dataclasses
from collections.abc import Sequence
from functools import cache

import numpy as np
from rasterio.enums import Resampling

from ..maps.geojson import read_shapes
from ..maps.georeference import Georeference
from ..maps.mosaic import Mosaic
from ..maps.overlay import Overlay, lay_over
from ..maps.regions import Places
from ..maps.settings import METRES_PER_UNIT
from ..maps.tile import find_files
from ..rays.ground import Ground
from .scatter import Stand

_LEAST_CANOPY = 0.1  # of the asset's height; under a lower canopy it does not grow


class Thinning:
    """`corridors` are lines with how far to both sides they are cleared."""

    def __init__(
        self,
        ground: Ground,
        georeference: Georeference,
        corridors: Sequence[tuple[np.ndarray, float]],
    ) -> None:
        self._ground, self._georeference, self._corridors = ground, georeference, corridors
        self._polygons, self._canopy = cache(self._read_polygons), cache(self._read_canopy)

    def __call__(self, stand: Stand, asset_height_m: np.ndarray) -> Stand:
        layer, places_m, scales = stand.layer, stand.positions_m[:, :2], stand.scales
        stays = np.ones(len(stand), bool)
        if layer.elevation_m:
            stays &= _within(
                stand.positions_m[:, 2] + self._georeference.origin_m[2], layer.elevation_m
            )
        if layer.slope_deg:
            upward = self._ground.look_down(places_m)[1].normal[:, 2]
            stays &= _within(np.degrees(np.arccos(np.minimum(upward, 1))), layer.slope_deg)
        if layer.exclude:
            stays &= ~Places(places_m).inside(self._polygons(layer.exclude))
        if self._corridors and not layer.under_power_lines:
            stays &= ~Places(places_m).near(self._corridors)
        if layer.canopy_height:
            canopy = self._canopy(layer.canopy_height)
            fits = canopy.at(places_m)[:, 0] * METRES_PER_UNIT[layer.canopy_unit] / asset_height_m
            is_known = ~np.isnan(fits) & (np.abs(canopy.shares(places_m) - 0.5) <= 0.5).all(axis=1)
            stays &= ~is_known | (fits >= _LEAST_CANOPY)
            scales = np.where(is_known, fits * scales / stand.model.scale, scales).astype(
                np.float32
            )
        kept = {name: getattr(stand, name)[stays] for name in ("positions_m", "headings", "ids")}
        return dataclasses.replace(stand, scales=scales[stays], **kept)

    def _read_polygons(self, patterns: tuple[str, ...]) -> list[list[np.ndarray]]:
        files = find_files(patterns)
        return [
            s.rings_m for path in files for s in read_shapes(path, ("Polygon",), self._georeference)
        ]

    def _read_canopy(self, patterns: tuple[str, ...]) -> Overlay:
        return lay_over(
            Mosaic(patterns),
            lambda tile, window, step: tile.scaled(tile.read([1], window, step, average=True), 1),
            Resampling.nearest,
            self._georeference,
            self._ground.bounds_m[:, :2],
        )


def _within(values: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
    return (values >= limits[0]) & (values <= limits[1])
