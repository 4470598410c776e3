"""Progress on standard error: one line that updates on a terminal, a few lines in a log."""

import sys
import threading
import time

_SECONDS_BETWEEN_LOG_LINES = 10
_BAR_WIDTH = 16
_UNITS = ((86_400, "days"), (3600, "h"), (60, "min"), (1, "s"))


def announce(step: str) -> None:
    """Prints the title of a step that is about to start."""
    print(step, file=sys.stderr, flush=True)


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
        line = f"{self._label}: {done:,} of {total:,} {self.noun}, {duration_text(now - started)}"
        if done_before < done < total:
            left_s = (now - started) * (total - done) / (done - done_before)
            line += f", {duration_text(left_s)} left"
        bar = ("#" * (_BAR_WIDTH * done // max(total, 1))).ljust(_BAR_WIDTH)
        pause_s = 0.1 if self._on_terminal else _SECONDS_BETWEEN_LOG_LINES
        with self._lock:
            self._pending = f"\r[{bar}] {line:57}" if self._on_terminal else f"{line}\n"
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
        if self._on_terminal and self._shown_at > 0:
            print(file=sys.stderr)

    def _flush(self) -> None:
        with self._lock:
            if self._pending:
                print(self._pending, end="", file=sys.stderr, flush=True)
                self._pending, self._shown_at = "", time.monotonic()
