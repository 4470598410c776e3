"""Returns freed memory to the operating system."""

import ctypes
import sys


def release_freed_memory() -> None:
    """Trims the heap. glibc keeps what a render has freed: over a gigabyte for a large forest."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
