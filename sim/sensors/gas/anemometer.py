"""An anemometer that measures the wind's speed and direction in one plane."""

import math
from dataclasses import dataclass

import numpy as np

from ...geometry.poses import POSE_RATE_HZ, Motion
from ...motion.piloting import continued
from ...settings import Choice, Flag, Number, setting
from ..readings import ReadingSensor, require_gas
from ..registry import register_sensor
from ..settings import SensorSettings
from ..surroundings import Surroundings


@dataclass(frozen=True, kw_only=True)
class AnemometerSettings(SensorSettings):
    """An anemometer."""

    direction: str = setting(
        "Direction",
        Choice(("upwind", "downwind")),
        "Whether the direction points to where the air comes from, or to where it goes",
        "upwind",
    )
    frame: str = setting(
        "Frame", Choice(("sensor", "world")), "The frame that wind is measured in", "sensor"
    )
    own_motion: bool = setting(
        "Own Motion", Flag(), "Whether the airflow from the sensor's motion is measured too", True
    )
    noise_m_s: float = setting(
        "Speed Noise", Number(0, 100, "m/s"), "The wind speed's standard deviation", 0.0
    )
    noise_deg: float = setting(
        "Direction Noise", Number(0, 180, "°"), "The direction's standard deviation", 0.0
    )


@register_sensor
class Anemometer(ReadingSensor[AnemometerSettings]):
    kind = "anemometer"
    settings_type = AnemometerSettings
    highlighted = ("speed_m_s",)

    def __init__(
        self, path: str, settings: AnemometerSettings, motion: Motion, surroundings: Surroundings
    ) -> None:
        super().__init__(path, settings, motion, surroundings)
        require_gas(surroundings, path)
        surroundings.atmosphere.wind_m_s(np.zeros(3), 0.0)  # fails early if a file is missing

    def values(self, index: int) -> dict[str, float]:
        settings = self.settings
        true_m_s, air_m_s = np.mean([self._winds_m_s(*m) for m in self.moments(index)], axis=0)
        x, y, _ = (-air_m_s if settings.direction == "upwind" else air_m_s) + 0.0
        error_m_s, error = self.noise(index, settings.noise_m_s, math.radians(settings.noise_deg))
        return {
            "speed_m_s": max(math.hypot(x, y) + error_m_s, 0.0),
            "direction_rad": math.remainder(math.atan2(y, x) + error, math.tau),
            **{f"true_{axis}_m_s": speed for axis, speed in zip("uvw", true_m_s, strict=True)},
        }

    def _winds_m_s(self, time_s: float, pose: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the true wind, and the apparent wind that the sensor measures."""
        (true_m_s,) = self.surroundings.atmosphere.wind_m_s(pose[:3, 3], time_s)
        air_m_s = true_m_s - (self._velocity_m_s(time_s) if self.settings.own_motion else 0)
        return true_m_s, air_m_s @ pose[:3, :3] if self.settings.frame == "sensor" else air_m_s

    def _velocity_m_s(self, time_s: float) -> np.ndarray:
        times_s = np.array([max(time_s - 1 / POSE_RATE_HZ, 0), time_s + 1 / POSE_RATE_HZ])
        before_m, after_m = continued(self.motion, time_s)(times_s)[:, :3, 3]
        return np.asarray((after_m - before_m) / np.ptp(times_s))
