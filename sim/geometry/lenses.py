"""Points to pixels and back, by OpenCV's models. Pixel centres are on whole numbers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..base.errors import InputError

_NEWTON_STEPS = 40
_PRECISION = 1e-9
_WIDEST_RAD = np.radians(87)  # depth is z, so a ray must point ahead


@dataclass(frozen=True, eq=False)
class Lens:
    """A camera's projection, with optional distortion.

    Attributes:
        size_px: The image's width and height.
        intrinsics: The 3×3 camera matrix.
        distortion: Empty, or 5 or 8 coefficients of OpenCV's pinhole model, or 4 of its fisheye
            model. Zeros after the eighth are dropped.
    """

    size_px: tuple[int, int]
    intrinsics: np.ndarray
    distortion: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if any(self.distortion[8:]):
            raise InputError("A lens has at most 8 distortion coefficients. Set the others to 0.")
        if len(self.distortion) > 5:
            object.__setattr__(self, "distortion", (*self.distortion, 0.0, 0.0)[:8])

    @property
    def focal_px(self) -> np.ndarray:
        """The focal lengths fx and fy."""
        return self.intrinsics.diagonal()[:2]

    @property
    def model(self) -> str:
        """The name of the distortion model in ROS."""
        return {4: "equidistant", 8: "rational_polynomial"}.get(len(self.distortion), "plumb_bob")

    def project(self, points: np.ndarray) -> np.ndarray:
        """Projects points into the image.

        Args:
            points: (..., 3) points in the optical frame.

        Returns:
            The (..., 2) pixel coordinates. They are NaN for points behind the camera, or beyond the
            angle at which the distortion model folds over.
        """
        depth = np.where(points[..., 2] > 0, points[..., 2], np.nan)
        if self.distortion:  # beyond its fold, the model would put points back into the picture
            off_axis = np.hypot(points[..., 0], points[..., 1])
            depth = np.where(off_axis <= depth * self._radial_curve[0][-1], depth, np.nan)
        slopes = self._distorted(points[..., 0] / depth, points[..., 1] / depth)
        return np.asarray(np.stack(slopes, axis=-1) * self.focal_px + self.intrinsics[:2, 2])

    def pixel_rays(self) -> np.ndarray:
        """Computes the ray through each pixel.

        Returns:
            (H, W, 3) vectors in the optical frame, with z = 1. They are NaN for pixels on which no
            point lands, because the distortion model folds over.
        """
        (width, height), (fx, fy), (cx, cy) = self.size_px, self.focal_px, self.intrinsics[:2, 2]
        x, y = np.meshgrid((np.arange(width) - cx) / fx, (np.arange(height) - cy) / fy)
        if self.distortion:
            with np.errstate(all="ignore"):
                x, y = self._undistorted(x.ravel(), y.ravel()).reshape(2, height, width)
        return np.stack([x, y, np.where(np.isnan(x), np.nan, 1)], axis=-1)

    def _distorted(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not self.distortion:
            return x, y
        r2 = x * x + y * y
        if len(self.distortion) == 4:
            radius = np.sqrt(r2) + 1e-12
            angle = np.arctan(radius)
            scale = angle / radius * np.polyval((*self.distortion[::-1], 1), angle**2)
            return x * scale, y * scale
        k1, k2, p1, p2, k3, k4, k5, k6 = (*self.distortion, 0, 0, 0)[:8]
        scale = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
        return (
            x * scale + 2 * p1 * x * y + p2 * (r2 + 2 * x * x),
            y * scale + 2 * p2 * x * y + p1 * (r2 + 2 * y * y),
        )

    @cached_property
    def _radial_curve(self) -> tuple[np.ndarray, np.ndarray]:
        """Radii before and after the distortion, as far as the distorted radii keep rising."""
        radii = np.tan(np.linspace(0, _WIDEST_RAD, 4096))
        right, left = (self._distorted(side * radii, 0 * radii)[0] for side in (1, -1))
        distorted = (right - left) / 2
        end = np.argmin(np.append(np.diff(distorted) > 0, False)) + 1
        return radii[:end], distorted[:end]

    def _undistorted(self, wanted_x: np.ndarray, wanted_y: np.ndarray) -> np.ndarray:
        """Inverts the distortion by Newton's method, starting from the radial curve's inverse."""
        radii, distorted = self._radial_curve
        wanted = np.hypot(wanted_x, wanted_y) + 1e-300
        start = np.interp(wanted, distorted, radii) / wanted
        found, active = np.full((2, len(wanted)), np.nan), np.arange(len(wanted))
        x, y, step = wanted_x * start, wanted_y * start, 1e-7
        for _ in range(_NEWTON_STEPS):
            here = np.array(self._distorted(x, y))
            error_x, error_y = here[0] - wanted_x[active], here[1] - wanted_y[active]
            is_done = np.hypot(error_x, error_y) < _PRECISION
            found[:, active[is_done]] = x[is_done], y[is_done]
            if is_done.all():
                break
            a, c = (self._distorted(x + step, y) - here) / step
            b, d = (self._distorted(x, y + step) - here) / step
            x = (x - (d * error_x - b * error_y) / (a * d - b * c))[~is_done]
            y = (y - (a * error_y - c * error_x) / (a * d - b * c))[~is_done]
            active = active[~is_done]
        return np.where(np.hypot(*found) <= radii[-1], found, np.nan)
