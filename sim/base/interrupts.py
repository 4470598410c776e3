"""Makes Ctrl+C and SIGTERM stop a job, wherever they land.

Blender prints an exception from a handler or a driver and carries on, and so do other libraries
that call Python from C. So an interrupt is remembered, and is raised again until the job has ended.
"""

import _thread
import io
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr
from functools import partial
from sys import exception
from traceback import walk_stack
from types import FrameType

from .timers import repeating

SIGNALS = (signal.SIGINT, signal.SIGTERM)
_REPEAT_S = 0.1

# Held while finished files move into place. Whoever ends the process by force takes it first.
moving_files = threading.RLock()
_blocks: list["_Block"] = []  # those that are open, from the outermost


class _Interrupt(KeyboardInterrupt):
    """A plain `KeyboardInterrupt` within any `exec` would make Python end by the signal."""


class _Block:
    """The state of one `interruptible` block."""

    def __init__(self) -> None:
        self.is_interrupted = self.is_deferring = False
        self.after_interrupt = ExitStack()

    def handle(self, number: int, frame: FrameType | None) -> None:
        if not self.is_interrupted:
            self.is_interrupted = True
            self.after_interrupt.enter_context(redirect_stderr(io.StringIO()))  # the tracebacks
            send_again = partial(_thread.interrupt_main, signal.Signals(number))
            self.after_interrupt.enter_context(repeating(send_again, _REPEAT_S))
        # Cleaning up is never cut short, and neither is an import: a half-loaded bpy crashes.
        if not (self.is_deferring or exception() or _is_importing(frame)):
            raise _Interrupt


@contextmanager
def interruptible() -> Iterator[None]:
    """Ends with `KeyboardInterrupt` if a signal that raises one arrives within the block.

    Signals that the program ignores or handles itself are left alone.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    raise_if_interrupted()
    block, raising = _Block(), (signal.default_int_handler, *(outer.handle for outer in _blocks))
    try:
        with ExitStack() as restore:
            _blocks.append(block)
            restore.callback(_blocks.remove, block)
            for number in (number for number in SIGNALS if signal.getsignal(number) in raising):
                restore.callback(signal.signal, number, signal.signal(number, block.handle))
            restore.enter_context(block.after_interrupt)
            try:
                yield
            finally:
                block.is_deferring = True
    except (Exception, _Interrupt):  # an operator or an import turns it into another error
        if not block.is_interrupted:
            raise
    if block.is_interrupted:
        raise KeyboardInterrupt


def raise_if_interrupted() -> None:
    """Raises a dropped interrupt on the main thread. Call it before keeping a result."""
    if (block := _current_block()) and block.is_interrupted:
        raise _Interrupt


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Runs the block whole, or not at all if the job has been interrupted."""
    if not (block := _current_block()):
        yield
        return
    was_deferring, block.is_deferring = block.is_deferring, True
    try:
        with moving_files:
            raise_if_interrupted()
            yield
    finally:
        block.is_deferring = was_deferring


def _is_importing(frame: FrameType | None) -> bool:
    names = (caller.f_code.co_filename for caller, _ in walk_stack(frame))
    return "<frozen importlib._bootstrap>" in names


def _current_block() -> _Block | None:
    is_main = threading.current_thread() is threading.main_thread()
    return _blocks[-1] if _blocks and is_main else None
