"""Draws a shaded map of the scene from above, around the rigs' tracks."""

from collections.abc import Sequence

import numpy as np

from ..backends.choosing import RENDERERS, open_backend
from ..geometry.colors import linear_to_srgb
from ..geometry.poses import TimedPoses, pose
from ..geometry.views import Area
from ..rays import RayTable, Snapshot, neighbour_order
from ..simulation.simulation import Simulation
from .pictures import BACKGROUND

SIZE_PX = (1120, 630)
_MARGIN_M = 120.0
_LIGHT = np.array([-0.5, 0.5, 0.707])  # from the north-west, as on printed maps


def draw_overview(
    simulation: Simulation, tracks: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Returns the picture with north up, and the lowest and highest (x, y) that it shows."""
    world, track_m = simulation.world, np.concatenate(tracks)
    widest_m = _framing(track_m, np.array([[-np.inf] * 2, [np.inf] * 2]))
    area = Area(tuple(widest_m[0]), tuple(widest_m[1]), np.ptp(widest_m[:, 0]) / SIZE_PX[0])
    with world.seen_from("overview", lambda later_s: None if later_s else area):
        snapshot = world.snapshot(0.0)
        bounds_m = _framing(track_m, snapshot.bounds_m()[:, :2])
        return _picture(simulation, snapshot, bounds_m), bounds_m


def _picture(simulation: Simulation, snapshot: Snapshot, bounds_m: np.ndarray) -> np.ndarray:
    backend = simulation.surroundings.backend
    width, height = SIZE_PX
    (west, south), (east, north) = bounds_m
    x, y = np.meshgrid(
        west + (np.arange(width) + 0.5) * (east - west) / width,
        north - (np.arange(height) + 0.5) * (north - south) / height,
    )
    origins_m = np.column_stack([x.ravel(), y.ravel(), np.zeros(x.size)])
    down = np.tile(np.array([0, 0, -1], np.float32), (x.size, 1))
    rays = RayTable(down, origins_m, order=neighbour_order(height, width))
    above = TimedPoses.single(pose((0, 0, snapshot.bounds_m()[1, 2] + 1)))
    if backend.name in RENDERERS:  # a map needs no hair, and Eevee takes no parallel rays
        backend = open_backend("embree")
    backend.load(snapshot)
    hits = backend.trace(rays, above, 0, np.inf)

    plain = linear_to_srgb(np.array([material.color for material in snapshot.materials]))
    imagery = simulation.world.ground_srgb(origins_m[:, :2], hits.instance)
    colors = np.where(np.isnan(imagery), plain[hits.material], imagery)
    colors *= 0.45 + 0.75 * np.clip(hits.normal @ _LIGHT, 0, 1)[:, None]
    pixels = np.where(np.isnan(colors), BACKGROUND, np.clip(colors, 0, 1) * 255)
    return pixels.astype(np.uint8).reshape(height, width, 3)


def _framing(track_m: np.ndarray, scene_m: np.ndarray) -> np.ndarray:
    """Returns bounds in the picture's shape that hold the track and the scene around it."""
    low, high = track_m.min(axis=0), track_m.max(axis=0)
    low = np.minimum(low, np.maximum(low - _MARGIN_M, scene_m[0]))
    high = np.maximum(high, np.minimum(high + _MARGIN_M, scene_m[1]))
    pixel_m = max(1.05 * np.max((high - low) / SIZE_PX), 0.005)
    return np.asarray((low + high) / 2 + np.outer([-0.5, 0.5], SIZE_PX) * pixel_m)
