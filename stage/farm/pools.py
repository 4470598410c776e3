"""Threads, here or on Dask's workers, each of which has a child do the requests that it gets."""

import itertools
import os
import threading
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

from ...sim.base.errors import SetupError, warn
from ...sim.base.progress import announce
from ...sim.base.threads import thread_count
from ...sim.sensors.registry import SENSOR_TYPES
from .children import Child, ChildError
from .settings import FarmSettings

Message = dict[str, Any]

_children: dict[int, Child] = {}  # by thread
_ranks: dict[int, int] = {}
_ended_runs: set[str] = set()
_lock = threading.Lock()


class Submit(Protocol):
    def __call__(self, request: Message, /) -> Future[Message]: ...


@dataclass(frozen=True)
class Pool:
    submit: Submit
    slots: int


@contextmanager
def open_pool(settings: FarmSettings, run: str) -> Iterator[Pool]:
    for kind in (kind for kind, source in SENSOR_TYPES.sources.items() if not source.file):
        warn(f"Workers cannot load the sensor '{kind}'. Define it in a saved Python file.")
    if settings.scheduler:
        with _dask_pool(settings, run) as pool:
            yield pool
        return
    with ThreadPoolExecutor(settings.workers) as threads:
        try:
            perform = partial(_perform, settings, run, (0, settings.workers))
            yield Pool(lambda request: threads.submit(perform, request), settings.workers)
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            _end_run(run)
    _ranks.clear()


@contextmanager
def _dask_pool(settings: FarmSettings, run: str) -> Iterator[Pool]:
    try:
        from distributed import Client
    except ImportError:
        raise SetupError("A scheduler needs Dask. Install it: pip install distributed") from None
    try:
        client = Client(settings.scheduler, timeout=20, set_as_default=False)
        if not client.nthreads():
            announce(f"Waiting for a worker to join {settings.scheduler}")
        client.wait_for_workers(1, timeout=settings.timeout_s)
    except (OSError, ValueError, TimeoutError) as error:
        raise SetupError(
            f"{settings.scheduler}: is no scheduler with a worker ({error}). Start them."
        ) from None
    with client, client.get_executor(pure=False) as executor:
        workers, taken, firsts = client.scheduler_info(n_workers=-1)["workers"], Counter[str](), {}
        for address, own in sorted(workers.items()):
            firsts[address] = taken[own["host"]]
            taken[own["host"]] = taken[own["host"]] + own["nthreads"]
        places = {
            address: (first, taken[workers[address]["host"]]) for address, first in firsts.items()
        }
        try:
            yield Pool(
                partial(executor.submit, _perform_on_worker, settings, run, places), taken.total()
            )
        finally:
            executor.shutdown(wait=False)
            with suppress(OSError):
                client.run(_end_run, run, on_error="ignore")


def _perform_on_worker(
    settings: FarmSettings, run: str, places: dict[str, tuple[int, int]], request: Message
) -> Message:
    from distributed import get_worker

    worker = get_worker()
    return _perform(settings, run, places.get(worker.address, (0, worker.state.nthreads)), request)


def _perform(settings: FarmSettings, run: str, place: tuple[int, int], request: Message) -> Message:
    """`place` is this process's first slot, and how many share the machine's cores and GPUs."""
    first_slot, slots = place
    thread, notes = threading.get_ident(), list[str]()
    for attempt in itertools.count():
        with _lock:
            if run in _ended_runs:
                break
            if not ((child := _children.get(thread)) and child.is_alive):
                slot = first_slot + _ranks.setdefault(thread, len(_ranks))
                shares = {
                    "SENSORSCAPE_THREADS": str(
                        max((thread_count() + slots - 1 - slot % slots) // slots, 1)
                    ),
                    "SENSORSCAPE_GPU": os.environ.get("SENSORSCAPE_GPU", str(slot)),
                }
                child = _children[thread] = Child(shares | request["environment"])
        try:
            reply = child.ask(request, settings.timeout_s)
            return reply | {"warnings": notes + reply["warnings"]}
        except ChildError as error:
            if attempt == settings.retries:
                return {"error": str(error), "kind": "ChildError", "warnings": notes}
            notes.append(f"{error} Its task is tried again.")
    return {"error": "The run has ended.", "kind": "ChildError", "warnings": []}


def _end_run(run: str) -> None:
    with _lock:
        _ended_runs.add(run)
        while _children:
            _children.popitem()[1].kill()
