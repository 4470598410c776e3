"""The CSV file of a sensor that gives a few numbers a sample."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..poses import matrices_of, quaternions_of
from ..samples import Reading

_POSE = ("x", "y", "z", "qx", "qy", "qz", "qw")


def table_line(reading: Reading, with_titles: bool) -> str:
    pose = reading.world_from_sensor
    place = dict(zip(_POSE, (*pose[:3, 3], *quaternions_of(pose[None])[0]), strict=True))
    values = {name: v for name, v in reading.items() if name != "world_from_sensor"} | place
    titles = ",".join(re.sub(r'[\s,"]', "_", name) for name in values) + "\n" if with_titles else ""
    return titles + ",".join(f"{value.item() + 0.0:.13g}" for value in values.values()) + "\n"


def read_table(path: Path, rows: int) -> dict[str, np.ndarray]:
    try:
        titles, *lines = path.read_text("utf-8-sig").splitlines()
        columns = np.loadtxt(lines, delimiter=",", ndmin=2).T if lines else np.zeros(0)
        table = dict(zip(titles.split(","), columns, strict=True))
        if len(lines) != rows or not {"time_s", *_POSE} <= table.keys():
            raise ValueError
    except FileNotFoundError:
        raise InputError(f"{path}: is missing. Repeat its 'run' to add it.") from None
    except (OSError, ValueError):
        raise InputError(f"{path}: is damaged. Delete it and repeat its 'run'.") from None
    return table


def reading_in(table: Mapping[str, np.ndarray], row: int) -> Reading:
    place = np.array([[table[name][row]] for name in _POSE])
    values = {name: column[row] for name, column in table.items() if name not in _POSE}
    return Reading(values | {"world_from_sensor": matrices_of(place[:3], place[3:])[0]})
