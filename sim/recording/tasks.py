"""Splits a recording into tasks. They depend only on its manifest, so all workers agree."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from . import layout

Shard = tuple[int, int]  # its number from 0, and how many there are
WHOLE: Shard = (0, 1)

_TASKS_PER_SENSOR = 64
_FILES_PER_TASK, _ROWS_PER_TASK = (1, 32), (50, 5000)  # the least and the most


class Task(NamedTuple):
    sensor: str
    first: int
    end: int

    @property
    def indices(self) -> range:
        return range(self.first, self.end)

    def __str__(self) -> str:
        return f"{self.sensor}, samples {self.first} to {self.end - 1}"


def tasks_of(manifest: Mapping[str, Any], shard: Shard = WHOLE) -> list[Task]:
    """Returns a shard's tasks in the order of time.

    A shard gets consecutive samples of each sensor, so that it has to load little of the scene.
    """
    tasks = []
    for sensor_number, (path, facts) in enumerate(manifest["sensors"].items()):
        least, most = _ROWS_PER_TASK if "table" in facts else _FILES_PER_TASK
        count = facts["samples"]
        firsts = range(0, count, min(max(count // _TASKS_PER_SENSOR, least), most))
        for number, first in enumerate(firsts):
            offset = sensor_number if len(firsts) < shard[1] else 0
            if (number * shard[1] // len(firsts) + offset) % shard[1] == shard[0]:
                tasks.append(Task(path, first, min(first + firsts.step, count)))
    return sorted(tasks, key=lambda t: t.first / manifest["sensors"][t.sensor]["rate_hz"])


def sample_names(manifest: Mapping[str, Any], sensor: str, index: int) -> list[str]:
    """Returns the files of a sweep or a frame, relative to the recording."""
    has_color = manifest["sensors"][sensor].get("color_device")
    suffixes = (".npz", ".png") if has_color else (".npz",)
    return [layout.sample_file(sensor, index, suffix).as_posix() for suffix in suffixes]
