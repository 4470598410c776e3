"""The built-in plants, generated from fixed seeds. Their foliage is cards with alpha masks."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..geometry.bounds import bounds_of
from ..mesh.textured import normalised
from ..mesh.tubes import mesh_of, tubes
from ..rays import Material, Mesh
from . import foliage_masks

VARIANTS = 3
_TRUNK_TRIANGLES, _MIN_CARDS = 20, 9
_ROOT_M = -0.6  # below the ground, so that a trunk meets a slope all round
_UP = np.array([0.0, 0.0, 1.0])

Triangles = np.ndarray  # (T, 3, 3) corners


@dataclass(frozen=True, eq=False)
class BuiltInPlant:
    mesh: Mesh  # slot 0 is bark, slot 1 foliage
    bark: Material
    foliage: Material
    foliage_mask: np.ndarray  # where a foliage card is solid, in the texture of `CARD_UVS`

    def simplified(self, level: int) -> "BuiltInPlant":
        """Returns the plant at a level of detail.

        Each level keeps a quarter of the cards, twice as large, and the largest wood triangles.
        """
        corners, keep = self.mesh.vertices_m[self.mesh.triangles], 4**level
        wood, cards = (corners[self.mesh.material_slots == slot] for slot in (0, 1))
        areas = np.linalg.norm(np.cross(*np.diff(wood, axis=1).transpose(1, 0, 2)), axis=1)
        wood = wood[np.argsort(-areas, kind="stable")[: max(len(wood) // keep, _TRUNK_TRIANGLES)]]
        count = max(len(cards) // keep, min(len(cards), _MIN_CARDS))
        by_height = np.argsort(cards[:, 0, 2], kind="stable")
        kept = cards[by_height[np.linspace(0, len(cards) - 1, count).astype(int)]]
        middles = kept.mean(axis=1, keepdims=True)
        kept = middles + (kept - middles) * np.sqrt(len(cards) / count)
        kept = np.clip(kept, *bounds_of(cards))
        return replace(self, mesh=mesh_of([wood], [kept]))


def pine(variant: int = 0) -> BuiltInPlant:
    """Returns a 14 m conifer: whorls of drooping branches with sprays of needles."""
    random = np.random.default_rng(1 + 10 * variant)
    height_m, (count, bare_m) = 14.0, ((96, 3.2), (74, 6.0), (84, 4.6))[variant]
    level = np.linspace(0, 1, count) ** 0.9
    starts = np.outer(bare_m + level * (height_m - bare_m - 0.3), _UP)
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
    headings = normalised(outward) + random.normal(0, 0.55, roots.shape) * (1, 1, 0.6)
    needles = _cards(roots - 0.25 * normalised(headings), normalised(headings) * 0.65, random)
    return BuiltInPlant(
        mesh_of([trunk, tubes(starts, ends, 0.035, 0.008, sides=3)], [needles]),
        Material("Pine bark", (0.12, 0.07, 0.045), surface="bark"),
        Material("Pine needles", (0.06, 0.12, 0.05), surface="needles"),
        foliage_masks.needles(),
    )


def birch(variant: int = 0) -> BuiltInPlant:
    """Returns a 12 m broadleaf: a pale stem, rising limbs and hanging clusters of leaves."""
    random = np.random.default_rng(2 + 10 * variant)
    height_m, (count, bare_m) = 11.5, ((34, 3.0), (26, 4.8), (38, 2.0))[variant]
    level = np.linspace(0, 1, count)
    starts = np.outer(bare_m + level * (height_m - bare_m - 1.0), _UP)
    reach_m = (0.7 + 2.3 * np.sin(np.pi * (0.25 + 0.7 * level))) * random.uniform(0.7, 1.1, count)
    ends = starts + reach_m[:, None] * _spiral(0.6 + 0.9 * level, random)
    trunk = tubes(np.array([_ROOT_M * _UP]), np.array([height_m * _UP]), 0.16, 0.02, sides=8)

    limb = random.choice(count, 230, p=reach_m / reach_m.sum())
    forks = starts[limb] + random.uniform(0.45, 1, (len(limb), 1)) * (ends - starts)[limb]
    tips = forks + random.normal(0, 0.38, forks.shape)
    roots = tips.repeat(11, axis=0)
    roots += random.normal((0, 0, -0.15), (0.2, 0.2, 0.33), roots.shape)
    headings = random.normal((0, 0, -0.4), 1, roots.shape)
    leaves = _cards(roots, normalised(headings) * 0.52, random)
    wood = [trunk, tubes(starts, ends, 0.04, 0.01, sides=4), tubes(forks, tips, 0.01, 0.004, 3)]
    return BuiltInPlant(
        mesh_of(wood, [leaves]),
        Material("Birch bark", (0.62, 0.6, 0.54), surface="bark"),
        Material("Birch leaves", (0.13, 0.2, 0.045), surface="leaves"),
        foliage_masks.leaves(),
    )


def spruce(variant: int = 0) -> BuiltInPlant:
    """Returns an 18 m spire, green nearly to the ground, whose twigs hang from its branches."""
    random = np.random.default_rng(3 + 10 * variant)
    height_m, count, (bare_m, width_m) = 18.0, 130, ((1.5, 2.9), (3.0, 2.4), (2.0, 2.1))[variant]
    level = np.linspace(0, 1, count)
    starts = np.outer(bare_m + level * (height_m - bare_m - 0.4), _UP)
    reach_m = (0.12 + width_m * (1 - level)) * random.uniform(0.75, 1.05, count)
    ends = starts + reach_m[:, None] * _spiral(-0.45 + 0.75 * level**2, random)
    trunk = tubes(np.array([_ROOT_M * _UP]), np.array([height_m * _UP]), 0.24, 0.015, sides=8)

    branch = random.choice(count, 3200, p=reach_m**1.2 / np.sum(reach_m**1.2))
    outward = (ends - starts)[branch]
    roots = starts[branch] + random.uniform(0.03, 1, (len(branch), 1)) ** 0.55 * outward
    roots += random.normal(0, 0.05, roots.shape) * (reach_m[branch, None] + 0.3) * (1, 1, 0.3)
    headings = normalised(outward) * 0.8 + random.normal((0, 0, -0.45), 0.45, roots.shape)
    lengths = normalised(headings) * (0.75 - 0.35 * level[branch, None])
    return BuiltInPlant(
        mesh_of([trunk, tubes(starts, ends, 0.03, 0.008, 3)], [_cards(roots, lengths, random)]),
        Material("Spruce bark", (0.09, 0.065, 0.05), surface="bark"),
        Material("Spruce needles", (0.035, 0.085, 0.045), surface="needles"),
        foliage_masks.needles(),
    )


def oak(variant: int = 0) -> BuiltInPlant:
    """Returns a 14 m broadleaf: a short, thick trunk that forks into a wide crown."""
    random = np.random.default_rng(4 + 10 * variant)
    fork = np.array([*random.normal(0, 0.2, 2), (3.4, 4.2, 2.8)[variant]])
    trunk = tubes(np.array([_ROOT_M * _UP]), fork[None] + 0.3 * _UP, 0.45, 0.33, sides=10)
    limbs, tips = _forking(fork, (6, 3, 3, 3), (3.5, 2.5, 1.8, 1.2), 0.22, random)
    roots = tips.repeat(17, axis=0)
    roots += random.normal(0, (0.42, 0.42, 0.3), roots.shape)
    lengths = normalised(random.normal(0, (1, 1, 0.5), roots.shape)) * 0.7
    return BuiltInPlant(
        mesh_of([trunk, *limbs], [_cards(roots, lengths, random)]),
        Material("Oak bark", (0.1, 0.08, 0.06), surface="bark"),
        Material("Oak leaves", (0.07, 0.135, 0.03), surface="leaves"),
        foliage_masks.leaves(),
    )


def shrub(variant: int = 0) -> BuiltInPlant:
    """Returns a 1.5 m bush of many stems."""
    random = np.random.default_rng(5 + 10 * variant)
    limbs, tips = _forking(-0.15 * _UP, (7 + variant, 2, 2), (0.65, 0.5, 0.38), 0.02, random)
    roots = tips.repeat(9, axis=0)
    roots += random.normal((0, 0, -0.08), 0.14, roots.shape)
    lengths = normalised(random.normal((0, 0, 0.2), 1, roots.shape)) * 0.3
    return BuiltInPlant(
        mesh_of(limbs, [_cards(roots, lengths, random)]),
        Material("Shrub bark", (0.11, 0.08, 0.055), surface="bark"),
        Material("Shrub leaves", (0.085, 0.135, 0.05), surface="leaves"),
        foliage_masks.leaves(),
    )


def grass(variant: int = 0) -> BuiltInPlant:
    """Returns a patch of tufts, 1 m wide and up to 0.5 m high."""
    random = np.random.default_rng(6 + 10 * variant)
    roots = random.normal((0, 0, -0.06), (0.27, 0.27, 0), (12 + 2 * variant, 3)).repeat(3, axis=0)
    lengths = normalised(random.normal(_UP, 0.22, roots.shape)) * (0.46 - 0.05 * variant)
    blades = Material("Grass", (0.14, 0.19, 0.055), surface="grass")
    return BuiltInPlant(
        mesh_of([], [_cards(roots, lengths, random)]), blades, blades, foliage_masks.blades()
    )


BUILT_IN: dict[str, Callable[[int], BuiltInPlant]] = {
    plant.__name__: plant for plant in (pine, birch, spruce, oak, shrub, grass)
}


def _forking(
    root: np.ndarray,
    counts: tuple[int, ...],
    lengths_m: tuple[float, ...],
    radius_m: float,
    random: np.random.Generator,
) -> tuple[list[Triangles], np.ndarray]:
    """Returns limbs that fork by `counts` at each level, and the tips that bear leaves."""
    headings = _spiral(np.geomspace(0.65, 4, counts[0]), random)
    starts, limbs, tips = np.tile(root, (counts[0], 1)), [], []
    for length_m, count in zip(lengths_m, (*counts[1:], 0), strict=True):
        ends = starts + headings * length_m * random.uniform(0.75, 1.15, (len(starts), 1))
        limbs.append(tubes(starts, ends, radius_m, radius_m * 0.5, 6 if radius_m > 0.08 else 3))
        tips.append(ends)
        starts, headings = ends.repeat(count, 0), headings.repeat(count, 0)
        radius_m *= 0.5
        bends = random.normal((0, 0, 0.12), (0.62, 0.62, 0.35), headings.shape)
        headings = normalised(headings + bends)
    return limbs, np.concatenate(tips[-2:])


def _spiral(slopes: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Returns directions that go round by the golden angle, as shoots do."""
    azimuth = np.arange(len(slopes)) * 2.39996 + random.normal(0, 0.25, len(slopes))
    return normalised(np.column_stack([np.cos(azimuth), np.sin(azimuth), slopes]))


def _cards(roots: np.ndarray, lengths: np.ndarray, random: np.random.Generator) -> Triangles:
    """Returns triangles that fan out from their roots, as wide as long and roughly level."""
    lengths = lengths * random.uniform(0.7, 1.3, (len(roots), 1))
    sideways = normalised(np.cross(lengths, _UP + random.normal(0, 0.6, roots.shape)))
    sideways *= np.linalg.norm(lengths, axis=1, keepdims=True) / 2
    return np.stack([roots, roots + lengths + sideways, roots + lengths - sideways], axis=1)
