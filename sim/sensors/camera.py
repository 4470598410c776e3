"""A pinhole camera: colour from the renderer, and ground truth from rays through the same view."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..poses import Motion, TimedPoses
from ..rays import CYCLES_DEVICES, PixelGrid, RayTable, neighbour_order
from ..samples import Frame, pixel_rays
from ..settings import Choice, Choices, Flag, Integer, Number, SettingError, Vector, setting
from ..world import ColorRequest
from .base import Sensor, SensorSettings, Surroundings
from .gas_imaging import GAS_PASSES, GasImager, GasImagingSettings

PASSES = ("color", "depth", "normal", "instance", "semantic", "range", *GAS_PASSES)
MAX_PIXELS = 8192 * 8192

# x right, y down and z forward, in a frame with x forward, y left and z up.
SENSOR_FROM_OPTICAL = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]], float)


@dataclass(frozen=True, kw_only=True)
class CameraSettings(GasImagingSettings, SensorSettings):
    """A pinhole camera."""

    size_px: tuple[int, int] = setting(
        "Size",
        Vector(Integer(4, 16384, "px"), ("width", "height")),
        "The picture's size",
        (640, 480),
    )
    fov_deg: float = setting(
        "Field of View", Number(1, 170, "°"), "The angle from the left edge to the right", 70.0
    )
    passes: tuple[str, ...] = setting(
        "Passes",
        Choices(PASSES),
        "What is recorded",
        ("color", "depth", "normal", "instance", "semantic"),
    )
    near_m: float = setting("Near", Number(0.001, 1e6, "m"), "The least depth seen", 0.05)
    far_m: float = setting("Far", Number(0.01, 1e7, "m"), "The greatest depth seen", 100_000.0)
    samples: int = setting("Samples", Integer(1, 65536), "Cycles' samples a pixel, for colour", 16)
    denoise: bool = setting("Denoise", Flag(), "Whether colour is denoised", True)
    device: str = setting(
        "Device",
        Choice(CYCLES_DEVICES),
        "Where Cycles renders. With gpu, on any kind of GPU. A missing device is an error",
        "cpu",
    )

    @property
    def intrinsics(self) -> np.ndarray:
        """OpenCV's K, with pixel centres on whole numbers."""
        width, height = self.size_px
        focal_px = width / 2 / math.tan(math.radians(self.fov_deg) / 2)
        return np.array(
            [[focal_px, 0, (width - 1) / 2], [0, focal_px, (height - 1) / 2], [0, 0, 1]]
        )

    def check(self) -> None:
        if self.near_m >= self.far_m:
            raise SettingError("far_m", f"must be above near_m, which is {self.near_m:g}.")
        if math.prod(self.size_px) > MAX_PIXELS:
            raise SettingError("size_px", f"is too large. Use at most {MAX_PIXELS:,} pixels.")


class Camera(Sensor[CameraSettings, Frame]):
    kind = "camera"
    settings_type = CameraSettings

    def __init__(
        self, path: str, settings: CameraSettings, motion: Motion, surroundings: Surroundings
    ) -> None:
        super().__init__(path, settings, motion, surroundings)
        self._color_device = self._gas_imager = None
        if set(settings.passes) & set(GAS_PASSES):
            self._gas_imager = GasImager(path, settings, surroundings)
        if "color" in settings.passes:
            self._color_device = surroundings.world.color_device(settings.device)

    def describe(self) -> dict[str, Any]:
        band = {"band": self.settings.band} if "gas_band" in self.settings.passes else {}
        return {"color_device": self._color_device, "normal_frame": "world", **band}

    def measure(self, index: int) -> Frame:
        time_s = self.time_s(index)
        world_from_optical = self.motion(np.array([time_s]))[0] @ SENSOR_FROM_OPTICAL
        passes: dict[str, np.ndarray] = {}
        if set(self.settings.passes) - {"color"}:
            passes |= self._ground_truth(time_s, world_from_optical)
        if "color" in self.settings.passes:
            request = self._color_request(index, world_from_optical)
            passes["color"] = self.surroundings.world.render_color(time_s, request)
        stamp = {"time_s": time_s, "world_from_sensor": world_from_optical}
        wanted = {name: passes[name] for name in self.settings.passes}
        return Frame({**stamp, "K": self.settings.intrinsics, **wanted})

    @cached_property
    def _rays(self) -> tuple[RayTable, np.ndarray]:
        """Rays that start on the near plane, where Cycles' do, and their length per unit depth."""
        width, height = self.settings.size_px
        through = pixel_rays(self.settings.intrinsics, width, height).reshape(-1, 3)
        lengths = np.linalg.norm(through, axis=1)
        rays = RayTable(
            (through / lengths[:, None]).astype(np.float32),
            origins_m=(through * self.settings.near_m).astype(np.float32),
            order=neighbour_order(height, width),
            grid=PixelGrid(self.settings.size_px, self.settings.intrinsics[0, 0]),
        )
        return rays, lengths.astype(np.float32)

    def _ground_truth(self, time_s: float, world_from_optical: np.ndarray) -> dict[str, np.ndarray]:
        rays, lengths = self._rays
        near_m, far_m = self.settings.near_m, self.settings.far_m
        poses = TimedPoses.single(world_from_optical, time_s)
        hits, _ = self.surroundings.trace(time_s, rays, poses, 0, far_m * float(lengths.max()))
        depth_m = hits.range_m / lengths + np.float32(near_m)
        passes = {
            "depth": depth_m,
            "range": depth_m * lengths,
            "normal": hits.normal,
            "instance": hits.instance,
            "semantic": hits.semantic,
        }
        too_far = depth_m > far_m
        width, height = self.settings.size_px
        for values in passes.values():
            values[too_far] = np.nan if values.dtype.kind == "f" else 0
        if self._gas_imager:
            to_world = world_from_optical[:3, :3].T
            placed = RayTable(
                rays.directions @ to_world,
                rays.origins_m @ to_world + world_from_optical[:3, 3],
                order=neighbour_order(height, width, (16, 16)),
            )
            lengths_m = (np.fmin(depth_m, far_m) - near_m) * lengths
            passes |= self._gas_imager.passes(time_s, placed, lengths_m, np.isnan(depth_m))
        return {name: v.reshape(height, width, *v.shape[1:]) for name, v in passes.items()}

    def _color_request(self, index: int, world_from_optical: np.ndarray) -> ColorRequest:
        settings = self.settings
        return ColorRequest(
            world_from_optical=world_from_optical,
            size_px=settings.size_px,
            focal_px=settings.intrinsics[0, 0],
            near_m=settings.near_m,
            far_m=settings.far_m,
            samples=settings.samples,
            denoise=settings.denoise,
            device=settings.device,
            seed=int(self.random(index).integers(2**31)),
        )
