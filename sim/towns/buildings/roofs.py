"""The shapes of roofs, each as convex bodies that an outline is then cut from."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely
from shapely import Polygon

from .wings import Wing, enclosing_wing, wings_of

FLAT = "flat"
_ARC = [(math.sin(angle), 1 - math.cos(angle)) for angle in np.linspace(0, math.pi / 2, 7)]
# Each level of a ridged roof: its share of the roof's height, and how far it is set in from the
# sides and from the ends, in halves of the wing's width.
_RIDGED = {
    "gabled": ((0, 0, 0), (1, 1, 0)),
    "hipped": ((0, 0, 0), (1, 1, 1)),
    "half-hipped": ((0, 0, 0), (0.6, 0.6, 0), (1, 1, 0.4)),
    "gambrel": ((0, 0, 0), (0.65, 0.3, 0), (1, 1, 0)),
    "mansard": ((0, 0, 0), (0.7, 0.25, 0.25), (1, 1, 1)),
    "round": tuple((up, inward, 0) for up, inward in _ARC),
}
# Each level of a pointed roof: its share of the height, and how far it is drawn to the middle.
_POINTED = {"pyramidal": ((0, 0), (1, 1)), "dome": tuple(_ARC)}
_SHAPES = (FLAT, "skillion", *_RIDGED, *_POINTED)
_LOOK_ALIKES = {
    "pitched": "gabled", "gable": "gabled", "saltbox": "gabled", "crosspitched": "gabled",
    "hip": "hipped", "side-hipped": "hipped", "hipped-and-gabled": "half-hipped",
    "side-half-hipped": "half-hipped", "cone": "pyramidal", "conical": "pyramidal",
    "pyramid": "pyramidal", "onion": "dome", "lean-to": "skillion", "shed": "skillion",
    "barrel": "round", "many": FLAT,
}  # fmt: skip
_USUAL_PITCH_DEG = {"skillion": 10.0, "dome": 45.0, "round": 35.0, "gambrel": 42.0}
_PITCH_DEG = 33.0
_HIGHEST_GUESS_M = 6.0  # wide halls have shallow roofs
_OVERLAP_M = 0.01  # bodies reach into the walls, so that rounding leaves no gap or ledge


@dataclass(frozen=True)
class Roof:
    shape: str = FLAT
    height_m: float = 0.0  # from the eaves to the top
    is_across: bool = False  # whether the ridge runs along the shorter side
    direction_deg: float | None = None  # downhill, clockwise from north


def roof_shape(text: str) -> str | None:
    """Returns the shape that is built for a value of roof:shape."""
    name = text.replace("_", "-").replace(" ", "-")
    return name if name in _SHAPES else _LOOK_ALIKES.get(name)


def usual_height_m(outline: Polygon, roof: Roof, pitch_deg: float | None) -> float:
    """Returns the height of a roof with this pitch, or else with one that suits its shape."""
    span_m = max(wing.width_m for wing in _wings(outline, roof))
    run_m = span_m if roof.shape == "skillion" else span_m / 2
    if pitch_deg and pitch_deg < 85:
        return run_m * math.tan(math.radians(pitch_deg))
    height_m = run_m * math.tan(math.radians(_USUAL_PITCH_DEG.get(roof.shape, _PITCH_DEG)))
    return height_m if roof.shape == "dome" else min(height_m, _HIGHEST_GUESS_M)


def roof_bodies(outline: Polygon, roof: Roof) -> Iterator[np.ndarray]:
    """Yields the (N, 3) corners of each body, with the eaves at z = 0."""
    if roof.shape in _POINTED:
        hull = outline.convex_hull
        rim, middle = shapely.get_coordinates(hull)[1:] @ (1, 1j), complex(*hull.centroid.coords[0])
        rim += _OVERLAP_M * (rim - middle) / np.abs(rim - middle)
        levels = _POINTED[roof.shape]
        yield _body([(rim + inward * (middle - rim), up * roof.height_m) for up, inward in levels])
        return
    wings = _wings(outline, roof)
    widest_m = max(wing.width_m for wing in wings)
    for wing in wings:
        if roof.shape == "skillion":
            rim = _rim(wing, 0, 0)
            yield _body([(rim, 0), (rim[2:], roof.height_m)])
        else:
            height_m = roof.height_m * wing.width_m / widest_m  # all wings have one pitch
            yield _body([(_rim(wing, *at), up * height_m) for up, *at in _RIDGED[roof.shape]])


def _wings(outline: Polygon, roof: Roof) -> list[Wing]:
    if roof.direction_deg is not None and roof.shape not in _POINTED:
        return [_facing(outline, roof.direction_deg)]
    if roof.is_across and roof.shape not in _POINTED:
        return [enclosing_wing(outline).turned()]
    return wings_of(outline) if roof.shape in _RIDGED else [enclosing_wing(outline)]


def _facing(outline: Polygon, direction_deg: float) -> Wing:
    """Returns the rectangle around the outline whose right side faces in a direction."""
    along, walls = np.exp(1j * math.radians(180 - direction_deg)), enclosing_wing(outline).along
    nearest = walls * 1j ** round(np.angle(along / walls) / (math.pi / 2))
    if abs(np.angle(along / nearest)) <= math.pi / 8:  # a point of the compass means a wall
        along = nearest
    turned = shapely.get_coordinates(outline) @ (1, 1j) / along
    low = complex(turned.real.min(), turned.imag.min())
    high = complex(turned.real.max(), turned.imag.max())
    return Wing(along * (low + high) / 2, along, (high - low).real, (high - low).imag)


def _rim(wing: Wing, from_sides: float, from_ends: float) -> np.ndarray:
    """Returns the corners of one level: first the two on the ridge's right, then on its left."""
    half_m = wing.width_m / 2 + _OVERLAP_M
    x, y = max(wing.length_m / 2 + _OVERLAP_M - from_ends * half_m, 0), (1 - from_sides) * half_m
    return wing.centre + wing.along * np.array([-x - 1j * y, x - 1j * y, x + 1j * y, -x + 1j * y])


def _body(levels: list[tuple[np.ndarray, float]]) -> np.ndarray:
    rims = [(levels[0][0], -_OVERLAP_M), *levels]
    return np.concatenate([np.column_stack([r.real, r.imag, np.full(len(r), z)]) for r, z in rims])
