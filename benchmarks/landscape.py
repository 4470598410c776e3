"""Times a flight along a power line across a streamed site of 4 km, and across smaller sites."""

import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from large_site import scenario, write_site
from measuring import Figures, in_new_process

import sensorscape
from sensorscape import CameraSettings, LidarSettings

_CELLS = {"large": 8192, "tenth": 2590, "small": 800}
_FLIGHT_M, _SMALL_FLIGHT_M = 2000, 200
_ROUNDS = 3
_LIDAR = (LidarSettings(name="top", rotation_deg=(0, 60, 0)),)
_CAMERA = CameraSettings(name="front", rate_hz=0.05, rotation_deg=(0, 20, 0), samples=4)


def measure(_seed: int) -> Figures:
    with tempfile.TemporaryDirectory() as scratch:
        large, tenth, small = (Path(scratch, name) for name in _CELLS)
        for folder in (large, tenth, small):
            write_site(folder, _CELLS[folder.name])
        in_new_process(first_sweep, tenth)  # compiles
        starts_s = _in_turn((first_sweep, large), (first_sweep, tenth))
        sweeps_s = _in_turn(
            (sweeps, large, _FLIGHT_M, True), (sweeps, small, _SMALL_FLIGHT_M, False)
        )
        return {
            **in_new_process(count, large),
            "Seconds from the scenario to the first sweep": float(np.median(starts_s[0])),
            "  over those on a tenth of the area": float(np.median(starts_s[0] / starts_s[1])),
            "Milliseconds a sweep, loading included": 1000 * float(np.median(sweeps_s[0])),
            "  over those on 400 m, built whole": float(np.median(sweeps_s[0] / sweeps_s[1])),
            **in_new_process(flight, large, Path(scratch, "lidar"), False),
            **in_new_process(flight, large, Path(scratch, "both"), True),
        }


def _in_turn(*jobs: tuple) -> np.ndarray:
    return np.transpose([[in_new_process(*job)["s"] for job in jobs] for _ in range(_ROUNDS)])


def count(site: Path) -> Figures:
    from sensorscape.stage.vegetation.vegetation import plant_counts

    scene = sensorscape.build_scene(scenario(site, _FLIGHT_M))
    sensorscape.bake_plants(scene)
    return {f"Million plants in the {name}": n / 1e6 for name, n in plant_counts(scene).items()}


def first_sweep(site: Path) -> Figures:
    build_scene = sensorscape.build_scene  # imports Blender
    start_s = time.perf_counter()
    build_scene(scenario(site, _SMALL_FLIGHT_M, lidar=_LIDAR))
    with sensorscape.open_simulation() as simulation:
        simulation["drone/top"].sample(0)
        return {"s": time.perf_counter() - start_s}


def sweeps(site: Path, flight_m: float, streamed: bool) -> Figures:
    sensorscape.build_scene(scenario(site, flight_m, streamed, lidar=_LIDAR))
    with sensorscape.open_simulation() as simulation:
        samples = simulation.samples()
        next(samples)
        start_s, taken = time.perf_counter(), sum(1 for _ in samples)
        return {"s": (time.perf_counter() - start_s) / taken}


def flight(site: Path, out: Path, has_camera: bool) -> Figures:
    from sensorscape.sim.recorder.recorder import record_in_steps

    cameras, process = (_CAMERA,) * has_camera, psutil.Process()
    sensorscape.build_scene(scenario(site, _FLIGHT_M, lidar=_LIDAR, camera=cameras))
    start_s = time.perf_counter()
    with sensorscape.open_simulation() as simulation:
        memory = [process.memory_info().rss for _ in record_in_steps(simulation, out)]
    _, second, _, last = (quarter.max() for quarter in np.array_split(memory, 4))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )
    name = "with a camera" if has_camera else "of a lidar"
    return {
        f"Seconds to record the flight {name}": time.perf_counter() - start_s,
        f"  peak GB {name}": peak / 1e9,
        f"  last quarter over second, {name}": last / second,
    }
