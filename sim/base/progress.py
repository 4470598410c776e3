"""Progress on standard error: one line that updates on a terminal, a few lines in a log."""

import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TextIO

from .timers import repeating

_SECONDS_BETWEEN_LOG_LINES = 10
_QUIET_S_ON_TERMINAL = 1.5  # after which the present stage is shown
_BAR_WIDTH = 16
_UNITS = ((86_400, "days"), (3600, "h"), (60, "min"), (1, "s"))


@dataclass
class Stage:
    """A part of a command's work, which is shown if it takes long."""

    title: str
    share: float = 0.0  # the fraction that is done, if that is known
    started: float = field(default_factory=time.monotonic)
    text: Callable[[], str] | None = None  # that of a `ProgressLine`, which is shown instead

    def __str__(self) -> str:
        if text := self.text:
            return text()
        percent = f", {100 * self.share:.0f} %" * (0 < self.share < 1)
        return f"{self.title}{percent}, {duration_text(time.monotonic() - self.started)}"


class _Console:
    """Standard error, whose last line a terminal can overwrite."""

    def __init__(self) -> None:
        self.written_at, self._has_open_line = time.monotonic(), False
        self._lock = threading.RLock()

    def print_line(self, text: str, stream: TextIO | None = None) -> None:
        with self._lock:
            self.end_line(stream)
            print(text, file=stream or sys.stderr, flush=True)
            self.written_at = time.monotonic()

    def update_line(self, text: str) -> None:
        if not sys.stderr.isatty():
            return self.print_line(text)
        with self._lock:
            width = shutil.get_terminal_size().columns - 1  # a wrapped line cannot be overwritten
            print(f"\r{text[-width:]:{width}}", end="", file=sys.stderr, flush=True)
            self.written_at, self._has_open_line = time.monotonic(), True

    def end_line(self, stream: TextIO | None = None) -> None:
        with self._lock:
            if self._has_open_line and (stream or sys.stderr).isatty():
                print(file=stream or sys.stderr, flush=True)
                self._has_open_line = False


_console = _Console()
_stages: list[Stage] = []  # the main thread's, from the outermost; empty outside a command

print_line = _console.print_line


def announce(step: str) -> None:
    """Prints the title of a step that is about to start."""
    print_line(step)


@contextmanager
def showing_stages(title: str) -> Iterator[None]:
    """Shows the innermost `stage`, or else this title, whenever nothing else has been shown."""

    def show_if_quiet() -> None:
        quiet_s = _QUIET_S_ON_TERMINAL if sys.stderr.isatty() else _SECONDS_BETWEEN_LOG_LINES + 1
        if time.monotonic() - _console.written_at >= quiet_s:
            _console.update_line(str(_stages[-1]))

    _stages.append(Stage(title))
    _console.written_at = time.monotonic()
    try:
        with repeating(show_if_quiet, 0.25):
            yield
    finally:
        _stages.clear()
        _console.end_line()


@contextmanager
def stage(title: str, is_detail: bool = False) -> Iterator[None]:
    """Names what a command does within the block. A detail is added to the present title."""
    if not (outer := current_stage()):
        yield
        return
    depth = len(_stages)
    _stages.append(Stage(f"{outer.title}: {title[:1].lower()}{title[1:]}" if is_detail else title))
    try:
        yield
    finally:
        del _stages[depth:]


def current_stage() -> Stage | None:
    """Returns the innermost stage, on the main thread of a command."""
    is_main = threading.current_thread() is threading.main_thread()
    return _stages[-1] if _stages and is_main else None


def duration_text(seconds: float) -> str:
    """Returns a duration in the largest unit of which it has at least two, such as "3 min"."""
    unit_s, unit = next(pair for pair in _UNITS if seconds >= 2 * pair[0] or pair[0] == 1)
    return f"{seconds / unit_s:,.0f} {unit}"


class ProgressLine:
    """Shows how many of some items are done, with the time spent and the time left."""

    def __init__(self, label: str, noun: str = "samples") -> None:
        self.noun = noun
        self._label = label
        self._first: tuple[float, int] | None = None  # the time and count of the first call
        self._shown_at = -float("inf")
        self._on_terminal = sys.stderr.isatty()
        self._pending, self._lock = "", threading.RLock()
        self._timer: threading.Timer | None = None

    def show(self, done: int, total: int) -> None:
        now = time.monotonic()
        started, done_before = self._first = self._first or (now, done)

        def text() -> str:
            spent = duration_text(time.monotonic() - started)
            line = f"{self._label}: {done:,} of {total:,} {self.noun}, {spent}"
            if done_before < done < total:
                left_s = (now - started) * (total - done) / (done - done_before)
                line += f", {duration_text(left_s)} left"
            bar = ("#" * (_BAR_WIDTH * done // max(total, 1))).ljust(_BAR_WIDTH)
            return f"[{bar}] {line}" if self._on_terminal else line

        if shown := current_stage():  # so that the time runs on while one item takes long
            shown.text = text if done < total else None
        pause_s = 0.1 if self._on_terminal else _SECONDS_BETWEEN_LOG_LINES
        with self._lock:
            self._pending = text()
            if done >= total or now - self._shown_at >= pause_s:
                self._flush()
            elif not (self._timer and self._timer.is_alive()):  # the next sample may take long
                self._timer = threading.Timer(self._shown_at + pause_s - now, self._flush)
                self._timer.start()

    def close(self) -> None:
        with self._lock:
            self._pending = ""
        if self._timer:
            self._timer.cancel()
        _console.end_line()

    def _flush(self) -> None:
        with self._lock:
            if self._pending:
                _console.update_line(self._pending)
                self._pending, self._shown_at = "", time.monotonic()
