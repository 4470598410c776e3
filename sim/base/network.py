"""Whether this machine may use the network, and how long it waits for an answer."""

import os
import re
from collections.abc import Callable

from .environment import integer_variable


def _offline_variable() -> str:
    is_set = os.environ.get("SENSORSCAPE_OFFLINE", "") not in ("", "0")
    return "SENSORSCAPE_OFFLINE is set. Unset it" if is_set else ""


# Each returns why the network may not be used, or "". One list per process; Blender adds a check.
vetoes: list[Callable[[], str]] = [_offline_variable]


def is_url(path: str) -> bool:
    """Tells whether a map's path is an HTTP or WMS address."""
    return bool(re.match(r"\s*(wms:)?https?://", path, re.IGNORECASE))


def veto() -> str:
    """Returns why the network may not be used and what to do about it, or "" if it may."""
    return next(filter(None, (reason() for reason in vetoes)), "")


def timeout_s() -> int:
    """Returns how long to wait for a server: `SENSORSCAPE_TIMEOUT_S`, or 30 seconds."""
    return integer_variable("SENSORSCAPE_TIMEOUT_S", 30, highest=3600)
