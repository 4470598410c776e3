"""Times a survey scanner among the built-in trees, and watches its memory along a strip."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, cast

import numpy as np
import psutil
from measuring import Figures, medians, times_in_turn

import sensorscape
from sensorscape.sim.formats.geotiff import geotiff_bytes
from sensorscape.sim.sensors.scanner.footprint import sub_rays
from sensorscape.sim.sensors.scanner.sensor import Scanner

_SCENARIO = """
backend = "embree"
seed = {seed}

[terrain]
elevation = "ground.tif"
streamed = {streamed}

[[vegetation]]
name = "forest"
density = {density}
models = [{{ asset = "pine", footprint_m = 5 }}, {{ asset = "birch", footprint_m = 5 }}]

[[rig]]
name = "plane"
strips = {{ pulses_per_m2 = {pulses}, height_m = 300, bounds_m = [-{half}, -100, {half}, 100] }}

[[rig.scanner]]
name = "scanner"
pulse_rate_hz = {pulse_rate}
"""


def measure_rate(seed: int) -> Figures:
    figures: dict[str, Any] = {}
    for title, density in (("a closed forest", 1.0), ("an open one", 0.3), ("bare ground", 0.0)):
        with tempfile.TemporaryDirectory() as folder:
            options = {"density": density, "pulses": 12, "pulse_rate": 266_000, "half": 200}
            sensorscape.build_scene(_site(Path(folder), seed=seed, streamed="false", **options))
            with sensorscape.open_simulation() as simulation:
                figures |= _rates(title, simulation, Path(folder))
    return medians(figures)


def _rates(title: str, simulation: sensorscape.Simulation, folder: Path) -> dict[str, Any]:
    scanner, backend = cast(Scanner, simulation["plane/scanner"]), simulation.surroundings.backend
    pulses, model = scanner.pulses(20), scanner.model
    rays = sub_rays(pulses.directions, 19, model.beam_divergence_mrad)
    poses = sensorscape.TimedPoses(pulses.times_s, scanner.motion(pulses.times_s))
    backend.load(simulation.world.snapshot(0))
    bare_s, whole_s = times_in_turn(
        lambda: backend.trace(rays, poses, model.min_range_m, model.max_range_m),
        lambda: scanner.sample(20),
    )
    started = time.perf_counter()
    sweeps = sensorscape.record(simulation, folder / "recording").samples_written
    recorded_s = (time.perf_counter() - started) / sweeps
    return {
        f"Million rays a second, bare, in {title}": len(rays) / bare_s / 1e6,
        "  a survey's rate over that, " + title: bare_s / whole_s,
        "  with its files and report, " + title: np.median(bare_s) / recorded_s,
    }


def measure_memory(seed: int) -> Figures:
    peaks_mb = []
    for half_m in (1000, 10_000):
        with tempfile.TemporaryDirectory() as folder:
            options = {"density": 0.5, "pulses": 1, "pulse_rate": 25_000, "half": half_m}
            scenario = _site(Path(folder), seed=seed, streamed="true", **options)
            peaks_mb.append(command_cost("run", scenario, "--out", Path(folder, "out"))[1])
    return {
        "Most MB on a strip of 2 km": peaks_mb[0],
        "  on 20 km, over that": peaks_mb[1] / peaks_mb[0],
    }


def command_cost(*arguments: object) -> tuple[float, float]:
    """Runs a command, and returns its seconds and the most megabytes that it has held."""
    command = [sys.executable, "-P", "-m", "sensorscape", *map(str, arguments)]
    started, peak = time.monotonic(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.monotonic() - started, peak / 1e6


def _site(folder: Path, **values: Any) -> Path:
    half_m, cell_m = values["half"] + 20, 2.0
    y, x = np.mgrid[-200:200:cell_m, -half_m:half_m:cell_m]
    heights_m = (400 + 8 * np.sin(x / 90) * np.cos(y / 70)).astype(np.float32)
    corner_m = 500_000 - half_m, 5_400_200
    (folder / "ground.tif").write_bytes(
        geotiff_bytes(heights_m[None], "EPSG:32633", corner_m, cell_m)
    )
    (folder / "scenario.toml").write_text(_SCENARIO.format(**values))
    return folder / "scenario.toml"
