"""A client of our own protocol: its requests, its lock and its feeds."""

from typing import Any

from ...sim.base.errors import (
    AccessError,
    GoneError,
    InputError,
    LockBrokenError,
    SensorscapeError,
    suggest,
)
from ...sim.settings import Choice, Integer, Number
from ...sim.settings.declaration import checked
from ...sim.simulation.stepping import Listener
from ..protocol import decode, encoded_parts, error_facts
from .calls import Calls, offered
from .channels import Channel, Data
from .engine import SAME_TIME_S
from .feeds import Newest, Subscription, buffer_facts
from .peers import Peer, guarded

_MOST_SUBSCRIPTIONS, _MOST_NOTES = 64, 20


class NativePeer(Peer):
    def __init__(self, channel: Channel, calls: Calls) -> None:
        super().__init__(channel, calls.session)
        self._offered = offered(calls) | offered(OwnCalls(self, calls))
        self.newest: dict[str, Newest] = {}
        self.subscriptions: dict[int, Subscription] = {}
        self.broken: tuple[int, LockBrokenError] | None = None  # with the depth yet to be left
        self._epoch = self.session.epoch
        self._stepping_for: Any = None
        self._failure: SensorscapeError | None = None  # of a request that wanted no reply
        self._notes: list[str] = []

    def handle(self, data: Data) -> None:
        number, has_id, call = None, True, None
        try:
            request = decode(data)
            number, has_id, call = request.get("id"), "id" in request, request.get("call")
            if not isinstance(number, int | None):
                number = None
                raise InputError("The id is no whole number. Count the requests.")
            with guarded(self.session, self._notes):
                result = self._call(call, request.get("arguments", {}), has_id)
                if self.until_s is not None:
                    self._stepping_for = number
                elif has_id:
                    self._reply(number, result=result)
        except SensorscapeError as error:
            if has_id:
                self._reply(number, error=error_facts(error))
            elif not isinstance(error, LockBrokenError):
                error.args = (f"An earlier '{str(call)[:40]}' failed: {error}",)
                self._failure = self._failure or error
        del self._notes[_MOST_NOTES:]
        self._notice_new_file()

    def begin_turn(self) -> None:
        self._notice_new_file()
        if self.until_s is not None and self.session.time_s >= self.until_s - SAME_TIME_S:
            self._end_step(result=self.session.time_s)

    def listeners(self) -> list[Listener]:
        self._notice_new_file()
        for own in self.subscriptions.values():
            for path in set(own.paths) - self.session.simulation.sensors.keys():
                own.end(GoneError(f"The sensor '{path}' was deleted. Subscribe to others."))
        return [*self.newest.values(), *self.subscriptions.values()]

    def holds_clock(self) -> bool:
        """Never against its own step, which it would wait for in vain."""
        own = self.subscriptions.values() if self.until_s is None else ()
        return sum(subscription.holds_clock() for subscription in own) > 0

    def break_lock(self, reason: str) -> None:
        error = LockBrokenError(
            f"The frame lock was broken after {reason}. Do less in it, or raise its timeout_s."
        )
        self.broken, self.lock_depth = (self.lock_depth, error), 0

    def step_failed(self, error: SensorscapeError) -> None:
        self._end_step(error=error_facts(error))
        for subscription in self.subscriptions.values():
            subscription.end(error)
        self.newest.clear()

    def _call(self, name: Any, arguments: dict[str, Any], has_id: bool) -> Any:
        if name not in self._offered:
            raise AccessError(
                f"There is no call '{str(name)[:80]}'. {suggest(str(name)[:80], self._offered)}"
            )
        is_tidying = name in ("unlock", "unsubscribe", "taken")
        if self.broken and not is_tidying:
            raise self.broken[1]
        failure = self._failure if has_id else None
        result = self._offered[name](**arguments) if is_tidying or not failure else None
        if failure:
            self._failure = None
            raise failure
        return result

    def _notice_new_file(self) -> None:
        if self._epoch != self.session.epoch:
            self._epoch = self.session.epoch
            self.step_failed(GoneError("Another file was loaded. Look everything up again."))

    def _end_step(self, **outcome: Any) -> None:
        if self.until_s is not None and self._stepping_for is not None:
            self._reply(self._stepping_for, **outcome)
        self.until_s = None

    def _reply(self, number: int | None, **outcome: Any) -> None:
        notes = {"warnings": self._notes} if self._notes else {}
        self.channel.send(encoded_parts({"id": number, **outcome, **notes}))
        self._notes.clear()


class OwnCalls:
    """Those that concern the caller alone."""

    def __init__(self, peer: NativePeer, calls: Calls) -> None:
        self._peer, self._session = peer, calls.session

    def lock(self, timeout_s: float = 5.0) -> None:
        timeout_s = checked("timeout_s", Number(0.001, 3600, "s"), timeout_s)
        if not self._peer.lock_depth:
            self._peer.lock_patience_s = timeout_s
        self._peer.lock_depth += 1

    def unlock(self) -> None:
        peer = self._peer
        if peer.broken:
            depth, error = peer.broken
            peer.broken = (depth - 1, error) if depth > 1 else None
            raise error
        peer.lock_depth = max(peer.lock_depth - 1, 0)

    def step(self, duration_s: float | None = None) -> None:
        duration_s = self._session.frame_s if duration_s is None else duration_s
        self._peer.until_s = self._session.time_s + checked(
            "duration_s", Number(0, 1e5, "s"), duration_s
        )

    def latest(self, sensor: str) -> dict[str, Any] | None:
        if sensor not in self._peer.newest:
            self._newest(sensor).catch_up(self._session.simulation[sensor], self._session.time_s)
        return buffer_facts(self._peer.newest[sensor].outbox.take())

    def request(self, sensor: str, frames: int | None = None) -> None:
        wanted = float("inf") if frames is None else checked("frames", Integer(0, 2**31), frames)
        self._newest(sensor).outbox.wanted = wanted

    def subscribe(
        self, number: int, sensors: list[str], when_full: str = "drop", queue_size: int = 8
    ) -> None:
        own = self._peer.subscriptions
        if len(own) >= _MOST_SUBSCRIPTIONS:
            raise InputError(f"A client may have {_MOST_SUBSCRIPTIONS} subscriptions. Close one.")
        paths = [self._session.simulation[path].path for path in sensors]
        waits = checked("when_full", Choice(("drop", "wait")), when_full) == "wait"
        room = checked("queue_size", Integer(1, 100_000), queue_size)
        own[int(number)] = Subscription(int(number), self._peer.channel, paths, waits, room)

    def taken(self, number: int) -> None:
        if subscription := self._peer.subscriptions.get(number):
            subscription.room += 1

    def dropped(self, number: int) -> int:
        return self._peer.subscriptions[number].dropped

    def unsubscribe(self, number: int) -> None:
        self._peer.subscriptions.pop(number, None)

    def _newest(self, sensor: str) -> Newest:
        path = self._session.simulation[sensor].path
        return self._peer.newest.setdefault(path, Newest(path))
