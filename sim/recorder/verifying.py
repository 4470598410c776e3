"""Checks a recording against its manifest and its checksums."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..base.errors import OutputError
from ..base.files import StrPath
from ..recording import layout
from ..recording.file_tracker import FileTracker
from ..recording.lost_manifests import substitute_manifest
from ..recording.reader import open_recording
from ..recording.tasks import tasks_of
from . import datasets


@dataclass(frozen=True)
class Verdict:
    """The result of `verify`. It is true if the recording is finished and no file is faulty.

    Attributes:
        files: The number of files that were checked.
        missing: The files that are missing, relative to the folder.
        damaged: The files that do not match their checksums or cannot be read.
        is_finished: Whether the run that wrote the recording has reached its end.
    """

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
    """Reads every file of a recording, and compares it with its checksum.

    If the folder may be written to, the damaged files are noted there. Repeating the run then
    writes them again.

    Args:
        folder: The folder of a recording, or of a dataset of variations.

    Returns:
        The files that are missing or damaged.

    Raises:
        InputError: The folder is not a recording, or its manifest cannot be read.
    """
    folder = Path(folder)
    if (index := datasets.read_index(folder)) is None:
        return _verify_recording(folder)
    missing = [name for name in (datasets.TABLE, datasets.SHEET) if not (folder / name).is_file()]
    files, damaged, is_finished = 0, [], not missing
    for name in (entry["folder"] for entry in index.recordings):
        verdict = Verdict(1, [layout.MANIFEST], [], False)
        if (folder / name / layout.MANIFEST).is_file():
            is_lost = substitute_manifest(folder / name)
            verdict = Verdict(1, [], [layout.MANIFEST], False)
            verdict = verdict if is_lost else _verify_recording(folder / name)
        files, is_finished = files + verdict.files, is_finished and verdict.is_finished
        missing += [f"{name}/{inner}" for inner in verdict.missing]
        damaged += [f"{name}/{inner}" for inner in verdict.damaged]
    return Verdict(files, missing, damaged, is_finished)


def _verify_recording(folder: Path) -> Verdict:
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
            tracker.mark_damaged(damaged)
    missing = sorted(set(faulty) - set(damaged))
    return Verdict(len(names), missing, damaged, bool(manifest.get("complete")))
