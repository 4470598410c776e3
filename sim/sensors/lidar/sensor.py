"""A lidar whose every firing has its own time and pose."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.errors import InputError, warn
from ...geometry.poses import Motion, TimedPoses, knot_times
from ...geometry.views import Area
from ...rays import Hits
from ...samples.types import Sweep
from ...settings import SettingError
from ..base import Sensor, Surroundings
from ..outlines import fan_outline
from ..registry import register_sensor
from .firings import Firings
from .patterns import Spinning
from .settings import RETURNS, LidarSettings

if TYPE_CHECKING:
    from .echoes import Echoes

_DARK_REFLECTANCE = 0.1
_GRID_KEYS = ("beams", "sector_deg", "elevation_deg")
_SLACK_M = 1.0  # beams may start beside the origin


@register_sensor
class Lidar(Sensor[LidarSettings, Sweep]):
    """A spinning, solid-state or grid lidar. Each firing has its own time and pose.

    Args:
        path: The sensor's name, as "rig/sensor".
        settings: Its settings.
        motion: A function from (N,) times to its (N, 4, 4) poses in the scene.
        surroundings: The scene and the ray back end.

    Attributes:
        model: The scan pattern and the figures in use, from the preset or the calibration file.
    """

    kind = "lidar"
    settings_type = LidarSettings
    icon = "LIGHT_POINT"
    casts_rays = True
    main_settings = ("name", "rate_hz", "model", "calibration", "columns", *_GRID_KEYS, "ideal")
    timing_settings = (*Sensor.timing_settings, "time_slices")

    def __init__(
        self, path: str, settings: LidarSettings, motion: Motion, surroundings: Surroundings
    ) -> None:
        super().__init__(path, settings, motion, surroundings)
        try:
            self.model = settings.load_model()
        except SettingError as error:
            raise InputError(f"Lidar '{path}': {error}") from None
        self._is_ideal = settings.ideal or surroundings.is_ideal
        self._sub_rays = 1 if self._is_ideal else settings.sub_rays
        if settings.rate_hz == LidarSettings.rate_hz != self.model.rate_hz:
            warn(f"Lidar '{path}' is made for {self.model.rate_hz:g} Hz, not 10. Set its rate_hz.")
        keys = [key for key in _GRID_KEYS if getattr(settings, key) != getattr(LidarSettings, key)]
        if keys and (settings.model != "grid" or settings.calibration):
            warn(f"Lidar '{path}' ignores {', '.join(keys)}. Choose the model 'grid' to use them.")
        if settings.sub_rays == 1 and (settings.returns != "strongest" or settings.divergence_mrad):
            warn(f"Lidar '{path}' has one ray per beam, and so one echo. Raise its sub_rays.")

    @property
    def window_s(self) -> float:
        window_s = self.settings.window_s
        return 1 / self.settings.rate_hz if window_s is None else window_s

    def firings(self, index: int) -> Firings:
        """Lists the beams that fire in one sweep.

        Args:
            index: The sweep's number.

        Returns:
            The rays in the sensor's frame, with their times and rings.
        """
        rate_hz = self.settings.rate_hz
        return self.model.pattern.firings(index, rate_hz, self.window_s * rate_hz)

    def ray_count(self, index: int) -> int:
        """Counts the rays that one sweep traces.

        Args:
            index: The sweep's number.

        Returns:
            The number of firings times the sub-rays of each.
        """
        return len(self.firings(index).rays) * self._sub_rays

    def view(self, start_s: float) -> Area:
        return self.area(start_s, self.model.max_range_m + _SLACK_M)

    @classmethod
    def outline(cls, settings: LidarSettings) -> tuple[np.ndarray, float]:
        model = settings.load_model()
        directions = model.pattern.firings(0, settings.rate_hz).rays.directions
        return fan_outline(directions), model.max_range_m

    @classmethod
    def unused_settings(cls, values: Any) -> Iterator[str]:
        if values.calibration:
            yield "model"
        if values.calibration or values.model != "grid":
            yield from _GRID_KEYS
        if values.sub_rays == 1:
            yield from ("divergence_mrad", "returns", "echo_separation_m")

    def measure(self, index: int) -> Sweep:
        start_s, firings = self.time_s(index), self.firings(index)
        knots_s = knot_times(start_s, self.end_s(index))
        track = TimedPoses(knots_s, self.motion(knots_s))
        times_s = start_s + firings.times_s.astype(np.float64)
        poses = TimedPoses(times_s, track.at(times_s))
        beams = firings.widened(self._sub_rays, self.model.divergence_mrad)
        stamps = {"time_s": start_s, "world_from_sensor": track.at(np.array([start_s]))[0]}
        rows = self._rows(index, firings, *self._trace(start_s, beams, poses))
        path = {"pose_time_s": track.times_s, "pose_world_from_sensor": track.matrices}
        return Sweep(stamps | rows | path)

    def finish(self, sample: Sweep) -> Sweep:
        if self.settings.deskewed:
            sample = sample.replace(xyz_deskewed=sample.deskewed())
        if self.settings.range_image:
            pattern = self.model.pattern
            assert isinstance(pattern, Spinning)
            shape = len(pattern.rings), pattern.image_width(self.settings.rate_hz)
            points = np.full(shape, -1, np.int32)
            rows = np.arange(len(sample["ring"]))[::-1]  # of two returns, the nearer is put last
            points[::-1][sample["ring"][rows], sample["column"][rows]] = rows
            ranges_m = np.append(sample["range"], np.float32("nan"))[points]
            sample = sample.replace(range_image=ranges_m, point_image=points)
        return sample

    def _trace(self, start_s: float, beams: Firings, poses: TimedPoses) -> tuple[Hits, np.ndarray]:
        """Returns the hits and their brightness. Each slice sees the scene at its mid-time."""
        count = self.settings.time_slices if self.surroundings.is_animated and self.window_s else 1
        slice_s, limits_m = self.window_s / count, (self.model.min_range_m, self.model.max_range_m)
        parts, reflectances = [], []
        for number, rays in enumerate(beams.in_slices(count, slice_s)):
            time_s = start_s + (number + 0.5) * slice_s
            hits, scene = self.surroundings.trace(time_s, rays, poses, *limits_m)
            table = np.array([material.reflectance for material in scene.materials], np.float32)
            parts.append(hits)
            reflectances.append(table.take(hits.material))
        hits = Hits.joined(parts)
        return hits, np.concatenate(reflectances) * hits.cos_incidence

    def _rows(
        self, index: int, firings: Firings, hits: Hits, brightness: np.ndarray
    ) -> dict[str, np.ndarray]:
        from .echoes import Readout, rows_of  # late, so that settings load without Numba

        settings, model, random = self.settings, self.model, self.random(index, "noise")
        echoes = self._echoes(hits, brightness, random)
        noise_m, step_m = np.zeros(len(echoes.rays), np.float32), 0.0
        if not self._is_ideal:
            random.standard_normal(dtype=np.float32, out=noise_m)
            noise_m, step_m = noise_m * np.float32(model.range_noise_m), float(model.range_step_m)
        offset_m = float(model.pattern.range_offset_m)
        readout = Readout(self._sub_rays, offset_m, step_m, settings.half_intensity_m)
        rows = rows_of(firings, hits, echoes, readout, noise_m)
        if settings.returns == "dual":
            is_second = np.diff(echoes.rays // self._sub_rays, prepend=-1) == 0
            rows["return_number"] = (1 + is_second).astype(np.uint8)
            rows["number_of_returns"] = (1 + (is_second | np.roll(is_second, -1))).astype(np.uint8)
        if settings.range_image and isinstance(model.pattern, Spinning):
            directions = firings.rays.directions[echoes.rays // self._sub_rays]
            rows["column"] = model.pattern.image_columns(directions, settings.rate_hz)
        return rows

    def _echoes(self, hits: Hits, brightness: np.ndarray, random: np.random.Generator) -> "Echoes":
        from .echoes import Echoes, blended_echoes, thin_echoes

        settings, dark_m = self.settings, self.model.dark_range_m
        faintest = _DARK_REFLECTANCE / dark_m**2 if dark_m and not self._is_ideal else 0.0
        if self._sub_rays == 1:
            echoes = thin_echoes(hits.range_m, brightness, faintest)
        else:
            range_m, by_ray = (v.reshape(-1, self._sub_rays) for v in (hits.range_m, brightness))
            mode = RETURNS.index(settings.returns)
            echoes = blended_echoes(range_m, by_ray, mode, settings.echo_separation_m, faintest)
        if settings.dropout and not self._is_ideal:
            is_kept = random.random(len(echoes.rays)) >= settings.dropout
            echoes = Echoes(*(values[is_kept] for values in echoes))
        return echoes
