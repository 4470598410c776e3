"""The client's WebSocket connection, which matches replies to requests.

It runs the asyncio client of `websockets` on a background thread. The library's threading client
stops reading while a send is blocked, which would deadlock against the server's back pressure.
"""

import asyncio
import itertools
import os
import queue
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qs, urlsplit

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

from ...sim.base.errors import AccessError, InputError, RemoteError, warn
from ..protocol import MAX_REQUEST_BYTES, PATH, decode, encode, error_from_json

_CLOSED = "The connection to the server is closed. Connect again."

Message = dict[str, Any]


class Connection:
    """An open connection to a server. Any thread may use it."""

    def __init__(self, url: str, token: str | None, timeout_s: float | None) -> None:
        self.timeout_s = timeout_s
        self.subscriptions: dict[int, queue.SimpleQueue[Message]] = {}
        self.ids = itertools.count(1)
        self._pending: dict[int, Future[Any]] = {}
        self._warnings: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._is_closed, self._closing_lock = False, threading.Lock()
        opened: Future[asyncio.AbstractEventLoop] = Future()
        self._thread = threading.Thread(
            target=asyncio.run,
            args=[self._run(url, token, opened)],
            name="sensorscape-client",
            daemon=True,
        )
        self._thread.start()
        self._loop = opened.result()

    def call(self, call: str, /, **arguments: Any) -> Any:
        """Sends a request, waits for the reply, and returns its result or raises its error."""
        try:
            return self.submit(call, **arguments).result(self.timeout_s)
        except TimeoutError:
            raise RemoteError(
                f"No reply to '{call}' came in {self.timeout_s:g} s. Raise timeout_s."
            ) from None
        finally:
            while not self._warnings.empty():
                warn(self._warnings.get())

    def submit(self, call: str, /, **arguments: Any) -> Future[Any]:
        """Sends a request, and returns a future of its result."""
        future = self._pending[request_id := next(self.ids)] = Future[Any]()
        future.set_running_or_notify_cancel()
        try:
            self._send({"id": request_id, "call": call, "arguments": arguments})
        except BaseException:
            self._pending.pop(request_id, None)
            raise
        return future

    def notify(self, call: str, /, **arguments: Any) -> None:
        """Sends a request that gets no reply. If it fails, the next `call` raises its error."""
        self._send({"call": call, "arguments": arguments})

    def close(self) -> None:
        """Closes the connection. Requests that have no reply yet fail with a `RemoteError`."""
        with suppress(RemoteError):
            self._run_in_loop(self._close_socket)
        self._thread.join()

    def _send(self, request: Message) -> None:
        if len(data := encode(request)) > MAX_REQUEST_BYTES:
            raise InputError(f"A request may have {MAX_REQUEST_BYTES >> 20} MB. Send it in parts.")
        self._run_in_loop(self._socket.send, data)

    def _run_in_loop(self, function: Callable[..., Any], *arguments: Any) -> None:
        """Runs a coroutine function on the background thread, and waits until it has finished."""
        with self._closing_lock:  # or the loop could end between the check and the next line
            if self._is_closed:
                raise RemoteError(_CLOSED)
            future = asyncio.run_coroutine_threadsafe(function(*arguments), self._loop)
        try:
            if threading.current_thread() is not self._thread:  # a future's callback cannot wait
                future.result()
        except (ConnectionClosed, CancelledError):
            raise RemoteError(_CLOSED) from None

    async def _run(self, url: str, token: str | None, opened: Future[Any]) -> None:
        """Connects, and then dispatches the server's messages until the connection ends."""
        try:
            self._socket = await _open_socket(url, token)
        except Exception as error:
            opened.set_exception(error)
            return
        opened.set_result(asyncio.get_running_loop())
        with suppress(ConnectionClosed, MemoryError, InputError):
            async for data in self._socket:
                self._dispatch(decode(data))
        with self._closing_lock:
            self._is_closed = True
        failure = {"error": {"type": "RemoteError", "message": _CLOSED}}
        for request_id in list(self._pending):
            self._dispatch({"id": request_id, **failure})
        for messages in list(self.subscriptions.values()):
            messages.put(failure)
        await self._close_socket()

    async def _close_socket(self) -> None:
        # The first call hangs if the server does not read. The second then enforces the timeout.
        await asyncio.gather(self._socket.close(), self._socket.close())

    def _dispatch(self, message: Message) -> None:
        for warning in message.get("warnings", ()):
            self._warnings.put(warning)
        if messages := self.subscriptions.get(message.get("subscription", 0)):
            messages.put(message)
        elif future := self._pending.pop(message.get("id", 0), None):
            if "error" in message:
                future.set_exception(error_from_json(message["error"]))
            else:
                future.set_result(message["result"])


async def _open_socket(url: str, token: str | None) -> ClientConnection:
    address = url.partition("?")[0]  # errors must not show the token
    try:
        parts = urlsplit(url if "://" in url else f"ws://{url}")
        default_token = os.environ.get("SENSORSCAPE_TOKEN", "")
        token = token or parse_qs(parts.query).get("token", [default_token])[0]
        return await connect(
            f"{parts.scheme}://{parts.netloc}{PATH}",
            additional_headers={"Authorization": f"Bearer {token.strip()}"},
            host=parts.hostname,  # so that no redirect takes the token to another server
            proxy=None,
            compression=None,
            max_size=1 << 36,  # only a corrupt frame claims to be larger
            ping_interval=None,  # a server that is busy may not answer for minutes
            open_timeout=30,
            close_timeout=2,
        )
    except InvalidStatus as error:
        error_type = AccessError if error.response.status_code == 401 else RemoteError
        reason = error.response.body[:200].decode(errors="replace").strip()
        raise error_type(f"{address}: {reason}") from None
    except (OSError, ValueError, EOFError, WebSocketException) as error:
        advice = "Check that the server is running."
        raise RemoteError(f"{address}: cannot be reached ({error}). {advice}") from None
