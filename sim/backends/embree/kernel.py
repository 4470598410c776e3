"""The compiled loop that feeds packets of rays to Embree and describes their hits."""

import math
from collections.abc import Callable

import numpy as np

from ...base.kernels import kernel
from ...rays.query import NUDGE, HitArrays, Query, write_miss
from .scenes import HitTables

# The rows of an RTCRayHit4, 8 or 16, each with one lane per ray. Embree is built with one level of
# instancing unless asked otherwise. We add the last row, for the mask of valid lanes.
_ORIGIN, _NEAR, _DIRECTION, _FAR, _MASK, _NORMAL = 0, 3, 4, 8, 9, 12
_TRIANGLE, _GEOMETRY, _BATCH, _INSTANCE, _VALID = 17, 18, 19, 20, 21
_ROWS = 22
_ALL_BITS = 0xFFFFFFFF
_ALIGNMENT = 64


def new_packet(width: int) -> np.ndarray:
    """Returns aligned scratch memory for one packet of rays and their hits."""
    size = _ROWS * width * 4
    memory = np.zeros(size + _ALIGNMENT, np.uint8)
    start = -memory.ctypes.data % _ALIGNMENT
    return memory[start : start + size].view(np.float32).reshape(_ROWS, width)


@kernel
def trace_packets(
    intersect: Callable[[int, int, int, int], None],
    scene: int,
    arguments: int,
    packet: np.ndarray,
    tables: HitTables,
    query: Query,
    hits: HitArrays,
    start: int,
    stop: int,
    is_first: bool,
) -> None:
    """Traces `query.order[start:stop]`, replacing an earlier layer's hit only by a nearer one."""
    words = packet.view(np.uint32)
    width = packet.shape[1]
    address = packet.ctypes.data
    valid = words[_VALID].ctypes.data
    for first in range(start, stop, width):
        lanes = min(width, stop - first)
        for lane in range(width):
            words[_VALID, lane] = _ALL_BITS if lane < lanes else 0
            words[_GEOMETRY, lane] = words[_BATCH, lane] = words[_MASK, lane] = _ALL_BITS
        for lane in range(lanes if is_first else 0):
            write_miss(hits, query.order[first + lane])
        _write_rays(packet, query, hits.range_m, first, lanes)
        intersect(valid, scene, address, arguments)
        _read_hits(packet, words, tables, query.order, hits, first, lanes)


@kernel
def _write_rays(
    packet: np.ndarray, query: Query, range_m: np.ndarray, first: int, lanes: int
) -> None:
    poses, directions, origins_m = query.world_from_sensor, query.directions, query.origins_m
    for lane in range(lanes):
        ray = query.order[first + lane]
        pose = query.pose_index[ray] if len(query.pose_index) else 0
        for axis in range(3):
            origin, direction = poses[pose, axis, 3], 0.0
            for k in range(3):
                direction += poses[pose, axis, k] * directions[ray, k]
                if len(origins_m):
                    origin += poses[pose, axis, k] * origins_m[ray, k]
            packet[_ORIGIN + axis, lane] = origin
            packet[_DIRECTION + axis, lane] = direction * NUDGE[axis]
        packet[_NEAR, lane] = query.near_m
        packet[_FAR, lane] = query.far_m if math.isnan(range_m[ray]) else range_m[ray]


@kernel
def _read_hits(
    packet: np.ndarray,
    words: np.ndarray,
    tables: HitTables,
    order: np.ndarray,
    hits: HitArrays,
    first: int,
    lanes: int,
) -> None:
    m = tables.world_from_mesh
    for lane in range(lanes):
        if words[_GEOMETRY, lane] == _ALL_BITS:
            continue
        ray = order[first + lane]
        batch = words[_BATCH, lane]
        instance = tables.first_instance[batch] + words[_INSTANCE, lane]
        slot = tables.first_slot[batch]
        if tables.first_triangle[batch] >= 0:
            slot += tables.material_slots[tables.first_triangle[batch] + words[_TRIANGLE, lane]]
            slot = min(slot, tables.first_slot[batch + 1] - 1)  # as Blender treats stray slots
        hits.range_m[ray] = packet[_FAR, lane]
        hits.instance[ray] = tables.instance_ids[instance]
        hits.semantic[ray] = tables.slot_classes[slot]
        hits.material[ray] = tables.slot_materials[slot]

        # Embree gives the normal in the mesh's frame. The cofactors carry it over under any scale.
        a = np.float64(packet[_NORMAL, lane])
        b = np.float64(packet[_NORMAL + 1, lane])
        c = np.float64(packet[_NORMAL + 2, lane])
        x0, x1, x2 = m[instance, 0, 0], m[instance, 0, 1], m[instance, 0, 2]
        y0, y1, y2 = m[instance, 1, 0], m[instance, 1, 1], m[instance, 1, 2]
        z0, z1, z2 = m[instance, 2, 0], m[instance, 2, 1], m[instance, 2, 2]
        x = a * (y1 * z2 - y2 * z1) + b * (y2 * z0 - y0 * z2) + c * (y0 * z1 - y1 * z0)
        y = a * (z1 * x2 - z2 * x1) + b * (z2 * x0 - z0 * x2) + c * (z0 * x1 - z1 * x0)
        z = a * (x1 * y2 - x2 * y1) + b * (x2 * y0 - x0 * y2) + c * (x0 * y1 - x1 * y0)
        along = x * packet[_DIRECTION, lane] + y * packet[_DIRECTION + 1, lane]
        along += z * packet[_DIRECTION + 2, lane]
        scale = -math.copysign(1.0, along) / math.sqrt(x * x + y * y + z * z)
        hits.normal[ray, 0] = x * scale
        hits.normal[ray, 1] = y * scale
        hits.normal[ray, 2] = z * scale
        hits.cos_incidence[ray] = min(-along * scale, 1.0)
