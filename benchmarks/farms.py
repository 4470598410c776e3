"""Times whole commands: workers against separate processes, and resuming a long run."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from measuring import Figures, in_new_process
from reference_forest import SENSOR_M, Forest

import sensorscape

_SHARED_SWEEPS, _LONG_SWEEPS, _RATE_HZ = 2000, 10_000, 10
_ROUNDS = 3


def measure_workers(seed: int) -> Figures:
    with tempfile.TemporaryDirectory() as scratch:
        whole, half = (_saved(Path(scratch), seed, _SHARED_SWEEPS // n) for n in (1, 2))
        _run_s(half, threads=2)  # compiles
        rounds = [
            (_run_s(half, half, threads=1), _run_s(whole, threads=2, workers=2))
            for _ in range(_ROUNDS)
        ]
    separate_s, shared_s = np.transpose(rounds)
    return {
        "Sweeps a second of two workers": _SHARED_SWEEPS / float(np.median(shared_s)),
        "  over those of two separate processes": float(np.median(separate_s / shared_s)),
    }


def measure_long_run(seed: int) -> Figures:
    with tempfile.TemporaryDirectory() as scratch:
        source, out = _saved(Path(scratch), seed, _LONG_SWEEPS), Path(scratch, "out")
        started = time.time()
        process, sizes = _start(source, out), []
        while process.poll() is None:
            memory = process.memory_info()  # without mapped files, which the system may drop
            sizes.append((time.time(), (memory.rss - getattr(memory, "shared", 0)) / 1e6))
            time.sleep(0.2)
        making_s = time.time() - started
        _wait(process)
        sweeps = [path.stat() for path in out.rglob("*.npz")]
        first, last = (pick(stat.st_mtime for stat in sweeps) for pick in (min, max))
        quarters = np.array_split([size for now, size in sizes if first < now < last], 4)
        again = time.time()
        _wait(_start(source, out))
        resuming_s = time.time() - again
    return {
        "Seconds to make 10,000 sweeps": making_s,
        "  before the first": first - started,
        "  after the last": started + making_s - last,
        "MB a sweep": float(np.mean([stat.st_size for stat in sweeps])) / 1e6,
        "Running it again, over making it": resuming_s / making_s,
        "Most MB while sweeping": max(map(max, quarters)),
        "  in the last quarter, over the first": max(quarters[3]) / max(quarters[0]),
    }


def _saved(folder: Path, seed: int, sweeps: int) -> Path:
    in_new_process(_save, path := folder / f"{sweeps}.blend", seed, sweeps)
    return path


def _save(path: Path, seed: int, sweeps: int) -> None:
    from in_blender import plant

    lidar = sensorscape.LidarSettings(name="top", rate_hz=_RATE_HZ)
    motion = {"waypoints_m": (SENSOR_M, (50, 0, 8)), "speed_m_s": 0.05}
    rig = sensorscape.RigSettings(name="rig", lidar=[lidar], **motion)
    sensorscape.build_scene(sensorscape.Scenario(duration_s=sweeps / _RATE_HZ, rig=(rig,)))
    plant(Forest.of(2500, seed))
    sensorscape.save_blend(path)


def _run_s(*sources: Path, threads: int, workers: int = 0) -> float:
    """Returns the time to record all sources at once, each into a new folder."""
    with tempfile.TemporaryDirectory() as scratch:
        started, outs = time.monotonic(), (Path(scratch, str(n)) for n in range(len(sources)))
        for process in [_start(source, next(outs), threads, workers) for source in sources]:
            _wait(process)
        return time.monotonic() - started


def _start(source: Path, out: Path, threads: int = 2, workers: int = 0) -> psutil.Popen:
    command = [sys.executable, "-P", "-m", "sensorscape", "run", source, "--out", out]
    return psutil.Popen(
        [*command, "--backend=embree", f"--workers={workers}"],
        env=os.environ | {"SENSORSCAPE_THREADS": str(threads)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


def _wait(process: psutil.Popen) -> None:
    if status := process.wait():
        raise subprocess.CalledProcessError(status, process.args)
