"""Embree scenes for meshes and for batches of their instances."""

import ctypes
import weakref
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...base.errors import SensorscapeError
from ...rays.snapshot import Batch, Mesh
from . import library as rtc
from .filter import compiled_filter, user_data

# Above this size, the better BVH takes longer to build than it saves in a typical recording.
_MAX_TRIANGLES_FOR_HIGH_QUALITY = 100_000


class _Scene:
    def __init__(self, device: int, quality: int) -> None:
        self._library = rtc.load()
        self._device = device
        self.handle: int = self._library.rtcNewScene(device)
        weakref.finalize(self, self._library.rtcReleaseScene, self.handle).atexit = False
        self._library.rtcSetSceneFlags(self.handle, rtc.SCENE_ROBUST)
        self._library.rtcSetSceneBuildQuality(self.handle, quality)

    def _fill(self, geometry: int, buffer: int, layout: int, rows: np.ndarray) -> None:
        rows = np.ascontiguousarray(rows)
        address = self._library.rtcSetNewGeometryBuffer(
            geometry, buffer, 0, layout, rows[0].nbytes, len(rows)
        )
        self._check()
        ctypes.memmove(address, rows.ctypes.data, rows.nbytes)

    def _attach(self, geometry: int, number: int) -> None:
        self._library.rtcCommitGeometry(geometry)
        self._library.rtcAttachGeometryByID(self.handle, geometry, number)
        self._library.rtcReleaseGeometry(geometry)

    def _commit(self) -> None:
        self._library.rtcCommitScene(self.handle)
        self._check()

    def _check(self) -> None:
        code = self._library.rtcGetDeviceError(self._device)
        if code == rtc.ERROR_OUT_OF_MEMORY:
            raise SensorscapeError("Embree ran out of memory. Crop or simplify the scene.")
        if code:
            raise SensorscapeError(f"Embree failed with error {code} while building the scene.")


class MeshScene(_Scene):
    """The BVH of one mesh. A small mesh that is `long_lived` gets one of higher quality."""

    def __init__(self, device: int, mesh: Mesh, uses_cutouts: bool, long_lived: bool) -> None:
        small = len(mesh.triangles) <= _MAX_TRIANGLES_FOR_HIGH_QUALITY
        super().__init__(device, rtc.QUALITY_HIGH if small and long_lived else rtc.QUALITY_MEDIUM)
        geometry = self._library.rtcNewGeometry(device, rtc.GEOMETRY_TRIANGLE)
        self._fill(geometry, rtc.BUFFER_VERTEX, rtc.FORMAT_FLOAT3, mesh.vertices_m)
        self._fill(geometry, rtc.BUFFER_INDEX, rtc.FORMAT_UINT3, mesh.triangles)
        if mesh.cutouts and uses_cutouts:
            self._cutouts, self._user_data = mesh.cutouts, user_data(mesh.cutouts)
            self._library.rtcSetGeometryUserData(geometry, self._user_data.ctypes.data)
            self._library.rtcSetGeometryIntersectFilterFunction(geometry, compiled_filter().address)
        self._attach(geometry, 0)
        self._commit()


class HitTables(NamedTuple):
    """What the kernel needs to describe a hit. `first_*` give each batch's start in a table."""

    first_instance: np.ndarray
    world_from_mesh: np.ndarray
    instance_ids: np.ndarray
    first_triangle: np.ndarray  # -1 where the batch has a single slot
    material_slots: np.ndarray
    first_slot: np.ndarray  # one entry more than there are batches
    slot_classes: np.ndarray
    slot_materials: np.ndarray


class BatchScene(_Scene):
    """A scene with one Embree instance array for each batch."""

    def __init__(
        self, device: int, batches: Sequence[Batch], mesh_scenes: dict[Mesh, MeshScene]
    ) -> None:
        super().__init__(device, rtc.QUALITY_MEDIUM)
        self.batches = tuple(batches)
        placements = [batch.usable_placements() for batch in batches]
        for number, (batch, (transforms, _)) in enumerate(zip(batches, placements, strict=True)):
            if len(transforms):
                geometry = self._library.rtcNewGeometry(device, rtc.GEOMETRY_INSTANCE_ARRAY)
                self._library.rtcSetGeometryInstancedScene(geometry, mesh_scenes[batch.mesh].handle)
                self._fill(
                    geometry, rtc.BUFFER_TRANSFORM, rtc.FORMAT_FLOAT3X4_ROW_MAJOR, transforms
                )
                self._attach(geometry, number)
        self._commit()
        self.tables = _hit_tables(batches, placements)


def _hit_tables(
    batches: Sequence[Batch], placements: list[tuple[np.ndarray, np.ndarray]]
) -> HitTables:
    def starts(arrays: Sequence[np.ndarray]) -> np.ndarray:
        return np.cumsum([0, *map(len, arrays)], dtype=np.int64)

    def joined(arrays: Sequence[np.ndarray], dtype: type) -> np.ndarray:
        return np.ascontiguousarray(np.concatenate([np.zeros(0, dtype), *arrays]), dtype)

    transforms, ids = zip(*placements, strict=True)
    slots = {b.mesh: b.mesh.material_slots for b in batches if len(b.slot_classes) > 1}
    material_slots = list(slots.values())
    first_triangle = dict(zip(slots, starts(material_slots), strict=False))
    return HitTables(
        first_instance=starts(ids),
        world_from_mesh=np.ascontiguousarray(np.concatenate(transforms)),
        instance_ids=joined(ids, np.uint32),
        first_triangle=np.array([first_triangle.get(b.mesh, -1) for b in batches], np.int64),
        material_slots=joined(material_slots, np.uint16),
        first_slot=starts([batch.slot_classes for batch in batches]),
        slot_classes=joined([batch.slot_classes for batch in batches], np.uint32),
        slot_materials=joined([batch.slot_materials for batch in batches], np.uint32),
    )
