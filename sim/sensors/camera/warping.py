"""Distorts the picture of a renderer that has only pinhole cameras."""

import numpy as np

from ...geometry.lenses import Lens

_MAX_OVERSIZE = 8  # times the lens's pixels; a fisheye's rim would need an endless picture
_OVERSAMPLING = 1.25  # makes up for the blur of interpolating


class Warp:
    """Resamples a picture from `pinhole`, which covers all the rays of the lens, to that lens."""

    def __init__(self, lens: Lens, pixel_rays: np.ndarray) -> None:
        slopes = pixel_rays[..., :2]
        self._is_seen = ~np.isnan(slopes[..., 0])
        seen = slopes[self._is_seen]
        low, span = seen.min(axis=0), np.ptp(seen, axis=0)
        focal_px = _OVERSAMPLING * lens.focal_px
        focal_px /= max(np.sqrt(np.prod(span * focal_px) / self._is_seen.size / _MAX_OVERSIZE), 1)
        width, height = np.ceil(span * focal_px).astype(int) + 4
        intrinsics = np.diag([*focal_px, 1])
        intrinsics[:2, 2] = 1 - low * focal_px
        self.pinhole = Lens((int(width), int(height)), intrinsics)
        places = (seen - low) * focal_px + 1
        self._corners, self._weights = places.astype(int).T, (places % 1).T[..., None]

    def __call__(self, picture: np.ndarray) -> np.ndarray:
        (column, row), (right, down) = self._corners, self._weights
        upper, lower = (
            picture[line, column] * (1 - right) + picture[line, column + 1] * right
            for line in (row, row + 1)
        )
        warped = np.zeros((*self._is_seen.shape, 3), np.uint8)
        warped[self._is_seen] = np.rint(upper * (1 - down) + lower * down)
        return warped
