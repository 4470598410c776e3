"""Running a simulation into a folder."""

import json
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from ..errors import InputError
from ..files import StrPath, whole_file, write_whole
from ..sensors import Sensor
from ..sensors.readings import ReadingSensor
from ..settings.tables import to_table, with_paths
from ..simulation import Simulation
from ..version import VERSION
from . import layout
from .archives import write_npz
from .destination import check_destination, remove_recording
from .overview import draw_overview
from .png import encode_png
from .reader import open_recording
from .reading_tables import table_line
from .report import write_report
from .trajectories import write_trajectory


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
    manifest = _manifest(simulation, inputs)
    _write_manifest(folder, manifest)
    _write_trajectories(simulation, folder)

    written = kept = 0
    total = sum(facts["samples"] for facts in manifest["sensors"].values())
    yield Progress(written, kept, total)
    with ExitStack() as unfinished:
        tables: dict[Sensor, BinaryIO] = {}
        for sensor, index in simulation.schedule():
            is_kept = _is_written(folder, sensor, index)
            if not is_kept and isinstance(sensor, ReadingSensor):
                if sensor not in tables:
                    path = folder / layout.table_file(sensor.path)
                    tables[sensor] = unfinished.enter_context(whole_file(path))
                tables[sensor].write(table_line(sensor.sample(index), index == 0).encode())
            elif not is_kept:
                _write_sample(folder, sensor, index)
            written, kept = written + (not is_kept), kept + is_kept
            yield Progress(written, kept, total)

    recording = open_recording(folder)
    tracks = [recording.trajectory(rig).matrices[:, :2, 3] for rig in recording.rigs]
    picture, bounds_m = draw_overview(simulation, tracks)
    write_whole(folder / layout.OVERVIEW, encode_png(picture))
    manifest |= {"classes": dict(simulation.world.classes), "overview_m": bounds_m.tolist()}
    _write_manifest(folder, manifest)
    write_report(open_recording(folder))
    _write_manifest(folder, manifest | {"complete": True})


def _manifest(simulation: Simulation, inputs: str | None) -> dict[str, Any]:
    scenario, backend = simulation.scenario, simulation.surroundings.backend
    return {
        "format": layout.FORMAT,
        "format_version": layout.FORMAT_VERSION,
        "sensorscape": VERSION,
        "complete": False,
        "inputs": inputs,
        "backend": backend.name,
        "device": backend.device,
        "georeference": simulation.world.georeference.to_json(),
        "classes": dict(simulation.world.classes),
        "rigs": list(simulation.rigs),
        "sensors": {
            path: {
                "kind": sensor.kind,
                **_place_of(sensor),
                "rate_hz": sensor.settings.rate_hz,
                "samples": sensor.count(scenario.duration_s),
                **sensor.describe(),
            }
            for path, sensor in simulation.sensors.items()
        },
        # Recordings get shared, and the folders of this machine mean nothing elsewhere.
        "settings": to_table(with_paths(scenario, lambda path: Path(path).name or path)),
    }


def _place_of(sensor: Sensor) -> dict[str, str]:
    if isinstance(sensor, ReadingSensor):
        return {"table": layout.table_file(sensor.path).as_posix()}
    return {"folder": layout.folder_of(sensor.path).as_posix()}


def _write_manifest(folder: Path, manifest: dict[str, Any]) -> None:
    write_whole(folder / layout.MANIFEST, json.dumps(manifest, indent=2) + "\n")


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


def _write_sample(folder: Path, sensor: Sensor, index: int) -> None:
    arrays = dict(sensor.sample(index))
    path = folder / layout.sample_file(sensor.path, index)
    if (color := arrays.pop("color", None)) is not None:
        write_whole(path.with_suffix(".png"), encode_png(color))
    write_npz(path, arrays)
