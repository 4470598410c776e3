"""A rangefinder that reports the nearest surface in a cone, by ultrasound or by laser."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..geometry.views import Area
from ..rays import RayTable
from ..samples.types import Reading
from ..settings import Choice, Integer, Number, SettingError, setting
from ..weather.extinction import extinction
from .base import RosMessage
from .outlines import cone_outline
from .readings import ReadingSensor
from .registry import register_sensor
from .settings import SensorSettings


class Device(NamedTuple):
    """The figures of a rangefinder. Each is also a key of its settings."""

    cone_deg: float
    min_range_m: float
    max_range_m: float
    max_incidence_deg: float
    noise_m: float


# In the order of the radiation types of `sensor_msgs/Range`.
TYPICAL_DEVICES = {
    "ultrasonic": Device(30.0, 0.02, 4.0, 45.0, 0.003),
    "laser": Device(0.5, 0.05, 40.0, 90.0, 0.025),
}
_LASER_NM = 905.0


def _figure(label: str, kind: Number, help_text: str) -> Any:
    return setting(label, kind, f"{help_text}. Without it, the technology decides", None)


@dataclass(frozen=True, kw_only=True)
class RangefinderSettings(SensorSettings):
    """A rangefinder, which looks along its x axis."""

    technology: str = setting(
        "Technology",
        Choice(tuple(TYPICAL_DEVICES)),
        "How it measures. This gives typical values to the settings that are left out",
        "ultrasonic",
    )
    cone_deg: float | None = _figure("Cone", Number(0, 170, "°"), "The beam's whole opening angle")
    min_range_m: float | None = _figure(
        "Minimum Range", Number(0, 1e4, "m"), "A nearer surface blocks the beam and gives no range"
    )
    max_range_m: float | None = _figure(
        "Maximum Range", Number(0.01, 1e5, "m"), "The longest range that it reports"
    )
    max_incidence_deg: float | None = _figure(
        "Steepest Incidence",
        Number(0, 90, "°"),
        "A surface that is turned further away from the beam gives no echo",
    )
    noise_m: float | None = _figure(
        "Noise", Number(0, 100, "m"), "The standard deviation of a range"
    )
    rings: int = setting(
        "Rings", Integer(1, 200), "The number of rings of rays that sample the cone", 16
    )

    @property
    def device(self) -> Device:
        """The technology's typical figures, overridden by those that are set."""
        typical = TYPICAL_DEVICES[self.technology]
        given = {key: value for key in Device._fields if (value := getattr(self, key)) is not None}
        return typical._replace(**given)

    def check(self) -> None:
        super().check()
        if (min_range_m := self.device.min_range_m) >= self.device.max_range_m:
            raise SettingError("max_range_m", f"must be above min_range_m, {min_range_m:g}.")


@register_sensor
class Rangefinder(ReadingSensor[RangefinderSettings]):
    kind = "rangefinder"
    settings_type = RangefinderSettings
    icon = "CONE"
    casts_rays = True
    main_settings = ("rate_hz", "technology", "cone_deg", "max_range_m")
    highlighted = ("range_m",)

    @classmethod
    def outline(cls, settings: RangefinderSettings) -> tuple[np.ndarray, float]:
        return cone_outline(settings.device.cone_deg), settings.device.max_range_m

    @classmethod
    def ros_messages(cls, sample: Reading, facts: Mapping[str, Any]) -> Iterator[RosMessage]:
        fields = facts["range_message"]
        # REP 117 has -inf for a surface that is too near, and +inf for no echo.
        no_range = -math.inf if sample.true_range_m < fields["min_range"] else math.inf
        range_m = no_range if math.isnan(sample.range_m) else sample.range_m
        yield RosMessage("range", "sensor_msgs/Range", {**fields, "range": range_m})

    def describe(self) -> dict[str, Any]:
        device = self.settings.device
        return {
            "range_message": {
                "radiation_type": list(TYPICAL_DEVICES).index(self.settings.technology),
                "field_of_view": math.radians(device.cone_deg),
                "min_range": device.min_range_m,
                "max_range": device.max_range_m,
            }
        }

    def view(self, start_s: float) -> Area:
        return self.area(start_s, self.settings.device.max_range_m)

    def values(self, index: int) -> dict[str, float]:
        device = self.settings.device
        # The median over the window, because a mean would fit neither surface at an edge.
        echoes = sorted(filter(None, map(self._nearest_echo, self.instants_s(index).tolist())))
        nothing = math.nan, 0, 0, False
        true_m, instance, semantic, is_seen = echoes[len(echoes) // 2] if echoes else nothing
        (error_m,) = self.noise(index, device.noise_m)
        range_m = np.clip(true_m + error_m, device.min_range_m, device.max_range_m)
        return {
            "range_m": range_m if is_seen and true_m >= device.min_range_m else math.nan,
            "true_range_m": true_m,
            "true_instance": instance,
            "true_semantic": semantic,
        }

    def _nearest_echo(self, time_s: float) -> tuple[float, int, int, bool] | None:
        """Returns the range and the ids of a surface, and whether the weather lets it be seen."""
        device = self.settings.device
        hits, _ = self.trace(time_s, self._rays, device.max_range_m)
        echoes = np.flatnonzero(hits.cos_incidence >= np.cos(np.radians(device.max_incidence_deg)))
        if not len(echoes):
            return None
        ray = echoes[np.argmin(hits.range_m[echoes])]
        range_m = float(hits.range_m[ray])
        is_seen = self._gets_through(time_s, self._rays.directions[ray], range_m)
        return range_m, int(hits.instance[ray]), int(hits.semantic[ray]), is_seen

    def _gets_through(self, time_s: float, direction: np.ndarray, range_m: float) -> bool:
        """Tells whether an echo is as strong as one from the maximum range in clear air."""
        weather, settings = self.surroundings.weather, self.settings
        if not weather or settings.technology != "laser" or self.surroundings.is_ideal:
            return True
        from ..weather.layer import transmission  # late, so that settings load without Numba

        (pose,), per_m = self.motion(np.array([time_s])), extinction(weather, _LASER_NM).per_m
        one_way = transmission(
            pose[2, 3], pose[2, :3] @ direction, range_m, weather.ceiling_m, per_m
        )
        return range_m <= one_way * settings.device.max_range_m

    @cached_property
    def _rays(self) -> RayTable:
        """The axis, and rings of evenly spaced rays of which the last lies on the cone's rim."""
        rings, cone_deg = self.settings.rings, self.settings.device.cone_deg
        counts = [1, *range(8, 8 * rings + 1, 8)] if cone_deg else [1]
        tilts = np.repeat(np.linspace(0, np.radians(cone_deg) / 2, len(counts)), counts)
        turns = np.concatenate([np.arange(count) / count for count in counts]) * math.tau
        sideways = np.sin(tilts) * np.array([np.cos(turns), np.sin(turns)])
        return RayTable(np.column_stack([np.cos(tilts), *sideways]).astype(np.float32))
