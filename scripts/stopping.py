"""How the command line's process takes Ctrl+C and SIGTERM."""

import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from ..sim.base.interrupts import SIGNALS, interruptible, moving_files

_GRACE_S = 5.0


@contextmanager
def stopped_by_signals() -> Iterator[None]:
    """Makes both signals raise `KeyboardInterrupt`, so that unfinished files are removed."""
    with ExitStack() as restore:
        for number in SIGNALS:
            if (before := signal.getsignal(number)) is not signal.SIG_IGN:
                restore.callback(signal.signal, number, before or signal.SIG_DFL)
                signal.signal(number, signal.default_int_handler)
        with interruptible():
            yield


@contextmanager
def exiting_when_stuck(report: Callable[[], int]) -> Iterator[None]:
    """Exits with the status that `report` returns, if the block goes on for long after a signal.

    Python handles no signal during a call into C, and one render can take hours.
    """

    def watch() -> None:
        while (received := receiver.recv(1)) and received[0] not in SIGNALS:
            pass
        if not has_ended.wait(_GRACE_S):
            with moving_files:
                if not has_ended.is_set():
                    os._exit(report())

    (receiver, sender), has_ended = socket.socketpair(), threading.Event()
    sender.setblocking(False)
    thread = threading.Thread(target=watch, name="sensorscape-signals", daemon=True)
    thread.start()
    before = signal.set_wakeup_fd(sender.fileno(), warn_on_full_buffer=False)
    try:
        yield
    finally:
        has_ended.set()
        signal.set_wakeup_fd(before)
        sender.close()
        thread.join()
        receiver.close()
