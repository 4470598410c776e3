"""Requests and their replies over one socket, from any thread."""

import itertools
import os
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qs, urlsplit

from websockets.exceptions import InvalidState, InvalidStatus, WebSocketException

from ...sim.base.errors import AccessError, InputError, RemoteError, warn
from ..protocol import MOST_REQUEST_BYTES, PATH, decode, encode, error_from
from .wires import Wire

_CLOSING_S = 2
_LOST = "The connection to the server is closed. Connect again."

Message = dict[str, Any]


class Connection:
    def __init__(self, url: str, token: str | None, timeout_s: float | None) -> None:
        self.timeout_s = timeout_s
        self.feeds: dict[int, queue.SimpleQueue[Message]] = {}
        self.numbers = itertools.count(1)
        self._waiting: dict[int, Callable[[Message], None]] = {}
        self._notes: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._wire = self._opened(url, token)
        self._reader = threading.Thread(target=self._read, name="sensorscape-client", daemon=True)
        self._lost: Message = {}
        self._reader.start()

    def call(self, call: str, /, **arguments: Any) -> Any:
        replies: queue.SimpleQueue[Message] = (
            queue.SimpleQueue()
        )  # which wakes sooner than a future
        self._request(call, arguments, replies.put)
        try:
            reply = replies.get(timeout=self.timeout_s)
        except queue.Empty:
            raise RemoteError(
                f"No reply to '{call}' came in {self.timeout_s:g} s. Raise timeout_s."
            ) from None
        finally:
            while not self._notes.empty():
                warn(self._notes.get())
        if "error" in reply:
            raise error_from(reply["error"])
        return reply["result"]

    def ask(self, call: str, /, **arguments: Any) -> Future[Any]:
        def settle(reply: Message) -> None:
            if "error" in reply:
                future.set_exception(error_from(reply["error"]))
            else:
                future.set_result(reply["result"])

        future: Future[Any] = Future()
        future.set_running_or_notify_cancel()
        self._request(call, arguments, settle)
        return future

    def tell(self, call: str, /, **arguments: Any) -> None:
        """Without waiting. A failure is the reply to the next call."""
        self._send({"call": call, "arguments": arguments})

    def close(self) -> None:
        impatience = threading.Timer(_CLOSING_S, self._wire.cut)
        impatience.start()
        self._wire.close()
        self._reader.join()
        impatience.cancel()

    def _opened(self, url: str, token: str | None) -> Wire:
        place = url.partition("?")[0]
        try:
            parts = urlsplit(url if "://" in url else f"ws://{url}")
            token = (
                token
                or parse_qs(parts.query).get("token", [os.environ.get("SENSORSCAPE_TOKEN", "")])[0]
            )
            return Wire(f"{parts.scheme}://{parts.netloc}{PATH}", token.strip())
        except InvalidStatus as error:
            kind = AccessError if error.response.status_code == 401 else RemoteError
            raise kind(
                f"{place}: {error.response.body[:200].decode(errors='replace').strip()}"
            ) from None
        except (OSError, ValueError, EOFError, WebSocketException) as error:
            raise RemoteError(
                f"{place}: cannot be reached ({error}). Check that it is served."
            ) from None

    def _request(self, call: str, arguments: Message, receive: Callable[[Message], None]) -> None:
        self._waiting[number := next(self.numbers)] = receive
        try:
            self._send({"id": number, "call": call, "arguments": arguments})
        except BaseException:
            self._waiting.pop(number, None)
            raise

    def _send(self, request: Message) -> None:
        if len(data := encode(request)) > MOST_REQUEST_BYTES:
            raise InputError(f"A request may have {MOST_REQUEST_BYTES >> 20} MB. Send it in parts.")
        with suppress(OSError, InvalidState):
            if not self._lost:
                self._wire.send(data)
                return
        raise RemoteError(_LOST)

    def _read(self) -> None:
        with suppress(OSError, MemoryError, ValueError, InputError):
            for data in self._wire.messages():
                self._deliver(decode(data))
        self._lost = {"error": {"type": "RemoteError", "message": _LOST}}
        for number in list(self._waiting):
            self._deliver({"id": number, **self._lost})
        for feed in list(self.feeds.values()):
            feed.put(self._lost)

    def _deliver(self, message: Message) -> None:
        for note in message.get("warnings", ()):
            self._notes.put(note)
        if feed := self.feeds.get(message.get("subscription", 0)):
            feed.put(message)
        elif receive := self._waiting.pop(message.get("id", 0), None):
            receive(message)
