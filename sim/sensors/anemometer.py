"""An anemometer that measures the wind's speed and direction in one plane."""

import math
from dataclasses import dataclass

import numpy as np

from ..poses import POSE_RATE_HZ, Motion
from ..samples import Reading
from ..settings import Choice, Flag, Number, setting
from .base import SensorSettings, Surroundings
from .readings import ReadingSensor, require_gas


@dataclass(frozen=True, kw_only=True)
class AnemometerSettings(SensorSettings):
    """An anemometer."""

    direction: str = setting(
        "Direction",
        Choice(("upwind", "downwind")),
        "Whether it points to where the air comes from, or to where it goes",
        "upwind",
    )
    frame: str = setting(
        "Frame", Choice(("sensor", "world")), "In whose x and y it measures", "sensor"
    )
    own_motion: bool = setting(
        "Own Motion", Flag(), "Whether it feels the airflow of its own motion too", True
    )
    noise_m_s: float = setting("Speed Noise", Number(0, 100, "m/s"), "The standard deviation", 0.0)
    noise_deg: float = setting(
        "Direction Noise", Number(0, 180, "°"), "The standard deviation", 0.0
    )


class Anemometer(ReadingSensor[AnemometerSettings]):
    kind = "anemometer"
    settings_type = AnemometerSettings

    def __init__(
        self, path: str, settings: AnemometerSettings, motion: Motion, surroundings: Surroundings
    ) -> None:
        super().__init__(path, settings, motion, surroundings)
        require_gas(surroundings, path)
        surroundings.atmosphere.wind_m_s(np.zeros(3), 0.0)  # a missing file shows before the run
        self.add_noise("speed_m_s", settings.noise_m_s)
        if settings.noise_deg:
            self.filters.append(self._turn_at_random)

    def values(self, index: int, world_from_sensor: np.ndarray) -> dict[str, float]:
        settings, time_s = self.settings, self.time_s(index)
        (true_m_s,) = self.surroundings.atmosphere.wind_m_s(world_from_sensor[:3, 3], time_s)
        felt_m_s = true_m_s - (self._velocity_m_s(time_s) if settings.own_motion else 0)
        if settings.frame == "sensor":
            felt_m_s = felt_m_s @ world_from_sensor[:3, :3]
        x, y, _ = (-felt_m_s if settings.direction == "upwind" else felt_m_s) + 0.0
        return {
            "speed_m_s": math.hypot(x, y),
            "direction_rad": math.atan2(y, x),
            **{f"true_{axis}_m_s": speed for axis, speed in zip("uvw", true_m_s, strict=True)},
        }

    def _velocity_m_s(self, time_s: float) -> np.ndarray:
        times_s = np.array([max(time_s - 1 / POSE_RATE_HZ, 0), time_s + 1 / POSE_RATE_HZ])
        before_m, after_m = self.motion(times_s)[:, :3, 3]
        return np.asarray((after_m - before_m) / np.ptp(times_s))

    def _turn_at_random(self, reading: Reading, random: np.random.Generator) -> Reading:
        angle = reading["direction_rad"] + random.normal(0, math.radians(self.settings.noise_deg))
        return reading.replace(direction_rad=np.arctan2(np.sin(angle), np.cos(angle)))
