"""The client's end of a WebSocket.

`websockets` shakes hands, frames what we send, and answers pings. Messages are read here, straight
into the memory that their arrays keep: the library's client would copy them, on one more thread.
"""

import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress

import numpy as np
from websockets.client import ClientProtocol
from websockets.exceptions import InvalidState
from websockets.frames import Opcode
from websockets.uri import parse_uri

_OPENING_S = 30
_IS_LAST, _OPCODE = 0x80, 0x0F  # in a frame's first byte, by RFC 6455
_LENGTH_BYTES = {126: 2, 127: 8}  # that follow its second


class Wire:
    """Any thread may send and close. One reads the messages."""

    def __init__(self, url: str, token: str) -> None:
        place = parse_uri(url)
        self._protocol, self._sending = ClientProtocol(place), threading.Lock()
        request = self._protocol.connect()
        request.headers["Authorization"] = f"Bearer {token}"
        self._socket = socket.create_connection((place.host, place.port), _OPENING_S)
        try:
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            if place.secure:
                context = ssl.create_default_context()
                self._socket = context.wrap_socket(self._socket, server_hostname=place.host)
            self._tell(lambda: self._protocol.send_request(request))
            self._await_response()
        except BaseException:
            self._socket.close()
            raise
        self._socket.settimeout(None)

    def send(self, data: bytes) -> None:
        self._tell(lambda: self._protocol.send_binary(data))

    def close(self) -> None:
        """`messages` ends when the server has agreed."""
        with suppress(OSError, InvalidState):
            self._tell(self._protocol.send_close)

    def cut(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def messages(self) -> Iterator[memoryview]:
        """Until the socket closes."""
        fragments = []
        with self._socket, self._socket.makefile("rb") as stream, ExitStack() as ending:
            ending.callback(self.cut)  # which frees a send that is stuck
            while len(start := stream.read(2)) == 2:
                more = stream.read(_LENGTH_BYTES.get(start[1], 0))
                data = np.empty(int.from_bytes(more) if more else start[1], np.uint8).data
                if stream.readinto(data) < len(data):
                    return
                if (opcode := start[0] & _OPCODE) in (Opcode.PING, Opcode.CLOSE):
                    # A send may be stuck until we have read on, so we must not wait for it.
                    threading.Thread(target=self._answer, args=[start + data], daemon=True).start()
                elif opcode != Opcode.PONG:
                    fragments.append(data)
                    if start[0] & _IS_LAST:
                        yield _joined(fragments)
                        fragments = []

    def _answer(self, frame: bytes) -> None:
        with suppress(OSError):
            self._tell(lambda: self._protocol.receive_data(frame))

    def _await_response(self) -> None:
        while not (self._protocol.events_received() or self._protocol.handshake_exc):
            if data := self._socket.recv(1):  # and nothing of a frame behind it
                self._protocol.receive_data(data)
            else:
                self._protocol.receive_eof()
        if self._protocol.handshake_exc:
            raise self._protocol.handshake_exc

    def _tell(self, change: Callable[[], None]) -> None:
        with self._sending:
            change()
            for data in self._protocol.data_to_send():
                self._socket.sendall(data)


def _joined(fragments: list[memoryview]) -> memoryview:
    return fragments[0].toreadonly() if len(fragments) == 1 else memoryview(b"".join(fragments))
