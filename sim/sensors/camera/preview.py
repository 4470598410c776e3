"""Shades ray hits into a quick colour picture: plain colours under a fixed sun."""

import numpy as np

from ...geometry.colors import srgb_to_linear
from ...rays import Hits, Snapshot
from ...weather.veils import airlight
from ...world.protocols import ColorSource, Veil

_SUN = np.array([-0.45, -0.65, 0.61])
_HORIZON, _ZENITH = np.array([0.70, 0.80, 0.92]), np.array([0.20, 0.36, 0.74])
_SKY_M = 1e9


def preview(
    world: ColorSource, snapshot: Snapshot, hits: Hits, points_m: np.ndarray, directions: np.ndarray
) -> np.ndarray:
    """Returns (N, 3) linear colours. The points and directions are in the world's frame."""
    palette = np.array([material.color for material in snapshot.materials], np.float32)
    colors = palette[hits.material]
    imagery = world.ground_srgb(points_m[:, :2], hits.instance)
    is_draped, is_sky = ~np.isnan(imagery[:, 0]), np.isnan(hits.range_m)
    colors[is_draped] = srgb_to_linear(imagery[is_draped])
    colors *= (0.3 + 0.1 * hits.normal[:, 2] + 0.85 * np.maximum(hits.normal @ _SUN, 0))[:, None]
    height = np.sqrt(np.clip(directions[is_sky, 2:], 0, 1))
    colors[is_sky] = _HORIZON + (_ZENITH - _HORIZON) * height
    return np.asarray(colors)


def veiled(
    colors: np.ndarray, veil: Veil, height_m: float, directions: np.ndarray, range_m: np.ndarray
) -> np.ndarray:
    """Returns linear colours as they show through the weather. The sky's range is NaN."""
    from ...weather.layer import transmissions  # late, so that settings load without Numba

    lengths_m = np.nan_to_num(range_m, nan=_SKY_M)
    clear = transmissions(height_m, directions[:, 2], lengths_m, veil.top_m, veil.per_m)[:, None]
    return np.asarray(clear * colors + (1 - clear) * airlight(veil, _HORIZON))
