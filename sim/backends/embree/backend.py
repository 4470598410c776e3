"""The CPU back end."""

import ctypes
from collections import Counter
from functools import partial

from ...base.threads import parallel_map, thread_count
from ...geometry.poses import TimedPoses
from ...rays.interface import Hits, RayTable
from ...rays.query import HitArrays, checked_query
from ...rays.snapshot import Mesh, Snapshot
from . import library as rtc
from .kernel import new_packet, trace_packets
from .scenes import BatchScene, MeshScene

# A multiple of every packet width, so that packets never depend on the number of threads.
_RAYS_PER_BLOCK = 1024
_JOBS_PER_THREAD = 8  # enough to even out the load; each costs a turn at the GIL


class EmbreeBackend:
    """Traces with Embree on all cores. Each mesh has one BVH, which its instances share."""

    name = "embree"

    def __init__(self, uses_cutouts: bool = True) -> None:
        self._uses_cutouts = uses_cutouts
        self._snapshot = Snapshot()
        library = rtc.load()
        self._device = rtc.device(thread_count())
        get = partial(library.rtcGetDeviceProperty, self._device)
        self._width = next((n for n, key in rtc.PROPERTY_NATIVE_PACKETS.items() if get(key)), 4)
        self._intersect = getattr(library, f"rtcIntersect{self._width}")
        self._arguments = rtc.IntersectArguments(rtc.QUERY_COHERENT, rtc.ALL_FEATURES)
        self._scenes_by_viewer: dict[str, tuple[dict[Mesh, MeshScene], list[BatchScene]]] = {}
        self._layers: list[BatchScene] = []
        version = get(rtc.PROPERTY_VERSION)
        self.device = f"CPU, Embree {version // 10000}.{version // 100 % 100}"

    def load(self, snapshot: Snapshot, time_s: float = 0.0) -> None:
        if snapshot is self._snapshot:
            return
        cached = self._scenes_by_viewer.values()
        solid = [batch for batch in snapshot.batches if len(batch.mesh.triangles)]
        known = {mesh: scene for scenes, _ in cached for mesh, scene in scenes.items()}
        placements = Counter[Mesh]()
        for batch in solid:
            placements[batch.mesh] += len(batch.instance_ids)
        # A streamed ground's patches come and go, so a better BVH would not repay its build time.
        mesh_scenes = {
            mesh: known.get(mesh)
            or MeshScene(self._device, mesh, self._uses_cutouts, count > 1 or not snapshot.viewer)
            for mesh, count in placements.items()
        }
        # Two layers, so that one moving object does not rebuild the BVH over a whole forest.
        built = {layer.batches: layer for _, layers in cached for layer in layers}
        groups = (tuple(b for b in solid if b.animated == animated) for animated in (False, True))
        self._layers = [
            built.get(batches) or BatchScene(self._device, batches, mesh_scenes)
            for batches in groups
            if batches
        ]
        self._scenes_by_viewer[snapshot.viewer] = mesh_scenes, self._layers
        self._snapshot = snapshot

    def trace(self, rays: RayTable, poses: TimedPoses, near_m: float, far_m: float) -> Hits:
        query = checked_query(rays, poses, near_m, far_m)
        if not self._layers:
            return Hits.misses(len(rays))
        hits = Hits.unwritten(len(rays))
        arrays = HitArrays(**vars(hits))
        arguments = ctypes.addressof(self._arguments)
        blocks_per_job = len(rays) // (_RAYS_PER_BLOCK * _JOBS_PER_THREAD * thread_count())
        rays_per_job = _RAYS_PER_BLOCK * max(blocks_per_job, 2)

        def trace_from(start: int) -> None:
            packet, stop = new_packet(self._width), min(start + rays_per_job, len(rays))
            for layer in self._layers:
                trace_packets(
                    self._intersect, layer.handle, arguments, packet,
                    layer.tables, query, arrays, start, stop, layer is self._layers[0],
                )  # fmt: skip

        parallel_map(trace_from, range(0, len(rays), rays_per_job))
        return hits

    def close(self) -> None:
        self._scenes_by_viewer.clear()
        self.load(Snapshot())
