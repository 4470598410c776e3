"""The client's end of a subscription to sensors."""

import queue
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from typing import Any

from ...sim.base.errors import RemoteError
from ...sim.sensors.buffers import Buffer
from ..protocol import error_from_json
from .connections import Connection


class Subscription(Iterator[tuple[str, Buffer]], AbstractContextManager["Subscription"]):
    """An iterator over the samples of some sensors, as pairs of a sensor's path and a `Buffer`.

    Get one from `App.subscribe`. Iterating waits for each sample, and raises the same errors as
    `get`. Close the subscription after use, or use it in a `with` statement.
    """

    def __init__(self, connection: Connection, **request: Any) -> None:
        self._dropped_at_close: int | None = None
        self._connection, self._id = connection, next(connection.ids)
        self._messages = connection.subscriptions[self._id] = queue.SimpleQueue()
        connection.call("subscribe", number=self._id, **request)

    @property
    def dropped(self) -> int:
        """The number of samples that the server has dropped because the queue was full."""
        if self._dropped_at_close is None:
            return int(self._connection.call("dropped", number=self._id))
        return self._dropped_at_close

    def get(self, timeout_s: float | None = None) -> tuple[str, Buffer] | None:
        """Waits for the next sample.

        Args:
            timeout_s: How long to wait. With None, it waits without limit.

        Returns:
            The sensor's path and a buffer with the sample. It is None if no sample comes in time,
            or if the subscription is closed and its queue is empty.

        Raises:
            GoneError: One of the sensors was deleted, or another file was loaded.
            RemoteError: The connection is closed, or the subscription held up the time for 10 s.
            SensorscapeError: A step of the simulation has failed with this error.
        """
        try:
            message = self._messages.get(timeout=timeout_s)
        except queue.Empty:
            return None
        if not message or "error" in message:
            self._messages.put(message)  # so that later calls end in the same way
            if message:
                raise error_from_json(message["error"])
            return None
        self._connection.notify("taken", number=self._id)
        return message["sensor"], Buffer(message["sample"], message["index"], message["end_s"])

    def close(self) -> None:
        """Ends the subscription. Samples that have arrived already can still be read."""
        self._connection.subscriptions.pop(self._id, None)
        self._messages.put({})  # marks the end
        with suppress(RemoteError):
            self._dropped_at_close = self.dropped
            self._connection.notify("unsubscribe", number=self._id)

    def __next__(self) -> tuple[str, Buffer]:
        if (pair := self.get()) is None:
            raise StopIteration
        return pair

    def __exit__(self, *_: object) -> None:
        self.close()
