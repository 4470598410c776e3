"""A photoionisation detector, which answers at once."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..poses import Motion
from ..settings import Flag, Number, setting
from .base import SensorSettings, Surroundings
from .readings import ReadingSensor, require_gas

# A gas's concentration over the reading that it gives. The lamp does not ionise the others.
CORRECTION_FACTORS = {"ethanol": 10.47, "propanol": 2.7, "chlorine": 1.0, "acetone": 1.4}


@dataclass(frozen=True, kw_only=True)
class PidSettings(SensorSettings):
    """A photoionisation detector."""

    correction_factors: bool = setting(
        "Correction Factors",
        Flag(),
        "Whether each gas counts by the lamp's response to it. Otherwise all count in full",
        False,
    )
    noise_ppm: float = setting("Noise", Number(0, 1e6, "ppm"), "The standard deviation", 0.0)


def pid_reading_ppm(ppm: Mapping[str, float], correction_factors: bool) -> float:
    if not correction_factors:
        return sum(ppm.values())
    return sum(ppm.get(gas, 0.0) / factor for gas, factor in CORRECTION_FACTORS.items())


class Pid(ReadingSensor[PidSettings]):
    kind = "pid"
    settings_type = PidSettings

    def __init__(
        self, path: str, settings: PidSettings, motion: Motion, surroundings: Surroundings
    ) -> None:
        super().__init__(path, settings, motion, surroundings)
        require_gas(surroundings, path)
        self.add_noise("reading_ppm", settings.noise_ppm)

    def values(self, index: int, world_from_sensor: np.ndarray) -> dict[str, float]:
        found = self.surroundings.atmosphere.ppm(world_from_sensor[:3, 3], self.time_s(index))
        ppm = {gas: float(values[0]) for gas, values in found.items()}
        return {
            "reading_ppm": pid_reading_ppm(ppm, self.settings.correction_factors),
            "true_ppm": sum(ppm.values()),
        }
