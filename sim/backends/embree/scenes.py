"""Embree scenes for meshes, and for the layers that place them."""

import ctypes
import weakref
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...base.errors import SensorscapeError
from ...rays.snapshot import Layer, Mesh, RigidMotion
from . import library as rtc
from .filter import compiled_filter, user_data

_ALIGNMENT = 64
_MARGIN_M = 0.01  # around bounds, against rounding


def aligned_floats(rows: int, columns: int) -> np.ndarray:
    """Returns float32 zeros at an address that suits any of Embree's structures."""
    size = 4 * rows * columns
    memory = np.zeros(size + _ALIGNMENT, np.uint8)
    start = -memory.ctypes.data % _ALIGNMENT
    return memory[start : start + size].view(np.float32).reshape(rows, columns)


class _Scene:
    """A scene with a single geometry."""

    def __init__(self, device: int, geometry_type: int, quality: int, flags: int = 0) -> None:
        self._library = library = rtc.load()
        self._device = device
        self.handle: int = library.rtcNewScene(device)
        weakref.finalize(self, library.rtcReleaseScene, self.handle).atexit = False
        library.rtcSetSceneFlags(self.handle, rtc.SCENE_ROBUST | flags)
        library.rtcSetSceneBuildQuality(self.handle, quality)
        self._geometry = library.rtcNewGeometry(device, geometry_type)
        library.rtcAttachGeometryByID(self.handle, self._geometry, 0)
        library.rtcReleaseGeometry(self._geometry)  # the scene holds it from now on

    def _fill(self, buffer: int, layout: int, rows: np.ndarray, time_step: int = 0) -> int:
        """Gives the geometry a buffer with a copy of the rows, and returns its address."""
        rows = np.ascontiguousarray(rows)
        address: int = self._library.rtcSetNewGeometryBuffer(
            self._geometry, buffer, time_step, layout, rows.nbytes // len(rows), len(rows)
        )
        self._check()
        ctypes.memmove(address, rows.ctypes.data, rows.nbytes)
        return address

    def _commit(self) -> None:
        self._library.rtcCommitGeometry(self._geometry)
        self._library.rtcCommitScene(self.handle)
        self._check()

    def _check(self) -> None:
        code = self._library.rtcGetDeviceError(self._device)
        if code == rtc.ERROR_OUT_OF_MEMORY:
            raise SensorscapeError("Embree ran out of memory. Crop or simplify the scene.")
        if code:
            raise SensorscapeError(f"Embree failed with error {code} while building the scene.")


class MeshScene(_Scene):
    """The BVH of one mesh. With the quality `QUALITY_REFIT`, it can follow a mesh that deforms."""

    def __init__(self, device: int, mesh: Mesh, uses_cutouts: bool, quality: int) -> None:
        self.mesh, self.deforms = mesh, quality == rtc.QUALITY_REFIT
        if self.deforms:
            super().__init__(device, rtc.GEOMETRY_TRIANGLE, rtc.QUALITY_LOW, rtc.SCENE_DYNAMIC)
        else:
            super().__init__(device, rtc.GEOMETRY_TRIANGLE, quality)
        self._library.rtcSetGeometryBuildQuality(self._geometry, quality)
        self._vertices = self._fill(rtc.BUFFER_VERTEX, rtc.FORMAT_FLOAT3, mesh.vertices_m)
        self._fill(rtc.BUFFER_INDEX, rtc.FORMAT_UINT3, mesh.triangles)
        self._uses_cutouts = uses_cutouts
        self._commit_with_cutouts()

    def refit(self, mesh: Mesh) -> None:
        """Moves the vertices to those of a mesh with the same triangles."""
        self.mesh, vertices_m = mesh, np.ascontiguousarray(mesh.vertices_m)
        ctypes.memmove(self._vertices, vertices_m.ctypes.data, vertices_m.nbytes)
        self._library.rtcUpdateGeometryBuffer(self._geometry, rtc.BUFFER_VERTEX, 0)
        self._commit_with_cutouts()

    def _commit_with_cutouts(self) -> None:
        if self.mesh.cutouts and self._uses_cutouts:
            self._user_data, callback = user_data(self.mesh.cutouts), compiled_filter().address
            self._library.rtcSetGeometryUserData(self._geometry, self._user_data.ctypes.data)
            self._library.rtcSetGeometryIntersectFilterFunction(self._geometry, callback)
        self._commit()


