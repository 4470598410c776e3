"""A lidar's whole sweep on the GPU. Only a few poses go up, and finished points come back."""

import math
from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ...geometry.poses import TimedPoses, quaternions_of
from ...rays.query import checked_query
from ...rays.snapshot import Material
from ...rays.sweeps import SweepRays, SweepRequest
from .packing import ROW_BYTES
from .shader import Shader, TraceShader, gpu_errors, wait_for

_GROUP = 256  # the workgroup size of sweep.wgsl
_HEADER_WORDS, _POINT_WORDS = 2, 10  # of the points. Mapping needs a multiple of 8 bytes.
_REQUEST_WORDS, _KNOT_WORDS, _ECHO_BYTES = 16, 8, 12
_FLOAT_COLUMNS, _ID_COLUMNS = ("range", "intensity", "time"), ("instance", "semantic")
_FARTHEST_M = 1e30  # shaders need not know infinity
MAX_BYTES_PER_RAY = 2 * 4 * _POINT_WORDS + 4 * _HEADER_WORDS  # in any one buffer
MAX_RAYS_PER_SWEEP = 65_535 * _GROUP  # one dispatch has no more workgroups


class GpuSweeps:
    """Runs the passes of `sweep.wgsl` around the trace, all in the GPU's own memory."""

    def __init__(self, trace: TraceShader, device_name: str, rays_per_chunk: int) -> None:
        self.trace, self.device_name, self.rays_per_chunk = trace, device_name, rays_per_chunk
        self.poses, self.echoes, self.points = (
            Shader(trace.device, "sweep.wgsl", entry_point, _GROUP)
            for entry_point in ("interpolate_poses", "find_echoes", "write_points")
        )
        self._buffers = WeakKeyDictionary[SweepRays, _SweepBuffers]()

    def start(
        self,
        request: SweepRequest,
        trees_by_slice: Sequence[list[Any]],
        labels: np.ndarray,
        materials: tuple[Material, ...],
    ) -> "_PendingSweep":
        if request.rays not in self._buffers:
            self._buffers[request.rays] = _SweepBuffers(self, request.rays)
        buffers, device = self._buffers[request.rays], self.trace.device
        buffers.prepare(_request_words(request), labels, materials)

        encoder, traced = device.create_command_encoder(), 0
        encoder.clear_buffer(buffers.hits)
        work = encoder.begin_compute_pass()
        self.poses.dispatch(work, (buffers.for_poses,), len(request.rays.times_s))
        for trees, chunks in zip(trees_by_slice, buffers.chunks, strict=True):
            for rays, count in chunks:
                if traced + count > self.rays_per_chunk:  # a long command would trip the watchdog
                    work.end()
                    device.queue.submit([encoder.finish()])
                    encoder, traced = device.create_command_encoder(), 0
                    work = encoder.begin_compute_pass()
                for tree in trees:
                    self.trace.dispatch(work, (tree, rays, buffers.for_trace), count)
                traced += count
        self.echoes.dispatch(work, (buffers.for_echoes,), len(request.rays.beams))
        self.points.dispatch(work, (buffers.for_points,), len(request.rays.beams))
        work.end()
        readback = buffers.take_readback()
        encoder.copy_buffer_to_buffer(buffers.points, 0, readback, 0, readback.size)
        device.queue.submit([encoder.finish()])
        return _PendingSweep(readback, buffers.spare_readbacks, self.device_name)


