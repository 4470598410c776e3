"""The thread that listens, lets in those with the token, and keeps calling a rosbridge server."""

import asyncio
import hmac
import ipaddress
import logging
import socket
import threading
from collections import deque
from contextlib import suppress
from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qs

from websockets.asyncio.client import connect
from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import InvalidURI, WebSocketException
from websockets.uri import parse_uri

from ...sim.base import network
from ...sim.base.errors import InputError, SetupError, warn
from ...sim.live.settings import ServerSettings
from ..protocol import MOST_REQUEST_BYTES, PATH, ROS_PATH
from .channels import Channel
from .wakeups import Wakeup

_ROLES = {PATH: "native", ROS_PATH: "ros"}
_RETRY_S = 1.0
_quiet = logging.Logger(
    "sensorscape.sockets", logging.CRITICAL + 1
)  # a stranger's noise is no fault
_LIMITS: dict[str, Any] = {
    "max_size": MOST_REQUEST_BYTES, "max_queue": 1, "compression": None, "logger": _quiet,
    "open_timeout": 5, "close_timeout": 1, "ping_timeout": 120,
}  # fmt: skip


class Sockets:
    """New channels turn up in `arrivals`, and `bell` rings whenever there is news."""

    def __init__(self, settings: ServerSettings, token: str) -> None:
        self.arrivals: deque[Channel] = deque()
        self.bell = Wakeup()
        self._settings, self._token = settings, token.encode()
        self._origins = {own.strip().rstrip("/").lower() for own in settings.origins.split(",")} - {
            ""
        }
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
        self._loop, self._stop = asyncio.new_event_loop(), asyncio.Event()
        self._thread = threading.Thread(target=self._run, name="sensorscape-sockets", daemon=True)
        self._thread.start()

    def close(self) -> None:
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve())

    async def _serve(self) -> None:
        server = await serve(
            self._client,
            sock=self._listener,
            process_request=self._refusal,
            server_header=None,
            **_LIMITS,
        )
        calling = asyncio.create_task(self._call_rosbridge())
        await self._stop.wait()
        calling.cancel()
        server.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(server.wait_closed(), 2)
        for client in self._clients:  # those that do not read
            client.transport.abort()

    def _refusal(self, client: ServerConnection, request: Any) -> Any:
        def refuse(status: HTTPStatus, text: str) -> Any:
            return client.respond(status, text + "\n")

        path, _, query = request.path.partition("?")
        offered = [own.removeprefix("Bearer ") for own in request.headers.get_all("Authorization")]
        offered += parse_qs(query).get("token", [])
        if any(own.lower() not in self._origins for own in request.headers.get_all("Origin")):
            return refuse(HTTPStatus.FORBIDDEN, "This web page is not among the server's origins.")
        if not any(
            hmac.compare_digest(own.encode(errors="replace"), self._token) for own in offered[:2]
        ):
            return refuse(
                HTTPStatus.UNAUTHORIZED, "The token is wrong or missing. Give the server's own."
            )
        if path not in _ROLES:
            return refuse(
                HTTPStatus.NOT_FOUND,
                f"This server speaks at {' and '.join(_ROLES)}. Match the releases.",
            )
        self._clients = {own for own in self._clients if not own.transport.is_closing()}
        if len(self._clients) >= self._settings.max_clients:
            return refuse(
                HTTPStatus.SERVICE_UNAVAILABLE, "The server has all the clients that it takes."
            )
        self._clients.add(client)
        return None

    async def _client(self, client: ServerConnection) -> None:
        assert client.request
        await self._pump(client, _ROLES[client.request.path.partition("?")[0]])

    async def _call_rosbridge(self) -> None:
        while self._settings.rosbridge:
            with suppress(OSError, TimeoutError, EOFError, WebSocketException):
                async with connect(self._settings.rosbridge, proxy=None, **_LIMITS) as bridge:
                    await self._pump(bridge, "rosbridge")
            await asyncio.sleep(_RETRY_S)

    async def _pump(self, connection: Any, role: str) -> None:
        self.arrivals.append(channel := Channel(connection, role, self.bell))
        self.bell.ring()
        await channel.pump()


def _check_addresses(settings: ServerSettings) -> None:
    hosts = [settings.host]
    if settings.rosbridge:
        try:
            hosts.append(parse_uri(settings.rosbridge).host)
        except (InvalidURI, ValueError):
            raise InputError(
                f"rosbridge: '{settings.rosbridge}' is no address like ws://localhost:9090."
            ) from None
    if not all(map(_is_loopback, hosts)) and (reason := network.veto()):
        raise SetupError(f"The server may not leave this machine. {reason}.")
    if not _is_loopback(settings.host):
        warn("The server is open to other machines, and not encrypted. Prefer an SSH tunnel.")


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
