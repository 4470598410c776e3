"""Writes and reads the CSV file of a sensor that gives readings."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from ..base.errors import InputError, OutputError
from ..geometry.poses import matrices_of, quaternions_of
from ..samples.types import Reading

POSE_COLUMNS = ("x", "y", "z", "qx", "qy", "qz", "qw")


def table_line(reading: Reading, with_titles: bool) -> str:
    pose = reading.world_from_sensor
    place = dict(zip(POSE_COLUMNS, (*pose[:3, 3], *quaternions_of(pose[None])[0]), strict=True))
    values = {name: v for name, v in reading.items() if name != "world_from_sensor"} | place
    titles = ",".join(re.sub(r'[\s,"]', "_", name) for name in values) + "\n" if with_titles else ""
    return titles + ",".join(f"{value.item() + 0.0:.13g}" for value in values.values()) + "\n"


def check_columns(reading: Reading, titles: list[str], path: Path) -> None:
    if list(reading) != titles or any(reading[name].size != 1 for name in reading.measured):
        raise OutputError(
            f"{path}: a filter or a plug-in gave the reading at {reading.time_s:g} s other columns "
            "than the first, or an array. Give each reading the same single numbers."
        )
    for name in reading.keys() & POSE_COLUMNS:
        raise OutputError(f"{path}: the column '{name}' holds the pose. Rename the value.")


def table_text(readings: Sequence[Reading], path: Path) -> str:
    for reading in readings:
        check_columns(reading, list(readings[0]), path)
    return "".join(table_line(reading, not row) for row, reading in enumerate(readings))


def read_table(path: Path, rows: int) -> dict[str, np.ndarray]:
    try:
        with path.open(encoding="utf-8-sig") as stream:  # line by line, as it may be huge
            titles, first = stream.readline().rstrip("\n"), stream.readline()
            lines = chain([first], stream)
            columns = np.loadtxt(lines, delimiter=",", ndmin=2).T if first else np.zeros(0)
        table = dict(zip(titles.split(","), columns, strict=True))
        if columns.shape[1] != rows or not {"time_s", *POSE_COLUMNS} <= table.keys():
            raise ValueError
    except FileNotFoundError:
        raise InputError(f"{path}: is missing. Repeat its 'run' to add it.") from None
    except (OSError, ValueError):
        raise InputError(f"{path}: is damaged. Repeat its 'run', after 'verify'.") from None
    return table


def reading_at(table: Mapping[str, np.ndarray], row: int) -> Reading:
    pose = np.array([[table[name][row]] for name in POSE_COLUMNS])
    values = {name: column[row] for name, column in table.items() if name not in POSE_COLUMNS}
    return Reading(values | {"world_from_sensor": matrices_of(pose[:3], pose[3:])[0]})
