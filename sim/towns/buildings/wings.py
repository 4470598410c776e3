"""Dividing an outline into the rectangles that each carry a ridge.

Places and directions are complex numbers, east and north in metres.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import shapely
from shapely import Polygon

_RECTANGULAR = 0.88  # an outline that fills this share of its rectangle has one ridge
_DETAIL_M = 0.7  # smaller steps in a wall do not shape the roof
_NARROWEST_M = 2.0
_MOST_WALLS = 40  # the longest ones are tried
_LEAST_NEW = 0.15  # the share of a wing that no larger wing may cover


class Wing(NamedTuple):
    centre: complex
    along: complex  # the ridge's direction, of length 1
    length_m: float
    width_m: float

    def turned(self) -> "Wing":
        return Wing(self.centre, 1j * self.along, self.width_m, self.length_m)

    def outline(self) -> Polygon:
        signs = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
        corners = self.centre + self.along * (signs @ (self.length_m, 1j * self.width_m)) / 2
        return Polygon(np.column_stack([corners.real, corners.imag]))


def enclosing_wing(outline: Polygon) -> Wing:
    """Returns the smallest rectangle around the outline, with the ridge along its longer side."""
    first, second, third = _places(shapely.oriented_envelope(outline))[:3].tolist()
    side, end = second - first, third - second
    return _lengthwise(Wing((first + third) / 2, side / abs(side), abs(side), abs(end)))


@lru_cache(maxsize=64)  # a roof's height and its shape both need them
def wings_of(outline: Polygon) -> list[Wing]:
    """Returns rectangles that overlap where they meet, as the two arms of an L do."""
    whole = enclosing_wing(outline)
    if outline.area >= _RECTANGULAR * whole.length_m * whole.width_m:
        return [whole]
    plain = shapely.orient_polygons(outline.simplify(_DETAIL_M))
    rings = [_places(ring) for ring in (plain.exterior, *plain.interiors)]
    starts = np.concatenate([ring[:-1] for ring in rings])
    walls = np.concatenate([np.diff(ring) for ring in rings])
    longest = np.argsort(-np.abs(walls), kind="stable")[:_MOST_WALLS]
    found = filter(None, (_wing_behind(number, starts, walls) for number in longest))
    wings, covered = [], Polygon()
    for wing in sorted(found, key=lambda wing: -wing.length_m * wing.width_m):
        area = wing.outline()
        if ((area & outline) - covered).area > _LEAST_NEW * area.area:
            wings.append(wing)
            covered |= area
    return wings or [whole]


def _wing_behind(number: int, starts: np.ndarray, walls: np.ndarray) -> Wing | None:
    """Returns the rectangle from one wall to that opposite, as long as the outline allows."""
    start, wall = starts[number], walls[number]
    if abs(wall) < _NARROWEST_M:
        return None
    along = wall / abs(wall)
    feet = start + wall * np.linspace(0.1, 0.9, 5) + 0.01j * along
    depths_m = _distances_m(feet, 1j * along, starts, walls) + 0.01
    middle = np.argsort(depths_m)[1]  # near the least, as other wings branch off
    if not _NARROWEST_M <= (width_m := depths_m[middle]) < np.inf:
        return None
    across = feet[middle] + 1j * along * (width_m * np.array([0.15, 0.5, 0.85]) - 0.01)
    ahead_m, behind_m = (_distances_m(across, way, starts, walls).min() for way in (along, -along))
    if not _NARROWEST_M <= ahead_m + behind_m < np.inf:
        return None
    centre = across[1] + along * (ahead_m - behind_m) / 2
    return _lengthwise(Wing(centre, along, ahead_m + behind_m, width_m))


def _distances_m(
    origins: np.ndarray, direction: complex, starts: np.ndarray, walls: np.ndarray
) -> np.ndarray:
    """Returns how far each of some parallel rays goes until it meets a wall."""
    first, step = (starts - origins[:, None]) / direction, walls / direction
    with np.errstate(divide="ignore", invalid="ignore"):
        share = -first.imag / step.imag
        distances_m = first.real + share * step.real
    is_hit = (share >= 0) & (share <= 1) & (distances_m > 0)
    return np.asarray(np.where(is_hit, distances_m, np.inf).min(axis=1))


def _lengthwise(wing: Wing) -> Wing:
    return wing if wing.length_m >= wing.width_m else wing.turned()


def _places(shape: shapely.Geometry) -> np.ndarray:
    return np.asarray(shapely.get_coordinates(shape) @ (1, 1j))
