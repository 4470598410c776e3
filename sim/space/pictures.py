"""Drawing a map and a path, north up. A flight also gets its height profile, below the map."""

import math

import numpy as np

from .grids.free_space import FreeSpace
from .grids.grid import leg_lengths, window

_SIDE_PX, _PROFILE_PX = 1200, 260
_FREE, _NEAR, _OCCUPIED = (250, 250, 247), (205, 212, 222), (52, 58, 70)
_PATH, _START, _GOAL = (224, 80, 30), (20, 150, 70), (30, 100, 220)
_CONTEXT_CELLS = 150  # how much of a large map is shown around the path


def picture_of(space: FreeSpace, goals_m: np.ndarray, waypoints_m: np.ndarray) -> np.ndarray:
    path, goals = space.grid.in_cells(waypoints_m), space.grid.in_cells(goals_m)
    margin = _CONTEXT_CELLS + np.ptp(path[:, :2], axis=0).max() / 2
    low = (path[:, :2].min(axis=0) - margin).clip(0).astype(int)
    high = np.minimum(path[:, :2].max(axis=0) + margin, space.grid.shape[:2]).astype(int)
    shown = window(low, high - 1)
    is_occupied, is_free = space.is_occupied[shown], space.is_free[shown]
    colors = _colors(is_occupied, is_free) if is_free.ndim == 2 else _relief(is_occupied)
    side = (high - low).max()
    scale = _SIDE_PX // side or _SIDE_PX / side
    above = _drawn(colors, np.full(2, scale), path[:, :2] - low, goals[:, :2] - low)
    if is_free.ndim == 2:
        return above
    profile = _profile(space, path, above.shape[1])
    return np.vstack([above, np.full((8, *above.shape[1:]), 255, np.uint8), profile])


def _colors(is_occupied: np.ndarray, is_free: np.ndarray) -> np.ndarray:
    palette = np.array([_FREE, _NEAR, _OCCUPIED], np.uint8)
    return np.asarray(palette[np.add(~is_free, is_occupied, dtype=np.uint8)])


def _relief(is_occupied: np.ndarray) -> np.ndarray:
    """Colours each column by its height: the higher, the darker."""
    tops = (is_occupied.shape[2] - is_occupied[..., ::-1].argmax(axis=2)) * is_occupied.any(axis=2)
    shares = ((tops - tops.min()) / max(np.ptp(tops), 1))[..., None]
    return np.asarray((_FREE + shares * np.subtract(_OCCUPIED, _FREE)).astype(np.uint8))


def _profile(space: FreeSpace, path: np.ndarray, width_px: int) -> np.ndarray:
    """Draws the vertical section along the path, unrolled."""
    along = np.append(0, leg_lengths(path[:, :2]).cumsum())
    along *= (width_px - 1) / max(along[-1], 1)
    x, y = (np.interp(np.arange(width_px), along, axis).round().astype(int) for axis in path.T[:2])
    colors = _colors(space.is_occupied[x, y], space.is_free[x, y])
    line = np.column_stack([along, path[:, 2]])
    return _drawn(colors, np.array([1, _PROFILE_PX / colors.shape[1]]), line, line[[0, -1]])


def _drawn(
    colors: np.ndarray, scales: np.ndarray, path: np.ndarray, goals: np.ndarray
) -> np.ndarray:
    """Draws a path over [x, y] colours. The darkest cell of a pixel shows, so thin walls stay."""
    for axis, scale in enumerate(scales):
        firsts = np.arange(math.ceil(colors.shape[axis] * scale - 1e-6)) / scale
        colors = np.minimum.reduceat(colors, firsts.astype(int), axis)
    path_px, goals_px = (path + 0.5) * scales - 0.5, (goals + 0.5) * scales - 0.5
    along = np.append(0, leg_lengths(path_px).cumsum())
    steps = np.linspace(0, along[-1], min(2 + int(2 * along[-1]), 10**6))
    line_px = np.column_stack([np.interp(steps, along, axis) for axis in path_px.T])
    marks = (line_px, 1, _PATH), (goals_px[1:], 7, _GOAL), (goals_px[:1], 7, _START)
    for places_px, radius_px, color in marks:
        disc = np.argwhere(np.ones((2 * radius_px + 1,) * 2)) - radius_px
        disc = disc[np.linalg.norm(disc, axis=1) < radius_px + 0.5]
        pixels = places_px.round().astype(int)[:, None] + disc
        pixels = pixels.clip(0, np.subtract(colors.shape[:2], 1))
        colors[pixels[..., 0], pixels[..., 1]] = color
    return np.ascontiguousarray(colors.transpose(1, 0, 2)[::-1])
