"""Wires as catenaries, and as meshes."""

import math

import numpy as np

from ..rays import Mesh

_SIDES = 6
_TOLERANCE_M = 0.003  # between the curve and its chords
_MAX_CHORDS = 500
_MAX_SPAN_PER_PARAMETER = 2.0  # beyond this, the sag would exceed any mast's height


def catenary(start_m: np.ndarray, end_m: np.ndarray, parameter_m: float) -> np.ndarray:
    """Returns (N, 3) points of the curve z = a·cosh((s − s₀) / a) + c through both ends."""
    span_m, rise_m = max(math.dist(start_m[:2], end_m[:2]), 1e-3), end_m[2] - start_m[2]
    a = max(parameter_m, span_m / _MAX_SPAN_PER_PARAMETER)
    chords = min(math.ceil(span_m / math.sqrt(8 * a * _TOLERANCE_M)), _MAX_CHORDS)
    lowest_m = span_m / 2 - a * math.asinh(rise_m / (2 * a * math.sinh(span_m / (2 * a))))
    heights_m = a * np.cosh((np.linspace(0, span_m, chords + 1) - lowest_m) / a)
    points_m = np.linspace(start_m, end_m, chords + 1)
    points_m[:, 2] = start_m[2] + heights_m - heights_m[0]
    return points_m


def wire_mesh(curves_m: list[np.ndarray], diameter_m: float) -> Mesh:
    """Returns one mesh with a tube along each of the curves."""
    counts, points_m = [len(curve) for curve in curves_m], np.concatenate(curves_m)
    headings = np.repeat([np.arctan2(*(curve[-1] - curve[0])[1::-1]) for curve in curves_m], counts)
    left = np.column_stack([-np.sin(headings), np.cos(headings), 0 * headings])
    angles = np.arange(_SIDES)[:, None] * 2 * np.pi / _SIDES
    rings_m = diameter_m / 2 * (np.cos(angles) * left[:, None] + np.sin(angles) * (0, 0, 1))
    starts = np.delete(np.arange(len(points_m)), np.cumsum(counts) - 1)[:, None] * _SIDES
    here, beside = starts + np.arange(_SIDES), starts + (np.arange(_SIDES) + 1) % _SIDES
    quads = np.stack([here, beside, beside + _SIDES, here, beside + _SIDES, here + _SIDES], axis=-1)
    return Mesh.of(points_m[:, None] + rings_m, quads)
