"""The CPU back end."""

import ctypes
from functools import partial

import numpy as np

from ...base.threads import run_together, thread_count
from ...geometry.poses import TimedPoses
from ...rays.cones import cone_around
from ...rays.interface import Hits, RayTable
from ...rays.query import HitArrays, checked_query
from ...rays.snapshot import Snapshot
from . import library as rtc
from .kernel import new_counters, new_packet, trace_blocks
from .layers import LayerCache
from .scenes import LayerScene

_MIN_RAYS_PER_THREAD = 2048  # fewer do not repay waking a thread
_NO_UVS = np.zeros((0, 2), np.float32)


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
        self._cache = LayerCache(self._device, uses_cutouts)
        self._still: LayerScene | None = None
        version = get(rtc.PROPERTY_VERSION)
        self.device = f"CPU, Embree {version // 10000}.{version // 100 % 100}"

    def load(self, snapshot: Snapshot, time_s: float = 0.0) -> None:
        """Builds the still layer. The moving one is built for the rays of each trace."""
        if snapshot is not self._snapshot:
            self._still, self._snapshot = self._cache.still_scene(snapshot), snapshot

    def trace(self, rays: RayTable, poses: TimedPoses, near_m: float, far_m: float) -> Hits:
        return self._trace(rays, poses, near_m, far_m, _NO_UVS)

    def trace_with_uvs(
        self, rays: RayTable, poses: TimedPoses, near_m: float, far_m: float
    ) -> tuple[Hits, np.ndarray]:
        """Also returns the hits' (N, 2) texture coordinates, which are 0 where there are none."""
        uvs = np.zeros((len(rays), 2), np.float32)
        return self._trace(rays, poses, near_m, far_m, uvs), uvs

    def _trace(
        self, rays: RayTable, poses: TimedPoses, near_m: float, far_m: float, uvs: np.ndarray
    ) -> Hits:
        query = checked_query(rays, poses, near_m, far_m)
        if not len(rays):
            return Hits.misses(0)
        moving = self._cache.moving_scene(self._snapshot, partial(cone_around, rays, query))
        if not (layers := [layer for layer in (self._still, moving) if layer]):
            return Hits.misses(len(rays))
        hits = Hits.unwritten(len(rays))
        first, last = layers[0], layers[-1]  # only the last one can have a motion
        scenes = np.array([layer.handle for layer in layers], np.uintp)
        threads = min(thread_count(), len(rays) // _MIN_RAYS_PER_THREAD + 1)
        job = (
            scenes,
            first.tables,
            last.tables,
            last.bounds_m,
            query,
            _motion_shares(last, poses),
            HitArrays(**vars(hits)),
            uvs,
            new_counters(threads),
        )

        def trace_share(number: int) -> None:
            packet = new_packet(self._width)
            trace_blocks(self._intersect, ctypes.addressof(self._arguments), packet, *job, number)

        run_together(*(partial(trace_share, number) for number in range(threads)))
        return hits

    def close(self) -> None:
        self._cache = LayerCache(self._device, self._uses_cutouts)
        self.load(Snapshot())


def _motion_shares(layer: LayerScene, poses: TimedPoses) -> np.ndarray:
    """Returns Embree's time for each pose, which runs from 0 to 1 over the layer's motion."""
    if layer.motion:
        return layer.motion.shares(np.broadcast_to(poses.times_s, len(poses.matrices)))
    return np.zeros(len(poses.matrices), np.float32)
