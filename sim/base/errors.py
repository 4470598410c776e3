"""The errors and the warning that Sensorscape raises on purpose."""

import difflib
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any


class SensorscapeError(Exception):
    """The base of all of Sensorscape's errors. Its message is fit to show to a user."""


class InputError(SensorscapeError):
    """A file, setting or argument is wrong. Commands exit with status 2."""


class PlanError(InputError):
    """A place is inside an obstacle, off the map or out of reach.

    Args:
        message: The text of the error.
        nearest_m: A nearby place that could be used instead, or None.

    Attributes:
        nearest_m: A nearby place that could be used instead, or None.
    """

    def __init__(self, message: str, nearest_m: Any = None) -> None:
        super().__init__(message)
        self.nearest_m = nearest_m


class UnreachableError(PlanError):
    """The start and the goal are both free, but no path joins them."""


class AccessError(InputError):
    """A server refuses a client's token, or a request for something that clients may not use."""


class GoneError(InputError):
    """The data that a client refers to was deleted, or another file has been opened since."""


class RemoteError(SensorscapeError):
    """A server cannot be reached, does not reply in time, or has closed the connection."""


class LockBrokenError(RemoteError):
    """A frame lock has timed out, so the scene may have moved on to another frame."""


class SetupError(SensorscapeError):
    """The machine lacks a package, a library or a device."""


class OutputError(SensorscapeError):
    """A result could not be written."""


class FilterError(SensorscapeError):
    """A user's filter failed. If it raised an exception, that is this error's `__cause__`."""


class SensorscapeWarning(UserWarning):
    """The work went on under an assumption that the user should check."""


def warn(message: str) -> None:
    """Issues a `SensorscapeWarning`."""
    warnings.warn(message, SensorscapeWarning, stacklevel=3)


@contextmanager
def noted_warnings(show: Callable[[str], object] = str) -> Iterator[list[str]]:
    """Yields a list that collects the text of each `SensorscapeWarning`, without repeats.

    Python prints no warning within the block, but `show` is called with each new text.
    """
    texts: list[str] = []

    def collect(message: Warning | str, category: type[Warning], *_: object, **__: object) -> None:
        if issubclass(category, SensorscapeWarning) and str(message) not in texts:
            texts.append(str(message))
            show(str(message))

    with warnings.catch_warnings(action="always", category=SensorscapeWarning):
        warnings.showwarning = collect
        yield texts


def quoted_list(names: Sequence[str], most: int = 8) -> str:
    """Returns the first few names in quotes, for a message."""
    return ", ".join(repr(name[:80]) for name in names[:most]) + ", ..." * (len(names) > most)


def suggest(word: str, known: Iterable[str], most_listed: int = 20) -> str:
    """Returns a sentence that offers the known word nearest to `word`, or lists the known words."""
    by_lower_case = {name.lower(): name for name in known}
    nearest = difflib.get_close_matches(word.lower(), by_lower_case, n=1)
    if nearest:
        return f"Did you mean '{by_lower_case[nearest[0]]}'?"
    names = list(by_lower_case.values())
    if not names:
        return "There is none to choose from."
    more = ", ..." if len(names) > most_listed else ""
    return f"Choose from: {', '.join(names[:most_listed])}{more}."
