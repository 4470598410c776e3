"""Compiled functions, and running them on all cores."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from .errors import InputError
from .steps import checkpoint
from .user_folders import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])
Job = TypeVar("Job")
Result = TypeVar("Result")

_IS_EXTENSION = (Path(__file__).parents[1] / "wheels").is_dir()


def kernel(function: Function) -> Function:
    """Compiles with Numba, free of the GIL and cached on disk where that is possible."""
    return cast(Function, _compiled(partial(numba.njit, nogil=True), function))


def inlined(function: Function) -> Function:
    """A kernel for innermost loops, where passing arrays would cost more than its work."""
    return cast(Function, _compiled(partial(numba.njit, nogil=True, inline="always"), function))


def lean(function: Function) -> Function:
    """A kernel that makes no arrays, and so counts no references. Its callers inline it."""
    return cast(
        Function, _compiled(partial(numba.njit, nogil=True, _nrt=False, forceinline=True), function)
    )


def callback(function: Callable[..., Any], signature: str) -> Any:
    """Compiles a function that C calls through its `address`."""
    return _compiled(partial(numba.cfunc, signature), function)


def _compiled(decorator: Callable[..., Any], function: Callable[..., Any]) -> Any:
    # A cache file imports the module that wrote it. These files are imported under one name as
    # a package and another as an extension, so each name needs cache files of its own.
    function.__qualname__ = f"{function.__module__}.{function.__qualname__}"
    usual = numba.config.CACHE_DIR  # which other add-ons share
    try:
        if _IS_EXTENSION and not usual:  # Blender keeps an extension's folder for its code alone
            numba.config.CACHE_DIR = str(cache_folder() / "kernels")
        return decorator(cache=True, error_model="numpy")(function)
    except RuntimeError:  # no folder is writable
        return decorator(error_model="numpy")(function)
    finally:
        numba.config.CACHE_DIR = usual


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
