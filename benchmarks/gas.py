"""Compares filling a grid with GADEN's method, and measures the memory of long playbacks."""

import dataclasses
import math
import os
import tempfile
from pathlib import Path
from unittest.mock import patch

import numba
import numpy as np
import psutil
from measuring import Figures, in_new_process, medians, times_in_turn

import sensorscape
from sensorscape.sim.gas.concentration.fields import FilamentField

DATA = Path(os.environ.get("SENSORSCAPE_TEST_DATA") or Path(__file__).parents[2] / "shared/data")
DENSE = DATA / "gaden/v3_central_obstacle/environment_configurations/config1/simulations/dense"


def measure_filling(seed: int) -> Figures:
    (log,) = sensorscape.open_gas_logs(DENSE)
    field = log.field(log.iterations[-1])
    frame, walls, grid = field.frame, field.walls, field.grid
    assert frame.filaments is not None
    jitter_m = np.random.default_rng(seed).normal(0, 0.01, (10 * len(frame.filaments), 4))
    copies = np.tile(frame.filaments, (10, 1)) + jitter_m * (1, 1, 1, 0)
    tenfold = dataclasses.replace(frame, filaments=copies)
    puffs = field.puffs() - (*grid.low_m, 0, 0)
    in_cells = (puffs / (*[grid.cell_m] * 4, 1)).astype(np.float32)
    z, y, x = np.meshgrid(*grid.centres_m()[::-1], indexing="ij")
    centres_m = np.stack([x, y, z], axis=-1).reshape(-1, 3)

    loop_s, ours_s, tenfold_s, points_s = times_in_turn(
        lambda: every_filament_for_every_cell(in_cells, walls.blocked),
        lambda: FilamentField(frame, walls).voxels_ppm(),
        lambda: FilamentField(tenfold, walls).voxels_ppm(),
        lambda: FilamentField(frame, walls).ppm(centres_m),
        rounds=3,
    )
    theirs = every_filament_for_every_cell(in_cells, walls.blocked)
    return medians(
        {
            "Seconds for a loop over all filaments": loop_s,
            "  over filling the grid": loop_s / ours_s,
            "  over querying its cells as points": loop_s / points_s,
            "Ten times the filaments, over that fill": tenfold_s / ours_s,
            "Per cent of cells within 1e-4": 100
            * np.isclose(field.voxels_ppm(), theirs, rtol=1e-4).mean(),
        }
    )


def measure_on_one_thread(seed: int) -> Figures:
    """Runs `measure_filling` on one thread, because GADEN's loop has only one."""
    with patch.dict(os.environ, SENSORSCAPE_THREADS="1"):
        return in_new_process(measure_filling, seed)


@numba.njit
def every_filament_for_every_cell(filaments: np.ndarray, blocked: np.ndarray) -> np.ndarray:
    sums = np.zeros(blocked.shape, np.float32)
    for k, j, i in np.argwhere(blocked == 0):
        x, y, z = np.float32(i + 0.5), np.float32(j + 0.5), np.float32(k + 0.5)
        for f in range(len(filaments)):
            dx, dy, dz = filaments[f, 0] - x, filaments[f, 1] - y, filaments[f, 2] - z
            squared, variance = dx * dx + dy * dy + dz * dz, filaments[f, 3] ** 2
            if squared < 9 * variance:
                divisions = int(math.sqrt(squared))
                for step in range(1, divisions):
                    share = step / divisions
                    if blocked[int(z + dz * share), int(y + dy * share), int(x + dx * share)]:
                        break
                else:
                    sums[k, j, i] += filaments[f, 4] * math.exp(-squared / (2 * variance))
    return sums


def measure_playing(seed: int) -> Figures:
    leak = sensorscape.LeakSettings(
        duration_s=1010, save_interval_s=0, low_m=(-1, -2, 0), high_m=(4, 2, 3), seed=seed
    )
    figures = {}
    with tempfile.TemporaryDirectory() as folder:
        sensorscape.simulate_leak(leak, folder)
        for look in ("volume", "puffs"):
            short, long = (in_new_process(play, folder, look, n)["MB"] for n in (100, 10_000))
            figures[f"Peak MB after 100 logs as {look}"] = short
            figures[f"  after 10,000 as {look}, over that"] = long / short
    return figures


def play(logs: str, look: str, count: int) -> Figures:
    """Returns the peak memory of playing one log a frame, each evaluated as for drawing."""
    import bpy

    gas = sensorscape.GasSettings(logs=(logs,), look=look, interval_s=1 / 24)
    scene, peak = sensorscape.build_scene(sensorscape.Scenario(gas=(gas,))), 0
    for frame in range(1, count + 1):
        scene.frame_set(frame)
        for obj in bpy.context.evaluated_depsgraph_get().objects:
            if obj.type == "VOLUME" and obj.data.grids.load():
                obj.data.grids["density"].load()
        peak = max(peak, psutil.Process().memory_info().rss)
    return {"MB": peak / 1e6}
