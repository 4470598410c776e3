"""The compiled loop that feeds packets of rays to Embree and describes their hits."""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from ...base.kernels import kernel, no_alloc_kernel, pointer
from ...rays.query import NUDGE, HitArrays, Query, write_miss
from .scenes import HitTables, aligned_floats

# The rows of an RTCRayHit4, 8 or 16, each with one lane per ray. Embree is built with one level of
# instancing unless asked otherwise. We add the last row, for the mask of valid lanes.
_ORIGIN, _NEAR, _DIRECTION, _TIME, _FAR, _MASK, _NORMAL = 0, 3, 4, 7, 8, 9, 12
_U, _V, _TRIANGLE, _GEOMETRY, _ARRAY, _INSTANCE, _VALID = 15, 16, 17, 18, 19, 20, 21
_ROWS = 22
_ALL_BITS = 0xFFFFFFFF
_NO_MATRIX = ((np.float32(0),) * 3,) * 3
# A multiple of every packet width, so that packets never depend on the number of threads.
_RAYS_PER_BLOCK = 512


def new_packet(width: int) -> np.ndarray:
    """Returns aligned scratch memory for one packet of rays and their hits."""
    return aligned_floats(_ROWS, width)


def new_counters(threads: int) -> np.ndarray:
    """Returns a counter of taken blocks for each thread's share, each on its own cache line."""
    return np.zeros((threads, 16), np.int64)


