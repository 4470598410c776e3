"""Choosing a recording's streams and a format."""

import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..base.errors import InputError, suggest
from ..base.files import StrPath
from ..recording.reader import Recording, Stream, open_recording
from . import FORMATS, POINT_LAYOUTS

_KINDS = {
    "kitti": ("lidar", "camera"),
    "coco": ("camera",),
    "laz": ("lidar",),
}  # the first is needed
_LATEST_START_S = 2e9  # a stamp's seconds have 31 bits


@dataclass
class Job:
    recording: Recording
    streams: list[Stream]
    out: Path
    points: str
    start_time_s: float
    report: Callable[[int, int], None] | None
    samples: int = 0

    def of_kind(self, kind: str) -> list[Stream]:
        return [stream for stream in self.streams if stream.kind == kind]

    def read(self, stream: Stream, index: int) -> Any:
        """A sample that is being exported."""
        self.samples += 1
        if self.report:
            self.report(self.samples, sum(map(len, self.streams)))
        return stream[index]


def export(
    recording: Recording | StrPath,
    to: str,
    out: StrPath,
    sensors: Sequence[str] = (),
    *,
    points: str = "velodyne",
    start_time_s: float = 0.0,
    progress: Callable[[int, int], None] | None = None,
) -> int:
    """Writes the named sensors, or all that the format holds, and gives the number of samples.

    `points` and `start_time_s` are for bags. The output appears whole or not at all.
    """
    for value, known in ((to, FORMATS), (points, POINT_LAYOUTS)):
        if value not in known:
            raise InputError(f"'{value}' is not a known format. {suggest(value, known)}")
    if not 0 <= start_time_s <= _LATEST_START_S:
        raise InputError(f"The start time is {start_time_s:g}. Give 0 to {_LATEST_START_S:g} s.")
    if not isinstance(recording, Recording):
        recording = open_recording(recording)
    if not recording.manifest.get("complete"):
        raise InputError(f"{recording.folder}: is unfinished. Repeat its 'run' first.")
    paths = [sensors] if isinstance(sensors, str) else dict.fromkeys(sensors or recording)
    kinds = _KINDS.get(to, ())
    streams = [s for s in (recording[path] for path in paths) if not kinds or s.kind in kinds]
    job = Job(recording, streams, Path(out), points, start_time_s, progress)
    if kinds and not job.of_kind(kinds[0]):
        raise InputError(f"{recording.folder}: {to} needs a {kinds[0]}. Record or choose one.")
    importlib.import_module(f".{to}", __package__).write(job)
    return job.samples
