"""Giving labels to the surfaces that a renderer reports.

A renderer knows where a ray stops, and the names of the object and the material there. It knows
neither which instance that is nor the triangle's normal, so those come from the snapshot.
"""

from dataclasses import dataclass

import numpy as np

from ..geometry.poses import TimedPoses
from ..rays.interface import Hits, RayTable
from ..rays.snapshot import Snapshot
from .embree.backend import EmbreeBackend
from .name_hashes import name_hash
from .nearest import nearest_boxes

IDENTITY_POSE = TimedPoses.single(np.eye(4))


@dataclass(frozen=True, eq=False)
class RenderedSurfaces:
    """What a renderer reports, with one entry per ray."""

    range_m: np.ndarray  # NaN where nothing is hit
    normal: np.ndarray  # as shaded, of any length and facing either way
    object_hash: np.ndarray  # `name_hash` of the object that holds the geometry
    material_hash: np.ndarray


class SurfaceLabeller:
    """Finds a renderer's hits in the snapshot. `tolerance` is its relative error in range."""

    def __init__(self, tolerance: float) -> None:
        self._tolerance = tolerance
        self._snapshot = Snapshot()
        self._with_cutouts = EmbreeBackend()
        self._without_cutouts = EmbreeBackend(uses_cutouts=False)

    def load(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._with_cutouts.load(snapshot)

    def trace(self, rays: RayTable) -> Hits:
        """Returns the hits of world-frame rays in the snapshot, without asking the renderer."""
        return self._with_cutouts.trace(rays, IDENTITY_POSE, 0, np.inf)

    def label(self, rays: RayTable, surfaces: RenderedSurfaces) -> Hits:
        """Returns the labelled hits of world-frame rays, at the ranges that the renderer found."""
        assert rays.origins_m is not None
        range_m, directions = surfaces.range_m, rays.directions
        tolerance_m = 1e-4 + self._tolerance * range_m + 4e-7 * np.abs(rays.origins_m).max(axis=1)
        traced, hits = self.trace(rays), Hits.misses(len(rays))
        same = np.abs(traced.range_m - range_m) <= tolerance_m
        hits.put(same, traced.take(same))

        rest = np.flatnonzero(~same & ~np.isnan(range_m))
        if len(rest):
            points_m = rays.origins_m[rest] + directions[rest] * range_m[rest, None]
            normals = _facing(surfaces.normal[rest], directions[rest])
            found = self._triangles_at(points_m, normals, 3 * float(tolerance_m[rest].mean()))
            hits.put(rest, found)
            is_missing = np.isnan(found.range_m)
            hits.normal[rest[is_missing]] = normals[is_missing]
            self._label_by_names(hits, rest[is_missing], points_m[is_missing], surfaces)
            hits.normal[rest] = _facing(hits.normal[rest], directions[rest])
        return with_ranges(hits, range_m, directions)

    def close(self) -> None:
        self._snapshot = Snapshot()
        self._with_cutouts.close()
        self._without_cutouts.close()

    def _triangles_at(self, points_m: np.ndarray, normals: np.ndarray, reach_m: float) -> Hits:
        """Finds the triangles at points where the renderer and the snapshot disagree on alpha."""
        has_cutouts = any(mesh.cutouts for mesh in self._snapshot.meshes)
        backend = self._without_cutouts if has_cutouts else self._with_cutouts
        backend.load(self._snapshot)
        inwards = RayTable(-normals, points_m + reach_m * normals)
        return backend.trace(inwards, IDENTITY_POSE, 0, 2 * reach_m)

    def _label_by_names(
        self, hits: Hits, rays: np.ndarray, points_m: np.ndarray, surfaces: RenderedSurfaces
    ) -> None:
        """Labels hair and displaced surfaces by the nearest instance of the named object."""
        hashes = surfaces.object_hash[rays]
        materials = np.array([name_hash(m.name) for m in self._snapshot.materials], np.uint32)
        for key in np.unique(hashes):
            named = [batch for batch in self._snapshot.batches if name_hash(batch.source) == key]
            for material in np.unique(surfaces.material_hash[rays[hashes == key]]):
                selected = (hashes == key) & (surfaces.material_hash[rays] == material)
                fitting = [b for b in named if material in materials[b.slot_materials]]
                batches = fitting or named or self._snapshot.batches
                boxes = [batch.boxes_m() for batch in batches]
                if not sum(map(len, boxes)):
                    continue
                nearest = nearest_boxes(np.concatenate(boxes), points_m[selected])
                ids = np.concatenate([batch.usable_placements()[1] for batch in batches])
                slots = [np.argmax(materials[b.slot_materials] == material) for b in batches]
                labels = [
                    (batch.slot_classes[slot], batch.slot_materials[slot])
                    for batch, slot in zip(batches, slots, strict=True)
                ]
                chosen = np.repeat(labels, list(map(len, boxes)), axis=0)[nearest]
                hits.instance[rays[selected]] = ids[nearest]
                hits.semantic[rays[selected]], hits.material[rays[selected]] = chosen.T


def with_ranges(hits: Hits, range_m: np.ndarray, directions: np.ndarray) -> Hits:
    """Moves the hits to these ranges along these directions, in place, and returns them."""
    hits.range_m[:] = range_m
    hits.cos_incidence[:] = np.minimum(np.abs((hits.normal * directions).sum(axis=1)), 1)
    hits.forget(np.isnan(range_m))
    return hits


def _facing(normals: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Returns unit normals that face the rays. A missing normal points straight back."""
    lengths = np.linalg.norm(normals, axis=1, keepdims=True)
    normals = np.where(lengths > 1e-6, normals / np.maximum(lengths, 1e-6), directions)
    return np.where((normals * directions).sum(axis=1, keepdims=True) > 0, -normals, normals)
