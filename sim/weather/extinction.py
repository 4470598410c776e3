"""How strongly fog, rain and dust dim light. docs/weather.md has the sources."""

import math
from typing import NamedTuple

from .settings import WeatherSettings

VISIBLE_NM = 550.0
_DEPTH_AT_VISIBILITY = -math.log(0.02)  # Koschmieder's 3.912


class Extinction(NamedTuple):
    """The share of light that each kind of weather takes out of a beam, per metre."""

    fog: float
    rain: float
    dust: float

    @property
    def per_m(self) -> float:
        return self.fog + self.rain + self.dust


def extinction(weather: WeatherSettings, wavelength_nm: float = VISIBLE_NM) -> Extinction:
    """Drops and grains of dust are so large that they dim all wavelengths alike."""
    fog = dust = 0.0
    if visibility_m := weather.visibility_m:
        colour = (wavelength_nm / VISIBLE_NM) ** -_kim_exponent(visibility_m / 1000)
        fog = _DEPTH_AT_VISIBILITY / visibility_m * colour
    if weather.dust_visibility_m:
        dust = _DEPTH_AT_VISIBILITY / weather.dust_visibility_m
    # Twice the cross-section of Marshall and Palmer's drops. The 0.01 R^0.6 of Goodin et al. is
    # 25 times as much, and would leave 100 m of visibility in rain of 10 mm/h.
    return Extinction(fog, 3.6e-4 * weather.rain_mm_h**0.63, dust)


def _kim_exponent(visibility_km: float) -> float:
    """Haze lets the infrared through better than green. Dense fog does not."""
    if visibility_km > 6:
        return 1.6 if visibility_km > 50 else 1.3
    return 0.16 * visibility_km + 0.34 if visibility_km > 1 else max(visibility_km - 0.5, 0)
