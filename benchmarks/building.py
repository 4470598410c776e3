"""How the time to build a scene grows with its number of models."""

import tempfile
import time
from pathlib import Path

import numpy as np
from measuring import Figures, in_new_process
from simplification import MODELS

import sensorscape
from sensorscape.sim.demo import valley

_COUNTS = (100, 1000, 10_000)


def measure(seed: int) -> Figures:
    times_s = [in_new_process(_building_s, count, seed) for count in _COUNTS]
    figures = {f"Building {_COUNTS[0]} models on the ground, in s": times_s[0]}
    for count, time_s, before_s in zip(_COUNTS[1:], times_s[1:], times_s, strict=False):
        figures[f"{count:,} models, over a tenth of them"] = time_s / before_s
    return figures


def _building_s(count: int, seed: int) -> float:
    """Returns the processor time of `build_scene`, after a small scene has loaded the code."""
    places_m = np.random.default_rng(seed).uniform(-100, 100, (count, 2)).tolist()
    file = (str(MODELS / "gazebo" / "coke_can"),)
    models = tuple(
        sensorscape.ModelSettings(
            file=file, name=f"can{number}", position_m=(*place_m, 0), above_ground=True
        )
        for number, place_m in enumerate(places_m)
    )
    with tempfile.TemporaryDirectory() as scratch:
        valley.write_inputs(Path(scratch))
        elevation = (str(Path(scratch, "maps", "elevation.tif")),)
        terrain = sensorscape.TerrainSettings(elevation=elevation, size_m=(250, 250))
        sensorscape.build_scene(sensorscape.Scenario(terrain=terrain, model=models[:2]))
        started_s = time.process_time()
        sensorscape.build_scene(sensorscape.Scenario(terrain=terrain, model=models))
        return time.process_time() - started_s
