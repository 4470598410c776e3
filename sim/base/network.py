"""Whether this machine may use the network, and how long it waits for an answer."""

import os
import re
from collections.abc import Callable

from .errors import InputError

_DEFAULT_TIMEOUT_S = 30

# Each gives the reason why nothing may be fetched, or else "". Blender adds its own.
vetoes: list[Callable[[], str]] = [
    lambda: (
        "SENSORSCAPE_OFFLINE is set. Unset it"
        * (os.environ.get("SENSORSCAPE_OFFLINE", "") not in ("", "0"))
    )
]


def is_url(path: str) -> bool:
    return bool(re.match(r"\s*(wms:)?https?://", path, re.IGNORECASE))


def veto() -> str:
    return next(filter(None, (reason() for reason in vetoes)), "")


def timeout_s() -> int:
    chosen = os.environ.get("SENSORSCAPE_TIMEOUT_S") or str(_DEFAULT_TIMEOUT_S)
    if not chosen.isdecimal() or not 1 <= int(chosen) <= 3600:
        raise InputError(
            f"SENSORSCAPE_TIMEOUT_S is '{chosen}'. Set it to a whole number from 1 to 3600."
        )
    return int(chosen)
