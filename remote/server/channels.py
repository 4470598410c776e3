"""The bounded queues between one WebSocket and the main thread."""

import asyncio
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from websockets.asyncio.connection import Connection
from websockets.exceptions import ConnectionClosed

_MAX_INCOMING_BYTES, _MAX_OUTGOING_BYTES = 4 << 20, 32 << 20  # one message may exceed them
_OVERHEAD_BYTES = 1024  # added to each message's size, so that tiny messages are bounded too
_GRACE_PERIOD_S = 3.0  # how long queued requests are still handled after a disconnection

Data = bytes | str
QuickReply = Callable[[Data], Data | None]


class _Queue:
    """A queue that counts its bytes. It needs no lock, as each thread writes only one counter."""

    def __init__(self, max_bytes: int) -> None:
        self.messages: deque[Data] = deque()
        self._max_bytes, self._added_bytes, self._removed_bytes = max_bytes, 0, 0

    @property
    def is_full(self) -> bool:
        return self._added_bytes - self._removed_bytes > self._max_bytes

    def put(self, message: Data) -> None:
        self._added_bytes += len(message) + _OVERHEAD_BYTES
        self.messages.append(message)

    def take(self) -> Data:
        self._removed_bytes += len(message := self.messages.popleft()) + _OVERHEAD_BYTES
        return message


class Channel:
    """Carries messages between one WebSocket and the main thread, which never has to wait.

    Create it and call `run` on the network thread; the other members are for the main thread.
    `role` is "native", "ros" or "rosbridge". The channel sets `wakeup` when there is work to do.
    While all earlier requests are settled, `quick_reply` may answer one on the network thread.
    """

    def __init__(
        self, socket: Connection, role: str, wakeup: threading.Event, quick_reply: QuickReply
    ) -> None:
        self._quick_reply = quick_reply
        self._queued_count = self._taken_count = self._settled_count = 0
        self._socket, self.role, self.is_closed = socket, role, False
        self._expires_at = math.inf
        self._wakeup, self._loop = wakeup, asyncio.get_running_loop()
        self._incoming, self._outgoing = _Queue(_MAX_INCOMING_BYTES), _Queue(_MAX_OUTGOING_BYTES)
        self._has_output = asyncio.Event()

    @property
    def is_congested(self) -> bool:
        """Whether the peer reads too slowly. If so, nothing more should be sent to it."""
        return self._outgoing.is_full and not self.is_closed

    @property
    def has_message(self) -> bool:
        """Whether there is a message to handle now. Those of a congested peer have to wait."""
        is_expired = time.monotonic() >= self._expires_at
        return bool(self._incoming.messages) and not (self.is_congested or is_expired)

    def take(self) -> Data:
        """Removes and returns the oldest incoming message."""
        self._taken_count += 1
        return self._incoming.take()

    def peek(self) -> Data:
        """Returns the oldest incoming message, and leaves it there."""
        return self._incoming.messages[0]

    def settle(self) -> None:
        """Notes that all messages taken so far have been answered in full."""
        self._settled_count = self._taken_count

    def send(self, data: Data) -> None:
        """Queues a message, unless the socket has closed."""
        if not self.is_closed:
            self._outgoing.put(data)
            with suppress(RuntimeError):  # the server has stopped
                self._loop.call_soon_threadsafe(self._has_output.set)

    async def run(self) -> None:
        """Reads and writes messages until the socket closes."""
        coroutines = self._read(), self._write(), self._socket.wait_closed()
        tasks = list(map(asyncio.create_task, coroutines))
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            await asyncio.wait(tasks[:1], timeout=1)  # lets the reader queue the last messages
        finally:
            for task in tasks:
                task.cancel()
            self.is_closed, self._expires_at = True, time.monotonic() + _GRACE_PERIOD_S
            self._wakeup.set()

    async def _read(self) -> None:
        with suppress(ConnectionClosed):
            async for data in self._socket:
                is_idle = self._settled_count == self._queued_count and not self._outgoing.messages
                if is_idle and self.role == "native" and (reply := self._quick_reply(data)):
                    await self._socket.send(reply)
                    continue
                self._queued_count += 1
                self._incoming.put(data)
                self._wakeup.set()
                while self._incoming.is_full:  # reading no more makes the sender wait
                    await asyncio.sleep(0.005)

    async def _write(self) -> None:
        with suppress(ConnectionClosed):
            while await self._has_output.wait():
                self._has_output.clear()
                while self._outgoing.messages:
                    was_full, data = self._outgoing.is_full, self._outgoing.take()
                    if was_full:
                        self._wakeup.set()
                    await self._socket.send(data)
