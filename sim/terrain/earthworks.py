"""Cuts and fills that level the ground under roads and lakes."""

import json
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from ..geometry.bounds import bounds_of, touch
from ..maps.regions import SortedPoints

_WIDEST_SHOULDER_M = 5.0  # a wider one would reshape a coarse terrain far from any road
_BANK_M = 5.0  # over which the levelled ground returns to its own height
_NEAREST = 8


@dataclass(frozen=True, eq=False)
class Earthworks:
    """New heights for a terrain's nodes. Each depends on the node alone, so that tiles agree."""

    # A row for each stake along a road or a shore: its x, y and z, the road's slopes along x and
    # y, and half its width.
    stakes: np.ndarray
    lakes: list[tuple[list[np.ndarray], float]]  # the rings and the level of each
    cell_m: float  # of the terrain

    def heights_m(self, nodes_m: np.ndarray) -> np.ndarray:
        """Returns the new z of (N, 3) nodes."""
        places_m, heights_m = nodes_m[:, :2], nodes_m[:, 2].astype(np.float64)
        bounds_m = bounds_of(places_m)
        for rings, level_m in self.lakes:
            if touch(box_m := bounds_of(rings[0]), bounds_m):
                low, high = box_m
                near = np.flatnonzero(((places_m >= low) & (places_m <= high)).all(axis=1))
                heights_m[near[SortedPoints(places_m[near]).inside([rings])]] = level_m
        if not len(self.stakes):
            return heights_m
        # All corners of the triangles under a road must be level with it.
        shoulder_m = min(1.5 * self.cell_m, _WIDEST_SHOULDER_M)
        reach_m = self.stakes[:, 5].max() + shoulder_m + _BANK_M
        nearest_m = self._tree.query(places_m, distance_upper_bound=reach_m)[0]
        near = np.flatnonzero(np.isfinite(nearest_m))
        count = min(_NEAREST, len(self.stakes))
        distances_m, found = self._tree.query(places_m[near], list(range(1, count + 1)))
        stakes = self.stakes[found]
        offsets_m = places_m[near, None] - stakes[..., :2]
        levels_m = stakes[..., 2] + (offsets_m * stakes[..., 3:5]).sum(axis=2)
        beside_m = np.maximum(distances_m - stakes[..., 5], 0)
        weights = (beside_m + 0.1 * distances_m + 0.1) ** -3
        road_m = (weights * levels_m).sum(axis=1) / weights.sum(axis=1)
        share = np.clip(1 - (beside_m.min(axis=1) - shoulder_m) / _BANK_M, 0, 1)
        heights_m[near] += share**2 * (3 - 2 * share) * (road_m - heights_m[near])
        return heights_m

    def to_json(self) -> str:
        lakes = [([ring.tolist() for ring in rings], level_m) for rings, level_m in self.lakes]
        return json.dumps([self.stakes.tolist(), lakes, self.cell_m])

    @classmethod
    def from_json(cls, text: str) -> "Earthworks":
        stakes, lakes, cell_m = json.loads(text)
        lakes = [(list(map(np.array, rings)), level_m) for rings, level_m in lakes]
        return cls(np.reshape(stakes, (-1, 6)), lakes, cell_m)

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.stakes[:, :2])
