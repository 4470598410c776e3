"""Times rays among the built-in trees with cut-out leaves, and the start-up of `scan` there."""

import os
import tempfile
import timeit
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from measuring import Figures, in_new_process, medians, times_in_turn
from reference_forest import MAX_RANGE_M, SENSOR_M, Forest, sweep_rays

import sensorscape
from sensorscape.sim.geometry.poses import TimedPoses, pose


def measure(seed: int) -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        blend = Path(folder, "forest.blend")
        rates = in_new_process(measure_rates, seed, blend)
        with patch.dict(os.environ, NUMBA_CACHE_DIR=folder):  # so that it starts empty
            first, second = (in_new_process(measure_scan, blend) for _ in range(2))
    return rates | {
        "Functions that a first scan compiles": first["compiled"],
        "  and a second": second["compiled"],
        "A second scan's time over the first's": second["time_s"] / first["time_s"],
    }


def measure_rates(seed: int, blend: Path) -> Figures:
    import bpy

    scene = sensorscape.build_scene(sensorscape.Scenario())
    bpy.ops.mesh.primitive_plane_add(size=250)
    models = [sensorscape.PlantModel(asset=name, footprint_m=5) for name in ("pine", "birch")]
    layer = sensorscape.VegetationLayer(name="forest", models=tuple(models))
    scenario = sensorscape.Scenario(seed=seed, ground="Plane", vegetation=(layer,))
    sensorscape.apply_scenario(scene, scenario)
    sensorscape.save_blend(blend)

    sweep = (sweep_rays(), TimedPoses.single(pose(SENSOR_M)), 0.0, MAX_RANGE_M)
    reference = sensorscape.open_backend("embree")
    reference.load(Forest.of(2500, seed).snapshot())
    with (
        sensorscape.open_simulation(scene, backend="embree") as embree,
        sensorscape.open_simulation(scene, backend="cycles") as cycles,
    ):
        jobs = (partial(s.surroundings.trace, 0.0, *sweep) for s in (embree, cycles))
        embree_s, cycles_s, reference_s = times_in_turn(
            *jobs, partial(reference.trace, *sweep), rounds=4
        )
        ours, theirs = (s.surroundings.trace(0.0, *sweep)[0] for s in (embree, cycles))
    near = np.isclose(ours.range_m, theirs.range_m, rtol=1e-5, atol=1e-3, equal_nan=True)
    return medians(
        {
            "Million rays/s, Embree": len(near) / embree_s / 1e6,
            "  over its rate in the reference forest": reference_s / embree_s,
            "  over the back end cycles": cycles_s / embree_s,
            "Per cent of cycles' hits as Embree's": 100
            * np.mean(near & (ours.instance == theirs.instance)),
        }
    )


def measure_scan(blend: Path) -> Figures:
    from numba.core import event

    from sensorscape.scripts.cli import main
    from sensorscape.stage.runtime.console import silenced_stdout

    arguments = ["scan", str(blend), "--at=0,0,8", "--out", str(blend.with_suffix(".npz"))]
    statuses: list[int] = []
    with event.install_recorder("numba:run_pass") as passes, silenced_stdout():
        time_s = timeit.timeit(lambda: statuses.append(main(arguments)), number=1)
    if statuses != [0]:
        raise sensorscape.SensorscapeError("The scan failed.")
    return {"time_s": time_s, "compiled": len({e.data["qualname"] for _, e in passes.buffer})}