class HitTables(NamedTuple):
    """What the kernel needs to describe a hit. `first_*` give each batch's start in a table."""

    batch: np.ndarray  # of each instance
    world_from_mesh: np.ndarray  # (K, M, 3, 4), with K = 1 for instances that stand still
    instance_ids: np.ndarray
    first_triangle: np.ndarray  # -1 where the batch has a single slot
    material_slots: np.ndarray
    first_slot: np.ndarray  # one entry more than there are batches
    slot_classes: np.ndarray
    slot_materials: np.ndarray
    uvs: np.ndarray  # the address of each batch's texture coordinates, or 0


class LayerScene(_Scene):
    """One instance array that places all the meshes of a layer, which must have instances."""

    def __init__(
        self,
        device: int,
        layer: Layer,
        mesh_scenes: dict[Mesh, MeshScene],
        motion: RigidMotion | None,
        earlier: "LayerScene | None" = None,
    ) -> None:
        super().__init__(device, rtc.GEOMETRY_INSTANCE_ARRAY, rtc.QUALITY_MEDIUM)
        self.layer, self.mesh_scenes, self.motion = layer, mesh_scenes, motion
        keys = motion.world_from_mesh if motion else layer.instances.world_from_mesh[None]
        handles = np.array([scene.handle for scene in mesh_scenes.values()], np.uintp)
        number_of = {mesh: number for number, mesh in enumerate(mesh_scenes)}
        numbers = np.array([number_of.get(batch.mesh, 0) for batch in layer.batches], np.uint32)
        self._library.rtcSetGeometryTimeStepCount(self._geometry, len(keys))
        self._library.rtcSetGeometryInstancedScenes(
            self._geometry, handles.ctypes.data, len(handles)
        )
        self._fill(rtc.BUFFER_INDEX, rtc.FORMAT_UINT, numbers[layer.instances.batch])
        for step, transforms in enumerate(keys):
            self._fill(rtc.BUFFER_TRANSFORM, rtc.FORMAT_FLOAT3X4_ROW_MAJOR, transforms, step)
        self._commit()
        if earlier and _has_same_labels(layer, earlier.layer):
            placed = layer.instances.batch, np.ascontiguousarray(keys), layer.instances.ids
            self.tables: HitTables = HitTables(*placed, *earlier.tables[3:])
        else:
            self.tables = _hit_tables(layer, keys)
        self.bounds_m = aligned_floats(2, 4)  # an RTCBounds, over the whole motion
        self._library.rtcGetSceneBounds(self.handle, self.bounds_m.ctypes.data)
        if np.isfinite(corners_m := self.bounds_m[:, :3]).all():  # or else it has no usable face
            corners_m += np.array([[-1], [1]]) * (_MARGIN_M + 1e-5 * np.abs(corners_m).max())


def _has_same_labels(layer: Layer, other: Layer) -> bool:
    return len(layer.batches) == len(other.batches) and all(
        ours.slot_classes is theirs.slot_classes
        and ours.slot_materials is theirs.slot_materials
        and ours.mesh.material_slots is theirs.mesh.material_slots
        and ours.mesh.uvs is theirs.mesh.uvs
        for ours, theirs in zip(layer.batches, other.batches, strict=True)
    )


def _hit_tables(layer: Layer, keys: np.ndarray) -> HitTables:
    def starts(arrays: Sequence[np.ndarray]) -> np.ndarray:
        return np.cumsum([0, *map(len, arrays)], dtype=np.int64)

    def joined(arrays: Sequence[np.ndarray], dtype: type) -> np.ndarray:
        return np.ascontiguousarray(np.concatenate([np.zeros(0, dtype), *arrays]), dtype)

    batches = layer.batches
    slots = {b.mesh: b.mesh.material_slots for b in batches if len(b.slot_classes) > 1}
    material_slots = list(slots.values())
    first_triangle = dict(zip(slots, starts(material_slots), strict=False))
    return HitTables(
        batch=layer.instances.batch,
        world_from_mesh=np.ascontiguousarray(keys),
        instance_ids=layer.instances.ids,
        first_triangle=np.array([first_triangle.get(b.mesh, -1) for b in batches], np.int64),
        material_slots=joined(material_slots, np.uint16),
        first_slot=starts([batch.slot_classes for batch in batches]),
        slot_classes=joined([batch.slot_classes for batch in batches], np.uint32),
        slot_materials=joined([batch.slot_materials for batch in batches], np.uint32),
        uvs=np.array(
            [0 if b.mesh.uvs is None else b.mesh.uvs.ctypes.data for b in batches], np.int64
        ),
    )
