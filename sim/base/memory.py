"""How much memory may be used, and returning freed memory to the operating system."""

import ctypes
import os
import sys

from .errors import warn

_BYTES_PER_RAY, _MUCH_BYTES = 100, 2e9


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


def warn_of_many_rays(title: str, rays: float, remedy: str) -> None:
    """Warns if the rays of one sample, with their hits, take gigabytes."""
    if (size := rays * _BYTES_PER_RAY) > _MUCH_BYTES:
        warn(
            f"{title} has {rays:,.0f} rays in each sample, which take about {size / 1e9:.0f} GB of "
            f"memory. If that is too much, {remedy}."
        )
