"""A satellite receiver, which reports its antenna's position in WGS 84."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...base.errors import InputError
from ...geometry.poses import Motion
from ...samples.types import Reading
from ...settings import Number, Vector, setting
from ..base import RosMessage
from ..readings import ReadingSensor
from ..registry import register_sensor
from ..settings import SensorSettings
from ..surroundings import Surroundings
from .covariances import covariance
from .drift import DriftingNoise

COLUMNS = ("latitude_deg", "longitude_deg", "altitude_m")
_SIGMAS = Vector(Number(0, 1000, "m"), ("horizontal", "vertical"))


@dataclass(frozen=True, kw_only=True)
class GnssSettings(SensorSettings):
    """A satellite receiver. The defaults are those of one without corrections."""

    noise_m: tuple[float, float] = setting(
        "Noise", _SIGMAS, "The standard deviation of the position's white noise", (0.3, 0.5)
    )
    drift_m: tuple[float, float] = setting(
        "Drift", _SIGMAS, "The standard deviation of the slowly drifting bias", (1.0, 2.0)
    )
    drift_time_s: float = setting(
        "Drift Time", Number(0.01, 1e6, "s"), "The correlation time of the drifting bias", 100.0
    )
    geoid_height_m: float = setting(
        "Geoid Height", Number(-200, 200, "m"), "The geoid's height above the ellipsoid", 0.0
    )


@register_sensor
class Gnss(ReadingSensor[GnssSettings]):
    kind = "gnss"
    settings_type = GnssSettings
    title = "GNSS"
    scene_settings = ("origin_lonlat", "origin_height_m")

    def __init__(
        self, path: str, settings: GnssSettings, motion: Motion, surroundings: Surroundings
    ) -> None:
        super().__init__(path, settings, motion, surroundings)
        self._place = surroundings.world.georeference
        if not self._place.crs:
            raise InputError(
                f"GNSS '{path}': the scene has no place on the Earth. Give it a map with a CRS, "
                "or an origin_lonlat."
            )
        white_m, drift_m = np.repeat([settings.noise_m, settings.drift_m], (2, 1), axis=1)
        walk = drift_m * math.sqrt(2 / settings.drift_time_s)  # keeps the deviation constant
        self._errors = DriftingNoise(self, white_m, drift_m, walk, settings.drift_time_s)
        self._sigmas_m = np.hypot(white_m, drift_m) * (not surroundings.is_ideal)

    def describe(self) -> dict[str, Any]:
        return {"position_sigma_m": self._sigmas_m.tolist()}

    @classmethod
    def ros_messages(cls, sample: Reading, facts: Mapping[str, Any]) -> Iterator[RosMessage]:
        fields = {name.partition("_")[0]: sample[name] for name in COLUMNS} | {
            "status": {"service": 1},  # a fix by GPS
            "position_covariance": covariance(facts["position_sigma_m"]),
            "position_covariance_type": 2,  # its diagonal is known
        }
        yield RosMessage("fix", "sensor_msgs/NavSatFix", fields)

    def values(self, index: int) -> dict[str, float]:
        true_m = self.motion(self.instants_s(index))[:, :3, 3].mean(axis=0)
        places_m = np.array([true_m + self._errors[index], true_m])
        heights_m = places_m[:, 2] + self._place.origin_m[2] + self.settings.geoid_height_m
        fixes = np.column_stack([self._place.lonlat_deg(places_m)[:, ::-1], heights_m])
        names = (*COLUMNS, *(f"true_{name}" for name in COLUMNS))
        return dict(zip(names, fixes.ravel(), strict=True))
