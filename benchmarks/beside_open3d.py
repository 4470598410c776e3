"""Compares Embree with Open3D on the reference forest."""

import resource
import sys
import time
import timeit
from collections.abc import Callable
from unittest.mock import patch

import numpy as np
from measuring import Figures, in_new_process, medians, times_in_turn
from reference_forest import MAX_RANGE_M, SENSOR_M, Forest, sweep_rays

from sensorscape.sim.backends.choosing import open_backend
from sensorscape.sim.backends.embree import library as embree
from sensorscape.sim.base.threads import thread_count
from sensorscape.sim.geometry.poses import TimedPoses, pose

SMALL, LARGE = 2_500, 250_000
SWEEPS = 10

Sweeper = Callable[[], np.ndarray]  # traces one sweep and returns its ranges


def load_embree(forest: Forest) -> Sweeper:
    backend = open_backend("embree")
    backend.load(forest.snapshot())
    rays, poses = sweep_rays(), TimedPoses.single(pose(SENSOR_M))
    return lambda: backend.trace(rays, poses, 0, MAX_RANGE_M).range_m


def load_embree_for_avx2(forest: Forest) -> Sweeper:
    """Loads the forest on a device that is limited to AVX2, as most desktop processors are."""
    device = embree.load().rtcNewDevice(f"threads={thread_count()},max_isa=avx2".encode())
    with patch.object(embree, "device", lambda _threads: device):
        return load_embree(forest)


def load_open3d(forest: Forest) -> Sweeper:
    import open3d

    scene = open3d.t.geometry.RaycastingScene(nthreads=thread_count())
    for vertices, triangles in (
        (forest.ground.vertices_m, forest.ground.triangles),
        forest.flattened(),
    ):
        scene.add_triangles(*map(open3d.core.Tensor.from_numpy, (vertices, triangles)))
    directions = sweep_rays().directions
    rays = np.hstack([np.broadcast_to(SENSOR_M, directions.shape), directions], dtype=np.float32)
    tensor = open3d.core.Tensor.from_numpy(rays)
    scene.cast_rays(tensor[:1])  # it builds its tree on first use

    def sweep() -> np.ndarray:
        range_m = scene.cast_rays(tensor, nthreads=thread_count())["t_hit"].numpy()
        return np.where(range_m <= MAX_RANGE_M, range_m, np.nan)

    return sweep


TRACERS = {"embree": load_embree, "open3d": load_open3d}


def measure_first_sweeps(tracer: str, seed: int) -> Figures:
    """Times loading and ten sweeps. Start-up, with one sweep of one tree, is timed separately."""
    import psutil

    forest = Forest.of(SMALL, seed)
    start_up_s = timeit.timeit(lambda: TRACERS[tracer](Forest.of(1))(), number=1)
    before = psutil.Process().memory_info().rss
    start_s = time.perf_counter()
    sweep = TRACERS[tracer](forest)
    for _ in range(SWEEPS):
        sweep()
    total_s = time.perf_counter() - start_s
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak_bytes = peak * (1 if sys.platform == "darwin" else 1024)
    return {"start_up_s": start_up_s, "total_s": total_s, "added_mb": (peak_bytes - before) / 1e6}


def measure_sweeps_in_turn(seed: int) -> Figures:
    small = Forest.of(SMALL, seed)
    sweepers = [load_embree(small), load_open3d(small), load_embree(Forest.of(LARGE, seed))]
    sweepers.append(load_embree_for_avx2(small))
    ours_m, theirs_m, *_ = (sweep() for sweep in sweepers)
    ours_s, theirs_s, large_s, avx2_s = times_in_turn(*sweepers)
    agree = np.isclose(ours_m, theirs_m, rtol=0, atol=1e-3, equal_nan=True)
    figures = {
        "Million rays/s, Embree": len(agree) / ours_s / 1e6,
        "Million rays/s, Open3D": len(agree) / theirs_s / 1e6,
        "  ratio": theirs_s / ours_s,
        "  ratio with AVX2 alone": theirs_s / avx2_s,
        f"A sweep among {LARGE:,} trees over {SMALL:,}": large_s / ours_s,
        "Per cent of ranges within 1 mm": 100 * agree.mean(),
    }
    return medians(figures)


def measure(seed: int) -> Figures:
    # This comes first, and so fills Numba's cache on disk as a user's first run does.
    in_turn = in_new_process(measure_sweeps_in_turn, seed)
    ours, theirs = (in_new_process(measure_first_sweeps, tracer, seed) for tracer in TRACERS)
    return in_turn | {
        f"Load and {SWEEPS} sweeps in s, Embree": ours["total_s"],
        f"Load and {SWEEPS} sweeps in s, Open3D": theirs["total_s"],
        "  times faster": theirs["total_s"] / ours["total_s"],
        "  times faster, with start-up": (theirs["total_s"] + theirs["start_up_s"])
        / (ours["total_s"] + ours["start_up_s"]),
        "Added memory in MB, Embree": ours["added_mb"],
        "Added memory in MB, Open3D": theirs["added_mb"],
        "  share": ours["added_mb"] / theirs["added_mb"],
    }
