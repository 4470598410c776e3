"""The server as its owner sees it."""

import os
import secrets
from pathlib import Path
from typing import Self

from ...sim.base.errors import InputError, warn
from ...sim.live.settings import ServerSettings
from ...stage.data.undo import note_added_data
from ...stage.live.session import Session
from .calls import Calls
from .channels import Channel
from .engine import Engine
from .native import NativePeer
from .peers import Peer
from .rosbridge import RosPeer
from .sockets import Sockets

_SHORTEST_TOKEN = 16


class Server:
    """Serves the open scene for as long as the main thread calls `frame` or `run`."""

    def __init__(self, settings: ServerSettings | None = None) -> None:
        self._settings = settings = settings or ServerSettings()
        self.token = os.environ.get("SENSORSCAPE_TOKEN") or secrets.token_hex(16)
        if (
            len(self.token) < _SHORTEST_TOKEN
            or not self.token.isascii()
            or not self.token.isalnum()
        ):
            raise InputError(
                f"SENSORSCAPE_TOKEN must be {_SHORTEST_TOKEN} or more letters and digits."
            )
        folder = Path(settings.folder[0]).resolve() if settings.folder else None
        if folder and not folder.is_dir():
            raise InputError(f"{folder}: is no folder. Name the one that holds the scenes.")
        self._sockets = Sockets(settings, self.token)
        host = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "::1"}.get(
            settings.host, settings.host
        )
        self.url = f"ws://{f'[{host}]' if ':' in host else host}:{self._sockets.port}"
        self.engine = Engine(Session(), self._sockets, settings.max_lock_s)
        self.engine.play(0.0 if settings.paused else 1.0)
        self._calls = Calls(self.engine, folder)

    def frame(self) -> float:
        """Answers what has come, and advances the time if it is due. Gives the seconds to wait."""
        note_added_data()
        wait_s = self.engine.frame(self._welcome)
        while self.engine.notes:
            warn(self.engine.notes.pop(0))
        return wait_s

    def run(self) -> None:
        """Until it is interrupted."""
        while True:
            self._sockets.bell.wait(self.frame())

    def close(self) -> None:
        self._sockets.close()
        self.engine.session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _welcome(self, channel: Channel) -> Peer:
        if channel.role == "native":
            return NativePeer(channel, self._calls)
        return RosPeer(channel, self._calls, self._settings)
