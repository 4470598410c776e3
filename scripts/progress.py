"""Progress on standard error: one line that updates on a terminal, a few lines in a log."""

import sys
import time

_SECONDS_BETWEEN_LOG_LINES = 10


def announce(step: str) -> None:
    print(step, file=sys.stderr, flush=True)


class ProgressLine:
    def __init__(self, label: str, noun: str = "samples") -> None:
        self._noun = noun
        self._label = label
        self._started = time.monotonic()
        self._shown = -float("inf")
        self._on_terminal = sys.stderr.isatty()

    def show(self, done: int, total: int) -> None:
        now = time.monotonic()
        pause = 0.1 if self._on_terminal else _SECONDS_BETWEEN_LOG_LINES
        if done < total and now - self._shown < pause:
            return
        self._shown = now
        line = f"{self._label}: {done:,} of {total:,} {self._noun}, {now - self._started:.0f} s"
        if self._on_terminal:
            print(f"\r{line}", end="", file=sys.stderr, flush=True)
        else:
            announce(line)

    def close(self) -> None:
        if self._on_terminal and self._shown > 0:
            print(file=sys.stderr)
