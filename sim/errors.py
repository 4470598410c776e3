"""The errors and the warning that Sensorscape raises on purpose."""

import difflib
import warnings
from collections.abc import Iterable


class SensorscapeError(Exception):
    """Base of all our errors. The message is complete and fit to show to a user."""


class InputError(SensorscapeError):
    """A file, setting or argument is wrong. Commands exit with 2."""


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
