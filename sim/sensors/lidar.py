"""A rotating lidar whose every firing has its own time and pose."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ..poses import Motion, TimedPoses, knot_times
from ..rays import Hits
from ..samples import Sweep
from ..settings import Flag, Integer, Number, Preset, SettingError, setting
from .base import Sensor, SensorSettings, Surroundings
from .lidar_models import MODELS, Firings


@dataclass(frozen=True, kw_only=True)
class LidarSettings(SensorSettings):
    """A rotating lidar."""

    rate_hz: float = setting("Rate", Number(0.5, 100, "Hz"), "Turns, and so sweeps, a second", 10.0)
    model: str = setting("Model", Preset(tuple(MODELS)), "Its beams and their timing", "vlp16")
    ideal: bool = setting("Ideal", Flag(), "One thin ray a beam, without noise", False)
    range_noise_m: float | None = setting(
        "Range Noise",
        Number(0, 10, "m"),
        "The standard deviation of a range, in place of the model's",
        None,
    )
    min_range_m: float | None = setting(
        "Minimum Range",
        Number(0, 1e5, "m"),
        "Nearer surfaces are not seen and block nothing. In place of the model's",
        None,
    )
    max_range_m: float | None = setting(
        "Maximum Range",
        Number(0.01, 1e5, "m"),
        "The farthest return, in place of the model's",
        None,
    )
    time_slices: int = setting(
        "Time Slices",
        Integer(1, 1024),
        "How often in a sweep moving objects are brought up to date. Still scenes ignore it",
        8,
    )

    @property
    def range_limits_m(self) -> tuple[float, float]:
        model = MODELS[self.model]
        near_m = model.min_range_m if self.min_range_m is None else self.min_range_m
        return near_m, self.max_range_m or model.max_range_m

    def check(self) -> None:
        near_m, far_m = self.range_limits_m
        if near_m >= far_m:
            raise SettingError(
                "max_range_m", f"is {far_m:g}, but must be above the minimum range of {near_m:g} m."
            )


class Lidar(Sensor[LidarSettings, Sweep]):
    kind = "lidar"
    settings_type = LidarSettings

    def __init__(
        self, path: str, settings: LidarSettings, motion: Motion, surroundings: Surroundings
    ) -> None:
        super().__init__(path, settings, motion, surroundings)
        self.model = MODELS[settings.model]
        chosen_m = settings.range_noise_m
        sigma_m = self.model.range_noise_m if chosen_m is None else chosen_m
        if sigma_m and not settings.ideal:
            self.filters.append(partial(add_range_noise, sigma_m=sigma_m))

    def end_s(self, index: int) -> float:
        return self.time_s(index + 1)

    def ray_count(self, index: int) -> int:
        return len(self.model.firings(index, self.settings.rate_hz).rays)

    def measure(self, index: int) -> Sweep:
        from .lidar_returns import returns_of  # late, so that the settings load without Numba

        start_s = self.time_s(index)
        firings = self.model.firings(index, self.settings.rate_hz)
        knots_s = knot_times(start_s, self.end_s(index))
        track = TimedPoses(knots_s, self.motion(knots_s))
        times_s = start_s + firings.times_s.astype(np.float64)
        poses = TimedPoses(times_s, track.at(times_s))
        hits, reflectance = self._trace(start_s, firings, poses)
        return Sweep(
            {
                "time_s": start_s,
                "world_from_sensor": track.at(np.array([start_s]))[0],
                **returns_of(firings, hits, reflectance),
                "pose_time_s": track.times_s,
                "pose_world_from_sensor": track.matrices,
            }
        )

    def _trace(
        self, start_s: float, firings: Firings, poses: TimedPoses
    ) -> tuple[Hits, np.ndarray]:
        """The hits and their reflectances. Each slice meets the scene as it is at its middle."""
        count = self.settings.time_slices if self.surroundings.is_animated else 1
        slice_s = 1 / self.settings.rate_hz / count
        parts, reflectances = [], []
        for number, rays in enumerate(firings.in_slices(count, slice_s)):
            time_s = start_s + (number + 0.5) * slice_s
            hits, scene = self.surroundings.trace(
                time_s, rays, poses, *self.settings.range_limits_m
            )
            table = np.array([material.reflectance for material in scene.materials], np.float32)
            parts.append(hits)
            reflectances.append(table.take(hits.material))
        return Hits.joined(parts), np.concatenate(reflectances)


def add_range_noise(sweep: Sweep, random: np.random.Generator, sigma_m: float) -> Sweep:
    """Moves each point along its ray by Gaussian noise."""
    from .lidar_returns import moved_along_rays

    noise_m = np.float32(sigma_m) * random.standard_normal(len(sweep["range"]), np.float32)
    xyz, range_m = moved_along_rays(sweep["xyz"], sweep["range"], noise_m)
    return sweep.replace(range=range_m, xyz=xyz)
