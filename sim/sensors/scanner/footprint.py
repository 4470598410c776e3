"""The rays that sample a beam with a Gaussian profile."""

from functools import cache

import numpy as np

from ...base.kernels import kernel
from ...rays import RayTable

_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))
_SIGMAS_PER_DIVERGENCE = 4  # the full angle at which the intensity has fallen to 1 / e²


def sub_rays(directions: np.ndarray, count: int, divergence_mrad: float) -> RayTable:
    """Returns `count` rays in a row for each pulse. Each carries the same share of its energy."""
    tangents = gaussian_points(count) * (divergence_mrad / 1000 / _SIGMAS_PER_DIVERGENCE)
    fanned = np.empty((len(directions), count, 3), np.float32)
    pulse_of_ray = np.empty(len(directions) * count, np.uint32)
    _fan(tangents.astype(np.float32), directions, fanned, pulse_of_ray)
    return RayTable(fanned.reshape(-1, 3), pose_index=pulse_of_ray)


@cache
def gaussian_points(count: int) -> np.ndarray:
    """Returns (N, 2) points with exactly the mean and covariance of a standard normal."""
    if count < 3:
        return np.zeros((count, 2))
    radii = np.sqrt(-2 * np.log(1 - (np.arange(count) + 0.5) / count))
    points = (radii * np.exp(1j * _GOLDEN_ANGLE * np.arange(count))).view(float).reshape(-1, 2)
    points -= points.mean(axis=0)
    return np.asarray(points @ np.linalg.inv(np.linalg.cholesky(points.T @ points / count)).T)


@kernel
def _fan(
    tangents: np.ndarray, directions: np.ndarray, fanned: np.ndarray, pulse_of_ray: np.ndarray
) -> None:
    for pulse in range(len(directions)):
        x, y, z = directions[pulse, 0], directions[pulse, 1], directions[pulse, 2]
        # Two unit vectors across the beam, without a special case for any direction.
        sign = 1.0 if z >= 0 else -1.0
        a = -1 / (sign + z)
        ux, uy, uz = 1 + sign * x * x * a, sign * x * y * a, -sign * x
        vx, vy, vz = x * y * a, sign + y * y * a, -y
        for ray in range(len(tangents)):
            pulse_of_ray[pulse * len(tangents) + ray] = pulse
            u, v = tangents[ray, 0], tangents[ray, 1]
            scale = 1 - (u * u + v * v) / 2  # keeps the length at 1, as the angles are small
            fanned[pulse, ray, 0] = (x + u * ux + v * vx) * scale
            fanned[pulse, ray, 1] = (y + u * uy + v * vy) * scale
            fanned[pulse, ray, 2] = (z + u * uz + v * vz) * scale
