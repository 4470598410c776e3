"""Waking the main thread."""

import queue
from contextlib import suppress


class Wakeup:
    """Any thread rings, and one waits. It wakes sooner than `threading.Event`."""

    def __init__(self) -> None:
        self._rings: queue.SimpleQueue[None] = queue.SimpleQueue()

    def ring(self) -> None:
        if self._rings.empty():
            self._rings.put(None)

    def wait(self, timeout_s: float) -> bool:
        """Whether it has rung since the last wait."""
        with suppress(queue.Empty):
            self._rings.get(timeout=timeout_s)
            return True
        return False
