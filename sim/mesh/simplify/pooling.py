"""Combining meshes, so that one order of costs spends their common triangle budget."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..textured import ChannelKind, TexturedMesh, areas_of, diagonal, first_equal_rows
from .fans import WorkMesh

# The distance that costs as much as a change of 1 in a value, as a fraction:
_UV = 1.0  # of the distance that it spans on the surface
_COLOR = 0.02  # of the size of the whole
_NORMAL = 0.03  # of the edge's length
_DEFORMATION = 0.2  # of a colour's cost
_WELD = 1e-7  # of a mesh's size

ChannelKey = tuple[ChannelKind, int]


@dataclass(frozen=True, eq=False)
class Part:
    """A mesh to simplify, with its scale and its number of copies in the scene."""

    mesh: TexturedMesh
    unit_m: float = 1.0
    copies: int = 1
    # (V, any) numbers that tell how vertices deform. Only those that agree in them are welded.
    deformation: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Pool:
    """Several meshes joined into one, with the offsets that separate them again."""

    work: WorkMesh
    copies: np.ndarray  # of each slot
    columns: dict[ChannelKey, int]  # where each channel starts
    first_vertices: np.ndarray  # where each part starts, and then the total
    first_triangles: np.ndarray
    sources: np.ndarray  # each triangle's index among the triangles of all parts


def channel_keys(mesh: TexturedMesh) -> list[ChannelKey]:
    kinds = [channel.kind for channel in mesh.channels]
    return [(kind, kinds[:number].count(kind)) for number, kind in enumerate(kinds)]


def pool_of(parts: Sequence[Part]) -> Pool:
    first_vertices = np.cumsum([0, *(len(part.mesh.vertices) for part in parts)])
    counts = [len(part.mesh.triangles) for part in parts]
    slot_counts = [part.mesh.slots.max(initial=0) + 1 for part in parts]
    points = np.concatenate([part.mesh.vertices * part.unit_m for part in parts])
    triangles = np.concatenate(list(map(_welded, parts)))
    triangles += first_vertices[:-1].repeat(counts)[:, None]
    slots = np.concatenate([part.mesh.slots for part in parts])
    slots = slots + np.cumsum([0, *slot_counts[:-1]]).repeat(counts)
    columns, values = _side_by_side([_channels_of(part) for part in parts], counts)
    size_m = max(diagonal([part.mesh.vertices]) * part.unit_m for part in parts)
    areas = areas_of(points[triangles])
    weights = np.zeros((sum(slot_counts), len(columns), 2))
    for number, ((kind, _), first) in enumerate(columns.items()):
        if kind == "uv":
            spans = _uv_spans_m2(values[..., first : first + 2], areas, slots, len(weights))
            weights[:, number, 0] = _UV**2 * np.minimum(spans, (100 * size_m) ** 2)
        elif kind == "color":
            weights[:, number, 0] = (_COLOR * size_m) ** 2
        elif kind == "normal":
            weights[:, number, 1] = _NORMAL**2

    sources = np.flatnonzero((triangles != np.roll(triangles, 1, axis=1)).all(axis=1))
    work = WorkMesh(
        np.ascontiguousarray(points, np.float64),
        triangles[sources].astype(np.int32).ravel(),
        slots[sources].astype(np.int32),
        values[sources].reshape(3 * len(sources), values.shape[2]),
        np.zeros(3 * len(sources), np.float32),
        np.array([*columns.values(), values.shape[2]], np.int64),
        weights,
        np.zeros(len(points) + 1, np.int64),
        np.zeros(3 * len(sources), np.int64),
    )
    copies = np.repeat([part.copies for part in parts], slot_counts)
    return Pool(work, copies, columns, first_vertices, np.cumsum([0, *counts]), sources)


def _side_by_side(
    channels: Sequence[dict[ChannelKey, np.ndarray]], counts: Sequence[int]
) -> tuple[dict[ChannelKey, int], np.ndarray]:
    """Returns each channel's first column, and all values. A channel that a part lacks is zero."""
    widths: dict[ChannelKey, int] = {}
    for key, block in (entry for by_key in channels for entry in by_key.items()):
        widths[key] = max(block.shape[2], widths.get(key, 0))
    columns = dict(zip(widths, itertools.accumulate(widths.values(), initial=0), strict=False))
    values = np.zeros((sum(counts), 3, sum(widths.values())), np.float32)
    for by_key, rows in zip(channels, np.split(values, np.cumsum(counts)[:-1]), strict=True):
        for key, block in by_key.items():
            rows[..., columns[key] : columns[key] + block.shape[2]] = block
    return columns, values


def _welded(part: Part) -> np.ndarray:
    vertices = part.mesh.vertices
    cells = np.round((vertices - vertices[:1]) / (_WELD * diagonal([vertices]) or 1))
    keys = cells if part.deformation is None else np.hstack([cells, part.deformation.round(4)])
    return np.asarray(first_equal_rows(keys)[part.mesh.triangles])


def _channels_of(part: Part) -> dict[ChannelKey, np.ndarray]:
    mesh = part.mesh
    channels = dict(zip(channel_keys(mesh), (layer.values for layer in mesh.channels), strict=True))
    if part.deformation is not None:  # as a colour, so that joints keep their triangles
        channels["color", -1] = _DEFORMATION * part.deformation[mesh.triangles]
    return channels


def _uv_spans_m2(uvs: np.ndarray, areas: np.ndarray, slots: np.ndarray, count: int) -> np.ndarray:
    """Returns for each slot the surface area that a unit square of its texture covers."""
    (u1, v1), (u2, v2) = (uvs[:, 1:] - uvs[:, :1]).astype(np.float64).transpose(1, 2, 0)
    uv_areas = np.bincount(slots, np.abs(u1 * v2 - u2 * v1) / 2, count)
    return np.asarray(np.bincount(slots, areas, count) / np.maximum(uv_areas, 1e-12))
