"""A series of space maps over time."""

import bisect
from collections.abc import Iterator
from typing import NamedTuple

from ..base.errors import InputError
from ..settings import Number
from ..settings.declaration import checked
from .maps import SpaceMap

_TIME = Number(-1e18, 1e18, "s")


class TimedMap(NamedTuple):
    """A map and its time.

    Attributes:
        time_s: The time from which the map is in force.
        map: The map.
    """

    time_s: float
    map: SpaceMap


class SpaceHistory:
    """Space maps by time, which share whatever has not changed between them.

    `len`, `in` and iteration work on a history. Iteration yields `TimedMap`s in order of time, and
    `history[time_s]` gives the map of exactly that time, or raises `InputError`. Times are rounded
    to the nanosecond. Any method raises `InputError` for a time that is not a number.

    Args:
        start: The map that the first `edit` starts from. It is copied.

    Attributes:
        start: The copy of that map.
        persistent: The times that `mark_persistent` has marked.
    """

    def __init__(self, start: SpaceMap) -> None:
        self.start = start.copy()
        self.persistent: set[float] = set()
        self._times_s: list[float] = []
        self._maps: list[SpaceMap] = []

    def __len__(self) -> int:
        return len(self._maps)

    def __iter__(self) -> Iterator[TimedMap]:
        return map(TimedMap, self._times_s, self._maps)

    def __contains__(self, time_s: float) -> bool:
        found = self.at(time_s)
        return found is not None and found.time_s == _stamp(time_s)

    def __getitem__(self, time_s: float) -> SpaceMap:
        if time_s not in self:
            raise InputError(f"There is no map of {time_s} s. Ask `at` for the one in force then.")
        return self._maps[self._count_until(time_s) - 1]

    def edit(self, time_s: float, keep_previous: bool = True) -> SpaceMap:
        """Gets the map of a time for editing. A new map starts as a copy of the one before it.

        Later maps do not follow the changes.

        Args:
            time_s: The map's time.
            keep_previous: If False, making a new map discards the one before it, unless that is
                persistent.

        Returns:
            The map, which is part of the history.
        """
        if time_s not in self:
            previous = self.previous(time_s)
            self.insert(time_s, previous.map if previous else self.start)
            if previous and not keep_previous and previous.time_s not in self.persistent:
                self.discard(previous.time_s)
        return self[time_s]

    def insert(self, time_s: float, space: SpaceMap) -> None:
        """Stores a copy of a map, replacing any map of the same time.

        Args:
            time_s: The map's time.
            space: The map to copy.
        """
        end = self._count_until(time_s)
        replaced = slice(end - (time_s in self), end)
        self._maps[replaced], self._times_s[replaced] = [space.copy()], [_stamp(time_s)]

    def discard(self, time_s: float) -> None:
        """Removes the map of a time, if there is one, even if it is persistent.

        Args:
            time_s: The map's exact time.
        """
        if time_s in self:
            number = self._count_until(time_s) - 1
            del self._times_s[number], self._maps[number]
            self.persistent.discard(_stamp(time_s))

    def mark_persistent(self, time_s: float) -> None:
        """Protects a map from `clean_up` and from `edit(keep_previous=False)`.

        Args:
            time_s: The map's exact time.

        Raises:
            InputError: There is no map of that time.
        """
        self[time_s]
        self.persistent.add(_stamp(time_s))

    def clean_up(self) -> None:
        """Removes all maps that are not persistent. If none is left, the latest becomes `start`."""
        kept = [timed for timed in self if timed.time_s in self.persistent]
        if self._maps and not kept:
            self.start = self._maps[-1].copy()
        self._times_s, self._maps = [time_s for time_s, _ in kept], [space for _, space in kept]

    def latest(self) -> TimedMap | None:
        """Finds the last map.

        Returns:
            The map and its time, or None if the history is empty.
        """
        return self._at_index(len(self) - 1)

    def at(self, time_s: float) -> TimedMap | None:
        """Finds the map in force at a time.

        Args:
            time_s: Any time.

        Returns:
            The last map at or before that time, or None.
        """
        return self._at_index(self._count_until(time_s) - 1)

    def previous(self, time_s: float) -> TimedMap | None:
        """Finds the map before a time.

        Args:
            time_s: Any time.

        Returns:
            The last map strictly before that time, or None.
        """
        return self._at_index(self._count_until(time_s) - 1 - (time_s in self))

    def next(self, time_s: float) -> TimedMap | None:
        """Finds the map after a time.

        Args:
            time_s: Any time.

        Returns:
            The first map strictly after that time, or None.
        """
        return self._at_index(self._count_until(time_s))

    def between(self, start_s: float, end_s: float) -> list[TimedMap]:
        """Lists the maps in a span of time.

        Args:
            start_s: The start of the span, which is included.
            end_s: The end of the span, which is included.

        Returns:
            The maps and their times, in order.
        """
        span = slice(self._count_until(start_s) - (start_s in self), self._count_until(end_s))
        return list(map(TimedMap, self._times_s[span], self._maps[span]))

    def _count_until(self, time_s: float) -> int:
        return bisect.bisect_right(self._times_s, _stamp(time_s))

    def _at_index(self, number: int) -> TimedMap | None:
        is_there = 0 <= number < len(self)
        return TimedMap(self._times_s[number], self._maps[number]) if is_there else None


def _stamp(time_s: float) -> float:
    """Rounds a time to the nanosecond, so that 3 * 0.1 equals 0.3."""
    return float(round(checked("time_s", _TIME, time_s), 9))
