"""The rays of one sweep: whole, cut into time slices, or widened into sub-rays."""

import itertools
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...rays import RayTable
from ...rays.sweeps import SweepRays

_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


@dataclass(frozen=True, eq=False)
class Firings:
    """A sweep's rays in firing order. `rays.pose_index` points into `times_s`.

    Slices and sub-rays are cached, so that a GPU back end can reuse its copies of them.
    """

    rays: RayTable
    times_s: np.ndarray  # float32, from the sweep's start, ascending
    rings: np.ndarray  # (N,) uint16, the rank by elevation, lowest first
    _cache: dict[Any, Any] = field(default_factory=dict)

    def in_slices(self, count: int, slice_s: float) -> list[RayTable]:
        if count == 1:
            return [self.rays]
        assert self.rays.pose_index is not None
        if count not in self._cache:
            first_poses = np.searchsorted(self.times_s, np.arange(1, count) * slice_s - 1e-8)
            cuts = np.searchsorted(self.rays.pose_index, first_poses).tolist()
            edges = itertools.pairwise([0, *cuts, len(self.rays)])
            self._cache[count] = [self.rays.part(*edge) for edge in edges]
        return list(self._cache[count])

    def for_sweep(
        self, sub_rays: int, divergence_mrad: tuple[float, float], count: int, slice_s: float
    ) -> SweepRays:
        """Returns these beams with their sub-rays, which are cut into `count` slices."""
        if (key := (sub_rays, divergence_mrad, count)) not in self._cache:
            slices = self.widened(sub_rays, divergence_mrad).in_slices(count, slice_s)
            self._cache[key] = SweepRays(
                self.rays, self.rings, self.times_s, slices, slice_s, sub_rays
            )
        return self._cache[key]

    def widened(self, sub_rays: int, divergence_mrad: tuple[float, float]) -> "Firings":
        """Replaces each ray with consecutive sub-rays that cover the beam's footprint evenly."""
        if sub_rays == 1:
            return self
        if (key := (sub_rays, divergence_mrad)) not in self._cache:
            rays = _fanned(self.rays, _sunflower(sub_rays) * divergence_mrad / 2000)
            self._cache[key] = Firings(rays, self.times_s, self.rings.repeat(sub_rays))
        return self._cache[key]


def _sunflower(count: int) -> np.ndarray:
    """Returns points that cover the unit disc evenly, with their mean at its centre."""
    turns = np.exp(1j * _GOLDEN_ANGLE * np.arange(count))
    points = np.sqrt((np.arange(count) + 0.5) / count) * turns
    return np.asarray((points - points.mean()).view(float).reshape(-1, 2))


def _fanned(rays: RayTable, tangents: np.ndarray) -> RayTable:
    assert rays.pose_index is not None
    count, ahead = len(tangents), rays.directions
    yaw = np.arctan2(ahead[:, 1], ahead[:, 0])
    left = np.column_stack([-np.sin(yaw), np.cos(yaw), np.zeros_like(yaw)])
    across = np.stack([left, np.cross(ahead, left)], axis=1)
    directions = (ahead[:, None] + tangents.astype(np.float32) @ across).reshape(-1, 3)
    order = np.arange(len(rays)) if rays.order is None else rays.order
    return RayTable(
        directions / np.linalg.norm(directions, axis=1, keepdims=True),
        None if rays.origins_m is None else rays.origins_m.repeat(count, axis=0),
        rays.pose_index.repeat(count),
        (order[:, None] * count + np.arange(count)).ravel(),
    )
