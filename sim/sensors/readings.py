"""The base class of sensors whose samples are a few named numbers."""

from abc import abstractmethod

import numpy as np

from ..base.errors import InputError, suggest
from ..samples.types import Reading
from .base import Sensor, SettingsType
from .surroundings import Surroundings


class ReadingSensor(Sensor[SettingsType, Reading]):
    """A sensor whose samples are a few named numbers, which are stored as a table.

    A subclass sets `kind` and `settings_type`, and defines `values`.
    """

    @abstractmethod
    def values(self, index: int) -> dict[str, float]:
        """Measures one sample.

        Args:
            index: The sample's number, from 0.

        Returns:
            The same columns for every sample, by name. Names of ground truth begin with `true_`.
        """

    def measure(self, index: int) -> Reading:
        return Reading(self.values(index))

    def moments(self, index: int) -> list[tuple[float, np.ndarray]]:
        """Lists the times over which a sample takes its mean, with the sensor's poses.

        Args:
            index: The sample's number, from 0.

        Returns:
            Pairs of a time and a 4×4 pose in the scene. Without a window there is one pair.
        """
        times_s = self.instants_s(index)
        return list(zip(times_s.tolist(), self.motion(times_s), strict=True))

    def noise(self, index: int, *sigmas: float) -> np.ndarray:
        """Draws Gaussian errors for a sample.

        Args:
            index: The sample's number.
            *sigmas: The standard deviation of each error.

        Returns:
            One error for each. They are zero in an ideal scenario.
        """
        if self.surroundings.is_ideal or not any(sigmas):
            return np.zeros(len(sigmas))
        return np.asarray(self.random(index, "noise").normal(0, sigmas))

    def mean_ppm(self, index: int) -> dict[str, float]:
        """Finds the true concentrations at the sensor.

        Args:
            index: The sample's number, from 0.

        Returns:
            The mean over the window in ppm, by the name of each gas.
        """
        readings = [
            self.surroundings.atmosphere.ppm(pose[:3, 3], t) for t, pose in self.moments(index)
        ]
        return {gas: float(np.mean([ppm[gas] for ppm in readings])) for gas in readings[0]}


def require_gas(surroundings: Surroundings, path: str, chosen: str = "all") -> list[str]:
    """Returns the scene's gases, or only the chosen one. Raises `InputError` if there is none."""
    gases = surroundings.atmosphere.gases
    if not gases:
        raise InputError(
            f"Sensor '{path}' senses gas or wind, and the scene has none. Add gas logs."
        )
    if chosen != "all" and chosen not in gases:
        raise InputError(f"Sensor '{path}': the scene has no {chosen}. {suggest(chosen, gases)}")
    return gases if chosen == "all" else [chosen]
