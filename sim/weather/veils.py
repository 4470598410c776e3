"""The weather in colour pictures: a veil that takes light away and adds its own (Koschmieder)."""

import numpy as np

from ..rays.snapshot import LUMINANCE
from ..world.protocols import Veil
from .extinction import extinction
from .settings import WeatherSettings

_DEPTH_M = 2000.0  # of weather without a top, above a camera. Haze then leaves the zenith blue.
_HEIGHT_STEP_M = 100.0  # so that a renderer can keep its scene while the camera moves
_DUST_TINT = np.array([1.12, 0.86, 0.56])
_SATURATION = 0.25  # light that is scattered many times mixes the sky's blue with all else


def veil_of(weather: WeatherSettings, camera_height_m: float) -> Veil | None:
    """Returns what a camera looks through, or None in clear air."""
    if not weather:
        return None
    parts, top_m = extinction(weather), weather.top_m
    if top_m is None:
        top_m = _DEPTH_M + _HEIGHT_STEP_M * round(camera_height_m / _HEIGHT_STEP_M)
    tint = 1 + (_DUST_TINT - 1) * parts.dust / parts.per_m
    return Veil(parts.per_m, top_m, tuple(tint.tolist()))


def airlight(veil: Veil, daylight: np.ndarray) -> np.ndarray:
    """Returns the linear colour of a veil too deep to see through, under a mean radiance."""
    grey = daylight @ LUMINANCE
    return np.asarray((grey + _SATURATION * (daylight - grey)) * veil.tint)