class _SweepBuffers:
    """What stays on the GPU for one table of rays. Sweeps use it one after the other."""

    def __init__(self, sweeps: GpuSweeps, rays: SweepRays) -> None:
        self._sweeps, trace = sweeps, sweeps.trace
        beams, most_echoes = len(rays.beams), min(rays.sub_rays, 2)
        self.hits = trace.buffer(beams * rays.sub_rays * ROW_BYTES, "STORAGE|COPY_DST")
        point_words = _HEADER_WORDS + most_echoes * beams * _POINT_WORDS
        self.points = trace.buffer(4 * point_words, "STORAGE|COPY_SRC")
        self.spare_readbacks: list[Any] = []
        self._query = trace.buffer((1 + 4 * len(rays.times_s)) * ROW_BYTES, "STORAGE")
        self._echoes = trace.buffer(2 * beams * _ECHO_BYTES, "STORAGE")
        self._counts = trace.buffer(4 * math.ceil(beams / _GROUP), "STORAGE")
        self._beams, self._firings = (
            trace.upload(_beam_rows(rays)),
            trace.upload(_firing_rows(rays)),
        )
        self.for_trace = trace.bind(TraceShader.QUERY, self._query, self.hits)
        self.chunks: list[list[tuple[Any, int]]] = []  # of each slice, with their sizes
        poses, first = TimedPoses(rays.times_s, np.zeros((len(rays.times_s), 4, 4))), 0
        for table in rays.slices:
            query, step = checked_query(table, poses, 0, 0), sweeps.rays_per_chunk
            orders = (query.order[start : start + step] for start in range(0, len(table), step))
            self.chunks.append([(trace.bind_rays(query, o, first + o), len(o)) for o in orders])
            first += len(table)
        self._request: Any = None
        self._labelled: tuple[np.ndarray | None, tuple[Material, ...]] = None, ()

    def prepare(
        self, words: np.ndarray, labels: np.ndarray, materials: tuple[Material, ...]
    ) -> None:
        """Uploads a request, and binds the buffers anew if that or the labels have grown."""
        sweeps, trace = self._sweeps, self._sweeps.trace
        is_labelled = labels is self._labelled[0] and materials == self._labelled[1]
        if not is_labelled or words.nbytes > self._request.size:
            self._labelled = labels, materials
            self._request = request = trace.buffer(2 * words.nbytes, "STORAGE|COPY_DST")
            reflectances = np.array([material.reflectance for material in materials], np.float32)
            reflectances = reflectances.take(labels[:, 1], mode="clip").view(np.uint32)
            table = trace.upload(np.column_stack([labels[:, 0], reflectances]))
            shared = request, None, None, self.hits, table, self._echoes, self._counts
            self.for_poses = sweeps.poses.bind(0, request, self._firings, self._query)
            self.for_echoes = sweeps.echoes.bind(0, *shared)
            self.for_points = sweeps.points.bind(0, *shared, self._beams, self.points)
        trace.write(self._request, words)

    def take_readback(self) -> Any:
        if self.spare_readbacks:
            return self.spare_readbacks.pop()
        return self._sweeps.trace.buffer(self.points.size, "MAP_READ|COPY_DST")


class _PendingSweep:
    def __init__(self, readback: Any, spare_readbacks: list[Any], device_name: str) -> None:
        self._readback, self._spares, self._device_name = readback, spare_readbacks, device_name
        self._mapping = readback.map_async("READ")

    def columns(self, extras: Sequence[str]) -> dict[str, np.ndarray]:
        with gpu_errors(self._device_name):
            wait_for(self._mapping)
            mapped = np.frombuffer(self._readback.read_mapped(copy=False), np.uint32)
            count = int(mapped[0])
            words = mapped[_HEADER_WORDS:][: count * _POINT_WORDS].reshape(_POINT_WORDS, count)
            plain = words[:8].copy()
            columns = {"xyz": plain[:3].view(np.float32).reshape(count, 3)}
            columns |= zip(_FLOAT_COLUMNS, plain[3:6].view(np.float32), strict=True)
            columns |= zip(_ID_COLUMNS, plain[6:], strict=True)
            columns["ring"] = words[8].astype(np.uint16)
            for name, shift in (("return_number", 16), ("number_of_returns", 24)):
                if name in extras:
                    columns[name] = (words[8] >> shift).astype(np.uint8)
            if "beam" in extras:
                columns["beam"] = words[9].copy()
            del mapped, words
            self._readback.unmap()
        self._spares.append(self._readback)
        return columns


def _request_words(request: SweepRequest) -> np.ndarray:
    """Returns the `Request` of sweep.wgsl."""
    times_s, matrices = request.track.times_s, request.track.matrices
    words = np.zeros(_REQUEST_WORDS + _KNOT_WORDS * len(times_s), np.uint32)
    floats, knots = words.view(np.float32), words[_REQUEST_WORDS:].view(np.float32).reshape(-1, 8)
    knots_per_s = (len(times_s) - 1) / (times_s[-1] - times_s[0] or 1)
    floats[:12] = np.minimum((*request.detector, times_s[0], knots_per_s), _FARTHEST_M)
    words[12:16] = *divmod(request.seed, 2**32), request.rays.sub_rays, len(times_s)
    knots[:, :3], knots[:, 4:] = matrices[:, :3, 3], quaternions_of(matrices)
    return words


def _firing_rows(rays: SweepRays) -> np.ndarray:
    """Returns each firing's time, and how far its slice has come by then."""
    shares = np.zeros(len(rays.times_s))
    for number, table in enumerate(rays.slices if rays.slice_s else ()):
        firings = np.unique(table.pose_index if table.pose_index is not None else 0)
        shares[firings] = np.clip(rays.times_s[firings] / rays.slice_s - number, 0, 1)
    return np.column_stack([rays.times_s, shares]).astype(np.float32)


def _beam_rows(rays: SweepRays) -> np.ndarray:
    beams = rays.beams
    rows = np.zeros((len(beams), 2, 4), np.float32)
    rows[:, 0, :3], rows[:, 1, 3] = beams.directions, rays.times_s[beams.pose_index]
    if beams.origins_m is not None:
        rows[:, 1, :3] = beams.origins_m
    rows.view(np.uint32)[:, 0, 3] = rays.rings
    return rows