@kernel
def trace_blocks(
    intersect: Callable[[int, int, int, int], None],
    arguments: int,
    packet: np.ndarray,
    scenes: np.ndarray,
    first_tables: HitTables,
    last_tables: HitTables,
    last_bounds_m: np.ndarray,
    query: Query,
    pose_shares: np.ndarray,
    hits: HitArrays,
    uvs: np.ndarray,
    blocks_taken: np.ndarray,
    share: int,
) -> None:
    """Traces blocks of rays through one or two scenes, until all threads together have done all.

    A thread does its own share first and then helps with the others, because neighbouring blocks
    write to the same cache lines. Texture coordinates are written only if `uvs` has rows.
    """
    words = packet.view(np.uint32)
    width, count = packet.shape[1], len(query.order)
    address, valid = packet.ctypes.data, words[_VALID].ctypes.data
    shares, finished = len(blocks_taken), 0
    blocks_per_share = -(-count // (_RAYS_PER_BLOCK * shares))
    while finished < shares:
        current = (share + finished) % shares
        block = _fetch_and_add(blocks_taken[current].ctypes.data)
        if block >= blocks_per_share:
            finished += 1
            continue
        start = (current * blocks_per_share + block) * _RAYS_PER_BLOCK
        for first in range(start, min(start + _RAYS_PER_BLOCK, count), width):
            lanes = min(width, count - first)
            for lane in range(width):
                words[_VALID, lane] = _ALL_BITS if lane < lanes else 0
                words[_GEOMETRY, lane] = words[_ARRAY, lane] = words[_MASK, lane] = _ALL_BITS
            _write_rays(packet, query, pose_shares, first, lanes)
            intersect(valid, scenes[0], address, arguments)
            for lane in range(lanes):
                if words[_GEOMETRY, lane] == _ALL_BITS:
                    write_miss(hits, query.order[first + lane])
            _read_hits(packet, words, first_tables, query.order, hits, first, lanes)
            if len(uvs):
                _read_uvs(packet, words, first_tables, query.order, uvs, first, lanes)
            # Embree has shortened the rays to their hits.
            if len(scenes) > 1 and _may_reach(packet, last_bounds_m, lanes):
                for lane in range(width):
                    words[_GEOMETRY, lane] = words[_ARRAY, lane] = _ALL_BITS
                intersect(valid, scenes[1], address, arguments)
                _read_hits(packet, words, last_tables, query.order, hits, first, lanes)
                if len(uvs):
                    _read_uvs(packet, words, last_tables, query.order, uvs, first, lanes)


@no_alloc_kernel
def _may_reach(packet: np.ndarray, bounds_m: np.ndarray, lanes: int) -> bool:
    """Tests a packet against a box, which is several times as fast as asking Embree."""
    reaches = False
    for lane in range(lanes):
        near, far = np.float32(0), packet[_FAR, lane]
        for axis in range(3):
            origin, per_m = (
                packet[_ORIGIN + axis, lane],
                np.float32(1) / packet[_DIRECTION + axis, lane],
            )
            low, high = (bounds_m[0, axis] - origin) * per_m, (bounds_m[1, axis] - origin) * per_m
            entry, leaving = (low, high) if low < high else (high, low)
            near, far = entry if entry > near else near, leaving if leaving < far else far
        reaches |= near <= far
    return reaches


@intrinsic
def _fetch_and_add(_typing: Any, address: Any) -> Any:
    """Adds 1 to the int64 at an address as one atomic step, and returns what it held before."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        one = context.get_constant(numba.int64, 1)
        pointer = builder.inttoptr(arguments[0], one.type.as_pointer())
        return builder.atomic_rmw("add", pointer, one, "monotonic")

    return numba.int64(address), generate


@no_alloc_kernel
def _write_rays(
    packet: np.ndarray,
    query: Query,
    pose_shares: np.ndarray,
    first: int,
    lanes: int,
) -> None:
    poses, directions, origins_m = query.world_from_sensor, query.directions, query.origins_m
    for lane in range(np.uint64(lanes)):
        ray = query.order[np.uint64(first) + lane]
        pose = query.pose_index[ray] if len(query.pose_index) else np.uint32(0)
        x, y, z = directions[ray, 0], directions[ray, 1], directions[ray, 2]
        for axis in range(3):
            a, b, c = poses[pose, axis, 0], poses[pose, axis, 1], poses[pose, axis, 2]
            origin = poses[pose, axis, 3]
            if len(origins_m):
                u, v, w = origins_m[ray, 0], origins_m[ray, 1], origins_m[ray, 2]
                origin = origin + a * u + b * v + c * w
            packet[_ORIGIN + axis, lane] = origin
            packet[_DIRECTION + axis, lane] = (a * x + b * y + c * z) * NUDGE[axis]
        packet[_NEAR, lane], packet[_TIME, lane] = query.near_m, pose_shares[pose]
        packet[_FAR, lane] = query.far_m


@no_alloc_kernel
def _read_hits(
    packet: np.ndarray,
    words: np.ndarray,
    tables: HitTables,
    order: np.ndarray,
    hits: HitArrays,
    first: int,
    lanes: int,
) -> None:
    keys, placed, normal_matrix = tables.world_from_mesh, np.uint32(_ALL_BITS), _NO_MATRIX
    for lane in range(np.uint64(lanes)):
        if words[_GEOMETRY, lane] == _ALL_BITS:
            continue
        ray = order[np.uint64(first) + lane]
        instance = words[_INSTANCE, lane]
        batch = tables.batch[instance]
        slot = tables.first_slot[batch]
        if tables.first_triangle[batch] >= 0:
            slot += tables.material_slots[tables.first_triangle[batch] + words[_TRIANGLE, lane]]
            slot = min(slot, tables.first_slot[batch + 1] - 1)  # as Blender treats stray slots
        hits.range_m[ray] = packet[_FAR, lane]
        hits.instance[ray] = tables.instance_ids[instance]
        hits.semantic[ray] = tables.slot_classes[np.uint64(slot)]
        hits.material[ray] = tables.slot_materials[np.uint64(slot)]

        # Embree gives the normal in the mesh's frame. Neighbours mostly hit the same instance.
        if instance != placed or len(keys) > 1:
            placed, normal_matrix = instance, _cofactors(keys, packet[_TIME, lane], instance)
        a = np.float64(packet[_NORMAL, lane])
        b = np.float64(packet[_NORMAL + 1, lane])
        c = np.float64(packet[_NORMAL + 2, lane])
        (x0, x1, x2), (y0, y1, y2), (z0, z1, z2) = normal_matrix
        x, y, z = a * x0 + b * x1 + c * x2, a * y0 + b * y1 + c * y2, a * z0 + b * z1 + c * z2
        along = x * packet[_DIRECTION, lane] + y * packet[_DIRECTION + 1, lane]
        along += z * packet[_DIRECTION + 2, lane]
        scale = -math.copysign(1.0, along) / math.sqrt(x * x + y * y + z * z)
        hits.normal[ray, 0] = x * scale
        hits.normal[ray, 1] = y * scale
        hits.normal[ray, 2] = z * scale
        hits.cos_incidence[ray] = min(-along * scale, 1.0)


@kernel
def _read_uvs(
    packet: np.ndarray,
    words: np.ndarray,
    tables: HitTables,
    order: np.ndarray,
    uvs: np.ndarray,
    first: int,
    lanes: int,
) -> None:
    for lane in range(lanes):
        if words[_GEOMETRY, lane] == _ALL_BITS:
            continue
        ray, address = order[first + lane], tables.uvs[tables.batch[words[_INSTANCE, lane]]]
        uvs[ray, 0] = uvs[ray, 1] = 0
        if address:
            corners = numba.carray(pointer(address + 24 * words[_TRIANGLE, lane]), 6, np.float32)
            b, c = packet[_U, lane], packet[_V, lane]
            uvs[ray, 0] = (1 - b - c) * corners[0] + b * corners[2] + c * corners[4]
            uvs[ray, 1] = (1 - b - c) * corners[1] + b * corners[3] + c * corners[5]


@no_alloc_kernel
def _cofactors(keys: np.ndarray, share: float, instance: int) -> tuple:
    """Returns the rows of the matrix that carries an instance's normals over, under any scale."""
    x0, x1, x2 = _row_at(keys, share, instance, 0)
    y0, y1, y2 = _row_at(keys, share, instance, 1)
    z0, z1, z2 = _row_at(keys, share, instance, 2)
    return (
        (y1 * z2 - y2 * z1, y2 * z0 - y0 * z2, y0 * z1 - y1 * z0),
        (z1 * x2 - z2 * x1, z2 * x0 - z0 * x2, z0 * x1 - z1 * x0),
        (x1 * y2 - x2 * y1, x2 * y0 - x0 * y2, x0 * y1 - x1 * y0),
    )


@no_alloc_kernel
def _row_at(keys: np.ndarray, share: float, instance: int, row: int) -> tuple[float, float, float]:
    """Returns a row of an instance's matrix, blended between its time steps as Embree does."""
    if len(keys) == 1:
        return keys[0, instance, row, 0], keys[0, instance, row, 1], keys[0, instance, row, 2]
    step = min(int(share * (len(keys) - 1)), len(keys) - 2)
    late = np.float32(share * (len(keys) - 1) - step)
    early = np.float32(1) - late
    return (
        early * keys[step, instance, row, 0] + late * keys[step + 1, instance, row, 0],
        early * keys[step, instance, row, 1] + late * keys[step + 1, instance, row, 1],
        early * keys[step, instance, row, 2] + late * keys[step + 1, instance, row, 2],
    )
