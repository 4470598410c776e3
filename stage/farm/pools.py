"""Pools of threads, here or on Dask's workers. Each thread passes requests to its own child."""

import itertools
import os
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple

from ...sim.base.errors import SetupError, warn
from ...sim.base.progress import announce
from ...sim.base.threads import thread_count
from ...sim.sensors.registry import SENSOR_TYPES
from .children import Child, ChildError
from .settings import FarmSettings

Message = dict[str, Any]

# These belong to the process, because a Dask worker keeps its children from task to task.
_child_by_thread: dict[int, Child] = {}
_rank_by_thread: dict[int, int] = {}
_ended_runs: set[str] = set()
_lock = threading.Lock()


class Pool(NamedTuple):
    submit: Callable[[Message], Future[Message]]
    slots: int  # how many requests it works on at once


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
    _rank_by_thread.clear()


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
        workers = client.scheduler_info(n_workers=-1)["workers"]
        host_slots, first_slots = Counter[str](), {}
        for address, worker in sorted(workers.items()):
            first_slots[address] = host_slots[worker["host"]]
            host_slots[worker["host"]] += worker["nthreads"]
        places = {key: (first_slots[key], host_slots[workers[key]["host"]]) for key in workers}
        submit = partial(executor.submit, _perform_on_worker, settings, run, places)
        try:
            yield Pool(submit, host_slots.total())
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
    """Has this thread's child do a request, and replaces the child if it crashes or hangs.

    `place` holds this process's first slot, and how many slots share the machine's cores and GPUs.
    """
    first_slot, slots = place
    thread, notes = threading.get_ident(), list[str]()
    for attempt in itertools.count():
        with _lock:
            if run in _ended_runs:
                break
            if not ((child := _child_by_thread.get(thread)) and child.is_alive):
                slot = first_slot + _rank_by_thread.setdefault(thread, len(_rank_by_thread))
                cores = max((thread_count() + slots - 1 - slot % slots) // slots, 1)
                gpu = os.environ.get("SENSORSCAPE_GPU", str(slot))
                shares = {"SENSORSCAPE_THREADS": str(cores), "SENSORSCAPE_GPU": gpu}
                child = _child_by_thread[thread] = Child(shares | request["environment"])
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
        while _child_by_thread:
            _child_by_thread.popitem()[1].kill()
