"""Encodes and writes samples while the next ones are being computed."""

import os
import queue
import threading
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

from ..base.errors import OutputError
from ..base.files import whole_file, write_failure, write_whole
from ..base.interrupts import raise_if_interrupted
from ..formats.archives import write_npz
from ..formats.png import encode_png
from ..samples.types import Frame, Reading, Sample
from . import layout
from .reading_tables import check_columns, table_line

QUEUE_SIZE = 8
_CACHED_FILES = 4


class SampleWriter:
    """Writes samples in a background thread. The next call raises that thread's first error.

    Sweeps and frames wait in a bounded queue. Readings are small, and go straight into their CSV
    files, which appear on `close`.
    """

    def __init__(self, folder: Path, queue_size: int = QUEUE_SIZE) -> None:
        self._folder = folder
        self._jobs: queue.Queue[Callable[[], None] | None] = queue.Queue(queue_size)
        self._error: BaseException | None = None
        self._recent: deque[Path] = deque(maxlen=_CACHED_FILES)
        self._unfinished = ExitStack()
        self._tables: dict[str, tuple[BinaryIO, list[str]]] = {}
        self._thread = threading.Thread(target=self._work, name="sensorscape-writer", daemon=True)
        self._thread.start()

    @property
    def is_full(self) -> bool:
        return self._jobs.full()

    def write(self, sensor: str, index: int, sample: Sample) -> None:
        """Queues a sample, after waiting for room if the queue is full."""
        raise_if_interrupted()  # the sample may lack the work of an interrupted driver or handler
        self._raise_any_error()
        if isinstance(sample, Reading):
            self._add_row(sensor, sample)
        else:
            path = self._folder / layout.sample_file(sensor, index)
            self._jobs.put(lambda: self._write_file(path, sample))

    def then(self, job: Callable[[], None]) -> None:
        """Runs a job in the background thread, once all earlier samples are written."""
        raise_if_interrupted()
        self._raise_any_error()
        self._jobs.put(job)

    def close(self) -> None:
        """Waits until all samples are written."""
        self._jobs.put(None)
        self._thread.join()
        with self._unfinished:  # an error discards the tables
            self._raise_any_error()

    def _write_file(self, path: Path, sample: Sample) -> None:
        """Writes a sample, and drops earlier files from the operating system's page cache.

        Reusing a few pages of that cache costs far less than always taking new ones.
        """
        if self._recent:
            _uncache(self._recent[-1])  # the first call only starts the write to disk
            _uncache(self._recent[0])
        _write_sample(path, sample)
        self._recent.append(path)

    def _add_row(self, sensor: str, reading: Reading) -> None:
        path, is_first = self._folder / layout.table_file(sensor), sensor not in self._tables
        if is_first:
            self._tables[sensor] = self._unfinished.enter_context(whole_file(path)), list(reading)
        stream, titles = self._tables[sensor]
        check_columns(reading, titles, path)
        try:
            stream.write(table_line(reading, is_first).encode())
        except OSError as error:
            self._error = write_failure(path, error)
            self._raise_any_error()

    def _work(self) -> None:
        has_failed = False
        while job := self._jobs.get():
            try:
                if not has_failed:
                    job()
            except BaseException as error:
                self._error, has_failed = error, True

    def _raise_any_error(self) -> None:
        if self._error:
            raise self._error


def _write_sample(path: Path, sample: Sample) -> None:
    arrays = dict(sample)
    try:
        if isinstance(sample, Frame) and "color" in arrays:
            write_whole(path.with_suffix(".png"), encode_png(arrays.pop("color")))
        write_npz(path, arrays)
    except ValueError as error:
        raise OutputError(
            f"{path}: cannot hold what a filter or a plug-in gave ({error}). Fix that."
        ) from error


def _uncache(path: Path) -> None:
    if hasattr(os, "posix_fadvise"):
        with suppress(OSError), path.open("rb", buffering=0) as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
