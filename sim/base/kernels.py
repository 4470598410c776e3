"""Compiled functions."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from .user_folders import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])

_IS_EXTENSION = (Path(__file__).parents[2] / "wheels").is_dir()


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
