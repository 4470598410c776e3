"""Run recording tasks for 'run', which starts this command itself."""

import argparse
import ctypes
import json
import os
import queue
import signal
import sys
import threading
from contextlib import closing, suppress
from typing import Any, BinaryIO

from ...sim.base.errors import InputError, SensorscapeError, noted_warnings
from ...stage.farm.children import MARK
from ...stage.runtime.console import print_past_silence
from . import Outcome

_IDLE_S = 900  # an idle process quits, because its Dask worker may outlive a run that was killed
_PR_SET_PDEATHSIG = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def execute(options: argparse.Namespace) -> Outcome:
    if sys.platform == "linux":  # die with the parent, even while Blender hangs
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl+C
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(_take_stdin(), requests), daemon=True).start()
    from ...stage.farm.jobs import Worker

    with closing(Worker(lambda *counts: _send({"beat": counts}))) as worker, suppress(queue.Empty):
        while True:
            _send(_reply(worker, json.loads(requests.get(timeout=_IDLE_S))))
    os._exit(0)


def _take_stdin() -> BinaryIO:
    """Returns standard input as a private stream, and puts an empty one in its place.

    Libraries probe standard input as they load. On Windows, that waits for any read of it to end.
    """
    stream, empty = os.fdopen(os.dup(0), "rb"), os.open(os.devnull, os.O_RDONLY)
    os.dup2(empty, 0)
    os.close(empty)
    return stream


def _listen(stream: BinaryIO, requests: queue.SimpleQueue[bytes]) -> None:
    for line in stream:
        requests.put(line)
    os._exit(1)  # the parent has gone


def _reply(worker: Any, request: dict[str, Any]) -> dict[str, Any]:
    """Runs a request. An unexpected error ends the process, so that the parent tries again."""
    from ...stage.farm.jobs import Job

    with noted_warnings() as warnings:
        try:
            action = getattr(worker, request["action"])
            reply = {"result": action(Job(*request["job"]), **request["arguments"])}
        except SensorscapeError as error:
            kind = InputError if isinstance(error, InputError) else type(error)
            reply = {"error": str(error), "kind": kind.__name__}
    return reply | {"warnings": warnings}


def _send(message: dict[str, Any]) -> None:
    if bpy := sys.modules.get("bpy"):  # the parent removes this folder if it kills Blender
        message["scratch"] = bpy.app.tempdir
    print_past_silence(MARK + json.dumps(message))
