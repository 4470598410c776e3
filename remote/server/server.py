"""The public `Server`, which puts together the network thread, the engine and the session."""

import os
import re
import secrets
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from ...sim.base.errors import InputError, warn
from ...sim.base.interrupts import interruptible, raise_if_interrupted
from ...sim.live.settings import ServerSettings
from ...stage.data.undo import note_added_data
from ...stage.live.session import Session
from .calls import Calls
from .channels import Channel
from .engine import Engine
from .native import NativePeer, quick_reply
from .peers import Peer
from .rosbridge import RosPeer
from .sockets import NetworkThread

# For a server that listens on all interfaces, the address at which to reach it locally.
_LOOPBACK_HOSTS = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "::1"}


class Server(AbstractContextManager["Server"]):
    """A live server that lets Python clients and ROS control the scene that is open in Blender.

    It listens as soon as it is created, but does its work only while the main thread calls `run`
    or `frame`. Close it after use, or use it in a `with` statement.

    Args:
        settings: The address, the limits and the ROS options. The default is `ServerSettings()`.

    Attributes:
        url: The address that a client gives to `connect`.
        token: The secret that a client needs. It is random, unless the environment variable
            `SENSORSCAPE_TOKEN` sets it.
        engine: The main loop, which holds the connected peers and the speed of the time.

    Raises:
        InputError: `SENSORSCAPE_TOKEN` is not 16 or more letters and digits, the folder does not
            exist, or the rosbridge address is malformed.
        SetupError: The port cannot be opened, or an address is not loopback while network access
            is switched off.
    """

    def __init__(self, settings: ServerSettings | None = None) -> None:
        self._settings = settings = settings or ServerSettings()
        self.token = os.environ.get("SENSORSCAPE_TOKEN") or secrets.token_hex(16)
        if not re.fullmatch("[A-Za-z0-9]{16,}", self.token):
            raise InputError("SENSORSCAPE_TOKEN must be 16 or more letters and digits.")
        folder = Path(settings.folder[0]).resolve() if settings.folder else None
        if folder and not folder.is_dir():
            raise InputError(f"{folder}: is not a folder. Name the one that holds the scenes.")
        self._network = NetworkThread(settings, self.token)
        host = _LOOPBACK_HOSTS.get(settings.host, settings.host)
        self.url = f"ws://{f'[{host}]' if ':' in host else host}:{self._network.port}"
        self.engine = Engine(Session(), self._network, settings.max_lock_s)
        self.engine.play(0.0 if settings.paused else 1.0)
        self._calls = Calls(self.engine, folder)
        self._network.quick_reply = partial(quick_reply, self._calls)

    def frame(self) -> float:
        """Answers the waiting requests, and advances the time by one frame if that is due.

        Call this from a loop or a timer on the main thread. It does not return while a client
        holds the frame lock in this frame. An error in a request goes to its client, and an error
        in a step pauses the simulation with a warning.

        Returns:
            How many seconds the next call may wait if no request comes. Call sooner to answer
            requests promptly.
        """
        note_added_data()
        wait_s = self.engine.frame(self._create_peer)
        while self._network.warnings:
            warn(self._network.warnings.popleft())
        while self.engine.warnings:
            warn(self.engine.warnings.pop(0))
        return wait_s

    def run(self) -> None:
        """Serves clients until the process is interrupted, as by Ctrl-C.

        Raises:
            KeyboardInterrupt: The process was interrupted. This is the only way in which it ends.
        """
        with interruptible():
            while True:
                raise_if_interrupted()
                self._network.wakeup.clear()
                self._network.wakeup.wait(self.frame())

    def close(self) -> None:
        """Disconnects all clients, stops listening, and closes the simulation."""
        self._network.close()
        self.engine.session.close()

    def __exit__(self, *_: object) -> None:
        self.close()

    def _create_peer(self, channel: Channel) -> Peer:
        if channel.role == "native":
            return NativePeer(channel, self._calls)
        return RosPeer(channel, self._calls, self._settings)
