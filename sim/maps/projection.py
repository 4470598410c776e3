"""Choosing the scene's CRS, and reprojecting points from one CRS to another."""

import json
import math
import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import rasterio
from rasterio import warp
from rasterio._err import CPLE_BaseError
from rasterio.crs import CRS
from rasterio.errors import CRSError, RasterioError

from ..base.errors import InputError

WGS84 = CRS.from_epsg(4326)
GDAL_ERRORS = (RasterioError, CRSError, CPLE_BaseError)

# UTM is within 0.1 % across a zone; Web Mercator is 0.7 % off even at the equator.
_SCALE_TOLERANCE = 0.0015
_POINTS_PER_CALL = 1 << 18  # rasterio answers with Python lists
_CRS_NAME = re.compile(r"(?i).*?(?:epsg\D+(?:[\d.]+[:/])?(\d+(?:\+\d+)?)|(crs:?84))")
_CYLINDRICAL = ("merc", "webmerc", "eqc", "cea", "mill")


class Turn(NamedTuple):
    """One turn around the Earth along a CRS's x axis. Its ends meet at the date line."""

    middle: float
    width: float

    def nearest(self, x: np.ndarray, near_x: float) -> np.ndarray:
        """Returns the same meridians, counted on past the date line to lie nearest to `near_x`."""
        return np.asarray(x + self.width * np.round((near_x - x) / self.width))


@lru_cache(maxsize=32)
def turn_of(crs: CRS | None) -> Turn | None:
    """Returns the turn of a CRS whose x follows the longitude, and None for any other."""
    if crs and crs.is_geographic:
        return Turn(0.0, round(math.tau / crs.units_factor[1], 6))
    if not crs or (terms := crs.to_dict()).get("proj") not in _CYLINDRICAL:
        return None
    quarters = np.array([[terms.get("lon_0", 0) + side, 0] for side in (-90, 90)])
    west, east = reproject(WGS84, crs, quarters)[:, 0].tolist()
    return Turn((west + east) / 2, 2 * (east - west)) if west < east else None


def reproject(source: CRS | None, target: CRS | None, points: np.ndarray) -> np.ndarray:
    """Returns (..., 2) points in the target CRS. If either CRS is missing, they are unchanged."""
    if not source or not target or source == target:
        return np.array(points, np.float64)
    flat = np.asarray(points, np.float64).reshape(-1, 2)
    result = np.empty_like(flat)
    for start in range(0, len(flat), _POINTS_PER_CALL):
        part = slice(start, start + _POINTS_PER_CALL)
        try:
            result[part] = np.transpose(warp.transform(source, target, *flat[part].T))
        except GDAL_ERRORS:  # outside the projection's domain
            result[part] = np.nan
    return result.reshape(np.shape(points))


def local_crs(longitude: float, latitude: float) -> CRS:
    """Returns a transverse Mercator projection that is centred on the place."""
    return CRS.from_proj4(
        f"+proj=tmerc +lat_0={latitude:.9f} +lon_0={longitude:.9f} +k=1 +datum=WGS84 +units=m"
    )


def metric_crs_at(map_crs: CRS, centre: np.ndarray, source: str) -> CRS:
    """Returns the map's projection in metres if it is true to scale, or else `local_crs`."""
    longitude, latitude = reproject(map_crs, WGS84, centre)
    if not (np.isfinite(longitude) and abs(latitude) <= 90):
        raise InputError(
            f"{source}: its coordinates lie outside its own CRS. Give it the right CRS, for "
            "example with: rio edit-info FILE --crs EPSG:NUMBER"
        )
    local = local_crs(longitude, latitude)
    if not map_crs.is_projected:
        return local
    if (turn := turn_of(map_crs)) and abs(centre[0] - turn.middle) > 0.49 * turn.width:
        return local  # the scene may reach the date line, where the map's x jumps
    metric = _flat_in_metres(map_crs)
    step_m = 50.0
    probes_m = step_m * np.array([[-1, 0], [1, 0], [0, -1], [0, 1]])
    west, east, south, north = reproject(local, metric, probes_m)
    stretch = np.column_stack([east - west, north - south]) / (2 * step_m)
    if not np.isfinite(stretch).all() or np.linalg.det(stretch) < 0 or stretch[1, 1] <= 0:
        return local  # mirrored or south up, as some national grids are
    scales = np.linalg.svd(stretch, compute_uv=False)
    return metric if np.abs(scales - 1).max() <= _SCALE_TOLERANCE else local


def crs_named(name: str, source: str, takes_proj: bool = True) -> CRS:
    """Parses an EPSG code, WKT or a PROJ string. A URL is read for its code, and never fetched."""
    try:
        with rasterio.Env():
            if match := _CRS_NAME.fullmatch(name[:200].strip()):
                return CRS.from_user_input(f"EPSG:{match[1]}") if match[1] else WGS84
            return CRS.from_proj4(name) if name[:1] == "+" and takes_proj else CRS.from_wkt(name)
    except (*GDAL_ERRORS, OverflowError):
        raise InputError(
            f"{source}: the CRS {name[:60]!r} is not known. Give one such as EPSG:25833."
        ) from None


def crs_text(crs: CRS) -> str:
    authority = crs.to_authority(confidence_threshold=90)
    return ":".join(authority) if authority else str(crs.to_wkt())


def vertical_unit_m(crs: CRS | None) -> float | None:
    """Returns the height unit of a compound CRS in metres, or None if it has none."""
    for component in crs.to_dict(projjson=True).get("components", []) if crs else []:
        vertical = component.get("source_crs", component)
        if vertical["type"] == "VerticalCRS":
            unit = vertical["coordinate_system"]["axis"][0]["unit"]
            return 1.0 if unit == "metre" else float(unit["conversion_factor"])
    return None


def _flat_in_metres(crs: CRS) -> CRS:
    """Returns the same projection and datum, without a vertical part and with axes in metres."""
    whole = crs.to_dict(projjson=True)
    flat = whole.get("components", [whole])[0]
    projected = flat.get("source_crs", flat)  # a CRS with a datum shift wraps the real one
    axes = projected["coordinate_system"]["axis"]
    if any(axis["unit"] != "metre" for axis in axes):
        for axis in axes:
            axis["unit"] = "metre"
        projected.pop("id", None)
        projected["name"] += ", in metres"
    elif flat is whole:
        return crs
    return CRS.from_user_input(json.dumps(flat))
