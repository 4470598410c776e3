"""Calls a function at intervals, while the main thread may be busy."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def repeating(action: Callable[[], object], interval_s: float) -> Iterator[None]:
    """Calls `action` on another thread after each interval, until the block ends."""

    def repeat() -> None:
        while not has_ended.wait(interval_s):
            action()

    has_ended, thread = threading.Event(), threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        has_ended.set()
        thread.join()
