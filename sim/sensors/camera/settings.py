"""The settings of a camera."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...backends.choosing import CYCLES_DEVICES
from ...geometry.lenses import Lens
from ...settings import Choice, Choices, Flag, Integer, Number, SettingError, Vector, setting
from ...settings.kinds import Coefficients, File
from ..settings import SensorSettings
from .camera_info import MAX_PIXELS, MAX_SIDE_PX, read_camera_info
from .gas import GAS_PASSES, GasImagingSettings

PASSES = ("color", "depth", "normal", "instance", "semantic", "range", *GAS_PASSES, "flow", "boxes")


@dataclass(frozen=True, kw_only=True)
class CameraSettings(GasImagingSettings, SensorSettings):
    """A camera."""

    lens_keys = ("fov_deg", "shift", "near_m", "far_m")

    size_px: tuple[int, int] = setting(
        "Size",
        Vector(Integer(4, MAX_SIDE_PX, "px"), ("width", "height")),
        "The image size",
        (640, 480),
    )
    fov_deg: float = setting(
        "Field of View", Number(1, 170, "°"), "The horizontal field of view", 70.0
    )
    shift: tuple[float, float] = setting(
        "Shift",
        Vector(Number(-10, 10), ("right", "up")),
        "The lens shift, in image widths",
        (0.0, 0.0),
    )
    pixel_aspect: float | None = setting(
        "Pixel Aspect", Number(0.1, 10), "The ratio of fy to fx. By default the scene's", None
    )
    intrinsics_px: tuple[float, float, float, float] | None = setting(
        "Intrinsics",
        Vector(Number(-1e6, 1e6, "px"), ("fx", "fy", "cx", "cy")),
        "OpenCV's fx, fy, cx and cy, instead of the field of view, shift and pixel aspect",
        None,
    )
    distortion: tuple[float, float, float, float, float] = setting(
        "Distortion",
        Coefficients(Number(-1e3, 1e3), ("k1", "k2", "p1", "p2", "k3")),
        "The lens distortion, as OpenCV's k1, k2, p1, p2 and k3",
        (0.0,) * 5,
    )
    camera_info: tuple[str, ...] = setting(
        "Camera Info", File(), "A ROS file that replaces the size, intrinsics and distortion", ()
    )
    passes: tuple[str, ...] = setting(
        "Passes",
        Choices(PASSES),
        "The images and boxes to record",
        ("color", "depth", "normal", "instance", "semantic"),
    )
    normal_frame: str = setting(
        "Normals", Choice(("world", "camera")), "The frame that normals are given in", "world"
    )
    near_m: float = setting("Near", Number(0.001, 1e6, "m"), "The near clipping distance", 0.05)
    far_m: float = setting("Far", Number(0.01, 1e7, "m"), "The far clipping distance", 100_000.0)
    renderer: str = setting(
        "Renderer",
        Choice(("cycles", "eevee", "preview")),
        "What renders the colour pass. 'preview' is fast, with plain colours and no shadows",
        "cycles",
    )
    samples: int = setting("Samples", Integer(1, 65536), "The render samples per pixel", 16)
    denoise: bool = setting("Denoise", Flag(), "Whether Cycles denoises the colour pass", True)
    device: str = setting(
        "Device",
        Choice(CYCLES_DEVICES),
        "The device that Cycles renders on. 'gpu' takes any kind. A missing one is an error",
        "cpu",
    )

    @property
    def intrinsics(self) -> np.ndarray:
        """OpenCV's camera matrix K, with pixel centres on whole numbers."""
        return self.load_lens().intrinsics

    @property
    def ignores_daylight(self) -> bool:
        """Whether its colour comes from the renderer `preview`, whose sun is fixed."""
        return self.renderer == "preview" and "color" in self.passes

    def load_lens(self) -> Lens:
        if self.camera_info:
            return read_camera_info(Path(self.camera_info[0]))
        (width, height), (right, up), aspect = self.size_px, self.shift, self.pixel_aspect or 1
        focal_px = width / 2 / math.tan(math.radians(self.fov_deg) / 2)
        centre_px = (width - 1) / 2 - right * width, (height - 1) / 2 + up * width * aspect
        fx, fy, cx, cy = self.intrinsics_px or (focal_px, focal_px * aspect, *centre_px)
        intrinsics = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
        return Lens(self.size_px, intrinsics, self.distortion if any(self.distortion) else ())

    def check(self) -> None:
        super().check()
        if self.near_m >= self.far_m:
            raise SettingError("far_m", f"must be above near_m, which is {self.near_m:g}.")
        if math.prod(self.size_px) > MAX_PIXELS:
            raise SettingError("size_px", f"is too large. Use at most {MAX_PIXELS:,} pixels.")
        if self.intrinsics_px and min(self.intrinsics_px[:2]) < 1:
            raise SettingError("intrinsics_px", "has a focal length below 1. Give pixels.")
