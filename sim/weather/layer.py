"""The part of a ray that lies in the weather, which fills the scene up to a height."""

import math

import numpy as np

from ..base.kernels import kernel, no_alloc_kernel


@no_alloc_kernel
def span_m(height_m: float, rise: float, length_m: float, top_m: float) -> tuple[float, float]:
    """Returns where a ray enters and leaves the weather. `rise` is the z of its direction."""
    depth_m = top_m - height_m
    if depth_m >= 0:
        return 0.0, min(length_m, depth_m / rise) if rise > 0 else length_m
    return (min(depth_m / rise, length_m), length_m) if rise < 0 else (0.0, 0.0)


@no_alloc_kernel
def transmission(
    height_m: float, rise: float, length_m: float, top_m: float, per_m: float
) -> float:
    """Returns the share of light that gets along a ray, one way."""
    entry_m, exit_m = span_m(height_m, rise, length_m, top_m)
    return math.exp(-per_m * (exit_m - entry_m))


@kernel
def transmissions(
    height_m: float, rises: np.ndarray, lengths_m: np.ndarray, top_m: float, per_m: float
) -> np.ndarray:
    """Returns the `transmission` of each of the rays that start at one height."""
    shares = np.empty(len(rises), np.float32)
    for ray in range(len(rises)):
        shares[ray] = transmission(height_m, rises[ray], lengths_m[ray], top_m, per_m)
    return shares
