"""Embree beside Open3D on the reference forest: `python scripts/bootstrap.py benchmark`.

Each measurement runs in a new process, so that time and memory start from the same place.
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from reference_forest import MAX_RANGE_M, SENSOR_M, Forest, sweep_rays

from sensorscape.sim.kernels import thread_count
from sensorscape.sim.poses import TimedPoses, pose
from sensorscape.sim.rays import open_backend

SMALL, LARGE = 2_500, 250_000
SWEEPS = 10

Sweeper = Callable[[], np.ndarray]  # traces one sweep and gives its ranges


def load_embree(forest: Forest) -> Sweeper:
    backend = open_backend("embree")
    backend.load(forest.snapshot())
    rays, poses = sweep_rays(), TimedPoses.single(pose(SENSOR_M))
    return lambda: backend.trace(rays, poses, 0, MAX_RANGE_M).range_m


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


def measure_here(tracer: str, trees: int, seed: int, out: Path) -> None:
    import psutil

    forest = Forest.of(trees, seed)
    if tracer == "open3d":
        import open3d  # noqa: F401  (not timed, though loading our kernels is)
    before = psutil.Process().memory_info().rss
    times_s = [time.perf_counter()]
    sweep = TRACERS[tracer](forest)
    for _ in range(SWEEPS):
        times_s.append(time.perf_counter())
        range_m = sweep()
    times_s.append(time.perf_counter())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    np.savez(
        out,
        total_s=times_s[-1] - times_s[0],
        sweep_s=np.median(np.diff(times_s[1:])),
        added_mb=(peak * (1 if sys.platform == "darwin" else 1024) - before) / 1e6,
        range_m=range_m,
    )


def measure(tracer: str, trees: int, seed: int) -> dict[str, np.ndarray]:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "result.npz")
        job = json.dumps([tracer, trees, seed, str(out)])
        subprocess.run([sys.executable, __file__, "--job", job], check=True)
        return dict(np.load(out))


def compare(seed: int) -> dict[str, float]:
    ours, theirs = measure("embree", SMALL, seed), measure("open3d", SMALL, seed)
    large = measure("embree", LARGE, seed)
    rays = len(ours["range_m"])
    agree = np.isclose(ours["range_m"], theirs["range_m"], rtol=0, atol=1e-3, equal_nan=True)
    figures = {
        "Million rays/s, Embree": rays / ours["sweep_s"] / 1e6,
        "Million rays/s, Open3D": rays / theirs["sweep_s"] / 1e6,
        "  ratio": theirs["sweep_s"] / ours["sweep_s"],
        f"Load and {SWEEPS} sweeps in s, Embree": ours["total_s"],
        f"Load and {SWEEPS} sweeps in s, Open3D": theirs["total_s"],
        "  times faster": theirs["total_s"] / ours["total_s"],
        "Added memory in MB, Embree": ours["added_mb"],
        "Added memory in MB, Open3D": theirs["added_mb"],
        "  share": ours["added_mb"] / theirs["added_mb"],
        f"A sweep among {LARGE:,} trees over {SMALL:,}": large["sweep_s"] / ours["sweep_s"],
        "Per cent of ranges within 1 mm": 100 * agree.mean(),
    }
    return {name: float(value) for name, value in figures.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--forests", type=int, default=5, help="how many seeds to try")
    parser.add_argument("--job", type=json.loads, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.job:
        tracer, trees, seed, out = options.job
        measure_here(tracer, trees, seed, Path(out))
        return
    measure("embree", 1, 0)  # fills Numba's cache on disk, as a user's first run does
    runs = [compare(seed) for seed in range(options.forests)]
    print(f"{len(runs)} forests, {thread_count()} threads\n{'':44}{'median':>10}  range")
    for name in runs[0]:
        values = [run[name] for run in runs]
        digits = ".4f" if "Per cent" in name else ".4g"
        spread = f"{min(values):{digits}} to {max(values):{digits}}"
        print(f"{name:44}{statistics.median(values):10{digits}}  {spread}")


if __name__ == "__main__":
    main()
