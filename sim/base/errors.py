"""The errors and the warning that Sensorscape raises on purpose."""

import difflib
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any


class SensorscapeError(Exception):
    """Base of all our errors. The message is complete and fit to show to a user."""


class InputError(SensorscapeError):
    """A file, setting or argument is wrong. Commands exit with 2."""


class PlanError(InputError):
    """A place is in an obstacle, off the map or out of reach. `nearest_m` would do, if any."""

    def __init__(self, message: str, nearest_m: Any = None) -> None:
        super().__init__(message)
        self.nearest_m = nearest_m


class UnreachableError(PlanError):
    """Both places are free, but no way joins them."""


class AccessError(InputError):
    """A server refuses a client's token, or something that clients may not reach."""


class GoneError(InputError):
    """What a client refers to was deleted, or went with its file."""


class RemoteError(SensorscapeError):
    """A server cannot be reached, or has given up on its client."""


class LockBrokenError(RemoteError):
    """A frame lock has run out of time, so the frame has moved on."""


class SetupError(SensorscapeError):
    """The machine lacks a package, a library or a device."""


class OutputError(SensorscapeError):
    """A result could not be written."""


class FilterError(SensorscapeError):
    """A filter of the user's own failed. Its error is the cause."""


class SensorscapeWarning(UserWarning):
    """The work went on under an assumption that the user should check."""


def warn(message: str) -> None:
    warnings.warn(message, SensorscapeWarning, stacklevel=3)


@contextmanager
def noted_warnings() -> Iterator[list[str]]:
    """Gathers ours as they come, and shows none."""
    notes: list[str] = []

    def note(message: Warning | str, category: type[Warning], *_: object, **__: object) -> None:
        if issubclass(category, SensorscapeWarning):
            notes.append(str(message))

    with warnings.catch_warnings(action="always", category=SensorscapeWarning):
        warnings.showwarning = note
        yield notes


def suggest(word: str, known: Iterable[str], most_listed: int = 20) -> str:
    """A sentence that offers the known word nearest to `word`, or else lists them."""
    by_lower_case = {name.lower(): name for name in known}
    nearest = difflib.get_close_matches(word.lower(), by_lower_case, n=1)
    if nearest:
        return f"Did you mean '{by_lower_case[nearest[0]]}'?"
    names = list(by_lower_case.values())
    if not names:
        return "There is none to choose from."
    more = ", ..." if len(names) > most_listed else ""
    return f"Choose from: {', '.join(names[:most_listed])}{more}."
