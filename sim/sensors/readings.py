"""What the sensors have in common that give a few numbers a sample."""

from abc import abstractmethod

import numpy as np

from ..base.errors import InputError, suggest
from ..samples.types import Reading
from .base import Sensor, SettingsType, Surroundings


class ReadingSensor(Sensor[SettingsType, Reading]):
    @abstractmethod
    def values(self, index: int) -> dict[str, float]:
        """By their columns' names: the means over the window, with the device's noise."""

    def measure(self, index: int) -> Reading:
        time_s = self.time_s(index)
        stamp = {"time_s": time_s, "world_from_sensor": self.motion(np.array([time_s]))[0]}
        return Reading(stamp | self.values(index))

    def moments(self, index: int) -> list[tuple[float, np.ndarray]]:
        """The window's instants with the sensor's poses."""
        times_s = self.instants_s(index)
        return list(zip(times_s.tolist(), self.motion(times_s), strict=True))

    def noise(self, index: int, *sigmas: float) -> np.ndarray:
        if self.surroundings.is_ideal or not any(sigmas):
            return np.zeros(len(sigmas))
        return np.asarray(self.random(index, "noise").normal(0, sigmas))

    def mean_ppm(self, index: int) -> dict[str, float]:
        found = [
            self.surroundings.atmosphere.ppm(pose[:3, 3], t) for t, pose in self.moments(index)
        ]
        return {gas: float(np.mean([ppm[gas] for ppm in found])) for gas in found[0]}


def require_gas(surroundings: Surroundings, path: str, chosen: str = "all") -> list[str]:
    """The scene's gases, or the chosen one among them."""
    gases = surroundings.atmosphere.gases
    if not gases:
        raise InputError(
            f"Sensor '{path}' senses gas or wind, and the scene has none. Add gas logs."
        )
    if chosen != "all" and chosen not in gases:
        raise InputError(f"Sensor '{path}': the scene has no {chosen}. {suggest(chosen, gases)}")
    return gases if chosen == "all" else [chosen]
