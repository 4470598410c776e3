"""Measures the time that writing adds to capturing, in the reference forest."""

import itertools
import tempfile
from collections import deque
from pathlib import Path

from in_blender import plant
from measuring import Figures, medians, times_in_turn
from reference_forest import SENSOR_M, Forest

import sensorscape
from sensorscape.sim.recorder.manifests import new_manifest
from sensorscape.sim.recorder.recorder import write_tasks
from sensorscape.sim.recording.file_tracker import FileTracker
from sensorscape.sim.recording.tasks import tasks_of
from sensorscape.sim.simulation.simulation import Simulation

_DURATION_S = 4.0
_SENSORS = {
    "a vlp16": {"lidar": [sensorscape.LidarSettings(name="top")]},
    "an os1_128": {"lidar": [sensorscape.LidarSettings(name="top", model="os1_128")]},
    "a 640x480 preview camera": {
        "camera": [sensorscape.CameraSettings(name="eye", renderer="preview")]
    },
    "its ground truth alone": {
        "camera": [
            sensorscape.CameraSettings(
                name="eye", passes=("depth", "normal", "instance", "semantic")
            )
        ]
    },
}


def measure(seed: int) -> Figures:
    figures: dict[str, object] = {}
    for name, sensors in _SENSORS.items():
        rig = sensorscape.RigSettings(name="rig", waypoints_m=(SENSOR_M, (50, 0, 8)), **sensors)
        sensorscape.build_scene(sensorscape.Scenario(duration_s=_DURATION_S, rig=(rig,)))
        plant(Forest.of(2500, seed))
        with sensorscape.open_simulation(backend="embree") as simulation:
            figures |= _measure(name, simulation)
    return medians(figures)


def _measure(name: str, simulation: Simulation) -> dict[str, object]:
    tasks = tasks_of(manifest := new_manifest(simulation, simulation.sensors.values(), None))
    with tempfile.TemporaryDirectory() as scratch:
        folders = (Path(scratch, str(number)) for number in itertools.count())
        alone_s, written_s = times_in_turn(
            lambda: deque(simulation.samples(), 0),
            lambda: deque(write_tasks(simulation, FileTracker(next(folders), manifest), tasks), 0),
            rounds=3,
        )
        figures = {f"Writing over capturing, {name}": written_s / alone_s}
        if name == "a vlp16":
            (whole_s,) = times_in_turn(
                lambda: sensorscape.record(simulation, next(folders)), rounds=3
            )
            figures["  with its report, times real time"] = _DURATION_S / whole_s
    return figures
