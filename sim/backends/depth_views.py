"""Tracing rays against depth images: which views to render, and where the rays hit them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..base.errors import InputError
from ..base.kernels import kernel
from ..rays.interface import PixelGrid

PIXEL_DEG = 0.1  # in the middle of a view; further out, pixels are finer
EYE_SPREAD_M = 0.1  # how far apart, along any axis, the rays of one view may start
MAX_VIEWS = 4096
_FOCAL_PX = 1 / math.tan(math.radians(PIXEL_DEG))
_MIN_COSINE = 0.55  # between a view's axis and its rays: an octant fits
_MARGIN_PX = 4
_PARALLAX_FROM_M = 1.0  # a view contains each of its rays from this range on
_FLATNESS = 1e-3


@dataclass(frozen=True, eq=False)
class DepthView:
    """A pinhole view whose depth image answers a bundle of rays."""

    rays: np.ndarray  # the indices of the rays that this view answers
    eye_m: np.ndarray
    axes: np.ndarray  # rows: right, down and forward
    grid: PixelGrid

    @property
    def world_from_optical(self) -> np.ndarray:
        return np.vstack([np.column_stack([self.axes.T, self.eye_m]), (0, 0, 0, 1)])

    def pixel_vectors(self, pixels: np.ndarray) -> np.ndarray:
        """Returns the world vectors from the eye to depth 1 through pixels, counted row by row."""
        (width, height), focal_px = self.grid.size_px, self.grid.focal_px
        row, column = np.divmod(pixels, width)
        x, y = (column - (width - 1) / 2) / focal_px, (row - (height - 1) / 2) / focal_px
        return np.asarray(np.column_stack([x, y, np.ones(len(x))]) @ self.axes)

    def intersect(
        self, depth_m: np.ndarray, origins_m: np.ndarray, directions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Returns each ray's range and the pixel that shows its hit, or NaN and 0 for a miss."""
        inverse_depth = np.nan_to_num(1 / depth_m.astype(np.float64))
        starts_m, directions = (origins_m - self.eye_m) @ self.axes.T, directions @ self.axes.T
        slopes = directions[:, :2] / directions[:, 2:]
        far_px = self.grid.focal_px * slopes + (np.array(self.grid.size_px) - 1) / 2
        parallax = self.grid.focal_px * (starts_m[:, :2] - starts_m[:, 2:] * slopes)
        hit_inverse_depth, pixels = _march(inverse_depth, far_px, parallax)
        return (1 / hit_inverse_depth - starts_m[:, 2]) / directions[:, 2], pixels


def plan_views(eyes_m: np.ndarray, directions: np.ndarray, up: np.ndarray) -> list[DepthView]:
    """Returns views that cover all rays. `eyes_m` lie on the rays, at or behind their origins."""
    views: list[DepthView] = []
    for rays in _bundles(np.arange(len(eyes_m)), eyes_m, directions):
        if len(views) == MAX_VIEWS:
            raise InputError(
                f"The back end 'eevee' would need over {MAX_VIEWS:,} renders, because the rays "
                "start too far apart. Slow the rig down, or choose the back end 'cycles'."
            )
        views.append(_view_around(rays, eyes_m[rays], directions[rays], up))
    return views


def _bundles(rays: np.ndarray, eyes_m: np.ndarray, directions: np.ndarray) -> Iterator[np.ndarray]:
    """Splits the rays into groups whose origins and directions fit into one view."""
    if not len(rays):
        return
    if np.ptp(eyes_m[rays], axis=0).max() > EYE_SPREAD_M:
        values = eyes_m[rays]
    elif (directions[rays] @ _mean_direction(directions[rays])).min() < _MIN_COSINE:
        values = directions[rays]
    else:
        yield rays
        return
    widest = values[:, np.ptp(values, axis=0).argmax()]
    is_low = widest < (widest.min() + widest.max()) / 2
    for half in (rays[is_low], rays[~is_low]):
        yield from _bundles(half, eyes_m, directions)


def _mean_direction(directions: np.ndarray) -> np.ndarray:
    middle = directions.min(axis=0) + directions.max(axis=0)
    return np.asarray(middle / max(np.linalg.norm(middle), 1e-12))


def _view_around(
    rays: np.ndarray, eyes_m: np.ndarray, directions: np.ndarray, up: np.ndarray
) -> DepthView:
    eye_m, forward = (eyes_m.min(axis=0) + eyes_m.max(axis=0)) / 2, _mean_direction(directions)
    right = np.cross(forward, up if abs(forward @ up) < 0.99 else np.eye(3)[abs(forward).argmin()])
    right /= np.linalg.norm(right)
    axes = np.array([right, np.cross(forward, right), forward])
    ends = np.vstack([directions, directions + (eyes_m - eye_m) / _PARALLAX_FROM_M]) @ axes.T
    reach_px = _FOCAL_PX * np.abs(ends[:, :2] / ends[:, 2:]).max(axis=0) + _MARGIN_PX
    width, height = (2 * math.ceil(reach) + 1 for reach in reach_px)
    return DepthView(rays, eye_m, axes, PixelGrid((width, height), _FOCAL_PX))


@kernel
def _march(
    inverse_depth: np.ndarray, far_px: np.ndarray, parallax: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Follows each ray through the image, where it lies at `far_px + parallax * inverse_depth`.

    A ray stops only at a surface that a pixel shows on its way. So a ray that passes behind an edge
    may hit nothing, but never hits a point between two surfaces.
    """
    height, width = inverse_depth.shape
    hit_inverse_depth, pixels = np.full(len(far_px), np.nan), np.zeros(len(far_px), np.int64)
    nearest = inverse_depth.max()
    for ray in range(len(far_px)):
        dx, dy = parallax[ray, 0], parallax[ray, 1]
        steps = max(math.ceil(2 * math.hypot(dx, dy) * nearest), 1)  # of half a pixel
        step = nearest / steps
        for number in range(steps - 1, -1, -1):
            here = (number + 0.5) * step
            column, row = round(far_px[ray, 0] + dx * here), round(far_px[ray, 1] + dy * here)
            if not (0 <= column < width and 0 <= row < height):
                continue
            seen = inverse_depth[row, column]
            if seen > 0 and number * step <= seen <= (number + 2) * step:
                across = _slope(inverse_depth[row], column)
                down = _slope(inverse_depth[:, column], row)
                level = seen + across * (far_px[ray, 0] - column) + down * (far_px[ray, 1] - row)
                on_plane = level / (1 - across * dx - down * dy)
                is_near = abs(on_plane - seen) <= abs(across) + abs(down)  # false for NaN
                hit_inverse_depth[ray] = on_plane if is_near and on_plane > 0 else seen
                pixels[ray] = row * width + column
                break
    return hit_inverse_depth, pixels


@kernel
def _slope(line: np.ndarray, middle: int) -> float:
    """Returns the change per pixel if five pixels in a line show one plane, or else NaN."""
    if not 2 <= middle < len(line) - 2:
        return math.nan
    for i in range(middle - 1, middle + 2):
        if abs(line[i - 1] - 2 * line[i] + line[i + 1]) > _FLATNESS * line[middle]:
            return math.nan
    return float(line[middle + 1] - line[middle - 1]) / 2
