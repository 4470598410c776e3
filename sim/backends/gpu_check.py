"""Checks a GPU against Embree on a small scene, once for each machine and driver."""

import hashlib
import json
import os
import platform
import time
from contextlib import closing, suppress
from typing import Any

import numpy as np

from ..base.errors import OutputError
from ..base.files import write_whole
from ..base.threads import thread_count
from ..base.user_folders import cache_folder
from ..base.version import VERSION
from ..geometry.poses import TimedPoses, rotations_of
from ..rays import Batch, Hits, Mesh, RayBackend, RayTable, Snapshot, neighbour_order
from .embree.backend import EmbreeBackend
from .gpu.backend import GpuBackend

_MIN_AGREEMENT = 0.999
_ROWS, _COLUMNS, _FAR_M = 128, 1024, 100.0
_TIMED_TRACES = 3


def gpu_problem(adapter: Any) -> str:
    """Returns why the adapter should not be used, as the rest of a sentence, or else ""."""
    # A farm's machines may share one cache folder. The adapter's description names its driver.
    identity = [VERSION, platform.node(), os.cpu_count(), dict(adapter.info)]
    digest = hashlib.sha256(json.dumps(identity, sort_keys=True, default=str).encode()).hexdigest()
    path = cache_folder() / "gpu_checks" / f"{digest[:32]}.json"
    with suppress(OSError, ValueError, KeyError, TypeError):
        return _problem(json.loads(path.read_bytes()))
    with closing(GpuBackend(adapter)) as gpu:
        figures = measure(gpu)
    with suppress(OutputError):  # it is then measured again next time
        write_whole(path, json.dumps(figures))
    return _problem(figures)


def measure(gpu: RayBackend) -> dict[str, float]:
    """Returns the share of hits that agree with Embree's, and the speed over that of all cores."""
    scene, rays = _scene(), _rays()
    with closing(EmbreeBackend()) as embree:
        (ours, gpu_s), (known, embree_s) = (
            _timed(backend, scene, rays) for backend in (gpu, embree)
        )
    is_same = np.isclose(ours.range_m, known.range_m, rtol=1e-4, atol=1e-3, equal_nan=True)
    is_same &= np.isclose(ours.cos_incidence, known.cos_incidence, atol=1e-2, equal_nan=True)
    # A worker may have only some of the cores, but all workers must come to the same choice.
    embree_s *= min(thread_count() / (os.cpu_count() or 1), 1)
    agreement = float(np.mean(is_same & (ours.instance == known.instance)))
    return {"agreement": agreement, "speed": embree_s / gpu_s}


def _problem(figures: dict[str, float]) -> str:
    if figures["agreement"] < _MIN_AGREEMENT:
        return f"gets {1 - figures['agreement']:.1%} of the rays in a test scene wrong"
    if figures["speed"] < 1:
        return f"reaches only {figures['speed']:.0%} of the processor's speed in a test scene"
    return ""


def _timed(backend: RayBackend, scene: Snapshot, rays: RayTable) -> tuple[Hits, float]:
    backend.load(scene)
    times_s = []
    for _ in range(1 + _TIMED_TRACES):  # the first one compiles and uploads
        started = time.perf_counter()
        hits = backend.trace(rays, TimedPoses.single(np.eye(4)), 0.0, _FAR_M)
        times_s.append(time.perf_counter() - started)
    return hits, min(times_s)


def _scene() -> Snapshot:
    """Returns a wood of turned copies of one crown of leaves."""
    random, crowns = np.random.default_rng(0), 400
    corners = random.normal(0, 1.5, (2000, 1, 3)) + random.normal(0, 0.15, (2000, 3, 3))
    placements = rotations_of(random.uniform(0, 360, (crowns, 3)))[:, :3].astype(np.float32)
    placements[:, :, 3] = random.uniform(-1, 1, (crowns, 3)) * (50, 50, 5)
    ids = np.arange(1, crowns + 1, dtype=np.uint32)
    return Snapshot((Batch(Mesh.of(corners, np.arange(corners.size // 3)), placements, ids),))


def _rays() -> RayTable:
    elevation, azimuth = np.meshgrid(
        np.linspace(-0.4, 0.4, _ROWS), np.linspace(0, 2 * np.pi, _COLUMNS), indexing="ij"
    )
    level = np.cos(elevation)
    directions = np.stack([level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)], -1)
    return RayTable(
        directions.reshape(-1, 3).astype(np.float32), order=neighbour_order(_ROWS, _COLUMNS)
    )
