"""A recording's samples in pieces of work. They follow from its manifest, whoever does them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from . import layout

Shard = tuple[int, int]  # its number from 0, and how many there are
WHOLE: Shard = (0, 1)

_TASKS_A_SENSOR = 64
_FILES_A_TASK, _ROWS_A_TASK = (1, 32), (50, 5000)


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
    """In the order of time. A shard has a stretch of each sensor, so it loads little scenery."""
    tasks = []
    for turn, (path, facts) in enumerate(manifest["sensors"].items()):
        least, most = _ROWS_A_TASK if "table" in facts else _FILES_A_TASK
        count = facts["samples"]
        firsts = range(0, count, min(max(count // _TASKS_A_SENSOR, least), most))
        for number, first in enumerate(firsts):
            offset = turn if len(firsts) < shard[1] else 0
            if (number * shard[1] // len(firsts) + offset) % shard[1] == shard[0]:
                tasks.append(Task(path, first, min(first + firsts.step, count)))
    return sorted(tasks, key=lambda own: own.first / manifest["sensors"][own.sensor]["rate_hz"])


def sample_names(manifest: Mapping[str, Any], sensor: str, index: int) -> list[str]:
    """The files of a sweep or a frame."""
    has_color = manifest["sensors"][sensor].get("color_device")
    suffixes = (".npz", ".png") if has_color else (".npz",)
    return [layout.sample_file(sensor, index, suffix).as_posix() for suffix in suffixes]
