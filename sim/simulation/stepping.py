"""The clock of a simulation that a program advances step by step."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import count, takewhile
from typing import Protocol

from ..samples.types import Sample
from ..sensors.base import Sensor
from ..sensors.buffers import Buffer

_TOLERANCE_S = 1e-7  # allows for rounding in a sum of steps


class Listener(Protocol):
    def wants(self, sensor: Sensor) -> bool: ...

    def receive(self, sensor: Sensor, sample: Callable[[], Sample]) -> None:
        """Takes a sample that was collected. It calls `sample` only if it has room for one."""

    def stepped(self, time_s: float) -> None: ...

    def close(self) -> None: ...


class Clock:
    def __init__(self) -> None:
        self.time_s = 0.0
        self.listeners: list[Listener] = []
        self.measured: dict[tuple[str, int], Sample] = {}  # by the sensor's path and the index

    def measure_now(self, sensors: Iterable[Sensor]) -> None:
        """Measures the samples that have ended already, before the program changes the scene.

        The next step filters and delivers them. A step of no length measures them again.
        """
        self.measured |= {
            (sensor.path, index): sensor.unfiltered(index)
            for sensor in sensors
            for index in _ended(sensor, self.time_s)
        }

    def step(self, sensors: Iterable[Sensor], duration_s: float) -> None:
        """Advances the time, and collects the samples whose windows end by then."""
        sensors, until_s = list(sensors), self.time_s + duration_s
        if not duration_s:
            self.measured.clear()
        ticks = [(s.end_s(i), n, i) for n, s in enumerate(sensors) for i in _ended(s, until_s)]
        for _, number, index in sorted(ticks):
            self._collect(sensors[number], index, until_s)
        self.time_s = until_s
        for sensor in sensors:
            sensor.outbox.release(until_s + _TOLERANCE_S)
        for listener in list(self.listeners):
            listener.stepped(until_s)

    def _collect(self, sensor: Sensor, index: int, until_s: float) -> None:
        outbox, early = sensor.outbox, self.measured.pop((sensor.path, index), None)
        sample = cache(
            lambda: sensor.sample(index) if early is None else sensor.filtered(early, index)
        )
        for listener in list(self.listeners):
            if listener.wants(sensor):
                listener.receive(sensor, sample)
        if outbox.wanted:
            is_superseded = outbox.wanted > 1 and sensor.due_s(index + 1) <= until_s + _TOLERANCE_S
            if not is_superseded:
                outbox.put(sensor.due_s(index), Buffer(sample(), index, sensor.end_s(index)))
            outbox.wanted -= 1
        outbox.next_index = index + 1


def _ended(sensor: Sensor, until_s: float) -> Iterator[int]:
    """Returns the indices of the samples that have ended by then, and are not yet collected."""
    indices = count(sensor.outbox.next_index)
    return takewhile(lambda index: sensor.end_s(index) <= until_s + _TOLERANCE_S, indices)
