"""A magnetometer in the Earth's field."""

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

COLUMNS = tuple(f"field_{axis}_ut" for axis in "xyz")
_DIPOLE_UT = np.array([-1.4509, 4.6525, -29.4048])  # IGRF's g11, h11 and g10 for 2020


@dataclass(frozen=True, kw_only=True)
class MagnetometerSettings(SensorSettings):
    """A three-axis magnetometer."""

    rate_hz: float = setting(
        "Rate", Number(0.001, 1000, "Hz"), "The number of samples per second", 50.0
    )
    field_ut: tuple[float, float, float] | None = setting(
        "Field",
        Vector(Number(-1e4, 1e4, "µT"), ("east", "north", "up")),
        "The Earth's magnetic field at the site. By default that of a tilted dipole",
        None,
    )
    noise_ut: float = setting(
        "Noise", Number(0, 1e4, "µT"), "The white noise's standard deviation", 0.3
    )
    bias_ut: float = setting(
        "Bias", Number(0, 1e4, "µT"), "The initial bias's standard deviation", 0.5
    )
    walk_ut: float = setting("Walk", Number(0, 1e4, "µT/√s"), "The random walk of the bias", 0.01)


@register_sensor
class Magnetometer(ReadingSensor[MagnetometerSettings]):
    kind = "magnetometer"
    settings_type = MagnetometerSettings
    scene_settings = ("origin_lonlat", "origin_height_m")

    def __init__(
        self, path: str, settings: MagnetometerSettings, motion: Motion, surroundings: Surroundings
    ) -> None:
        super().__init__(path, settings, motion, surroundings)
        place = surroundings.world.georeference
        if place.crs:
            origin, north = place.lonlat_deg(np.zeros(3)), place.true_north()
            local_ut = settings.field_ut or _dipole_ut(*np.radians(origin))
        elif settings.field_ut:
            local_ut, north = settings.field_ut, np.array([0.0, 1.0, 0.0])
        else:
            raise InputError(
                f"Magnetometer '{path}': the scene has no place on the Earth. Give it a map with "
                "a CRS or an origin_lonlat, or set field_ut."
            )
        self._field_ut = np.array(local_ut) @ [np.cross(north, (0, 0, 1)), north, (0, 0, 1)]
        sigmas = (settings.noise_ut, settings.bias_ut, settings.walk_ut)
        white, start, walk = ([sigma] * 3 for sigma in sigmas)
        self._errors = DriftingNoise(self, white, start, walk)

    def describe(self) -> dict[str, Any]:
        return {"white_noise": [0.0 if self.surroundings.is_ideal else self.settings.noise_ut] * 3}

    @classmethod
    def ros_messages(cls, sample: Reading, facts: Mapping[str, Any]) -> Iterator[RosMessage]:
        fields: dict[str, Any] = {"magnetic_field": [1e-6 * sample[name] for name in COLUMNS]}
        if "white_noise" in facts:  # older recordings lack it
            fields["magnetic_field_covariance"] = covariance(facts["white_noise"], unit=1e-6)
        yield RosMessage("mag", "sensor_msgs/MagneticField", fields)

    def values(self, index: int) -> dict[str, float]:
        true = (self._field_ut @ self.motion(self.instants_s(index))[:, :3, :3]).mean(axis=0)
        names = (*COLUMNS, *(f"true_{name}" for name in COLUMNS))
        return dict(zip(names, (*(true + self._errors[index]), *true), strict=True))


def _dipole_ut(longitude: float, latitude: float) -> np.ndarray:
    """Returns the field of the Earth's tilted dipole, as east, north and up."""
    east = np.array([-np.sin(longitude), np.cos(longitude), 0])
    up = np.array([east[1] * np.cos(latitude), -east[0] * np.cos(latitude), np.sin(latitude)])
    return np.asarray([east, np.cross(up, east), up] @ (3 * (_DIPOLE_UT @ up) * up - _DIPOLE_UT))
