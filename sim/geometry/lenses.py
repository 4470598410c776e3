"""Points to pixels and back, by OpenCV's models. Pixel centres are on whole numbers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

_NEWTON_STEPS = 40
_PRECISION = 1e-9
_WIDEST_RAD = np.radians(87)  # depth is z, so a ray must point ahead


@dataclass(frozen=True, eq=False)
class Lens:
    """`distortion` is empty, or has 5 or 8 of OpenCV's coefficients, or 4 of its fisheye's."""

    size_px: tuple[int, int]
    intrinsics: np.ndarray
    distortion: tuple[float, ...] = ()

    @property
    def focal_px(self) -> np.ndarray:
        return self.intrinsics.diagonal()[:2]

    @property
    def model(self) -> str:
        """Its name in ROS."""
        return {4: "equidistant", 8: "rational_polynomial"}.get(len(self.distortion), "plumb_bob")

    def project(self, points: np.ndarray) -> np.ndarray:
        """The (..., 2) pixels of points in the optical frame; NaN where the lens has none."""
        depth = np.where(points[..., 2] > 0, points[..., 2], np.nan)
        if self.distortion:  # beyond its fold, the model would put points back into the picture
            aside = np.hypot(points[..., 0], points[..., 1])
            depth = np.where(aside <= depth * self._radial_curve[0][-1], depth, np.nan)
        slopes = self._distorted(points[..., 0] / depth, points[..., 1] / depth)
        return np.asarray(np.stack(slopes, axis=-1) * self.focal_px + self.intrinsics[:2, 2])

    def pixel_rays(self) -> np.ndarray:
        """(H, W, 3) vectors with z = 1. NaN where the model folds over, and no point lands."""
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
        """Radii before and after the distortion, as far as the latter rise."""
        radii = np.tan(np.linspace(0, _WIDEST_RAD, 4096))
        bent = (self._distorted(radii, 0 * radii)[0] - self._distorted(-radii, 0 * radii)[0]) / 2
        end = np.argmin(np.append(np.diff(bent) > 0, False)) + 1
        return radii[:end], bent[:end]

    def _undistorted(self, wanted_x: np.ndarray, wanted_y: np.ndarray) -> np.ndarray:
        """Newton's method in two dimensions, from the radial curve's inverse."""
        radii, bent = self._radial_curve
        wanted = np.hypot(wanted_x, wanted_y) + 1e-300
        start = np.interp(wanted, bent, radii) / wanted
        found, active = np.full((2, len(wanted)), np.nan), np.arange(len(wanted))
        x, y, step = wanted_x * start, wanted_y * start, 1e-7
        for _ in range(_NEWTON_STEPS):
            here = np.array(self._distorted(x, y))
            miss_x, miss_y = here[0] - wanted_x[active], here[1] - wanted_y[active]
            is_done = np.hypot(miss_x, miss_y) < _PRECISION
            found[:, active[is_done]] = x[is_done], y[is_done]
            if is_done.all():
                break
            (a, c), (b, d) = (
                (self._distorted(*p) - here) / step for p in ((x + step, y), (x, y + step))
            )
            x = (x - (d * miss_x - b * miss_y) / (a * d - b * c))[~is_done]
            y = (y - (a * miss_y - c * miss_x) / (a * d - b * c))[~is_done]
            active = active[~is_done]
        return np.where(np.hypot(*found) <= radii[-1], found, np.nan)
