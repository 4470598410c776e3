"""Keeping Blender's chatter off standard output, which may be a caller's JSON."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_kept: list[int] = []


@contextmanager
def silenced_stdout() -> Iterator[None]:
    """Blender prints from C, so it is the file descriptor that is redirected."""
    _flush()
    try:
        kept = os.dup(1)
    except OSError:  # started without a console
        yield
        return
    _kept.append(kept)
    try:
        discard_stdout()
        yield
    finally:
        _flush()
        os.dup2(_kept.pop(), 1)
        os.close(kept)


def print_past_silence(line: str) -> None:
    os.write(_kept[0] if _kept else 1, f"{line}\n".encode())


def discard_stdout() -> None:
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.close(nowhere)


def _flush() -> None:
    if sys.stdout:
        sys.stdout.flush()
    ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).fflush(None)
