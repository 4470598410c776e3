"""Converting a map's stored values to heights in metres: no-data values, scale, offset and unit."""

import numpy as np
from rasterio.enums import ColorInterp
from rasterio.windows import Window

from ..base.errors import InputError, warn
from ..maps.projection import vertical_unit_m
from ..maps.tile import Tile
from .settings import METRES_PER_UNIT, TerrainSettings

_CUSTOMARY_NODATA = (-9999, -32767, -32768, -99999, -999999)
_HIGHEST_ON_EARTH_M = 9000
_UNIT_SPELLINGS = {
    "m": ("metre", "meter", "metres", "meters"),
    "dm": ("decimetre", "decimeter", "decimetres", "decimeters"),
    "cm": ("centimetre", "centimeter", "centimetres", "centimeters"),
    "mm": ("millimetre", "millimeter", "millimetres", "millimeters"),
    "ft": ("foot", "feet", "international foot"),
    "us_ft": ("us survey foot", "us survey feet", "ftus", "foot_us", "us-ft"),
}


class HeightReader:
    """A `TileReader` for heights. It collects its assumptions, to warn once for all tiles."""

    def __init__(self, settings: TerrainSettings) -> None:
        self._settings = settings
        self._warnings: dict[str, Tile] = {}

    def __call__(self, tile: Tile, window: Window, step: int) -> np.ndarray:
        band, nodata = self._settings.band, self._settings.nodata
        # GDAL would average an undeclared no-data value into the heights around it.
        values = tile.read([band], window, step, average=False)
        if step > 1 and nodata is None and not _looks_like_nodata(tile, values).any():
            values = tile.read([band], window, step, average=True)
        if nodata is not None:
            values[values == values.dtype.type(nodata)] = np.nan
        elif (holes := _looks_like_nodata(tile, values)).any():
            self._warnings.setdefault(
                f"names no no-data value that fits; cells of {values[holes][0]:g} are taken as "
                "holes. Set nodata to say which value marks them.",
                tile,
            )
            values[holes] = np.nan
        if tile.colors[band - 1] in (ColorInterp.red, ColorInterp.palette):
            self._warnings.setdefault(
                "holds colours, which are taken as heights. Check that it is the elevation map.",
                tile,
            )
        heights_m = tile.scaled(values, band).astype(np.float64) * self._unit_m(tile)
        if self._settings.height_unit == "auto" and (heights_m > _HIGHEST_ON_EARTH_M).any():
            self._warnings.setdefault(
                f"has heights above {_HIGHEST_ON_EARTH_M} m. If they are feet or centimetres, "
                "set height_unit.",
                tile,
            )
        return heights_m

    def warn_of_assumptions(self) -> None:
        for message, tile in self._warnings.items():
            warn(f"{tile.source}: {message}")

    def _unit_m(self, tile: Tile) -> float:
        if self._settings.height_unit != "auto":
            return METRES_PER_UNIT[self._settings.height_unit]
        if named := (tile.units[self._settings.band - 1] or "").strip().lower():
            for unit, spellings in _UNIT_SPELLINGS.items():
                if named == unit or named in spellings:
                    return METRES_PER_UNIT[unit]
            if named not in ("unspecified", "unknown"):
                raise InputError(
                    f"{tile.source}: gives its values in '{named}', which is not a known unit of "
                    "height. If it is an elevation map, set height_unit."
                )
        if unit_m := vertical_unit_m(tile.crs):
            return unit_m
        if tile.crs and tile.crs.is_projected and tile.crs.linear_units_factor[1] != 1:
            self._warnings.setdefault(
                f"measures the ground in {tile.crs.linear_units} and names no height unit; "
                'heights are taken as metres. If they are feet, set height_unit = "ft".',
                tile,
            )
        return 1.0


def _looks_like_nodata(tile: Tile, values: np.ndarray) -> np.ndarray:
    absurd = np.abs(values) > 1e30
    return absurd | np.isin(values, _CUSTOMARY_NODATA) if tile.nodata is None else absurd
