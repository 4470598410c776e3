"""Keeps Blender's messages off standard output, where a caller may expect only JSON."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from functools import cache
from typing import TextIO

from .windows import hidden_console

# Copies of standard output from before each nested redirection. A process has only one.
_saved_descriptors: list[int] = []


@contextmanager
def silenced_stdout() -> Iterator[None]:
    """Discards standard output within the block, including what Blender prints from C."""
    _flush()
    try:
        saved = os.dup(1)
    except OSError:  # started without a console
        yield
        return
    _saved_descriptors.append(saved)
    try:
        discard_stdout()
        with redirect_stdout(_null_stream()):  # the real one may lack the letters of a name
            yield
    finally:
        _flush()
        os.dup2(_saved_descriptors.pop(), 1)
        os.close(saved)


def print_past_silence(line: str) -> None:
    """Prints a line to the real standard output, even within `silenced_stdout`."""
    os.write(_saved_descriptors[0] if _saved_descriptors else 1, f"{line}\n".encode())


def discard_stdout() -> None:
    """Discards standard output from now on."""
    # Python writes to a console of Windows with a call that fails on anything else, such as NUL.
    sink = hidden_console(1) or os.open(os.devnull, os.O_WRONLY)
    os.dup2(sink, 1)
    os.close(sink)


@cache
def _null_stream() -> TextIO:
    """This is never closed, as a logger that is made within `silenced_stdout` keeps it."""
    descriptor = os.open(os.devnull, os.O_WRONLY)
    return os.fdopen(descriptor, "w", encoding="utf-8", errors="replace", closefd=False)


def _flush() -> None:
    if sys.stdout:
        sys.stdout.flush()
    ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).fflush(None)
