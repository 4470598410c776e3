"""Be a child process of 'run', which starts this itself."""

import argparse
import ctypes
import json
import os
import queue
import signal
import sys
import threading
from contextlib import closing, suppress
from typing import Any

from ...sim.base.errors import InputError, SensorscapeError, noted_warnings
from ...stage.farm.children import MARK
from ...stage.runtime.console import print_past_silence
from . import Outcome

_IDLE_S = 900  # a Dask worker outlives a run that was killed
_PR_SET_PDEATHSIG = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def execute(options: argparse.Namespace) -> Outcome:
    if sys.platform == "linux":  # this works even while Blender hangs
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    from ...stage.farm.jobs import Worker

    with closing(Worker(lambda *counts: _tell({"beat": counts}))) as desk, suppress(queue.Empty):
        while True:
            _tell(_reply(desk, json.loads(requests.get(timeout=_IDLE_S))))
    os._exit(0)


def _listen(requests: queue.SimpleQueue[bytes]) -> None:
    for line in sys.stdin.buffer:
        requests.put(line)
    os._exit(1)  # the parent has gone


def _reply(desk: Any, request: dict[str, Any]) -> dict[str, Any]:
    """An error that is not ours ends the process, and so gets another try."""
    from ...stage.farm.jobs import Job

    with noted_warnings() as notes:
        try:
            reply = {
                "result": getattr(desk, request["action"])(
                    Job(*request["job"]), **request["arguments"]
                )
            }
        except SensorscapeError as error:
            kind = InputError if isinstance(error, InputError) else type(error)
            reply = {"error": str(error), "kind": kind.__name__}
    return reply | {"warnings": notes}


def _tell(message: dict[str, Any]) -> None:
    if bpy := sys.modules.get("bpy"):  # which cannot tidy up when it is killed
        message["scratch"] = bpy.app.tempdir
    print_past_silence(MARK + json.dumps(message))
