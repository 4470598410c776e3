"""Running kernels on all cores."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from .errors import InputError
from .steps import checkpoint

Job = TypeVar("Job")
Result = TypeVar("Result")


def thread_count() -> int:
    """`SENSORSCAPE_THREADS`, or else the cores that this process may use."""
    if chosen := os.environ.get("SENSORSCAPE_THREADS"):
        if not chosen.isdecimal() or not 1 <= int(chosen) <= 1024:
            raise InputError(
                f"SENSORSCAPE_THREADS is '{chosen}'. Set it to a number from 1 to 1024."
            )
        return int(chosen)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def parallel_map(function: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
    """`function` of each job, in the jobs' order. A worker does its own jobs in turn."""
    checkpoint()
    jobs = list(jobs)
    if len(jobs) < 2 or hasattr(_thread, "is_worker"):
        return list(map(function, jobs))
    count = thread_count()
    if count not in _pools:
        _pools[count] = workers(count)
    return list(_pools[count].map(function, jobs))


def in_shares(function: Callable[..., object], *arrays: np.ndarray) -> None:
    """Calls it on each thread with a view of that thread's rows of the arrays."""
    shares = zip(*(np.array_split(array, thread_count()) for array in arrays), strict=True)
    parallel_map(lambda share: function(*share), shares)


def end_threads() -> None:
    while _pools:
        _pools.popitem()[1].shutdown()


def workers(count: int) -> ThreadPoolExecutor:
    def mark() -> None:
        _thread.is_worker = True

    return ThreadPoolExecutor(count, "sensorscape", mark)


# Numba's own parallel loops would bind to whichever TBB Blender has loaded.
_pools: dict[int, ThreadPoolExecutor] = {}
_thread = threading.local()
