"""Reads files within limits of size, and writes them atomically: whole or not at all."""

import glob
import hashlib
import json
import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from .drafts import draft_in, remove_abandoned_drafts
from .errors import InputError, OutputError
from .interrupts import uninterrupted

StrPath = str | os.PathLike[str]

_HELD_FILE_ERRORS = (5, 32, 145)  # Windows: access denied, sharing violation, folder not empty


def existing_matches(pattern: str, ignored_endings: tuple[str, ...] = ()) -> list[Path]:
    """Returns the paths that match a glob pattern. A path that exists is taken literally."""
    if os.path.exists(path := Path(pattern).absolute()):  # noqa: PTH110  (it never raises)
        return [path]
    folder = next(filter(os.path.isdir, path.parents), path.parent)
    below = str(path.relative_to(folder))
    names = sorted(glob.glob(below, root_dir=folder, recursive=True))  # noqa: PTH207
    return [folder / name for name in names if not name.lower().endswith(ignored_endings)]


def read_bytes(path: Path, max_bytes: int) -> bytes:
    """Returns a file's bytes. Raises `InputError` if it is unreadable or over `max_bytes`."""
    try:
        with path.open("rb") as stream:
            size = os.fstat(stream.fileno()).st_size  # 0 for a pipe
            data = b"" if size > max_bytes else stream.read(size or max_bytes + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error
    if max(size, len(data)) > max_bytes:
        raise InputError(
            f"{path}: is larger than the limit of {max_bytes >> 20} MB for such a file. "
            "Check that it is the right one."
        )
    return data


def read_text(path: Path, max_bytes: int) -> str:
    """Returns the text of a UTF-8 or UTF-16 file, with plain newlines and no byte-order mark."""
    data = read_bytes(path, max_bytes)
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: is not UTF-8 text. Save the file with the UTF-8 encoding."
        ) from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """Yields a stream whose bytes appear at `path` only if the block ends without an error."""
    with whole_path(path) as draft, draft.open("x+b") as stream:
        yield stream


@contextmanager
def whole_path(path: Path) -> Iterator[Path]:
    """Works like `whole_file`, but yields the name of a file to write in the same folder."""
    try:
        with draft_in(path.parent) as draft:
            yield draft
            with uninterrupted():
                when_released(draft.replace, path)
    except OSError as error:
        raise write_failure(path, error) from error


@contextmanager
def whole_folder(folder: Path, replace: bool = False, merge: bool = False) -> Iterator[Path]:
    """Yields a draft folder whose files move to `folder` if the block ends without an error.

    `folder` must be new or empty, unless its files are to be removed (`replace`), or kept
    wherever the draft has no file of the same name (`merge`).
    """
    (check_output_folder if replace or merge else check_new_folder)(folder)
    folder = folder.resolve()
    try:
        remove_abandoned_drafts(folder.parent)  # even from a large folder, as they may be huge
        with draft_in(folder.parent) as draft:
            draft.mkdir()
            yield draft
            with uninterrupted():
                if replace and folder.exists():
                    when_released(shutil.rmtree, folder)
                _move_into(draft, folder)
    except OSError as error:
        raise write_failure(folder, error) from error


def _move_into(source: Path, target: Path) -> None:
    if source.is_dir() and target.is_dir():  # it stays, as it may be somebody's working directory
        for entry in list(source.iterdir()):
            _move_into(entry, target / entry.name)
    elif target.exists():
        when_released(source.replace, target)
    else:
        when_released(shutil.move, source, target)  # `target` may lie on another file system


def when_released(change: Callable[..., object], *paths: Path) -> None:
    """Moves or removes files. Windows refuses while a virus scanner reads one, so this waits."""
    for pause_s in (0.01, 0.03, 0.1, 0.3, 0.5, 1, 1, 2, None):
        try:
            change(*paths)
            return
        except OSError as error:
            if pause_s is None or getattr(error, "winerror", 0) not in _HELD_FILE_ERRORS:
                raise
            time.sleep(pause_s)


def write_failure(path: Path, error: OSError) -> OutputError:
    """Returns the error to raise when writing to `path` has failed."""
    if getattr(error, "winerror", 0) in _HELD_FILE_ERRORS:
        return OutputError(
            f"{path}: cannot be written ({error.strerror}). Close any program that has it open, "
            "or choose a place that you may write to."
        )
    return OutputError(
        f"{path}: cannot be written ({error.strerror or error}). "
        "Free some space, or choose a place that you may write to."
    )


def write_whole(path: Path, content: bytes | str) -> None:
    """Writes a file atomically, and makes its folder if needed. Text is written as UTF-8."""
    with whole_file(path) as stream:
        stream.write(content.encode() if isinstance(content, str) else content)


def check_output_file(path: Path, suffixes: tuple[str, ...]) -> None:
    """Raises `InputError` for a path that cannot be written, before any work is spent on it."""
    if path.suffix.lower() not in suffixes:
        raise InputError(
            f"{path}: has an ending that is not supported. Use {' or '.join(suffixes)}."
        )
    if path.is_dir():
        raise InputError(f"{path}: is a folder. Give the name of a file to write.")
    check_output_folder(path.parent)


def check_new_folder(folder: Path) -> None:
    """Raises `InputError` unless the folder is new or empty, and can be written to."""
    check_output_folder(folder)
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder}: holds other files. Choose a new or empty folder.")


def check_output_folder(folder: Path) -> None:
    """Raises `InputError` unless the folder can be made or written to."""
    existing = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    if not existing.is_dir():
        raise InputError(f"{existing}: is a file, where a folder is needed. Choose another place.")
    if not os.access(existing, os.W_OK):
        raise InputError(f"{existing}: may not be written to. Choose another place.")


def free_bytes(folder: Path) -> float:
    """Returns the free space for a folder that need not exist yet."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    usage = shutil.disk_usage(existing)
    return usage.free if usage.total else float("inf")  # some network file systems do not say


def content_digest(path: Path) -> str:
    """Returns the SHA-256 of a file's bytes, in hexadecimal."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
