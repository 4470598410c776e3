"""The network thread. It accepts clients that have the token, and connects to rosbridge."""

import asyncio
import ipaddress
import logging
import socket
import threading
import time
from collections import deque
from concurrent.futures import Future
from contextlib import suppress
from hmac import compare_digest
from typing import Any
from urllib.parse import parse_qs

from websockets.asyncio.client import connect
from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import InvalidURI, WebSocketException
from websockets.http11 import Request, Response
from websockets.protocol import State
from websockets.uri import parse_uri

from ...sim.base import network
from ...sim.base.errors import InputError, SetupError, warn
from ...sim.live.settings import ServerSettings
from ..protocol import MAX_REQUEST_BYTES, MAX_ROSBRIDGE_BYTES, PATH, ROS_PATH
from .channels import Channel, QuickReply

_ROLES = {PATH: "native", ROS_PATH: "ros"}
_RETRY_S = 1.0
_STABLE_S = 60.0  # after a connection that has lasted so long, the same warnings are given again
# Junk that anyone sends to the port should not fill the console.
_SILENT_LOGGER = logging.Logger("sensorscape.sockets", logging.CRITICAL + 1)
_OPTIONS: dict[str, Any] = {
    "max_size": MAX_REQUEST_BYTES, "max_queue": 1, "compression": None, "logger": _SILENT_LOGGER,
    "open_timeout": 5, "close_timeout": 1, "ping_timeout": 120,
}  # fmt: skip


class NetworkThread:
    """Runs all WebSockets on a background thread.

    It appends a channel to `new_channels` for each connection, and sets `wakeup` whenever the main
    thread has work to do. `warnings` collects the problems with the rosbridge server.
    """

    def __init__(self, settings: ServerSettings, token: str) -> None:
        self.new_channels: deque[Channel] = deque()
        self.warnings: deque[str] = deque()
        self.wakeup = threading.Event()
        self.quick_reply: QuickReply = lambda _: None  # it must not touch Blender
        self._settings, self._token = settings, token.encode()
        origins = settings.origins.lower().split(",")
        self._origins = {origin.strip().rstrip("/") for origin in origins} - {""}
        self._clients: set[ServerConnection] = set()
        _check_addresses(settings)
        try:
            family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
            self._listener = socket.create_server((settings.host, settings.port), family=family)
        except (OSError, UnicodeError) as error:
            raise SetupError(
                f"Cannot listen on {settings.host}, port {settings.port} ({error}). "
                "Choose another port, or 0 for any."
            ) from None
        self.port: int = self._listener.getsockname()[1]
        self._stop = Future[None]()
        self._thread = threading.Thread(
            target=asyncio.run, args=[self._serve()], name="sensorscape-sockets", daemon=True
        )
        self._thread.start()

    def close(self) -> None:
        """Closes all connections, and waits for the thread to end."""
        if not self._stop.done():
            self._stop.set_result(None)
        self._thread.join()

    async def _serve(self) -> None:
        server = await serve(
            self._run_channel,
            sock=self._listener,
            process_request=self._check_request,
            server_header=None,
            **_OPTIONS,
        )
        rosbridge_task = asyncio.create_task(self._connect_to_rosbridge())
        await asyncio.wrap_future(self._stop)
        rosbridge_task.cancel()
        await asyncio.wait([rosbridge_task], timeout=2)  # it still has to close its connection
        server.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(server.wait_closed(), 2)
        # Closing hangs on a client that does not read. Closing it again enforces the timeout.
        await asyncio.gather(*(client.close() for client in self._clients))

    def _check_request(self, client: ServerConnection, request: Request) -> Response | None:
        """Returns the HTTP response that refuses a handshake, or None to accept it."""
        path, _, query = request.path.partition("?")
        if any(origin.lower() not in self._origins for origin in request.headers.get_all("Origin")):
            return client.respond(403, "This web page is not among the server's origins.\n")
        tokens = [text.removeprefix("Bearer ") for text in request.headers.get_all("Authorization")]
        tokens += parse_qs(query).get("token", [])
        if not any(compare_digest(t.encode(errors="replace"), self._token) for t in tokens[:2]):
            return client.respond(401, "The token is wrong or missing. Give the server's token.\n")
        if path not in _ROLES:
            advice = "Use the same release for the client and the server."
            return client.respond(404, f"The paths are {' and '.join(_ROLES)}. {advice}\n")
        self._clients = {other for other in self._clients if other.state is not State.CLOSED}
        if len(self._clients) >= self._settings.max_clients:
            advice = "Close one, or raise max_clients."
            return client.respond(503, f"There are too many clients. {advice}\n")
        self._clients.add(client)
        return None

    async def _connect_to_rosbridge(self) -> None:
        url, reported = self._settings.rosbridge, set[str]()
        while url:
            started_at = time.monotonic()
            try:
                async with connect(url, proxy=None, **_OPTIONS) as bridge:
                    await self._run_channel(bridge, "rosbridge")
                problem = (
                    "has closed the connection. If that keeps happening, launch it with "
                    f"max_message_size:={MAX_ROSBRIDGE_BYTES} or more"
                )
            except (OSError, EOFError, WebSocketException) as error:
                problem = f"cannot be reached ({error}). Start it, or correct the address"
            if time.monotonic() > started_at + _STABLE_S:
                reported.clear()
            if problem not in reported:
                reported.add(problem)
                self.warnings.append(f"ROS: {url} {problem}. Sensorscape keeps trying to connect.")
            await asyncio.sleep(_RETRY_S)

    async def _run_channel(self, connection: Any, role: str = "") -> None:
        """Serves one connection. A client's role follows from the path that it has asked for."""
        role = role or _ROLES[connection.request.path.partition("?")[0]]
        channel = Channel(connection, role, self.wakeup, self.quick_reply)
        self.new_channels.append(channel)
        self.wakeup.set()
        await channel.run()


def _check_addresses(settings: ServerSettings) -> None:
    """Refuses addresses on other machines if network access is off, and warns of an open port."""
    hosts = [settings.host]
    if settings.rosbridge:
        try:
            hosts.append(parse_uri(settings.rosbridge).host)
        except (InvalidURI, ValueError):
            advice = "Give one like ws://localhost:9090."
            raise InputError(f"rosbridge: '{settings.rosbridge}' is not a URL. {advice}") from None
    if not all(map(_is_loopback, hosts)) and (reason := network.veto()):
        raise SetupError(f"The server may not leave this machine. {reason}.")
    if not _is_loopback(settings.host):
        warn("The server is open to other machines, and not encrypted. Prefer an SSH tunnel.")


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
