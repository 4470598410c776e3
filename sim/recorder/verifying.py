"""Checking a recording against its manifest and its checksums."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..base.errors import OutputError
from ..base.files import StrPath
from ..recording import layout
from ..recording.file_tracker import FileTracker
from ..recording.reader import open_recording
from ..recording.tasks import tasks_of
from . import datasets


@dataclass(frozen=True)
class Verdict:
    files: int
    missing: list[str]
    damaged: list[str]
    is_finished: bool

    def __bool__(self) -> bool:
        return self.is_finished and not self.missing and not self.damaged

    def __str__(self) -> str:
        counts = f"Files missing: {len(self.missing):,}. Damaged: {len(self.damaged):,}."
        return "It is whole." if self else f"{counts} Repeat its 'run' to complete it."


def verify(folder: StrPath) -> Verdict:
    """Reads every file. It notes the damaged ones for the next run, if it may write there."""
    folder = Path(folder)
    if (index := datasets.read_index(folder)) is None:
        return _of_recording(folder)
    missing = [name for name in (datasets.TABLE, datasets.SHEET) if not (folder / name).is_file()]
    files, damaged, is_finished = 0, [], not missing
    for name in (entry["folder"] for entry in index.recordings):
        is_begun = (folder / name / layout.MANIFEST).is_file()
        own = _of_recording(folder / name) if is_begun else Verdict(1, [layout.MANIFEST], [], False)
        files, is_finished = files + own.files, is_finished and own.is_finished
        missing += [f"{name}/{inner}" for inner in own.missing]
        damaged += [f"{name}/{inner}" for inner in own.damaged]
    return Verdict(files, missing, damaged, is_finished)


def _of_recording(folder: Path) -> Verdict:
    tracker = FileTracker(folder, manifest := open_recording(folder).manifest, is_thorough=True)
    faulty = [layout.CHECKSUMS] if tracker.lacks_checksums() else []
    faulty += [layout.MANIFEST] if tracker.has_altered_manifest() else []
    for task in tasks_of(manifest):
        tracker.read_receipt(task)
    names = list(tracker.names())
    faulty += [name for name in names if not tracker.checksum(name)]
    damaged = [name for name in faulty if (folder / name).exists()]
    if damaged:
        with suppress(OutputError):
            tracker.suspect(damaged)
    missing = sorted(set(faulty) - set(damaged))
    return Verdict(len(names), missing, damaged, bool(manifest.get("complete")))
