"""The settings of the weather."""

import math
from dataclasses import dataclass

from ..settings import Number, Settings, setting

VISIBILITY = Number(1, 1e5, "m")
RAIN_RATE = Number(0, 300, "mm/h")


@dataclass(frozen=True, kw_only=True)
class WeatherSettings(Settings):
    """Fog, rain and dust, which dim lidars and colour pictures. They add up."""

    visibility_m: float | None = setting(
        "Fog",
        VISIBILITY,
        "The visibility in fog or haze: the distance at which contrast has fallen to 2 %",
        None,
    )
    rain_mm_h: float = setting(
        "Rain", RAIN_RATE, "The rate of rain. 2 is light, 10 is heavy and 50 is a cloudburst", 0.0
    )
    dust_visibility_m: float | None = setting(
        "Dust",
        VISIBILITY,
        "The visibility in dust: the distance at which contrast has fallen to 2 %",
        None,
    )
    top_m: float | None = setting(
        "Top",
        Number(-1e4, 1e5, "m"),
        "The height in the scene above which the air is clear. Without it, lidars find no top",
        None,
    )

    @property
    def ceiling_m(self) -> float:
        """The top, which is infinite if none is set."""
        return math.inf if self.top_m is None else self.top_m

    def __bool__(self) -> bool:
        return bool(self.visibility_m or self.rain_mm_h or self.dust_visibility_m)
