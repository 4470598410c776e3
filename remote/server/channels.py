"""The bounded queues between one socket and the main thread."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar

from websockets.asyncio.connection import Connection
from websockets.asyncio.server import broadcast
from websockets.exceptions import ConnectionClosed
from websockets.protocol import State

from ..protocol import Parts
from .wakeups import Wakeup

_MOST_WAITING_IN, _MOST_WAITING_OUT = 4 << 20, 32 << 20  # bytes; one message may go beyond them
_BYTES_A_MESSAGE = 1024  # counted on top, so that tiny ones are bounded too
_LAST_MESSAGES_S = 3.0  # those of a peer that has left are served for so long
_MOST_COPIED_BYTES = 1 << 16
_LONG_BINARY_FRAME = b"\x82\x7f"  # and eight bytes of length, by RFC 6455

Data = bytes | str
Message = TypeVar("Message", bound=Data | Parts)


class _Queue(Generic[Message]):
    """Between two threads, each of which writes only its own count."""

    def __init__(self, most_bytes: int) -> None:
        self.items: deque[Message] = deque()
        self._most_bytes, self._added, self._removed = most_bytes, 0, 0

    @property
    def is_full(self) -> bool:
        return self._added - self._removed > self._most_bytes

    def put(self, data: Message) -> None:
        self._added += _size(data) + _BYTES_A_MESSAGE
        self.items.append(data)

    def drop_first(self) -> None:
        self._removed += _size(self.items.popleft()) + _BYTES_A_MESSAGE


class Channel:
    """Make it on the sockets' thread. `role` is "native", "ros" or "rosbridge"."""

    def __init__(self, socket: Connection, role: str, bell: Wakeup) -> None:
        self._socket, self.role, self.is_closed = socket, role, False
        self._expires = math.inf
        self._bell, self._loop = bell, asyncio.get_running_loop()
        self._in, self._out = (
            _Queue[Data](_MOST_WAITING_IN),
            _Queue[Data | Parts](_MOST_WAITING_OUT),
        )
        self._has_room, self._is_backed_up = asyncio.Event(), asyncio.Event()

    @property
    def is_congested(self) -> bool:
        """Whether the other side lags in reading. Nothing more should be made for it then."""
        return self._out.is_full and not self.is_closed

    @property
    def has_message(self) -> bool:
        return bool(self._in.items) and not self.is_congested and time.monotonic() < self._expires

    def take(self) -> Data:
        data = self._in.items[0]
        self._in.drop_first()
        if not self._has_room.is_set():
            self._soon(self._has_room.set)
        return data

    def send(self, data: Data | Parts) -> None:
        if not self.is_closed:
            self._out.put(data)
            self._soon(self._flush)

    async def pump(self) -> None:
        """Until the socket closes."""
        tasks = [
            asyncio.create_task(own)
            for own in (self._read(), self._catch_up(), self._socket.wait_closed())
        ]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            await asyncio.wait(tasks[:1], timeout=1)  # its last messages still count
        finally:
            for task in tasks:
                task.cancel()
            self.is_closed, self._expires = True, time.monotonic() + _LAST_MESSAGES_S
            self._bell.ring()

    async def _read(self) -> None:
        self._has_room.set()
        with suppress(ConnectionClosed):
            async for data in self._socket:
                self._in.put(data)
                self._bell.ring()
                while self._in.is_full:
                    self._has_room.clear()
                    if self._in.is_full:
                        await self._has_room.wait()

    def _flush(self) -> None:
        transport = self._socket.transport
        while self._out.items and not transport.is_closing():
            if transport.get_write_buffer_size() > transport.get_write_buffer_limits()[1]:
                self._is_backed_up.set()
                return
            _write(self._socket, self._out.items[0])
            was_full = self._out.is_full
            self._out.drop_first()
            if was_full:
                self._bell.ring()

    async def _catch_up(self) -> None:
        with suppress(ConnectionClosed):
            while await self._is_backed_up.wait():
                self._is_backed_up.clear()
                await self._socket.pong()  # which needs no answer, and waits for room
                self._flush()

    def _soon(self, action: Callable[[], None]) -> None:
        with suppress(RuntimeError):  # the server has stopped
            self._loop.call_soon_threadsafe(action)


def _size(message: Data | Parts) -> int:
    return sum(map(len, message)) if isinstance(message, list) else len(message)


def _write(socket: Connection, message: Data | Parts) -> None:
    """Large arrays go past the library, which would copy them twice."""
    if not isinstance(message, list):
        broadcast([socket], message)  # its only send that does not wait
    elif (size := _size(message)) <= _MOST_COPIED_BYTES:
        broadcast([socket], b"".join(message))
    elif socket.state is State.OPEN:
        head, *arrays = message
        for part in (_LONG_BINARY_FRAME + size.to_bytes(8) + head, *arrays):
            if not socket.transport.is_closing():  # or asyncio would log each write
                socket.transport.write(part)
