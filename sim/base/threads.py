"""Runs kernels on all cores."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np

from .environment import integer_variable
from .steps import checkpoint

Job = TypeVar("Job")
Result = TypeVar("Result")


def thread_count() -> int:
    """Returns `SENSORSCAPE_THREADS`, or else the number of cores that this process may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return integer_variable("SENSORSCAPE_THREADS", cores or 1, highest=1024)


def parallel_map(function: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
    """Returns `function` of each job, in order. Within a pool's thread, the jobs run in turn."""
    checkpoint()
    jobs = list(jobs)
    if len(jobs) < 2 or hasattr(_thread, "is_worker"):
        return list(map(function, jobs))
    return list(_shared_pool().map(function, jobs))


def run_together(first: Callable[[], Any], *others: Callable[[], Any]) -> list[Any]:
    """Returns the results of all calls. The first runs on this thread, where it starts sooner."""
    checkpoint()
    if hasattr(_thread, "is_worker") or thread_count() == 1:
        return [call() for call in (first, *others)]
    futures = [_shared_pool().submit(other) for other in others]
    return [first(), *(future.result() for future in futures)]


def parallel_chunks(function: Callable[..., object], *arrays: np.ndarray) -> None:
    """Splits the arrays' rows among the threads, and calls `function` with views of each chunk."""
    chunks = zip(*(np.array_split(array, thread_count()) for array in arrays), strict=True)
    parallel_map(lambda chunk: function(*chunk), chunks)


def end_threads() -> None:
    """Shuts down the shared pools, as when the extension is disabled."""
    while _pools:
        _pools.popitem()[1].shutdown()


def new_thread_pool(count: int) -> ThreadPoolExecutor:
    """Returns a new pool, on whose threads `parallel_map` starts no further threads."""
    return ThreadPoolExecutor(count, "sensorscape", setattr, (_thread, "is_worker", True))


def _shared_pool() -> ThreadPoolExecutor:
    if (count := thread_count()) not in _pools:
        _pools[count] = new_thread_pool(count)
    return _pools[count]


# The pools are shared by the whole process, and are keyed by their size.
# Numba's own parallel loops would bind to whichever TBB Blender has loaded.
_pools: dict[int, ThreadPoolExecutor] = {}
_thread = threading.local()
