"""Space maps by their times."""

import bisect
from collections.abc import Iterator
from typing import NamedTuple

from ..base.errors import InputError
from ..settings import Number
from ..settings.declaration import checked
from .maps import SpaceMap

_TIME = Number(-1e18, 1e18, "s")


class TimedMap(NamedTuple):
    time_s: float
    map: SpaceMap


class SpaceHistory:
    """Its first map starts as `start`, and each other as the one before it."""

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
        """The map of that time, which is made if need be. Later maps do not follow its changes."""
        if time_s not in self:
            previous = self.previous(time_s)
            self.insert(time_s, previous.map if previous else self.start)
            if previous and not keep_previous and previous.time_s not in self.persistent:
                self.discard(previous.time_s)
        return self[time_s]

    def insert(self, time_s: float, space: SpaceMap) -> None:
        """A copy, in place of any map of that time."""
        end = self._count_until(time_s)
        replaced = slice(end - (time_s in self), end)
        self._maps[replaced], self._times_s[replaced] = [space.copy()], [_stamp(time_s)]

    def discard(self, time_s: float) -> None:
        if time_s in self:
            number = self._count_until(time_s) - 1
            del self._times_s[number], self._maps[number]
            self.persistent.discard(_stamp(time_s))

    def mark_persistent(self, time_s: float) -> None:
        """So that neither `clean_up` nor `keep_previous=False` drops it."""
        self[time_s]
        self.persistent.add(_stamp(time_s))

    def clean_up(self) -> None:
        """Drops all that are not persistent. If none is left, the next starts as the latest was."""
        kept = [own for own in self if own.time_s in self.persistent]
        if self._maps and not kept:
            self.start = self._maps[-1].copy()
        self._times_s, self._maps = [own.time_s for own in kept], [own.map for own in kept]

    def latest(self) -> TimedMap | None:
        return self._numbered(len(self) - 1)

    def at(self, time_s: float) -> TimedMap | None:
        """The one in force: of that time, or else the last before it."""
        return self._numbered(self._count_until(time_s) - 1)

    def previous(self, time_s: float) -> TimedMap | None:
        return self._numbered(self._count_until(time_s) - 1 - (time_s in self))

    def next(self, time_s: float) -> TimedMap | None:
        return self._numbered(self._count_until(time_s))

    def between(self, start_s: float, end_s: float) -> list[TimedMap]:
        """Both times included."""
        span = slice(self._count_until(start_s) - (start_s in self), self._count_until(end_s))
        return list(map(TimedMap, self._times_s[span], self._maps[span]))

    def _count_until(self, time_s: float) -> int:
        return bisect.bisect_right(self._times_s, _stamp(time_s))

    def _numbered(self, number: int) -> TimedMap | None:
        is_there = 0 <= number < len(self)
        return TimedMap(self._times_s[number], self._maps[number]) if is_there else None


def _stamp(time_s: float) -> float:
    """To the nanosecond, so that 3 * 0.1 is 0.3."""
    return float(round(checked("time_s", _TIME, time_s), 9))
