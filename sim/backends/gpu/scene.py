"""A snapshot in the GPU's memory. Loading the next snapshot uploads only what changed."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ...rays.snapshot import Batch, Mesh, Snapshot
from .packing import LabelPalette, PackedMesh, pack_instances, pack_mesh
from .shader import TraceShader

Page = tuple[PackedMesh, ...]  # what one buffer of geometry holds
Placed = tuple[tuple[Batch, PackedMesh, int], ...]  # with each mesh's first row in its page


class GpuScene:
    """Rays pass through `layers` in turn. Each is a BVH of instances with its geometry buffer."""

    def __init__(self, shader: TraceShader, max_rows: int) -> None:
        self.labels = LabelPalette()
        self._shader = shader
        self._max_rows = max_rows
        self._packed: dict[Mesh, list[PackedMesh]] = {}
        self._pages: dict[Page, Any] = {}
        self._layers: dict[tuple[Page, Placed], list[Any]] = {}

    @property
    def layers(self) -> list[Any]:
        return [layer for layers in self._layers.values() for layer in layers]

    def load(self, snapshot: Snapshot) -> None:
        self._packed = {
            mesh: self._packed.get(mesh) or pack_mesh(mesh, self._max_rows)
            for mesh in snapshot.meshes
        }
        # Static and animated meshes are kept apart, so that motion uploads no forest.
        static = dict.fromkeys(batch.mesh for batch in snapshot.batches if not batch.animated)
        others = (mesh for mesh in self._packed if mesh not in static)
        self._pages = {
            page: self._pages.get(page)
            or self._shader.upload(np.concatenate([p.rows for p in page]))
            for meshes in (static, others)
            for page in self._paged(meshes)
        }
        groups = [[b for b in snapshot.batches if b.animated == moves] for moves in (False, True)]
        keys = ((page, self._placed(page, group)) for page in self._pages for group in groups)
        self._layers = {
            key: self._layers.get(key) or self._new_layers(*key) for key in keys if key[1]
        }

    def _paged(self, meshes: Iterable[Mesh]) -> list[Page]:
        """Groups the packed meshes, in order, into pages that each fit in a buffer."""
        pages: list[list[PackedMesh]] = []
        free_rows = 0
        for packed in (packed for mesh in meshes for packed in self._packed[mesh]):
            if len(packed.rows) > free_rows:
                pages.append([])
                free_rows = self._max_rows
            pages[-1].append(packed)
            free_rows -= len(packed.rows)
        return list(map(tuple, pages))

    def _placed(self, page: Page, batches: list[Batch]) -> Placed:
        first_rows = np.cumsum([0, *(len(packed.rows) for packed in page)]).tolist()
        starts = dict(zip(page, first_rows, strict=False))
        pairs = ((batch, packed) for batch in batches for packed in self._packed[batch.mesh])
        return tuple((batch, packed, starts[packed]) for batch, packed in pairs if packed in starts)

    def _new_layers(self, page: Page, placed: Placed) -> list[Any]:
        return [
            self._shader.bind(TraceShader.LAYER, self._pages[page], self._shader.upload(rows))
            for rows in pack_instances(placed, self.labels, self._max_rows)
        ]
