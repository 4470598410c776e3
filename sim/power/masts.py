"""A lattice tower and a pole. The line runs along x, and the crossarms along y."""

import itertools
from dataclasses import dataclass
from functools import cache

import numpy as np

from ..mesh.tubes import mesh_of, tubes
from ..rays import Material, Mesh

_ROOT_M = -2.0  # below the ground, so that all legs meet a slope
_INSULATOR = Material("Insulator", (0.1, 0.05, 0.035))


@dataclass(frozen=True, eq=False)
class MastShape:
    mesh: Mesh
    materials: tuple[Material, Material]  # the structure's and the insulators'
    height_m: float
    attachments_m: np.ndarray  # of the conductors; a line with fewer uses the first ones
    has_earth_wire: bool = False  # it runs over the top


@cache
def mast_shape(kind: str) -> MastShape:
    return _tower() if kind == "tower" else _pole()


def _tower() -> MastShape:
    levels_m = (_ROOT_M, 0.3, 5.5, 10, 13.8, 17, 19.7, 22, 23.8, 26, 28, 29.5, 31.5, 34)
    corners = np.array([(1, 1, 0), (-1, 1, 0), (-1, -1, 0), (1, -1, 0)])
    rings = {
        z: corners * np.interp(z, (_ROOT_M, 22, 29.5, 34), (3.1, 0.85, 0.55, 0.04)) + (0, 0, z)
        for z in levels_m
    }
    legs, braces = list[tuple](), list[tuple]()
    for low, high in itertools.pairwise(rings.values()):
        legs += zip(low, high, strict=True)
        braces += zip(high, np.roll(high, 1, axis=0), strict=True)
        for turn in (1, -1) if low[0, 2] > 0 else ():
            braces += zip(low, np.roll(high, turn, axis=0), strict=True)
    crossarms_m = ((22, 23.8, 8.0), (28, 29.5, 6.0))
    for (bottom_m, top_m, reach_m), side in itertools.product(crossarms_m, (1, -1)):
        tip = np.array([0, side * reach_m, bottom_m])
        roots = [root for z in (bottom_m, top_m) for root in rings[z] if root[1] * side > 0]
        braces += [(root, tip) for root in roots]
        chords = np.linspace(roots, [tip] * 4, 6)
        for inner, outer in itertools.pairwise(chords[:-1]):
            braces += [(inner[0], outer[1]), (outer[0], outer[1])]
            braces += [(inner[k + 2], outer[k]) for k in (0, 1)]
            braces += [(outer[k], outer[k + 2]) for k in (0, 1)]
    attachments_m = np.array(
        [(0, 7.8, 22), (0, -7.8, 22), (0, 5.8, 28), (0, -5.8, 28), (0, 4.4, 22), (0, -4.4, 22)]
    ) - (0, 0, 1.6)
    braces += [((-0.43, y, 22), (0.43, y, 22)) for y in (4.4, -4.4)]
    steel = [_bars(legs, 0.1, 4), _bars(braces, 0.045, 4)]
    mesh = mesh_of(steel, [_insulators(attachments_m, 1.6, 0.14)])
    materials = Material("Steel", (0.32, 0.35, 0.35)), _INSULATOR
    return MastShape(mesh, materials, 34, attachments_m, has_earth_wire=True)


def _pole() -> MastShape:
    attachments_m = np.array([(0, 1.1, 10.2), (0, -1.1, 10.2), (0, 0, 11.0)])
    stem = tubes(np.array([(0, 0, _ROOT_M)]), np.array([(0, 0, 10.65)]), 0.18, 0.1, sides=10)
    struts = [((0, 0, 9.1), (0, y, 9.8)) for y in (0.8, -0.8)]
    wood = [stem, _bars([((0, -1.25, 9.8), (0, 1.25, 9.8))], 0.07, 4), _bars(struts, 0.025, 4)]
    mesh = mesh_of(wood, [_insulators(attachments_m, -0.37, 0.07)])
    return MastShape(mesh, (Material("Timber", (0.14, 0.1, 0.07)), _INSULATOR), 11, attachments_m)


def _bars(ends_m: list, radius_m: float, sides: int) -> np.ndarray:
    starts_m, stops_m = np.array(ends_m, float).transpose(1, 0, 2)
    return tubes(starts_m, stops_m, radius_m, radius_m, sides)


def _insulators(attachments_m: np.ndarray, rise_m: float, radius_m: float) -> np.ndarray:
    """Returns stacks of cones, from each wire's attachment point to the structure."""
    steps = np.linspace(attachments_m, attachments_m + np.array([0, 0, rise_m]), 9)
    lower, upper = np.sort([steps[:-1], steps[1:]], axis=0).reshape(2, -1, 3)
    return tubes(lower, upper, radius_m, radius_m / 4, sides=8)
