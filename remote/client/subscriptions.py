"""Every sample of some sensors, as the time advances."""

import queue
from contextlib import suppress
from typing import Any, Self

from ...sim.base.errors import RemoteError
from ...sim.sensors.buffers import Buffer
from ..protocol import error_from
from .connections import Connection


class Subscription:
    """Gives pairs of a sensor's path and a buffer. Close it after use."""

    def __init__(self, link: Connection, **request: Any) -> None:
        self._dropped: int | None = None  # once it is closed
        self._link, self._number = link, next(link.numbers)
        self._feed = link.feeds[self._number] = queue.SimpleQueue()
        link.call("subscribe", number=self._number, **request)

    @property
    def dropped(self) -> int:
        """How many samples have found the queue full."""
        if self._dropped is None:
            return int(self._link.call("dropped", number=self._number))
        return self._dropped

    def get(self, timeout_s: float | None = None) -> tuple[str, Buffer] | None:
        """The next, or None if none comes in time."""
        try:
            message = self._feed.get(timeout=timeout_s)
        except queue.Empty:
            return None
        if not message or "error" in message:
            self._feed.put(message)  # for whoever asks next
            if message:
                raise error_from(message["error"])
            return None
        self._link.tell("taken", number=self._number)
        return message["sensor"], Buffer(message["sample"], message["index"], message["end_s"])

    def close(self) -> None:
        self._link.feeds.pop(self._number, None)
        self._feed.put({})
        with suppress(RemoteError):
            self._dropped = self.dropped
            self._link.tell("unsubscribe", number=self._number)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> tuple[str, Buffer]:
        if (found := self.get()) is None:
            raise StopIteration
        return found

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
