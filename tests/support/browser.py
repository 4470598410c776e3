"""Controls an offline, headless Chromium through its DevTools protocol."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager

from websockets.sync.client import connect

from . import require
from .serving import eventually

_FLAGS = (
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
    "--disable-background-networking", "--disable-component-update", "--remote-debugging-port=0",
    "--host-resolver-rules=MAP * ~NOTFOUND", "--window-size=1300,1000",
)  # fmt: skip


class Page:
    def __init__(self, socket):
        self._socket, self._session, self.events = socket, {}, []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Network", "Runtime", "Page"):
            self.call(f"{domain}.enable")

    def call(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params} | self._session))
        while "id" not in (message := json.loads(self._socket.recv(60))):
            self.events.append(message)
        return message["result"]

    def open(self, path):
        self.call("Page.navigate", url=path.as_uri())
        eventually(lambda: self.value("location.protocol + document.readyState") == "file:complete")

    def value(self, code):
        return self.call("Runtime.evaluate", expression=code, returnByValue=True)["result"].get(
            "value"
        )

    def drag(self, start, end):
        for kind, (x, y) in (
            ("Moved", start),
            ("Pressed", start),
            ("Moved", end),
            ("Released", end),
        ):
            held = {} if (kind, (x, y)) == ("Moved", start) else {"button": "left", "buttons": 1}
            self.call("Input.dispatchMouseEvent", type=f"mouse{kind}", x=x, y=y, **held)

    def events_of(self, method):
        return [event["params"] for event in self.events if event["method"] == method]


@contextmanager
def browser(profile):
    require(program := shutil.which("chromium"), "needs chromium")
    as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [program, *_FLAGS, *as_root, f"--user-data-dir={profile}"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            ports = profile / "DevToolsActivePort"
            eventually(lambda: ports.is_file() and len(ports.read_text().split()) == 2, 60)
            port, path = ports.read_text().split()
            with connect(f"ws://127.0.0.1:{port}{path}", max_size=None, proxy=None) as socket:
                yield Page(socket)
        finally:
            process.terminate()
