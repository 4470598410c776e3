"""Meshes and instances as the 16-byte rows that `trace.wgsl` reads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...geometry.bvh import COUNT_SHIFT, LEAF, ROWS_PER_NODE, build_bvh
from ...mesh.textured import triangle_boxes
from ...rays.cutouts import MASK_START, RECORD_WORDS, SOLID
from ...rays.snapshot import Batch, Layer, Mesh, RigidMotion, placed_boxes_m
from .shader import GpuError

ROW_BYTES = 16
_ROWS_PER_TRIANGLE, _ROWS_PER_RECORD, _ROWS_PER_INSTANCE = 3, RECORD_WORDS // 4, 4
_TRIANGLES_PER_LEAF = 2
_MAX_COORDINATE = 1e15
_MAX_LABELS = 0xFFFF
_MOVES = np.uint32(1 << 31)


@dataclass(frozen=True, eq=False)
class PackedMesh:
    """A mesh, or as much of a mesh as fits in a buffer. Its links count from its first row.

    The rows hold BVH nodes, triangles, cut-out records and masks, in that order. A triangle takes
    three rows. The fourth word of the first is its material slot, and that of the second is the row
    of its cut-out record, or 0.
    """

    rows: np.ndarray
    bounds_m: np.ndarray


def pack_mesh(mesh: Mesh, max_rows: int) -> list[PackedMesh]:
    """Packs a mesh into one or more `PackedMesh`, each of at most `max_rows` rows."""
    is_finite = (np.abs(mesh.vertices_m) < _MAX_COORDINATE).all(axis=1)
    usable = np.flatnonzero(is_finite[mesh.triangles].all(axis=1))
    rows_each = ROWS_PER_NODE + _ROWS_PER_TRIANGLE + (_ROWS_PER_RECORD if mesh.cutouts else 0)
    mask_rows = len(mesh.cutouts.masks) // 4 + 1 if mesh.cutouts else 0
    capacity = (max_rows - mask_rows) // rows_each
    if capacity < 1:
        raise GpuError(
            f"A mesh's alpha textures exceed the GPU's limit of {max_rows * ROW_BYTES >> 20} MB. "
            "Scale them down, or choose the back end 'embree'."
        )
    return [
        _pack_triangles(mesh, usable[start : start + capacity])
        for start in range(0, len(usable), capacity)
    ]


def _pack_triangles(mesh: Mesh, chosen: np.ndarray) -> PackedMesh:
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
    bounds_m = np.array([low.min(axis=0), high.max(axis=0)], np.float64)
    return PackedMesh(np.concatenate(parts), bounds_m)


class LabelPalette:
    """Numbers the pairs of class and material, from 1, so that a hit needs 16 bits for both."""

    def __init__(self) -> None:
        self.table = np.zeros((1, 2), np.uint32)
        self._first: dict[bytes, int] = {}

    def first_of(self, batch: Batch) -> int:
        """Returns the number of the batch's first slot, and adds its slots if they are new."""
        if (
            key := batch.slot_classes.tobytes() + batch.slot_materials.tobytes()
        ) not in self._first:
            pairs = np.column_stack([batch.slot_classes, batch.slot_materials]).astype(np.uint32)
            if len(self.table) + len(pairs) > _MAX_LABELS:
                raise GpuError(
                    f"The scene has more than {_MAX_LABELS:,} distinct material slots, the most "
                    "that the back end 'gpu' tells apart. Choose the back end 'embree'."
                )
            self._first[key] = len(self.table)
            self.table = np.concatenate([self.table, pairs])
        return self._first[key]


def pack_instances(
    layer: Layer,
    motion: RigidMotion | None,
    placed: Sequence[tuple[int, PackedMesh, int]],
    labels: LabelPalette,
    max_rows: int,
) -> Iterator[np.ndarray]:
    """Yields as many BVHs as are needed over a layer's instances of some packed meshes.

    Each entry of `placed` is a batch's number, a part of its mesh, and that part's first row.
    An instance takes three rows for its inverse rotation, with its position in their fourth words,
    and one row for its mesh's start, its id, its first label and its last slot. One that moves has
    instead, in its first row, the row and the number of its matrices, which follow all instances.
    """
    numbers = np.array([number for number, _, _ in placed])
    starts, stops = np.searchsorted(layer.instances.batch, [numbers, numbers + 1])
    entry = np.repeat(np.arange(len(placed)), stops - starts)
    chosen = np.arange(len(entry)) + (stops - np.cumsum(stops - starts))[entry]
    keys = (motion.world_from_mesh if motion else layer.instances.world_from_mesh[None])[:, chosen]
    bounds_m = np.array([packed.bounds_m for _, packed, _ in placed])[entry]
    boxes_m = np.array([placed_boxes_m(transforms, bounds_m) for transforms in keys])
    low, high = boxes_m[:, :, 0].min(axis=0), boxes_m[:, :, 1].max(axis=0)

    rows = np.empty((len(chosen), _ROWS_PER_INSTANCE, 4), np.uint32)
    inverses = _inverses(keys[0, :, :, :3])
    rows[:, :3, :3], rows[:, :3, 3] = inverses.view(np.uint32), keys[0, :, :, 3].view(np.uint32)
    batches = ((layer.batches[number], first_row) for number, _, first_row in placed)
    facts = [(row, 0, labels.first_of(b), len(b.slot_classes) - 1) for b, row in batches]
    rows[:, 3] = np.array(facts, np.uint32)[entry]
    rows[:, 3, 1] = layer.instances.ids[chosen]

    usable = np.flatnonzero(np.isfinite(inverses).all(axis=(1, 2)))
    key_rows = 3 * len(keys) if motion else 0
    capacity = max_rows // (ROWS_PER_NODE + _ROWS_PER_INSTANCE + key_rows)
    for start in range(0, len(usable), capacity):
        part = usable[start : start + capacity]
        nodes, order = build_bvh(low[part], high[part], max_per_leaf=1)
        _point_leaves_at_rows(nodes, _ROWS_PER_INSTANCE)
        instances, matrices = rows[part[order]], np.zeros(0, np.uint32)
        if motion:
            first_key = len(nodes) + _ROWS_PER_INSTANCE * len(part)
            instances[:, 0, 0] = first_key + key_rows * np.arange(len(part))
            instances[:, 0, 1] = len(keys)
            instances[:, 3, 3] |= _MOVES
            matrices = keys[:, part[order]].swapaxes(0, 1).view(np.uint32)
        yield np.concatenate([nodes, instances.reshape(-1, 4), matrices.reshape(-1, 4)])


def _inverses(matrices: np.ndarray) -> np.ndarray:
    """Returns float32 inverses of (N, 3, 3) matrices, which are not finite where none exists."""
    x, y, z = matrices.astype(np.float64).transpose(2, 0, 1)
    cofactors = np.stack([np.cross(y, z), np.cross(z, x), np.cross(x, y)], axis=1)
    with np.errstate(all="ignore"):
        return (cofactors / (x * cofactors[:, 0]).sum(axis=1)[:, None, None]).astype(np.float32)


def _point_leaves_at_rows(nodes: np.ndarray, rows_each: int) -> None:
    """Turns the leaves' item indices into row numbers. The items follow the nodes."""
    links = nodes[::2, 3]
    is_leaf = links >= LEAF
    item = links[is_leaf] & np.uint32((1 << COUNT_SHIFT) - 1)
    links[is_leaf] += item * np.uint32(rows_each - 1) + np.uint32(len(nodes))
