"""Brings millions of places from one coordinate system into another, quickly."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import polynomial
from rasterio.crs import CRS

from ..maps.projection import reproject

Conversion = Callable[[np.ndarray], np.ndarray]

_DEGREE = 3
_TOLERANCE_M = 0.001


def conversion_near(source: CRS, target: CRS, centre_m: np.ndarray, reach_m: float) -> Conversion:
    """Returns a function that reprojects (N, 2) places to the metric CRS `target`.

    Within `reach_m` of the target's `centre_m` it uses a polynomial, which is many times as fast
    as PROJ, provided that this is true to a millimetre.
    """

    def exactly(places: np.ndarray) -> np.ndarray:
        return reproject(source, target, places)

    steps_m = np.linspace(-reach_m, reach_m, 9)
    probes = reproject(target, source, centre_m + np.dstack(np.meshgrid(steps_m, steps_m)))
    probes = probes.reshape(-1, 2)
    wanted_m = exactly(probes) - centre_m
    if not np.isfinite(wanted_m).all():
        return exactly
    middle, half = (probes.max(0) + probes.min(0)) / 2, np.ptp(probes, axis=0) / 2
    x, y = ((probes - middle) / half).T
    terms = polynomial.polyvander2d(x, y, [_DEGREE, _DEGREE])
    weights = np.linalg.lstsq(terms, wanted_m, rcond=None)[0]
    if np.abs(terms @ weights - wanted_m).max() > _TOLERANCE_M:  # as at a pole or the date line
        return exactly

    def nearly(places: np.ndarray) -> np.ndarray:
        scaled = (places - middle) / half
        x, y = np.ascontiguousarray(scaled.T)
        tables = weights.T.reshape(2, _DEGREE + 1, _DEGREE + 1)
        result = np.column_stack([polynomial.polyval2d(x, y, table) for table in tables]) + centre_m
        if (is_far := (np.abs(x) > 1) | (np.abs(y) > 1)).any():
            result[is_far] = exactly(places[is_far])
        return result

    return nearly


def is_only_scaled(source: CRS, target: CRS, place: np.ndarray, factor: float) -> bool:
    """Tells whether two CRSs are the same near a place, apart from their units."""
    probes = place + np.array([[0, 0], [1, 0], [0, 1]]) * (0.01 if source.is_geographic else 1000)
    tolerance = 1e-8 if target.is_geographic else _TOLERANCE_M
    return bool(np.abs(reproject(source, target, probes) - factor * probes).max() <= tolerance)
