"""Flat caps for holes with a clean rim. Remeshing on the lattice closes the other holes."""

import numpy as np

from ..mesh import topology
from ..mesh.textured import area_vectors, areas_of
from .inspection import Welded
from .patches import Surface
from .settings import CfdSettings

_MAX_CAP_AREA = 0.6  # of its component's area; a larger cap would be a sheet's outline


def with_caps(surface: Surface, settings: CfdSettings) -> Surface:
    """Caps each hole narrower than `gap_m` with a fan, or each hole in a solid if no gap is set."""
    if settings.gap_m == 0 or (settings.gap_m is None and settings.domain != "solids"):
        return surface
    welded = Welded(surface.corners_m)
    if not len(welded.open_edges):
        return surface
    owners, ends = welded.open_edges // 3, welded.ends[welded.open_edges]
    is_flipped, roots = welded.flipped(), topology.groups(len(welded.points_m), ends)
    rims = np.unique(roots[ends[:, 0]], return_inverse=True)[1]
    edges_m = welded.points_m[np.where(is_flipped[owners, None], ends, ends[:, ::-1])]
    middles_m = _sums(rims, edges_m.mean(axis=1)) / np.bincount(rims)[:, None]
    fans_m = np.concatenate([middles_m[rims, None], edges_m], axis=1)
    areas_m2 = area_vectors(fans_m)
    is_cap = np.bincount(rims, (areas_m2 * _sums(rims, areas_m2)[rims]).sum(axis=1) < 0) == 0

    parts = topology.part_numbers(welded.triangles)
    sizes_m2 = np.bincount(parts, areas_of(welded.corners_m))
    part_of = np.zeros(len(is_cap), int)
    part_of[rims] = parts[owners]
    is_cap &= np.bincount(rims, areas_of(fans_m)) < _MAX_CAP_AREA * sizes_m2[part_of]
    if settings.gap_m is None:  # a room's walls face in, and its open top is no hole
        aligned_m = np.where(is_flipped[:, None, None], welded.corners_m[:, ::-1], welded.corners_m)
        capped_m = np.vstack([aligned_m, fans_m])
        is_cap &= topology.part_volumes(capped_m, np.append(parts, parts[owners]))[part_of] > 0
    else:
        is_cap &= np.ptp(topology.part_boxes(fans_m, rims), axis=1).max(axis=1) <= settings.gap_m
    slots = np.append(surface.slots, surface.slots[welded.is_whole][owners][is_cap[rims]])
    corners_m = np.vstack([surface.corners_m, fans_m[is_cap[rims]]])
    return Surface(corners_m, slots, surface.patches)


def _sums(groups: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return np.column_stack([np.bincount(groups, axis) for axis in vectors.T])
