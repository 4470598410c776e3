"""Where the surface points that rays have hit will be in a later snapshot.

Hits name neither a placement nor a triangle. So what has changed is traced again, in a scene
whose ids are the placements' numbers and whose classes are the triangles'.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from ..backends.choosing import open_backend
from ..geometry.poses import TimedPoses, transform_points
from ..rays import Batch, Hits, Mesh, RayTable, Snapshot

_TRIANGLES_PER_PART = 2**16  # as many as there are material slots
_RANGE_TOLERANCE = 0.01  # as a share of the range; Eevee is no more exact


@dataclass(frozen=True, eq=False)
class _Change:
    """Placements of one mesh, before and after. Without `later_mesh`, they are gone."""

    mesh: Mesh
    placed: np.ndarray
    ids: np.ndarray
    later_mesh: Mesh | None = None
    later_placed: np.ndarray | None = None


def points_later(
    now: Snapshot,
    later: Snapshot,
    rays: RayTable,
    poses: TimedPoses,
    hits: Hits,
    points_m: np.ndarray,
    near_m: float = 0.0,
) -> np.ndarray:
    """Returns where the hit points `points_m` are in the snapshot `later`.

    They are NaN where a surface vanishes, or changes its number of vertices.
    """
    changes = list(_changes(now, later))
    if not changes:
        return points_m
    ids = np.concatenate([change.ids for change in changes])
    starts = np.cumsum([0, *(len(change.ids) for change in changes)])
    batches = (
        b for c, start in zip(changes, starts, strict=False) for b in _numbered_batches(c, start)
    )
    with closing(open_backend("embree")) as backend:
        backend.load(Snapshot(tuple(batches)))
        retraced = backend.trace(rays, poses, near_m, np.inf)
    is_same = np.abs(retraced.range_m - hits.range_m) <= _RANGE_TOLERANCE * hits.range_m
    moving = np.flatnonzero(is_same & (ids[retraced.instance] == hits.instance))
    moving = moving[np.argsort(retraced.instance[moving], kind="stable")]
    cuts = np.searchsorted(retraced.instance[moving], starts[1:-1])
    points_m = points_m.copy()
    for change, start, rows in zip(changes, starts, np.split(moving, cuts), strict=False):
        points_m[rows] = _moved_points(
            change, retraced.instance[rows] - start, retraced.semantic[rows], points_m[rows]
        )
    return points_m


def _changes(now: Snapshot, later: Snapshot) -> Iterator[_Change]:
    """Placements are paired by their object, their mesh's size and their id, in their order."""
    batches, later_batches = now.batches_unlike(later), later.batches_unlike(now)
    successors: dict[tuple[str, int], list[Batch]] = defaultdict(list)
    for batch in later_batches:
        successors[batch.source, len(batch.mesh.vertices_m)].append(batch)
    is_free = {batch: np.ones(len(batch.instance_ids), bool) for batch in later_batches}
    for batch in batches:
        placed, ids = batch.usable_placements()
        for successor in successors[batch.source, len(batch.mesh.vertices_m)]:
            free = np.flatnonzero(is_free[successor])
            keys = _pairing_keys(ids), _pairing_keys(successor.instance_ids[free])
            _, rows, later_rows = np.intersect1d(*keys, assume_unique=True, return_indices=True)
            if len(rows):
                is_free[successor][free[later_rows]] = False
                later_placed = successor.world_from_mesh[free[later_rows]]
                yield _Change(batch.mesh, placed[rows], ids[rows], successor.mesh, later_placed)
                placed, ids = np.delete(placed, rows, axis=0), np.delete(ids, rows)
            if not len(ids):
                break
        else:
            yield _Change(batch.mesh, placed, ids)


def _pairing_keys(ids: np.ndarray) -> np.ndarray:
    """Combines each id with the count of its earlier occurrences, which makes it unique."""
    order = np.argsort(ids, kind="stable")
    repeats = np.empty(len(ids), np.int64)
    repeats[order] = np.arange(len(ids)) - np.searchsorted(ids[order], ids[order])
    return np.asarray(repeats << 32 | ids)


def _numbered_batches(change: _Change, first: int) -> Iterator[Batch]:
    mesh, numbers = change.mesh, np.arange(first, first + len(change.ids), dtype=np.uint32)
    if change.later_mesh in (None, mesh):
        yield Batch(mesh, change.placed, numbers)
        return
    for start in range(0, len(mesh.triangles), _TRIANGLES_PER_PART):
        rows = np.arange(
            start, min(start + _TRIANGLES_PER_PART, len(mesh.triangles)), dtype=np.uint32
        )
        cutouts = mesh.cutouts and replace(mesh.cutouts, records=mesh.cutouts.records[rows])
        part = Mesh(
            mesh.vertices_m, mesh.triangles[rows], (rows - start).astype(np.uint16), cutouts
        )
        yield Batch(part, change.placed, numbers, rows, np.zeros_like(rows))


def _moved_points(
    change: _Change, placements: np.ndarray, triangles: np.ndarray, points_m: np.ndarray
) -> np.ndarray:
    if change.later_mesh is None or change.later_placed is None:
        return np.full_like(points_m, np.nan)
    used, slots = np.unique(placements, return_inverse=True)
    placed = change.placed[used].astype(np.float64)
    local = np.einsum(
        "nij,nj->ni", np.linalg.inv(placed[:, :, :3])[slots], points_m - placed[slots, :, 3]
    )
    if change.later_mesh is not change.mesh:
        corners = change.mesh.triangles[triangles]
        before, after = (
            m.vertices_m[corners].astype(np.float64) for m in (change.mesh, change.later_mesh)
        )
        arms = before - local[:, None]
        normals = np.cross(before[:, 1] - before[:, 0], before[:, 2] - before[:, 0])
        areas = np.einsum(
            "nci,ni->nc", np.cross(np.roll(arms, -1, 1), np.roll(arms, -2, 1)), normals
        )
        local = np.einsum("nc,nci->ni", areas / areas.sum(axis=1, keepdims=True), after)
    return transform_points(change.later_placed[placements], local)
