"""A laser gas sensor: the gas along one ray, up to the surface that sends it back."""

from dataclasses import dataclass

import numpy as np

from ..gas.gases import GASES
from ..poses import Motion, TimedPoses
from ..rays import RayTable
from ..settings import Number, Preset, setting
from .base import SensorSettings, Surroundings
from .readings import ReadingSensor, require_gas

_AHEAD = RayTable(np.array([[1, 0, 0]], np.float32))


@dataclass(frozen=True, kw_only=True)
class TdlasSettings(SensorSettings):
    """A tunable diode laser absorption sensor, which looks along its x."""

    gas: str = setting("Gas", Preset(("all", *GASES)), "The gas that its laser is tuned to", "all")
    max_range_m: float = setting(
        "Maximum Range", Number(0.01, 1e5, "m"), "Where the ray ends if it meets nothing", 100.0
    )
    noise_ppm_m: float = setting("Noise", Number(0, 1e6, "ppm·m"), "The standard deviation", 0.0)


class Tdlas(ReadingSensor[TdlasSettings]):
    kind = "tdlas"
    settings_type = TdlasSettings

    def __init__(
        self, path: str, settings: TdlasSettings, motion: Motion, surroundings: Surroundings
    ) -> None:
        super().__init__(path, settings, motion, surroundings)
        gases = require_gas(surroundings, path, settings.gas)
        self._is_sensed = [plume.log.gas in gases for plume in surroundings.atmosphere.plumes]
        self.add_noise("column_ppm_m", settings.noise_ppm_m)

    def values(self, index: int, world_from_sensor: np.ndarray) -> dict[str, float]:
        time_s, far_m = self.time_s(index), self.settings.max_range_m
        poses = TimedPoses.single(world_from_sensor, time_s)
        hits, _ = self.surroundings.trace(time_s, _AHEAD, poses, 0, far_m)
        ray = world_from_sensor[None, :3, 3], world_from_sensor[None, :3, 0]
        lengths_m = np.fmin(hits.range_m, far_m)
        columns = self.surroundings.atmosphere.columns_ppm_m(*ray, lengths_m, time_s)
        column = float(columns[self._is_sensed].sum())
        return {"column_ppm_m": column, "true_ppm_m": column, "range_m": float(hits.range_m[0])}
