"""What the sensors have in common that give a few numbers a sample."""

from abc import abstractmethod

import numpy as np

from ..errors import InputError, suggest
from ..samples import Reading
from .base import OwnSettings, Sensor, Surroundings


class ReadingSensor(Sensor[OwnSettings, Reading]):
    @abstractmethod
    def values(self, index: int, world_from_sensor: np.ndarray) -> dict[str, float]:
        """By their columns' names, before any filter."""

    def pose(self, index: int) -> np.ndarray:
        return np.asarray(self.motion(np.array([self.time_s(index)]))[0])

    def measure(self, index: int) -> Reading:
        pose = self.pose(index)
        stamp = {"time_s": self.time_s(index), "world_from_sensor": pose}
        return Reading(stamp | self.values(index, pose))

    def add_noise(self, column: str, sigma: float, relative: bool = False) -> None:
        """Gaussian noise on a column that cannot be negative."""

        def noisy(reading: Reading, random: np.random.Generator) -> Reading:
            noise = random.normal(0, sigma) * (reading[column] if relative else 1)
            return reading.replace(**{column: np.maximum(reading[column] + noise, 0)})

        if sigma:
            self.filters.append(noisy)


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
