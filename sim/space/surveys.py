"""Lanes that cover an area."""

import math

import numpy as np

from ..base.errors import InputError
from .grids.objects import to_local
from .settings import PlanSettings

_MAX_POINTS = 200_000


def survey_points(corners_m: np.ndarray, settings: PlanSettings, step_m: float) -> np.ndarray:
    """Returns points at most `step_m` apart along the lanes, at the first corner's height."""
    outline_m = corners_m[:, :2]
    if len(outline_m) == 2:  # opposite corners of a rectangle
        outline_m = np.column_stack([outline_m[[0, 1, 1, 0], 0], outline_m[[0, 0, 1, 1], 1]])
    sides_m = np.roll(outline_m, -1, axis=0) - outline_m
    yaws_deg = np.degrees(np.arctan2(sides_m[:, 1], sides_m[:, 0]))
    widths_m = [np.ptp(to_local(outline_m, yaw_deg)[:, 1]) for yaw_deg in yaws_deg[:1000]]
    if min(widths_m) < 1e-6:
        raise InputError("The survey's area is empty. Give its corners, or two opposite ones.")
    area_m2 = math.hypot(*np.ptp(outline_m, axis=0)) * min(widths_m)
    if area_m2 > _MAX_POINTS * settings.spacing_m * step_m:
        raise InputError(f"The survey needs over {_MAX_POINTS:,} points. Raise spacing_m.")
    points_m, here_m = [], outline_m[0]
    for turn_deg in (0, 90) if settings.survey == "crosshatch" else (0,):
        yaw_deg = yaws_deg[np.argmin(np.round(widths_m, 6))] + turn_deg  # for the fewest turns
        local_m = _lanes(to_local(outline_m, yaw_deg), settings.spacing_m)
        lanes_m = to_local(local_m, -yaw_deg)
        while len(lanes_m):
            gaps_m = np.linalg.norm(lanes_m - here_m, axis=2)
            lane, end = np.unravel_index(gaps_m.argmin(), gaps_m.shape)
            start_m, here_m = lanes_m[lane, end], lanes_m[lane, 1 - end]
            count = 1 + math.ceil(math.dist(start_m, here_m) / step_m)
            points_m.append(np.linspace(start_m, here_m, count))
            lanes_m = np.delete(lanes_m, lane, axis=0)
    level_m = np.concatenate(points_m)
    return np.column_stack([level_m, np.tile(corners_m[0, 2:], (len(level_m), 1))])


def _lanes(outline_m: np.ndarray, spacing_m: float) -> np.ndarray:
    """Returns the (N, 2, 2) ends of the segments along x that lie within a polygon."""
    (x, y), (next_x, next_y) = outline_m.T, np.roll(outline_m, -1, axis=0).T
    count, lanes_m = math.ceil(np.ptp(y) / spacing_m - 1e-6), []
    for level_m in y.min() + (np.arange(count) + 0.5) * np.ptp(y) / count:
        cut = (y <= level_m) != (next_y <= level_m)
        ends_m = np.sort(x[cut] + (level_m - y[cut]) / (next_y - y)[cut] * (next_x - x)[cut])
        lanes_m.append(np.column_stack([ends_m, np.full(len(ends_m), level_m)]))
    return np.concatenate(lanes_m).reshape(-1, 2, 2)
