"""Blender in a child process, which is killed when it hangs and replaced when it dies."""

import json
import queue
import shutil
import subprocess
import threading
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...sim.base.errors import SensorscapeError
from ..runtime.launching import sensorscape_command, sensorscape_environment
from ..runtime.windows import WITHOUT_CTRL_C, end_with_this_process

MARK = "@sensorscape "  # sets our messages apart from what Blender prints
_LEAST_LOADING_S = 900.0


class ChildError(SensorscapeError):
    """A child has crashed or hung, so another try may work."""


class Child:
    """A process that runs `sensorscape work`, and exchanges lines of JSON with this one.

    On Linux it dies with the thread that started it. On any system it dies with this process.
    """

    def __init__(self, environment: dict[str, str]) -> None:
        self._process = subprocess.Popen(
            [*sensorscape_command(), "work"], env=sensorscape_environment() | environment,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
            creationflags=WITHOUT_CTRL_C,
        )  # fmt: skip
        end_with_this_process(self._process.pid)
        self._messages: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
        self._last_lines: deque[str] = deque(maxlen=3)
        self._scratch = Path()
        self._loaded: object = None  # the job whose simulation it has open
        threading.Thread(target=self._listen, daemon=True).start()

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, request: dict[str, Any], timeout_s: float) -> dict[str, Any]:
        """Sends a request, and returns the reply.

        The child reports its progress after each sample in a "beat" message. `timeout_s` limits the
        time between those. Loading and finishing get longer.
        """
        assert self._process.stdin
        with suppress(OSError, ValueError):
            self._process.stdin.write(json.dumps(request).encode() + b"\n")
            self._process.stdin.flush()
        slow_s, is_task = max(timeout_s, _LEAST_LOADING_S), request["action"] == "work"
        limit_s = timeout_s if is_task and request["job"] == self._loaded else slow_s
        self._loaded = None
        try:
            while message := self._messages.get(timeout=limit_s):
                self._scratch = Path(message.pop("scratch", ""))
                if "beat" not in message:
                    self._loaded = request["job"] if is_task and "result" in message else None
                    return message
                done, total = message["beat"]
                limit_s = timeout_s if done < total or is_task else slow_s
        except queue.Empty:
            self.kill()
            raise ChildError(f"Blender gave no sign for {limit_s:g} s, and was killed.") from None
        self.kill()
        end = f"Blender ended with status {self._process.returncode}."
        raise ChildError(" ".join([end, *self._last_lines]))

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
        if self._scratch.name.startswith("blender_"):  # or else it is the shared temporary folder
            shutil.rmtree(self._scratch, ignore_errors=True)
        with suppress(OSError):
            assert self._process.stdin
            self._process.stdin.close()

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as output:
            for data in output:
                printed, mark, message = data.decode(errors="replace").partition(MARK)
                if mark:
                    with suppress(ValueError):
                        self._messages.put(json.loads(message))
                        self._last_lines.clear()
                elif printed.strip():
                    self._last_lines.append(printed.strip()[:200])
        self._messages.put(None)
