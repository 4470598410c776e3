"""Gas integrated along rays. Filaments and lengths are as in `filament_sums`."""

import math

import numpy as np

from ...base.kernels import kernel
from .walls import Walls, is_box_free, is_in_sight, is_open

RAYS_PER_BUNDLE = 256
_PIECE = 0.5  # the length of a ray that counts as in sight or hidden as a whole


def clipped(
    origins: np.ndarray, directions: np.ndarray, lengths: np.ndarray, extent: tuple[float, ...]
) -> np.ndarray:
    """The (N, 2) distances at which rays enter and leave the grid, ascending if they do."""
    directions = np.where(directions == 0, 1e-300, directions)
    with np.errstate(over="ignore"):
        sides = np.array([(1e-6 - origins), (np.array(extent) - 1e-6 - origins)]) / directions
    enter, leave = sides.min(axis=0).max(axis=1), sides.max(axis=0).min(axis=1)
    return np.column_stack([np.maximum(enter, 0), np.minimum(leave, lengths)])


@kernel
def through_filaments(
    filaments: np.ndarray,
    walls: Walls,
    cut_off: float,
    origins: np.ndarray,
    directions: np.ndarray,
    spans: np.ndarray,
) -> np.ndarray:
    """The exact integral of each cut-off Gaussian. It is quick where the rays are alike."""
    sums = np.zeros(len(origins))
    apex, axis = origins[0], directions[len(origins) // 2]
    spread = opening = 0.0
    for ray in range(len(origins)):
        spread = max(spread, _distance(origins[ray], apex))
        opening = max(opening, _distance(directions[ray], axis))

    for f in range(len(filaments)):
        centre, sigma = filaments[f], filaments[f, 3]
        reach, away = cut_off * sigma, _distance(centre, apex)
        aside = math.sqrt(max(away**2 - _ahead(centre, apex, axis) ** 2, 0.0))
        if aside > reach + spread + opening * (away + reach + spread):
            continue
        for ray in range(len(origins)):
            origin, direction = origins[ray], directions[ray]
            nearest = _ahead(centre, origin, direction)
            squared = _distance(centre, origin) ** 2 - nearest**2
            if squared >= reach**2:
                continue
            half = math.sqrt(reach**2 - squared)
            start, stop = max(nearest - half, spans[ray, 0]), min(nearest + half, spans[ray, 1])
            if start < stop:
                share = _share_in_sight(walls, centre, origin, direction, nearest, start, stop)
                peak = centre[4] * math.exp(-squared / (2 * sigma**2))
                sums[ray] += peak * sigma * math.sqrt(2 * math.pi) * share
    return sums


@kernel
def through_cells(
    cells: np.ndarray, origins: np.ndarray, directions: np.ndarray, spans: np.ndarray
) -> np.ndarray:
    """Each cell's value times the ray's length in it."""
    sums = np.zeros(len(origins))
    for ray in range(len(origins)):
        o, d, here = origins[ray], directions[ray], spans[ray, 0]
        while here < spans[ray, 1]:
            beyond, there = here + 1e-7, spans[ray, 1]
            for axis in range(3):
                if d[axis] != 0:
                    face = math.floor(o[axis] + beyond * d[axis]) + (d[axis] > 0)
                    there = min(there, max((face - o[axis]) / d[axis], beyond))
            t = (here + there) / 2
            i, j, k = int(o[0] + t * d[0]), int(o[1] + t * d[1]), int(o[2] + t * d[2])
            sums[ray] += cells[k, j, i] * (there - here)
            here = there
    return sums


@kernel
def _share_in_sight(
    walls: Walls,
    centre: np.ndarray,
    o: np.ndarray,
    d: np.ndarray,
    nearest: float,
    start: float,
    stop: float,
) -> float:
    """Of the whole Gaussian along the ray, what lies between two distances and is not hidden."""
    fx, fy, fz, scale = centre[0], centre[1], centre[2], 1 / (centre[3] * math.sqrt(2))
    x0, x1 = _around(o[0] + start * d[0], o[0] + stop * d[0], fx)
    y0, y1 = _around(o[1] + start * d[1], o[1] + stop * d[1], fy)
    z0, z1 = _around(o[2] + start * d[2], o[2] + stop * d[2], fz)
    twice = math.erf((stop - nearest) * scale) - math.erf((start - nearest) * scale)
    if is_box_free(walls.summed, x0, y0, z0, x1, y1, z1):
        return twice / 2
    pieces = math.ceil((stop - start) / _PIECE)
    length = (stop - start) / pieces
    for piece in range(pieces):
        t = start + (piece + 0.5) * length
        x, y, z = o[0] + t * d[0], o[1] + t * d[1], o[2] + t * d[2]
        if not (is_open(walls, x, y, z) and is_in_sight(walls, x, y, z, fx, fy, fz)):
            ends = (t - nearest - length / 2) * scale, (t - nearest + length / 2) * scale
            twice -= math.erf(ends[1]) - math.erf(ends[0])
    return twice / 2 if twice > 1e-12 else 0.0


@kernel
def _around(a: float, b: float, c: float) -> tuple[int, int]:
    return int(min(a, b, c)), int(max(a, b, c))


@kernel
def _distance(a: np.ndarray, b: np.ndarray) -> float:
    return math.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2)


@kernel
def _ahead(point: np.ndarray, o: np.ndarray, d: np.ndarray) -> float:
    return float((point[0] - o[0]) * d[0] + (point[1] - o[1]) * d[1] + (point[2] - o[2]) * d[2])
