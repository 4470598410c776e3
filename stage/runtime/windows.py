"""The calls into Windows that Python's library lacks. Elsewhere they do nothing."""

import ctypes
import os
import subprocess
import sys
from ctypes import c_void_p
from functools import cache
from typing import Any

# The flag for a child process that leaves Ctrl+C to its parent, even while it starts.
WITHOUT_CTRL_C: int = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)

_READ_AND_WRITE = 0xC0000000
_SHARE_READ_AND_WRITE = 3
_TEXT_MODE_BUFFER = 1
_SET_QUOTA_AND_TERMINATE = 0x101
_EXTENDED_LIMITS = 9
_KILL_ON_JOB_CLOSE = 0x2000


def hidden_console(descriptor: int) -> int | None:
    """Returns a new descriptor of a screen that is never shown, if the given one is a console."""
    if sys.platform == "win32":
        import msvcrt

        handle, mode = c_void_p(msvcrt.get_osfhandle(descriptor)), ctypes.c_ulong()
        if _kernel().GetConsoleMode(handle, ctypes.byref(mode)):
            screen = _kernel().CreateConsoleScreenBuffer(
                _READ_AND_WRITE, _SHARE_READ_AND_WRITE, None, _TEXT_MODE_BUFFER, None
            )
            return msvcrt.open_osfhandle(screen, os.O_WRONLY)
    return None


def end_with_this_process(process_id: int) -> None:
    """Has Windows end another process when this one ends, even if the other hangs."""
    if sys.platform == "win32":
        process = c_void_p(_kernel().OpenProcess(_SET_QUOTA_AND_TERMINATE, False, process_id))
        _kernel().AssignProcessToJobObject(_job(), process)
        _kernel().CloseHandle(process)


@cache
def _job() -> c_void_p:
    """Returns a job whose processes are killed when this process's handle to it closes."""
    job = c_void_p(_kernel().CreateJobObjectW(None, None))
    limits = (ctypes.c_uint32 * 36)()  # JOBOBJECT_EXTENDED_LIMIT_INFORMATION
    limits[4] = _KILL_ON_JOB_CLOSE  # LimitFlags
    _kernel().SetInformationJobObject(job, _EXTENDED_LIMITS, limits, ctypes.sizeof(limits))
    return job


@cache
def _kernel() -> Any:
    kernel = ctypes.CDLL("kernel32")  # our own copy, as the signatures are shared within one
    for name in ("CreateConsoleScreenBuffer", "CreateJobObjectW", "OpenProcess"):
        getattr(kernel, name).restype = c_void_p
    return kernel
