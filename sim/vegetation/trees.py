"""The built-in trees, grown from a fixed seed. Their foliage is cards with cut-out sprigs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..mesh.tubes import mesh_of, tubes, unit
from ..rays import Material, Mesh
from . import sprigs

_ROOT_M = -0.6  # below the ground, so that a trunk meets a slope all round
_UP = np.array([0.0, 0.0, 1.0])

Triangles = np.ndarray  # (T, 3, 3) corners


@dataclass(frozen=True, eq=False)
class Tree:
    mesh: Mesh  # slot 0 is bark, slot 1 foliage
    bark: Material
    foliage: Material
    sprig: np.ndarray  # where a card is solid, in the texture of `sprigs.CARD_UVS`


def pine() -> Tree:
    """A 14 m conifer: whorls of drooping branches with sprays of needles."""
    random = np.random.default_rng(1)
    height_m, count = 14.0, 96
    level = np.linspace(0, 1, count) ** 0.9
    starts = np.outer(3.2 + level * (height_m - 3.5), _UP)
    reach_m = 0.25 + 2.5 * (1 - level) ** 0.85 * np.clip(0.7 + 3 * level, 0, 1)
    reach_m *= random.uniform(0.7, 1.1, count)
    slopes = -0.3 + 0.8 * level**2 + random.normal(0, 0.07, count)
    ends = starts + reach_m[:, None] * _spiral(slopes, random)
    trunk = tubes(np.array([_ROOT_M * _UP]), np.array([height_m * _UP]), 0.2, 0.015, sides=8)

    branch = random.choice(count, 2600, p=reach_m**1.4 / np.sum(reach_m**1.4))
    along = random.uniform(0.05, 1, len(branch)) ** 0.6
    outward = (ends - starts)[branch]
    spread = 0.09 * (1.25 - along) * reach_m[branch] + 0.04
    roots = starts[branch] + along[:, None] * outward
    roots += random.normal(size=roots.shape) * spread[:, None] * (1, 1, 0.4)
    headings = unit(outward) + random.normal(0, 0.55, roots.shape) * (1, 1, 0.6)
    needles = _cards(roots - 0.25 * unit(headings), unit(headings) * 0.65, random)
    return Tree(
        mesh_of([trunk, tubes(starts, ends, 0.035, 0.008, sides=3)], [needles]),
        Material("Pine bark", (0.12, 0.07, 0.045)),
        Material("Pine needles", (0.06, 0.12, 0.05)),
        sprigs.needles(),
    )


def birch() -> Tree:
    """A 12 m broadleaf: a pale stem, rising limbs and hanging clusters of leaves."""
    random = np.random.default_rng(2)
    height_m, count = 11.5, 34
    level = np.linspace(0, 1, count)
    starts = np.outer(3.0 + level * (height_m - 4.0), _UP)
    reach_m = (0.7 + 2.3 * np.sin(np.pi * (0.25 + 0.7 * level))) * random.uniform(0.7, 1.1, count)
    ends = starts + reach_m[:, None] * _spiral(0.6 + 0.9 * level, random)
    trunk = tubes(np.array([_ROOT_M * _UP]), np.array([height_m * _UP]), 0.16, 0.02, sides=8)

    limb = random.choice(count, 230, p=reach_m / reach_m.sum())
    forks = starts[limb] + random.uniform(0.45, 1, (len(limb), 1)) * (ends - starts)[limb]
    tips = forks + random.normal(0, 0.38, forks.shape)
    roots = tips.repeat(11, axis=0)
    roots += random.normal((0, 0, -0.15), (0.2, 0.2, 0.33), roots.shape)
    headings = random.normal((0, 0, -0.4), 1, roots.shape)
    leaves = _cards(roots, unit(headings) * 0.52, random)
    return Tree(
        mesh_of(
            [trunk, tubes(starts, ends, 0.04, 0.01, sides=4), tubes(forks, tips, 0.01, 0.004, 3)],
            [leaves],
        ),
        Material("Birch bark", (0.62, 0.6, 0.54)),
        Material("Birch leaves", (0.13, 0.2, 0.045)),
        sprigs.leaves(),
    )


BUILT_IN: dict[str, Callable[[], Tree]] = {"pine": pine, "birch": birch}


def _spiral(slopes: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Directions that go round by the golden angle, as shoots do."""
    azimuth = np.arange(len(slopes)) * 2.39996 + random.normal(0, 0.25, len(slopes))
    return unit(np.column_stack([np.cos(azimuth), np.sin(azimuth), slopes]))


def _cards(roots: np.ndarray, lengths: np.ndarray, random: np.random.Generator) -> Triangles:
    """Triangles that fan out from their roots, as wide as long and roughly level."""
    lengths = lengths * random.uniform(0.7, 1.3, (len(roots), 1))
    sideways = unit(np.cross(lengths, _UP + random.normal(0, 0.6, roots.shape)))
    sideways *= np.linalg.norm(lengths, axis=1, keepdims=True) / 2
    return np.stack([roots, roots + lengths + sideways, roots + lengths - sideways], axis=1)
