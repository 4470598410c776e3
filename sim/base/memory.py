"""How much memory may be used, and returning freed memory to the operating system."""

import ctypes
import os
import sys


def release_freed_memory() -> None:
    """Trims the heap. glibc keeps what a render has freed: over a gigabyte for a large forest."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def usable_bytes() -> float:
    """Returns how much memory one job may plan to use."""
    try:
        return 0.6 * os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    except (AttributeError, ValueError):  # Windows
        return 8e9
