"""Meshes and instances as the 16-byte rows that `trace.wgsl` reads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...base.errors import InputError
from ...geometry.bvh import COUNT_SHIFT, LEAF, ROWS_PER_NODE, build_bvh
from ...mesh.textured import triangle_boxes
from ...rays.cutouts import MASK_START, RECORD_WORDS, SOLID
from ...rays.snapshot import Batch, Mesh

ROW_BYTES = 16
_ROWS_PER_TRIANGLE, _ROWS_PER_RECORD, _ROWS_PER_INSTANCE = 3, RECORD_WORDS // 4, 4
_TRIANGLES_PER_LEAF = 2
_LARGEST_COORDINATE = 1e15
_MOST_LABELS = 0xFFFF


@dataclass(frozen=True, eq=False)
class PackedMesh:
    """A mesh, or as much of one as fits in a buffer. Its links count from its own first row.

    Its rows are nodes, triangles, cut-out records and masks. A triangle's three corners have in
    their fourth words its material slot, the row of its record or 0, and nothing.
    """

    rows: np.ndarray
    bounds_m: np.ndarray


def pieces_of(mesh: Mesh, most_rows: int) -> list[PackedMesh]:
    is_finite = (np.abs(mesh.vertices_m) < _LARGEST_COORDINATE).all(axis=1)
    usable = np.flatnonzero(is_finite[mesh.triangles].all(axis=1))
    rows_each = ROWS_PER_NODE + _ROWS_PER_TRIANGLE + (_ROWS_PER_RECORD if mesh.cutouts else 0)
    mask_rows = len(mesh.cutouts.masks) // 4 + 1 if mesh.cutouts else 0
    most = (most_rows - mask_rows) // rows_each
    if most < 1:
        raise InputError(
            f"A mesh's alpha textures exceed the GPU's limit of {most_rows * ROW_BYTES >> 20} MB. "
            "Scale them down, or choose the back end 'embree'."
        )
    return [_piece(mesh, usable[start : start + most]) for start in range(0, len(usable), most)]


def _piece(mesh: Mesh, chosen: np.ndarray) -> PackedMesh:
    corners = mesh.vertices_m[mesh.triangles[chosen]]
    low, high = triangle_boxes(corners)
    nodes, order = build_bvh(low, high, _TRIANGLES_PER_LEAF)
    _point_leaves_at_rows(nodes, _ROWS_PER_TRIANGLE)
    triangles = np.zeros((len(order), _ROWS_PER_TRIANGLE, 4), np.uint32)
    triangles[:, :, :3] = corners[order].view(np.uint32)
    triangles[:, 0, 3] = mesh.material_slots[chosen[order]]
    parts = [nodes, triangles.reshape(-1, 4)]
    if mesh.cutouts:
        records = mesh.cutouts.records[chosen[order]]
        is_cut = records[:, MASK_START] != SOLID
        records, first_record = records[is_cut], sum(map(len, parts))
        triangles[is_cut, 1, 3] = first_record + np.arange(len(records)) * _ROWS_PER_RECORD
        records[:, MASK_START] += 4 * (first_record + len(records) * _ROWS_PER_RECORD)
        masks = np.pad(mesh.cutouts.masks, (0, -len(mesh.cutouts.masks) % 4))
        parts += [records.reshape(-1, 4), masks.reshape(-1, 4)]
    return PackedMesh(
        np.concatenate(parts), np.array([low.min(axis=0), high.max(axis=0)], np.float64)
    )


class Labels:
    """Numbers the pairs of class and material, from 1, so that a hit needs 16 bits for both."""

    def __init__(self) -> None:
        self.table = np.zeros((1, 2), np.uint32)
        self._first: dict[bytes, int] = {}

    def first_of(self, batch: Batch) -> int:
        pairs = np.column_stack([batch.slot_classes, batch.slot_materials]).astype(np.uint32)
        if pairs.tobytes() not in self._first:
            if len(self.table) + len(pairs) > _MOST_LABELS:
                raise InputError(
                    f"The scene has more than {_MOST_LABELS:,} distinct material slots, the most "
                    "that the back end 'gpu' tells apart. Choose the back end 'embree'."
                )
            self._first[pairs.tobytes()] = len(self.table)
            self.table = np.concatenate([self.table, pairs])
        return self._first[pairs.tobytes()]


def top_levels(
    placed: Sequence[tuple[Batch, PackedMesh, int]], labels: Labels, most_rows: int
) -> Iterator[np.ndarray]:
    """Trees over the instances of pieces that start at the given rows; as many as it takes.

    An instance is three rows of its inverse rotation, with its position in their fourth words,
    and a row of its piece's start, its id, its first label and its last slot.
    """
    columns = zip(*(_instances(*entry, labels) for entry in placed), strict=True)
    instances, low, high = map(np.concatenate, columns)
    most = most_rows // (ROWS_PER_NODE + _ROWS_PER_INSTANCE)
    for start in range(0, len(instances), most):
        some = slice(start, start + most)
        nodes, order = build_bvh(low[some], high[some], max_per_leaf=1)
        _point_leaves_at_rows(nodes, _ROWS_PER_INSTANCE)
        yield np.concatenate([nodes, instances[some][order].reshape(-1, 4)])


def _instances(
    batch: Batch, piece: PackedMesh, first_row: int, labels: Labels
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    transforms, ids = batch.usable_placements()
    linear, positions_m = transforms[:, :, :3].astype(np.float64), transforms[:, :, 3]
    x, y, z = linear.transpose(2, 0, 1)
    cofactors = np.stack([np.cross(y, z), np.cross(z, x), np.cross(x, y)], axis=1)
    with np.errstate(all="ignore"):
        inverse = (cofactors / (x * cofactors[:, 0]).sum(axis=1)[:, None, None]).astype(np.float32)
    rows = np.empty((len(ids), _ROWS_PER_INSTANCE, 4), np.uint32)
    rows[:, :3, :3], rows[:, :3, 3] = inverse.view(np.uint32), positions_m.view(np.uint32)
    rows[:, 3] = (first_row, 0, labels.first_of(batch), len(batch.slot_classes) - 1)
    rows[:, 3, 1] = ids
    centres_m = linear @ piece.bounds_m.mean(axis=0) + positions_m
    reach_m = np.abs(linear) @ (piece.bounds_m[1] - piece.bounds_m[0]) / 2
    sound = np.isfinite(inverse).all(axis=(1, 2))
    return rows[sound], (centres_m - reach_m)[sound], (centres_m + reach_m)[sound]


def _point_leaves_at_rows(nodes: np.ndarray, rows_each: int) -> None:
    """The items follow the nodes."""
    links = nodes[::2, 3]
    is_leaf = links >= LEAF
    item = links[is_leaf] & np.uint32((1 << COUNT_SHIFT) - 1)
    links[is_leaf] += item * np.uint32(rows_each - 1) + np.uint32(len(nodes))
