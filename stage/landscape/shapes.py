"""The meshes of each shape of a species, read from one sample plant that stands at the origin."""

import dataclasses
from collections.abc import Iterator, Sequence

import bpy
import numpy as np
from bpy.types import Object, Scene

from ...sim.rays import Batch, Snapshot
from ...sim.vegetation.species import Plants, Species
from ...sim.world.labels import FIRST_PLANT_ID
from ..data import caches
from ..reading.labelling import Labelling
from ..reading.snapshots import SnapshotReader
from ..vegetation.plant_objects import SENSED_TREE, points_mesh

_MAX_SEPARATE_COPIES = 8  # of a part within one plant, such as an instanced leaf
_MAX_MERGED_TRIANGLES = 10_000_000


def sensed_object(source: Object, name: str, plants: Plants) -> Object:
    """Returns a new object, in no scene, that shows the plants with the source object's assets."""
    obj = bpy.data.objects.new(name, points_mesh(name, plants))
    obj.scale = source.scale
    obj.sensorscape.cache = caches.SENSED
    obj.sensorscape.label.class_name = source.sensorscape.label.class_name
    obj.modifiers.new("Plants", "NODES").node_group = source[SENSED_TREE]
    return obj


class PlantShapes:
    """Turns plants into batches for rays, without evaluating each plant. Close it after use."""

    def __init__(
        self,
        scene: Scene,
        labelling: Labelling,
        plant_objects: Sequence[Object],
        species: Sequence[Species],
    ) -> None:
        self._first = np.cumsum([0, *(kind.shapes for kind in species)]).tolist()
        self._samples = [
            sensed_object(source, ".Sensorscape", _samples(first, kind.shapes))
            for source, first, kind in zip(plant_objects, self._first, species, strict=False)
        ]
        self._reader = SnapshotReader(scene, labelling, only=self._samples)
        self._textures = labelling.textures
        self._snapshot: Snapshot | None = None
        self._parts: list[tuple[int, Batch]] = []

    def at(self, time_s: float, serves_renderer: bool) -> Snapshot:
        """Returns the samples' snapshot, which stays the same unless an asset is animated."""
        lacks_textures = self._textures.is_on and not self._reader.has_textures
        if self._snapshot is None or self._snapshot.animated or lacks_textures:
            self._reader.serves_renderer = serves_renderer
            if (snapshot := self._reader.at(time_s)) is not self._snapshot:
                self._snapshot = snapshot
                self._parts = [part for batch in snapshot.batches for part in _by_shape(batch)]
        assert self._snapshot is not None
        return self._snapshot

    def batches(self, number: int, plants: Plants) -> Iterator[Batch]:
        """Yields the batches for plants of the species with this number."""
        placements = plants.placements()
        for sample, part in self._parts:
            if not self._first[number] <= sample < self._first[number + 1]:
                continue
            if len(chosen := np.flatnonzero(plants.shapes == sample - self._first[number])):
                yield dataclasses.replace(
                    part,
                    world_from_mesh=_composed(placements[chosen], part.world_from_mesh),
                    instance_ids=plants.ids[chosen].repeat(len(part.world_from_mesh)),
                )

    def close(self) -> None:
        self._reader.close()
        caches.remove(self._samples)


def _samples(first: int, count: int) -> Plants:
    shapes = np.arange(count, dtype=np.int32)
    ids = np.arange(count, dtype=np.uint32) + np.uint32(FIRST_PLANT_ID + first)
    return Plants(np.zeros((count, 3)), np.zeros(count), np.ones(count), ids, shapes)


def _by_shape(batch: Batch) -> Iterator[tuple[int, Batch]]:
    """Splits a batch by sample plant, and yields each sample's number with its instances."""
    for sample in np.unique(batch.instance_ids).tolist():
        mesh, copies = batch.mesh, batch.world_from_mesh[batch.instance_ids == sample]
        if _MAX_SEPARATE_COPIES < len(copies) <= _MAX_MERGED_TRIANGLES / len(mesh.vertices_m):
            mesh, copies = mesh.copied_to(copies), np.eye(4, dtype=np.float32)[None, :3]
        yield sample - FIRST_PLANT_ID, dataclasses.replace(batch, mesh=mesh, world_from_mesh=copies)


def _composed(outer: np.ndarray, inner: np.ndarray) -> np.ndarray:
    """Returns the product of each outer (3, 4) transform with each inner one."""
    if np.array_equal(inner, np.eye(4)[None, :3]):
        return outer
    composed = outer[:, None, :, :3] @ inner
    composed[..., 3] += outer[:, None, :, 3]
    return composed.reshape(-1, 3, 4)
