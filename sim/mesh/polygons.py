"""Triangulating polygons, strips and fans.

Each is a run of consecutive corners, and `counts` are the lengths of the runs. Results index into
those corners.
"""

from collections.abc import Sequence

import numpy as np

from .textured import normalised


def runs(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns for each item, in runs of these lengths, its run and its index within the run."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]


def fan_triangles(counts: np.ndarray) -> np.ndarray:
    owners, steps = runs(np.maximum(counts - 2, 0))
    first = (np.cumsum(counts) - counts)[owners]
    return np.column_stack([first, first + steps + 1, first + steps + 2])


def strip_triangles(counts: np.ndarray) -> np.ndarray:
    first, _, last = fan_triangles(counts).T
    is_odd = (last - first) % 2
    return np.column_stack([last - 2 + is_odd, last - 1 - is_odd, last])


def strip_lines(counts: np.ndarray) -> np.ndarray:
    ends = np.flatnonzero(runs(counts)[1])
    return np.column_stack([ends - 1, ends])


def polygon_triangles(points: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Triangulates polygons. One with n corners gives n - 2 triangles."""
    triangles, made = fan_triangles(counts), np.maximum(counts - 2, 0)
    if made.max(initial=0) < 2:
        return triangles
    a, b, c = points[triangles].transpose(1, 0, 2)
    normals, owners = np.cross(b - a, c - a), runs(made)[0]
    whole = np.column_stack([np.bincount(owners, axis, len(counts)) for axis in normals.T])
    is_faulty = (normals * whole[owners]).sum(axis=1) <= 0
    first_corners, first_triangles = np.cumsum(counts) - counts, np.cumsum(made) - made
    for polygon in np.unique(owners[is_faulty & whole.any(axis=1)[owners]]):  # concave ones
        first, count = first_corners[polygon], counts[polygon]
        better = outline_triangles([points[first : first + count]])
        if len(better) == count - 2:
            triangles[first_triangles[polygon] :][: count - 2] = first + better
    return triangles


def outline_triangles(loops: Sequence[np.ndarray]) -> np.ndarray:
    """Triangulates an outline with holes. The first loop is the outline; any winding will do."""
    from manifold3d import triangulate

    centre = loops[0].mean(axis=0)
    normals = [np.cross(loop - centre, np.roll(loop, -1, 0) - centre).sum(0) for loop in loops]
    facing = normalised(normals[0])
    across = normalised(np.cross(facing, np.eye(3)[np.abs(facing).argmin()]))
    flat = (np.concatenate(loops) - centre) @ np.column_stack([across, np.cross(facing, across)])
    numbers = np.split(np.arange(len(flat)), np.cumsum([len(loop) for loop in loops])[:-1])
    for hole in range(1, len(loops)):
        numbers[hole] = numbers[hole][:: -1 if normals[hole] @ facing > 0 else 1]
    return np.asarray(np.concatenate(numbers)[triangulate([flat[loop] for loop in numbers])])
