"""Running a simulation into a folder."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from ..files import StrPath
from ..sensors import Sensor
from ..sensors.readings import ReadingSensor
from ..simulation import Simulation
from . import layout
from .destination import check_destination, remove_recording
from .manifests import complete, new_manifest, write_manifest
from .trajectories import write_trajectory
from .writing import SampleWriter


@dataclass(frozen=True)
class Progress:
    samples_written: int
    samples_kept: int
    samples_total: int

    @property
    def samples_done(self) -> int:
        return self.samples_written + self.samples_kept


def record(
    simulation: Simulation, folder: StrPath, *, inputs: str | None = None, overwrite: bool = False
) -> Progress:
    """Writes the whole recording. See `record_in_steps` for the arguments."""
    for progress in record_in_steps(simulation, folder, inputs=inputs, overwrite=overwrite):
        last = progress
    return last


def record_in_steps(
    simulation: Simulation, folder: StrPath, *, inputs: str | None = None, overwrite: bool = False
) -> Iterator[Progress]:
    """Writes a recording, yielding after each sample. Stopping early leaves whole files only.

    `inputs` identifies all that went into the simulation. A folder with a recording of the same
    inputs keeps its samples and gains the missing ones. With `overwrite`, any earlier recording
    is replaced. A folder with anything else is refused.
    """
    folder = Path(folder)
    if not simulation.sensors:
        raise InputError("There is no sensor to record. Add a rig with a sensor.")
    check_destination(folder, inputs, overwrite)
    simulation.world.snapshot(0.0)  # a scene that cannot be read must leave the folder alone
    if overwrite:
        remove_recording(folder)
    manifest = new_manifest(simulation, simulation.sensors.values(), inputs)
    write_manifest(folder, manifest)
    _write_trajectories(simulation, folder)
    yield from write_samples(simulation, folder)
    complete(simulation, folder, manifest)


def write_samples(simulation: Simulation, folder: Path) -> Iterator[Progress]:
    """Those that are missing. Each is written while the next is taken, and none is dropped."""
    written = kept = 0
    total = sum(s.count(simulation.scenario.duration_s) for s in simulation.sensors.values())
    yield Progress(written, kept, total)
    writer = SampleWriter(folder)
    try:
        for sensor, index in simulation.schedule():
            is_kept = _is_written(folder, sensor, index)
            if not is_kept:
                writer.write(sensor.path, index, sensor.sample(index))
            written, kept = written + (not is_kept), kept + is_kept
            yield Progress(written, kept, total)
    finally:
        writer.close(keep_tables=written + kept == total)


def _write_trajectories(simulation: Simulation, folder: Path) -> None:
    duration_s = simulation.scenario.duration_s
    ends_s = [sensor.end_s(sensor.count(duration_s) - 1) for sensor in simulation.sensors.values()]
    for rig, motion in simulation.rigs.items():
        path = folder / layout.folder_of(rig) / layout.TRAJECTORY
        write_trajectory(path, motion, max(duration_s, *ends_s))


def _is_written(folder: Path, sensor: Sensor, index: int) -> bool:
    if isinstance(sensor, ReadingSensor):
        return (folder / layout.table_file(sensor.path)).is_file()
    suffixes = [".npz", ".png"] if sensor.describe().get("color_device") else [".npz"]
    return all((folder / layout.sample_file(sensor.path, index, s)).is_file() for s in suffixes)
