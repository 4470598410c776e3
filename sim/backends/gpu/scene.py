"""A snapshot in the GPU's memory, of which each new snapshot replaces only what changed."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ...rays.snapshot import Batch, Mesh, Snapshot
from .packing import Labels, PackedMesh, pieces_of, top_levels
from .shader import Shader

Page = tuple[PackedMesh, ...]  # what one buffer of geometry holds
Placed = tuple[tuple[Batch, PackedMesh, int], ...]  # with each piece's first row in its page


class GpuScene:
    """Rays go through `layers` in turn: each is a tree of instances with its page of geometry."""

    def __init__(self, shader: Shader, most_rows: int) -> None:
        self.labels = Labels()
        self._shader = shader
        self._most_rows = most_rows
        self._pieces: dict[Mesh, list[PackedMesh]] = {}
        self._pages: dict[Page, Any] = {}
        self._layers: dict[tuple[Page, Placed], list[Any]] = {}

    @property
    def layers(self) -> list[Any]:
        return [layer for layers in self._layers.values() for layer in layers]

    def load(self, snapshot: Snapshot) -> None:
        self._pieces = {
            mesh: self._pieces.get(mesh) or pieces_of(mesh, self._most_rows)
            for mesh in snapshot.meshes
        }
        # Still and animated things are kept apart, so that motion uploads no forest.
        still = dict.fromkeys(batch.mesh for batch in snapshot.batches if not batch.animated)
        others = (mesh for mesh in self._pieces if mesh not in still)
        self._pages = {
            page: self._pages.get(page)
            or self._shader.upload(np.concatenate([p.rows for p in page]))
            for meshes in (still, others)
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
            if rows + len(piece.rows) > self._most_rows:
                yield tuple(page)
                page, rows = [], 0
            page.append(piece)
            rows += len(piece.rows)
        if page:
            yield tuple(page)

    def _placed(self, page: Page, batches: list[Batch]) -> Placed:
        starts = dict(
            zip(page, np.cumsum([0, *(len(p.rows) for p in page)]).tolist(), strict=False)
        )
        pairs = ((batch, piece) for batch in batches for piece in self._pieces[batch.mesh])
        return tuple((batch, piece, starts[piece]) for batch, piece in pairs if piece in starts)

    def _new_layers(self, page: Page, placed: Placed) -> list[Any]:
        return [
            self._shader.bind(Shader.LAYER, self._pages[page], self._shader.upload(rows))
            for rows in top_levels(placed, self.labels, self._most_rows)
        ]
