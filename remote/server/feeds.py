"""Samples that the simulation's steps collect for one client."""

import math
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from ...sim.base.errors import RemoteError, SensorscapeError
from ...sim.samples.types import Sample
from ...sim.sensors.base import Sensor
from ...sim.sensors.buffers import Buffer, Outbox
from ..protocol import encoded_parts, error_facts
from .channels import Channel

PATIENCE_S = 10.0  # with a subscriber that the clock waits for


def buffer_facts(buffer: Buffer) -> dict[str, Any] | None:
    if not buffer.has_data:
        return None
    return {"sample": buffer.sample, "index": buffer.index, "end_s": buffer.end_s}


class Newest:
    """Keeps the newest sample that is due, as a sensor does in process."""

    def __init__(self, path: str) -> None:
        self.path, self.outbox = path, Outbox()

    def catch_up(self, sensor: Sensor, time_s: float) -> None:
        """With the one that would be there had it been asked for from the start."""
        index = math.floor((time_s - sensor.due_s(0)) * sensor.settings.rate_hz + 1e-6)
        if 0 <= index < sensor.outbox.next_index:
            self.outbox.put(0, Buffer(sensor.sample(index), index, sensor.end_s(index)))
            self.stepped(time_s)

    def wants(self, sensor: Sensor) -> bool:
        return sensor.path == self.path and self.outbox.wanted > 0

    def receive(self, sensor: Sensor, sample: Callable[[], Sample]) -> None:
        index = sensor.outbox.next_index
        self.outbox.put(sensor.due_s(index), Buffer(sample(), index, sensor.end_s(index)))
        self.outbox.wanted -= 1

    def stepped(self, time_s: float) -> None:
        self.outbox.release(time_s + 1e-7)

    def close(self) -> None:
        self.outbox.wanted = 0


class Subscription:
    """Sends every sample when it is due, while the client has taken all but `room` of them."""

    def __init__(
        self, number: int, channel: Channel, paths: list[str], waits: bool, room: int
    ) -> None:
        self.room, self.is_open = room, True
        self._number, self._channel, self.paths, self._waits = number, channel, paths, waits
        self._early: dict[str, deque[tuple[float, dict[str, Any]]]] = {
            own: deque() for own in paths
        }
        self.dropped, self._held_since = 0, math.inf

    @property
    def _is_full(self) -> bool:
        return self.room <= 0 or self._channel.is_congested

    def holds_clock(self) -> bool:
        if not (self._waits and self._is_full and self.is_open):
            self._held_since = math.inf
            return False
        self._held_since = min(self._held_since, time.monotonic())
        if time.monotonic() > self._held_since + PATIENCE_S:
            self.end(
                RemoteError(
                    f"The subscription held the time up for {PATIENCE_S:g} s. Read it sooner."
                )
            )
        return self.is_open

    def wants(self, sensor: Sensor) -> bool:
        return self.is_open and sensor.path in self.paths

    def receive(self, sensor: Sensor, sample: Callable[[], Sample]) -> None:
        if self._is_full and not self._waits:
            self.dropped += 1
            return
        index = sensor.outbox.next_index
        facts = {
            "sensor": sensor.path,
            "sample": sample(),
            "index": index,
            "end_s": sensor.end_s(index),
        }
        self._early[sensor.path].append((sensor.due_s(index), facts))

    def stepped(self, time_s: float) -> None:
        due = []
        for waiting in self._early.values():
            while waiting and waiting[0][0] <= time_s + 1e-7:
                due.append(waiting.popleft())
        for _, facts in sorted(due, key=lambda own: own[0]):
            if self._is_full and not self._waits:
                self.dropped += 1
            else:
                self.room -= 1
                self._channel.send(encoded_parts({"subscription": self._number, **facts}))

    def end(self, error: SensorscapeError) -> None:
        if self.is_open:
            self._channel.send(
                encoded_parts({"subscription": self._number, "error": error_facts(error)})
            )
        self.close()

    def close(self) -> None:
        self.is_open = False
