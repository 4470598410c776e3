"""Simplifying meshes to a count or a distance."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...base.errors import InputError, warn
from ..textured import Channel, TexturedMesh, area_vectors, have_area, normalised
from .pooling import Part, Pool, channel_keys, pool_of
from .rounds import Collapser
from .settings import SimplifySettings

MAX_TRIANGLES = 50_000_000
_FACETED = 0.9999  # the cosine between a flat-shaded triangle's normal and its corners'

Progress = Callable[[int, int], None]


@dataclass(frozen=True, eq=False)
class Simplified:
    """A simplified mesh, with the source of each vertex and triangle, to copy other data from."""

    mesh: TexturedMesh
    source_vertices: np.ndarray  # the nearest of those that were merged into each
    source_triangles: np.ndarray


def simplify(
    parts: Sequence[Part], settings: SimplifySettings, progress: Progress | None = None
) -> list[Simplified]:
    """Simplifies meshes within one budget. A part that needs no change keeps its mesh object."""
    if not isinstance(settings, SimplifySettings):
        raise InputError(f"{settings!r} is not a goal. Give, say, SimplifySettings(ratio=0.2).")
    count = sum(len(part.mesh.triangles) * part.copies for part in parts)
    if (goal := settings.goal(count)) >= count:
        return [_unchanged(part.mesh) for part in parts]
    if sum(len(part.mesh.triangles) for part in parts) > MAX_TRIANGLES:
        raise InputError(f"More than {MAX_TRIANGLES:,} triangles cannot be simplified. Split them.")
    pool = pool_of(parts)
    if not len(pool.sources):
        return [_unchanged(part.mesh) for part in parts]
    origins_m = pool.work.points.copy()
    collapser = Collapser(pool.work, pool.copies, settings.distance_m)
    for left in collapser.down_to(goal):
        if progress:
            progress(count - max(left, goal), count - goal)
    if collapser.left > goal and not settings.distance_m:
        warn(
            f"{collapser.left:,} triangles are left, not {goal:,}, because each further collapse "
            "would turn one over or remove the last."
        )
    work, sources = collapser.work, pool.sources[collapser.sources]
    nearest = _nearest_ancestors(origins_m, work.points, collapser.survivors())
    pool = replace(pool, work=work, sources=sources)
    is_moved = (work.points != origins_m[nearest]).any(axis=1)
    return [_result(part, pool, number, nearest, is_moved) for number, part in enumerate(parts)]


def _unchanged(mesh: TexturedMesh) -> Simplified:
    return Simplified(mesh, np.arange(len(mesh.vertices)), np.arange(len(mesh.triangles)))


def _nearest_ancestors(
    origins_m: np.ndarray, points_m: np.ndarray, survivors: np.ndarray
) -> np.ndarray:
    """Returns for each remaining vertex the nearest original vertex that was merged into it."""
    gaps = ((origins_m - points_m[survivors]) ** 2).sum(axis=1)
    least, nearest = np.full(len(survivors), np.inf), np.arange(len(survivors))
    np.minimum.at(least, survivors, gaps)
    winners = np.flatnonzero(gaps == least[survivors])
    nearest[survivors[winners]] = winners
    return nearest


def _result(
    part: Part, pool: Pool, number: int, nearest: np.ndarray, is_moved: np.ndarray
) -> Simplified:
    work, source = pool.work, part.mesh
    rows = np.arange(*np.searchsorted(pool.sources, pool.first_triangles[number : number + 2]))
    triangles = work.corners.reshape(-1, 3)[rows]
    is_kept = have_area(work.points[triangles])
    rows, triangles = rows[is_kept], triangles[is_kept]
    facing = normalised(area_vectors(work.points[triangles]))
    if len(rows) == len(source.triangles):
        return _unchanged(source)

    used, triangles = np.unique(triangles, return_inverse=True)
    source_vertices = nearest[used] - pool.first_vertices[number]
    source_triangles = pool.sources[rows] - pool.first_triangles[number]
    vertices = np.where(
        is_moved[used, None], work.points[used] / part.unit_m, source.vertices[source_vertices]
    )
    values = work.values.reshape(len(work.slots), 3, work.values.shape[1])[rows]
    before, channels = source.take(source_triangles), []
    for key, channel in zip(channel_keys(source), before.channels, strict=True):
        new = values[..., pool.columns[key] :][..., : channel.values.shape[2]]
        if channel.kind == "normal":
            new = _shading_normals(normalised(new), channel, before, facing)
        channels.append(replace(channel, values=normalised(new) if key[0] == "tangent" else new))
    mesh = TexturedMesh(vertices, triangles.reshape(-1, 3), before.slots, tuple(channels))
    return Simplified(mesh, source_vertices, source_triangles)


def _shading_normals(
    normals: np.ndarray, channel: Channel, before: TexturedMesh, facing: np.ndarray
) -> np.ndarray:
    """Returns the new normals. A flat-shaded triangle stays flat unless it was blended."""
    was_facing = normalised(area_vectors(before.corners))[:, None]
    was_flat = ((normalised(channel.values) * was_facing).sum(axis=2) > _FACETED).all(axis=1)
    is_even = ((normals * normals[:, :1]).sum(axis=2) > _FACETED).all(axis=1)
    stays_flat = (was_flat & is_even)[:, None, None]
    return np.where(stays_flat, facing[:, None], normals).astype(np.float32)
