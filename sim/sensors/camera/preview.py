"""Shades ray hits into a quick colour picture: plain colours under a fixed sun."""

import numpy as np

from ...geometry.colors import linear_to_srgb, srgb_to_linear
from ...rays import Hits, Snapshot
from ...world.protocols import ColorSource

_SUN = np.array([-0.45, -0.65, 0.61])
_HORIZON, _ZENITH = np.array([0.70, 0.80, 0.92]), np.array([0.20, 0.36, 0.74])


def preview(
    world: ColorSource, snapshot: Snapshot, hits: Hits, points_m: np.ndarray, directions: np.ndarray
) -> np.ndarray:
    """Returns (N, 3) uint8 colours. The points and directions are in the world's frame."""
    palette = np.array([material.color for material in snapshot.materials], np.float32)
    colors = palette[hits.material]
    imagery = world.ground_srgb(points_m[:, :2], hits.instance)
    is_draped, is_sky = ~np.isnan(imagery[:, 0]), np.isnan(hits.range_m)
    colors[is_draped] = srgb_to_linear(imagery[is_draped])
    colors *= (0.3 + 0.1 * hits.normal[:, 2] + 0.85 * np.maximum(hits.normal @ _SUN, 0))[:, None]
    height = np.sqrt(np.clip(directions[is_sky, 2:], 0, 1))
    colors[is_sky] = _HORIZON + (_ZENITH - _HORIZON) * height
    return np.rint(255 * linear_to_srgb(np.clip(colors, 0, 1))).astype(np.uint8)
