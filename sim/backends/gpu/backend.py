"""Sending rays to the GPU in chunks, and unpacking the hits that come back."""

import math
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ...base.kernels import kernel
from ...base.threads import parallel_map
from ...geometry.poses import TimedPoses
from ...rays.interface import Hits, RayTable
from ...rays.query import HitArrays, Query, checked_query, write_miss
from ...rays.snapshot import Material, Snapshot
from ...rays.sweeps import PendingSweep, SweepRequest
from .adapters import device_of, name_of
from .packing import ROW_BYTES
from .scene import GpuScene
from .shader import TraceShader, gpu_errors, wait_for
from .sweeps import MAX_BYTES_PER_RAY, MAX_RAYS_PER_SWEEP, GpuSweeps

# A quarter of a second at a million rays a second, well within a desktop's watchdog.
_RAYS_PER_CHUNK = 1 << 18
_CHUNKS_IN_FLIGHT = 3
_HITS_PER_JOB = 1 << 15
_MAX_BUFFER_BYTES = 1 << 30
_FARTHEST_M = 1e30  # shaders need not know infinity


class GpuBackend:
    """Traces with a compute shader.

    `buffer_bytes` lowers the size at which a scene is split over several buffers. For `counting`,
    see `TraceShader`.
    """

    name = "gpu"

    def __init__(
        self, adapter: Any, buffer_bytes: int | None = None, counting: bool = False
    ) -> None:
        self.device = name_of(adapter)
        with gpu_errors(self.device):
            self.shader = TraceShader(device_of(adapter), counting)
        limits = self.shader.device.limits
        self._max_bytes = min(
            buffer_bytes or _MAX_BUFFER_BYTES,
            limits["max-storage-buffer-binding-size"],
            limits["max-buffer-size"],
        )
        new_scene = partial(GpuScene, self.shader, self._max_bytes // ROW_BYTES)
        self._scenes = defaultdict[str, GpuScene](new_scene)
        self._scene = self._scenes[""]
        self._snapshot = Snapshot()
        self._chunks: WeakKeyDictionary[RayTable, list[Any]] = WeakKeyDictionary()
        self._hits = self.shader.buffer(_RAYS_PER_CHUNK * ROW_BYTES, "STORAGE|COPY_SRC|COPY_DST")
        self._spare_readbacks: list[Any] = []

    def load(self, snapshot: Snapshot, time_s: float = 0.0) -> None:
        if snapshot is not self._snapshot:
            self._scene = self._scenes[snapshot.viewer]
            with gpu_errors(self.device):
                self._scene.load(snapshot)
            self._snapshot = snapshot

    def trace(self, rays: RayTable, poses: TimedPoses, near_m: float, far_m: float) -> Hits:
        query = checked_query(rays, poses, near_m, far_m)
        hits = (Hits.unwritten if self._scene.trees else Hits.misses)(len(rays))
        shares = self._snapshot.motion.shares(poses.times_s) if self._snapshot.motion else 0.0
        with gpu_errors(self.device):
            for packed, order in self.packed_hits(rays, query, shares):
                self._unpack(packed, order, HitArrays(**vars(hits)))
        return hits

    def start_sweep(self, request: SweepRequest, scenes: Iterable[Snapshot]) -> PendingSweep | None:
        """See `SweepBackend`."""
        ray_count = len(request.rays.beams) * request.rays.sub_rays
        if not 0 < ray_count <= min(self._max_bytes // MAX_BYTES_PER_RAY, MAX_RAYS_PER_SWEEP):
            return None
        trees = []
        for snapshot in scenes:
            self.load(snapshot)
            trees.append(self._scene.trees)
        # Labels and materials are only ever added, so the last slice's explain all hits.
        materials = snapshot.materials
        if nm := request.wavelength_nm:
            materials = tuple(Material(own_reflectance=m.reflectance_at(nm)) for m in materials)
        with gpu_errors(self.device):
            return self._sweeps.start(request, trees, self._scene.labels.table, materials)

    @cached_property
    def _sweeps(self) -> GpuSweeps:
        return GpuSweeps(self.shader, self.device, _RAYS_PER_CHUNK)

    def packed_hits(
        self, rays: RayTable, query: Query, shares: np.ndarray | float = 0.0
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yields each chunk's hits as (N, 4) words, with the indices of their rays."""
        if not len(rays) or not self._scene.trees:
            return
        limits_m = np.minimum([query.near_m, query.far_m, 0, 0], _FARTHEST_M)
        poses = query.world_from_sensor.copy()
        poses[:, 3, 0] = shares  # the shader finds them in place of a pose's last row
        table = np.vstack([limits_m, poses.reshape(-1, 4)], dtype=np.float32)
        bound = self.shader.bind(TraceShader.QUERY, self.shader.upload(table), self._hits)
        if rays not in self._chunks:
            self._chunks[rays] = list(self._uploaded_rays(query))

        in_flight: deque[tuple[Any, Any, np.ndarray]] = deque()
        for number, chunk in enumerate(self._chunks[rays], 1):
            order = query.order[(number - 1) * _RAYS_PER_CHUNK : number * _RAYS_PER_CHUNK]
            readback = self._submit(chunk, bound, len(order))
            mapping = readback.map_async("READ", 0, len(order) * ROW_BYTES)
            in_flight.append((readback, mapping, order))
            is_last = number == len(self._chunks[rays])
            while len(in_flight) >= (1 if is_last else _CHUNKS_IN_FLIGHT):
                readback, mapping, order = in_flight.popleft()
                wait_for(mapping)
                words = np.frombuffer(readback.read_mapped(0, len(order) * ROW_BYTES), np.uint32)
                readback.unmap()
                self._spare_readbacks.append(readback)
                yield words.reshape(-1, 4), order

    def close(self) -> None:
        self._scenes.clear()
        self.load(Snapshot())
        self._chunks.clear()
        self._spare_readbacks.clear()
        vars(self).pop("_sweeps", None)

    def _uploaded_rays(self, query: Query) -> Iterator[Any]:
        for start in range(0, len(query.order), _RAYS_PER_CHUNK):
            order = query.order[start : start + _RAYS_PER_CHUNK]
            yield self.shader.bind_rays(query, order, np.arange(len(order)))

    def _submit(self, chunk: Any, query: Any, ray_count: int) -> Any:
        """Starts tracing a chunk, and returns the buffer in which its hits will arrive."""
        device, size = self.shader.device, ray_count * ROW_BYTES
        if not self._spare_readbacks:
            self._spare_readbacks.append(self.shader.buffer(self._hits.size, "MAP_READ|COPY_DST"))
        readback = self._spare_readbacks.pop()
        encoder = device.create_command_encoder()
        encoder.clear_buffer(self._hits, 0, size)
        compute_pass = encoder.begin_compute_pass()
        for tree in self._scene.trees:
            self.shader.dispatch(compute_pass, (tree, chunk, query), ray_count)
        compute_pass.end()
        encoder.copy_buffer_to_buffer(self._hits, 0, readback, 0, size)
        device.queue.submit([encoder.finish()])
        return readback

    def _unpack(self, packed: np.ndarray, order: np.ndarray, hits: HitArrays) -> None:
        def unpack_from(start: int) -> None:
            part = slice(start, start + _HITS_PER_JOB)
            _unpack_hits(packed[part], self._scene.labels.table, order[part], hits)

        parallel_map(unpack_from, range(0, len(order), _HITS_PER_JOB))


@kernel
def _unpack_hits(words: np.ndarray, labels: np.ndarray, order: np.ndarray, hits: HitArrays) -> None:
    """Unpacks each hit's range, instance id, octahedral normal, cosine and label."""
    floats, shorts, halves = words.view(np.float32), words.view(np.int16), words.view(np.uint16)
    for i in range(len(order)):
        ray, label = order[i], halves[i, 7]
        if label == 0:
            write_miss(hits, ray)
            continue
        hits.range_m[ray], hits.instance[ray] = floats[i, 0], words[i, 1]
        hits.semantic[ray], hits.material[ray] = labels[label, 0], labels[label, 1]
        hits.cos_incidence[ray] = halves[i, 6] / 65535
        x, y = shorts[i, 4] / 32767, shorts[i, 5] / 32767
        z = 1 - abs(x) - abs(y)
        if z < 0:
            x, y = math.copysign(1 - abs(y), x), math.copysign(1 - abs(x), y)
        scale = 1 / math.sqrt(x * x + y * y + z * z)
        hits.normal[ray, 0] = x * scale
        hits.normal[ray, 1] = y * scale
        hits.normal[ray, 2] = z * scale
