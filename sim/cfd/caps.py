"""Flat caps for holes with a clean rim. The lattice closes the others."""

from dataclasses import replace

import numpy as np

from ..mesh import topology
from ..mesh.textured import area_vectors
from .inspection import Welded
from .patches import Surface
from .settings import CfdSettings

_MOST_OF_A_PART = 0.6  # of its area; a larger cap is the outline of a sheet


def with_caps(surface: Surface, settings: CfdSettings) -> Surface:
    """Fans from the middle of each rim within the gap, or of any in a solid if none is set."""
    if settings.gap_m == 0 or (settings.gap_m is None and settings.domain != "solids"):
        return surface
    welded = Welded(surface.corners_m)
    if not len(welded.open_edges):
        return surface
    owners, ends, is_flipped = (
        welded.open_edges // 3,
        welded.ends[welded.open_edges],
        welded.flipped(),
    )
    rims = np.unique(topology.groups(len(welded.points_m), ends)[ends[:, 0]], return_inverse=True)[
        1
    ]
    edges_m = welded.points_m[np.where(is_flipped[owners, None], ends, ends[:, ::-1])]
    middles_m = _sums(rims, edges_m.mean(axis=1)) / np.bincount(rims)[:, None]
    fans_m = np.concatenate([middles_m[rims, None], edges_m], axis=1)
    areas_m2 = area_vectors(fans_m)
    is_cap = np.bincount(rims, (areas_m2 * _sums(rims, areas_m2)[rims]).sum(axis=1) < 0) == 0

    parts = topology.part_numbers(welded.triangles)
    sizes_m2 = np.bincount(parts, np.linalg.norm(area_vectors(welded.corners_m), axis=1))
    part_of = np.zeros(len(is_cap), int)
    part_of[rims] = parts[owners]
    is_cap &= (
        np.bincount(rims, np.linalg.norm(areas_m2, axis=1)) < _MOST_OF_A_PART * sizes_m2[part_of]
    )
    if settings.gap_m is None:  # a room's walls face in, and its open top is no hole
        aligned_m = np.where(is_flipped[:, None, None], welded.corners_m[:, ::-1], welded.corners_m)
        volumes = topology.part_volumes(
            np.vstack([aligned_m, fans_m]), np.append(parts, parts[owners])
        )
        is_cap &= volumes[part_of] > 0
    else:
        is_cap &= np.ptp(topology.part_boxes(fans_m, rims), axis=1).max(axis=1) <= settings.gap_m
    slots = np.append(surface.slots, surface.slots[welded.is_whole][owners][is_cap[rims]])
    return replace(
        surface, corners_m=np.vstack([surface.corners_m, fans_m[is_cap[rims]]]), slots=slots
    )


def _sums(groups: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return np.column_stack([np.bincount(groups, axis) for axis in vectors.T])
