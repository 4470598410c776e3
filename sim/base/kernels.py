"""Decorators that compile functions with Numba."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import cgutils
from numba.extending import intrinsic

from .user_folders import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])

_IS_EXTENSION = (Path(__file__).parents[2] / "wheels").is_dir()
_njit = partial(numba.njit, nogil=True)


def kernel(function: Function) -> Function:
    """Compiles a function that releases the GIL, and caches the code on disk if possible."""
    return _compiled(_njit, function)


def inlined(function: Function) -> Function:
    """Compiles a kernel that is inlined, for inner loops where a call costs more than its work."""
    return _compiled(_njit, function, inline="always")


def no_alloc_kernel(function: Function) -> Function:
    """Compiles an inlined kernel that must not allocate arrays, which spares reference counting."""
    return _compiled(_njit, function, _nrt=False, forceinline=True)


def callback(function: Callable[..., Any], signature: str) -> Any:
    """Compiles a function that C calls through its `address`."""
    return _compiled(partial(numba.cfunc, signature), function)


@intrinsic
def pointer(_typing: Any, address: Any) -> Any:
    """Turns an address into what `numba.carray` takes, within a kernel."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], cgutils.voidptr_t)

    return numba.types.voidptr(address), generate


@contextmanager
def loading_numba() -> Iterator[None]:
    """Loads what the first kernel needs, which takes half a second, while the block runs.

    The block must import nothing, because two threads that import can get in each other's way.
    """
    with ThreadPoolExecutor(1, "sensorscape") as pool:
        if not _nothing.signatures:  # type: ignore[attr-defined]
            pool.submit(_nothing)
        yield


def _compiled(decorator: Callable[..., Any], function: Callable[..., Any], **options: Any) -> Any:
    # A cache file imports the module that wrote it. These files are imported under one name as
    # a package and another as an extension, so each name needs cache files of its own.
    # So does each version of a source file: Numba unpickles a stale cache before it notices that
    # it is stale, and fails if a class of the arguments has been renamed since.
    version = int(Path(function.__code__.co_filename).stat().st_mtime)
    function.__qualname__ = f"{function.__module__}.{version:x}.{function.__qualname__}"
    shared_dir = numba.config.CACHE_DIR  # other add-ons use it too
    try:
        if _IS_EXTENSION and not shared_dir:  # Blender forbids writing to an extension's folder
            numba.config.CACHE_DIR = _without_length_limit(cache_folder() / "kernels")
        return decorator(cache=True, error_model="numpy", **options)(function)
    except RuntimeError:  # no folder is writable
        return decorator(error_model="numpy", **options)(function)
    finally:
        numba.config.CACHE_DIR = shared_dir


def _without_length_limit(folder: Path) -> str:
    """Returns a folder in the form that lets Windows' paths below it exceed 260 characters."""
    path = str(folder.resolve())
    if sys.platform != "win32" or path.startswith("\\\\?\\"):
        return path
    return rf"\\?\UNC\{path[2:]}" if path.startswith("\\") else rf"\\?\{path}"


@kernel
def _nothing() -> None:
    pass
