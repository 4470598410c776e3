"""A snapshot in the GPU's memory. Loading the next snapshot uploads only what changed."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...base.threads import parallel_map
from ...rays.snapshot import Layer, Mesh, RigidMotion, Snapshot
from .packing import LabelPalette, PackedMesh, pack_instances, pack_mesh
from .shader import TraceShader

Page = tuple[PackedMesh, ...]  # what one buffer of geometry holds


@dataclass
class _LoadedLayer:
    layer: Layer = Layer()
    motion: RigidMotion | None = None
    packed: dict[Mesh, list[PackedMesh]] = field(default_factory=dict)
    pages: dict[Page, Any] = field(default_factory=dict)
    places: dict[PackedMesh, tuple[Any, int]] = field(default_factory=dict)  # buffer and first row
    trees: list[Any] = field(default_factory=list)

    def shows(self, layer: Layer, motion: RigidMotion | None = None) -> bool:
        return motion is self.motion and self.layer.has_batches_of(layer)


class GpuScene:
    """Rays pass through `trees` in turn. Each is a BVH of instances with its geometry buffer."""

    def __init__(self, shader: TraceShader, max_rows: int) -> None:
        self.labels = LabelPalette()
        self._shader = shader
        self._max_rows = max_rows
        self._still, self._moving = _LoadedLayer(), _LoadedLayer()

    @property
    def trees(self) -> list[Any]:
        return self._still.trees + self._moving.trees

    def load(self, snapshot: Snapshot) -> None:
        if not self._still.shows(snapshot.still):
            self._still = self._loaded(snapshot.still, None, self._still, _LoadedLayer())
        if not self._moving.shows(snapshot.moving, snapshot.motion):
            self._moving = self._loaded(snapshot.moving, snapshot.motion, self._moving, self._still)

    def _loaded(
        self, layer: Layer, motion: RigidMotion | None, earlier: _LoadedLayer, base: _LoadedLayer
    ) -> _LoadedLayer:
        """Uploads a layer. It reuses what it can of `earlier`, and the meshes of `base`."""
        meshes = dict.fromkeys(b.mesh for b in layer.batches if b.mesh not in base.packed)
        kept = {mesh: earlier.packed[mesh] for mesh in meshes if mesh in earlier.packed}
        fresh = [mesh for mesh in meshes if mesh not in kept]
        packed = parallel_map(lambda mesh: pack_mesh(mesh, self._max_rows), fresh)
        loaded = _LoadedLayer(layer, motion, kept | dict(zip(fresh, packed, strict=True)))
        # Among movers, the meshes that deform get buffers of their own, so that the others stay.
        groups = (kept.values(), packed) if base.trees or motion else (loaded.packed.values(),)
        for page in (page for group in groups for page in self._paged(group)):
            buffer = earlier.pages.get(page)
            loaded.pages[page] = buffer or self._shader.upload(
                np.concatenate([p.rows for p in page])
            )
            first_rows = np.cumsum([0, *(len(part.rows) for part in page)]).tolist()
            for part, first_row in zip(page, first_rows, strict=False):
                loaded.places[part] = loaded.pages[page], first_row

        placed_by_buffer = defaultdict(list)
        for number, batch in enumerate(layer.batches):
            holder = loaded if batch.mesh in meshes else base
            for part in holder.packed[batch.mesh]:
                buffer, first_row = holder.places[part]
                placed_by_buffer[buffer].append((number, part, first_row))
        loaded.trees = [
            self._shader.bind(TraceShader.TREE, buffer, self._shader.upload(rows))
            for buffer, placed in placed_by_buffer.items()
            for rows in pack_instances(layer, motion, placed, self.labels, self._max_rows)
        ]
        return loaded

    def _paged(self, meshes: Iterable[list[PackedMesh]]) -> list[Page]:
        """Groups the packed meshes, in order, into pages that each fit in a buffer."""
        pages: list[list[PackedMesh]] = []
        free_rows = 0
        for packed in (packed for parts in meshes for packed in parts):
            if len(packed.rows) > free_rows:
                pages.append([])
                free_rows = self._max_rows
            pages[-1].append(packed)
            free_rows -= len(packed.rows)
        return list(map(tuple, pages))
