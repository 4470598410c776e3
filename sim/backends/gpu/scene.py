"""A snapshot in the GPU's memory. Loading the next snapshot uploads only what changed."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ...rays.snapshot import Batch, Mesh, Snapshot
from .packing import LabelPalette, PackedMesh, pack_instances, pack_mesh
from .shader import TraceShader

Page = tuple[PackedMesh, ...]  # what one buffer of geometry holds
Placed = tuple[tuple[Batch, PackedMesh, int], ...]  # with each piece's first row in its page


class GpuScene:
    """Rays pass through `layers` in turn. Each is a BVH of instances with its geometry buffer."""

    def __init__(self, shader: TraceShader, max_rows: int) -> None:
        self.labels = LabelPalette()
        self._shader = shader
        self._max_rows = max_rows
        self._pieces: dict[Mesh, list[PackedMesh]] = {}
        self._pages: dict[Page, Any] = {}
        self._layers: dict[tuple[Page, Placed], list[Any]] = {}

    @property
    def layers(self) -> list[Any]:
        return [layer for layers in self._layers.values() for layer in layers]

    def load(self, snapshot: Snapshot) -> None:
        self._pieces = {
            mesh: self._pieces.get(mesh) or pack_mesh(mesh, self._max_rows)
            for mesh in snapshot.meshes
        }
        # Static and animated meshes are kept apart, so that motion uploads no forest.
        static = dict.fromkeys(batch.mesh for batch in snapshot.batches if not batch.animated)
        others = (mesh for mesh in self._pieces if mesh not in static)
        self._pages = {
            page: self._pages.get(page)
            or self._shader.upload(np.concatenate([p.rows for p in page]))
            for meshes in (static, others)
            for page in self._paged(piece for mesh in meshes for piece in self._pieces[mesh])
        }
        groups = [[b for b in snapshot.batches if b.animated == moves] for moves in (False, True)]
        keys = ((page, self._placed(page, group)) for page in self._pages for group in groups)
        self._layers = {
            key: self._layers.get(key) or self._new_layers(*key) for key in keys if key[1]
        }

    def _paged(self, pieces: Iterable[PackedMesh]) -> Iterator[Page]:
        page: list[PackedMesh] = []
        rows = 0
        for piece in pieces:
            if rows + len(piece.rows) > self._max_rows:
                yield tuple(page)
                page, rows = [], 0
            page.append(piece)
            rows += len(piece.rows)
        if page:
            yield tuple(page)

    def _placed(self, page: Page, batches: list[Batch]) -> Placed:
        first_rows = np.cumsum([0, *(len(piece.rows) for piece in page)]).tolist()
        starts = dict(zip(page, first_rows, strict=False))
        pairs = ((batch, piece) for batch in batches for piece in self._pieces[batch.mesh])
        return tuple((batch, piece, starts[piece]) for batch, piece in pairs if piece in starts)

    def _new_layers(self, page: Page, placed: Placed) -> list[Any]:
        return [
            self._shader.bind(TraceShader.LAYER, self._pages[page], self._shader.upload(rows))
            for rows in pack_instances(placed, self.labels, self._max_rows)
        ]
