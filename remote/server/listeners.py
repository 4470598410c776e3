"""Listeners that collect samples for one client while the simulation steps."""

import math
import time
from collections.abc import Callable
from typing import Any

from ...sim.base.errors import RemoteError, SensorscapeError
from ...sim.samples.types import Sample
from ...sim.sensors.base import Sensor
from ...sim.sensors.buffers import Buffer, Outbox
from ..protocol import encode, error_to_json
from .channels import Channel

_BLOCK_TIMEOUT_S = 10.0  # for how long a full subscription may hold up the time


def buffer_fields(buffer: Buffer) -> dict[str, Any]:
    """Returns the arguments from which the client rebuilds a buffer that has data."""
    return {"sample": buffer.sample, "index": buffer.index, "end_s": buffer.end_s}


class LatestSample:
    """Keeps one sensor's newest sample that is due, for a client's calls to `latest`."""

    def __init__(self, path: str) -> None:
        self.path, self.outbox = path, Outbox()

    def catch_up(self, sensor: Sensor, time_s: float) -> None:
        """Takes the sample that would be here if the client had listened from the start."""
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
    """Sends each sample of some sensors to a client when it is due.

    `free_slots` counts the room in the client's queue. When there is none, a blocking subscription
    holds up the time, and any other drops samples.
    """

    def __init__(
        self, number: int, channel: Channel, paths: list[str], is_blocking: bool, queue_size: int
    ) -> None:
        self._number, self._channel, self._is_blocking = number, channel, is_blocking
        self.paths, self.free_slots, self.is_open = paths, queue_size, True
        self._pending: list[tuple[float, str, Buffer]] = []  # with the time they are due
        self.dropped, self._blocking_since = 0, math.inf

    @property
    def _is_full(self) -> bool:
        return self.free_slots <= 0 or self._channel.is_congested

    def blocks_time(self) -> bool:
        """Returns whether the time must wait. Ends the subscription if that has lasted too long."""
        if not (self._is_blocking and self._is_full and self.is_open):
            self._blocking_since = math.inf
            return False
        self._blocking_since = min(self._blocking_since, time.monotonic())
        if time.monotonic() > self._blocking_since + _BLOCK_TIMEOUT_S:
            text = f"The subscription held the time up for {_BLOCK_TIMEOUT_S:g} s. Read it sooner."
            self.end(RemoteError(text))
        return self.is_open

    def wants(self, sensor: Sensor) -> bool:
        return self.is_open and sensor.path in self.paths

    def receive(self, sensor: Sensor, sample: Callable[[], Sample]) -> None:
        if self._is_full and not self._is_blocking:
            self.dropped += 1
            return
        index = sensor.outbox.next_index
        buffer = Buffer(sample(), index, sensor.end_s(index))
        self._pending.append((sensor.due_s(index), sensor.path, buffer))

    def stepped(self, time_s: float) -> None:
        self._pending.sort(key=lambda entry: (entry[0], self.paths.index(entry[1])))
        while self._pending and self._pending[0][0] <= time_s + 1e-7:
            _, path, buffer = self._pending.pop(0)
            if self._is_full and not self._is_blocking:
                self.dropped += 1
            else:
                self.free_slots -= 1
                self._send(sensor=path, **buffer_fields(buffer))

    def end(self, error: SensorscapeError) -> None:
        """Closes the subscription, and sends the client the error that says why."""
        if self.is_open:
            self._send(error=error_to_json(error))
        self.close()

    def close(self) -> None:
        self.is_open = False

    def _send(self, **fields: Any) -> None:
        self._channel.send(encode({"subscription": self._number, **fields}))
