"""A survey scanner, which reports every echo in the waveform of each pulse."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.memory import warn_of_many_rays
from ...base.threads import run_together
from ...geometry.poses import Motion, TimedPoses
from ...geometry.views import Area
from ...motion import piloting
from ...motion.strips import StripPath, strips_of
from ...rays import RayTable
from ...samples.types import Sweep
from ..base import Sensor
from ..lidar.firings import Firings
from ..lidar.settings import DARK_REFLECTANCE
from ..outlines import fan_outline, joined_lines, spokes
from ..registry import register_sensor
from ..surroundings import Surroundings
from .models import FWHM_PER_SIGMA, METRES_PER_NS
from .patterns import Pulses, pulses_between, typical_directions
from .settings import ScannerSettings

if TYPE_CHECKING:
    from ...optics.beams import Returns
    from ...optics.optics import Optics

_LEAD_SIGMAS = 6  # by which a recorded waveform starts before its first return
_SLACK_M = 5.0


@register_sensor
class Scanner(Sensor[ScannerSettings, Sweep]):
    """An airborne, drone or tripod scanner. A sweep holds the pulses of one tick of its clock.

    Args:
        path: The sensor's name, as "rig/sensor".
        settings: Its settings.
        motion: A function from (N,) times to its (N, 4, 4) poses in the scene.
        surroundings: The scene and the ray back end.

    Attributes:
        model: The figures in use, from the preset and the settings.
    """

    kind = "scanner"
    title = "Survey Scanner"
    settings_type = ScannerSettings
    icon = "LIGHT_SPOT"
    casts_rays = True
    main_settings = (
        "name", "model", "pattern", "pulse_rate_hz", "scan_rate_hz", "field_of_view_deg",
        "head_turn_deg_s", "ideal",
    )  # fmt: skip
    timing_settings = ("rate_hz", "lag_s", "filter", "time_slices")
    highlighted = ("return_number",)

    def __init__(
        self, path: str, settings: ScannerSettings, motion: Motion, surroundings: Surroundings
    ) -> None:
        super().__init__(path, settings, motion, surroundings)
        self.model = settings.load_model()
        self._is_ideal = settings.ideal or surroundings.is_ideal
        self._sub_rays = 1 if self._is_ideal else settings.sub_rays
        rays = self.model.pulse_rate_hz * self.window_s * self._sub_rays
        warn_of_many_rays(f"Scanner '{path}'", rays, "raise its rate_hz, or lower its sub_rays")
        self._optics = self._open_optics()

    @property
    def window_s(self) -> float:
        return 1 / self.settings.rate_hz

    def describe(self) -> dict[str, Any]:
        step_m = self.settings.waveform_step_ns * METRES_PER_NS
        facts: dict[str, Any] = {"figures": vars(self.model), "las_extras": ["echo_width_ns"]}
        if path := self._strips:
            keys = ("count", "length_m", "spacing_m", "speed_m_s")
            facts["strips"] = {key: getattr(path, key) for key in keys}
        return facts | {"waveform_step_m": step_m}

    def view(self, start_s: float) -> Area:
        """The reach is that of the widest beam, down to the lowest ground if that is known."""
        poses, strips = self.poses_from(start_s), self._strips
        steepest = (typical_directions(self.model, 64) @ poses[:, 2, :3].T).max()
        reach_m = self.model.max_range_m
        if steepest < 0:
            if strips:
                reach_m = min(reach_m, (poses[:, 2, 3].max() - strips.floor_m) / -steepest)
            reach_m *= math.sqrt(1 - min(steepest**2, 1))
        return Area.around(poses[:, :3, 3], 1.05 * reach_m + _SLACK_M)

    @classmethod
    def outline(cls, settings: ScannerSettings) -> tuple[np.ndarray, float]:
        model = settings.load_model()
        rim = typical_directions(model, 96)
        if model.pattern == "tripod":
            turns = np.exp(1j * np.linspace(-np.pi, np.pi, 145))[:, None] * rim[[0, -1], 0]
            around = np.stack([turns.real, turns.imag, rim[[0, -1], 2] + 0 * turns.real], axis=-1)
            return fan_outline(around.reshape(-1, 3)), model.max_range_m
        return np.concatenate(
            [joined_lines(rim), spokes(rim[[0, 24, 47, 72, 95]])]
        ), model.max_range_m

    @classmethod
    def unused_settings(cls, values: Any) -> Iterator[str]:
        yield "window_s"
        if values.pattern != "tripod" if values.use_pattern else values.model != "vz400":
            yield "head_turn_deg_s"
        if not values.waveform_samples:
            yield "waveform_step_ns"

    def pulses(self, index: int) -> Pulses:
        """Lists the pulses of one sweep. The laser is off while the rig turns between strips.

        Args:
            index: The sweep's number.

        Returns:
            Their times, their directions in the sensor's frame, and the mirror's flags.
        """
        pulses = pulses_between(self.model, self.time_s(index), self.time_s(index + 1))
        if self._strips and not (is_on := self._strips.strip_at(pulses.times_s) > 0).all():
            return pulses.take(is_on)
        return pulses

    def measure(self, index: int) -> Sweep:
        from .footprint import sub_rays  # late, as these load Numba
        from .waveforms import WaveformDetector, find_returns

        settings, model, is_real = self.settings, self.model, not self._is_ideal
        start_s, pulses = self.time_s(index), self.pulses(index)
        track = piloting.track(self.motion, start_s, self.end_s(index))
        offsets_s = np.maximum(pulses.times_s - start_s, 0).astype(np.float32)
        times_s = start_s + offsets_s.astype(np.float64)  # as a reader of the sweep will have them
        beam = pulses.directions, self._sub_rays, model.beam_divergence_mrad
        rays, (poses, angles_deg) = run_together(
            lambda: sub_rays(*beam), lambda: self._aimed(pulses.directions, track, times_s)
        )
        light = self._light(index, rays, offsets_s, poses)
        by_pulse = [values.reshape(-1, self._sub_rays) for values in light[:2]]
        detector = WaveformDetector(
            sigma_m=model.pulse_sigma_m,
            threshold=settings.threshold * is_real,
            faintest=DARK_REFLECTANCE / model.dark_range_m**2 * is_real,
            dead_zone_m=float(model.dead_zone_m),
            max_returns=settings.max_returns,
        )
        returns = find_returns(by_pulse[0], by_pulse[1], detector)
        pulse = returns.rays // self._sub_rays
        noise = self.random(index, "noise").standard_normal(len(pulse), np.float32)
        range_m = np.maximum(returns.range_m + noise * np.float32(model.range_noise_m * is_real), 0)
        strips = self._strips.strip_at(times_s[pulse]) if self._strips else np.ones(len(pulse))
        rows = {
            "xyz": pulses.directions.take(pulse, axis=0) * range_m[:, None],
            "range": range_m,
            "intensity": np.minimum(returns.amplitude, 1),
            "time": offsets_s[pulse],
            "instance": light.instance[returns.rays],
            "semantic": light.semantic[returns.rays],
            "return_number": returns.number,
            "number_of_returns": returns.in_pulse,
            "echo_width_ns": returns.sigma_m * np.float32(FWHM_PER_SIGMA / METRES_PER_NS),
            "scan_angle_deg": angles_deg[pulse],
            "scan_direction": pulses.goes_right[pulse].astype(np.uint8),
            "edge_of_line": pulses.ends_line[pulse].astype(np.uint8),
            "strip": strips.astype(np.uint16),
        }
        if settings.waveform_samples:
            first_m = returns.range_m[np.arange(len(pulse)) - returns.number + 1]
            rows |= self._waveforms(by_pulse, pulse, first_m)
        return Sweep(
            rows | {"pose_time_s": track.times_s, "pose_world_from_sensor": track.matrices}
        )

    @property
    def _strips(self) -> StripPath | None:
        return strips_of(self.motion)

    def _light(
        self, index: int, rays: RayTable, offsets_s: np.ndarray, poses: TimedPoses
    ) -> "Returns":
        """Traces the sub-rays of all pulses, and returns what comes back along each."""
        from ...optics.beams import joined

        if not len(offsets_s):
            return joined([])
        window = self.time_s(index), self.window_s
        count, scenes = self.surroundings.slices(*window, self.settings.time_slices)
        tables = Firings(rays, offsets_s, np.zeros(0)).in_slices(count, self.window_s / count)
        seed, timed = (
            int(self.random(index, "weather").integers(2**62)),
            zip(tables, scenes, strict=True),
        )
        return self._optics.trace_slices(self.surroundings.backend, timed, poses, seed)

    def _open_optics(self) -> "Optics":
        from ...optics.beams import Laser  # late, as it loads Numba

        laser = Laser(
            wavelength_nm=self.model.wavelength_nm,
            min_range_m=self.model.min_range_m,
            max_range_m=self.model.max_range_m,
            faintest=DARK_REFLECTANCE / self.model.dark_range_m**2,
            sub_rays=self._sub_rays,
            is_ideal=self._is_ideal,
        )
        return self.surroundings.optics(laser)

    def _aimed(
        self, directions: np.ndarray, track: TimedPoses, times_s: np.ndarray
    ) -> tuple[TimedPoses, np.ndarray]:
        """Returns each pulse's pose, and its scan angle, which is negative to the left."""
        poses = TimedPoses(times_s, track.at(times_s))
        rotations = poses.matrices[:, :3, :3]
        x, y, z = directions.T
        east, north, up = (
            row[0] * x + row[1] * y + row[2] * z for row in rotations.transpose(1, 2, 0)
        )
        if self.model.pattern == "tripod":
            across = np.hypot(east, north)
        else:
            ahead_east, ahead_north = rotations[:, 0, 0], rotations[:, 1, 0]
            across = east * ahead_north - north * ahead_east
            across /= np.hypot(ahead_east, ahead_north) + 1e-12
        return poses, np.degrees(np.arctan2(across, -up)).astype(np.float32)

    def _waveforms(
        self, by_pulse: list[np.ndarray], pulse: np.ndarray, first_m: np.ndarray
    ) -> dict[str, np.ndarray]:
        from .waveforms import sample_waveforms

        sigma_m, step_m = self.model.pulse_sigma_m, self.describe()["waveform_step_m"]
        starts_m = first_m - np.float32(_LEAD_SIGMAS * sigma_m)
        samples = np.zeros((len(pulse), self.settings.waveform_samples), np.float32)
        sample_waveforms(by_pulse[0], by_pulse[1], sigma_m, step_m, pulse, starts_m, samples)
        return {"waveform": samples, "waveform_start_m": starts_m}
