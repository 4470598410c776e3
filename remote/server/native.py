"""The server's side of Sensorscape's native protocol: requests, frame locks, subscriptions."""

import inspect
from collections.abc import Callable, Generator
from contextlib import suppress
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
from ..protocol import decode, encode, error_to_json
from .calls import Calls
from .channels import Channel, Data
from .engine import TIME_TOLERANCE_S
from .listeners import LatestSample, Subscription, buffer_fields
from .peers import Peer, guarded

_MAX_SUBSCRIPTIONS, _MAX_WARNINGS = 64, 20
_MAX_QUICK_BYTES = 256
# The calls that may come between the samples of another client's capture. A step waits by itself.
_READING_CALLS = (
    "describe", "status", "play", "step", "members", "member", "get", "labels", "pose", "capture",
    "latest", "request", "subscribe", "taken", "dropped", "unsubscribe", "gas_ppm", "wind_m_s",
    "plan", "space",
)  # fmt: skip


class NativePeer(Peer):
    """A client that speaks the native protocol, as the Python client does."""

    def __init__(self, channel: Channel, calls: Calls) -> None:
        super().__init__(channel, calls.session)
        self._handlers = _public_methods(calls) | _public_methods(ClientCalls(self))
        self.latest_samples: dict[str, LatestSample] = {}
        self.subscriptions: dict[int, Subscription] = {}
        # After a lock has broken: how many unlocks are still to come, and the error until then.
        self.broken_lock: tuple[int, LockBrokenError] | None = None
        self._seen_load_count = self.session.load_count
        self._request: dict[str, Any] = {}  # the one that is being carried out
        self._capture: Generator[None, None, Any] | None = None
        self._deferred_error: SensorscapeError | None = None  # of a request without a reply
        self._warnings: list[str] = []

    @property
    def is_capturing(self) -> bool:
        return self._capture is not None

    @property
    def only_reads_next(self) -> bool:
        try:
            return decode(self.channel.peek()).get("call") in _READING_CALLS
        except (InputError, ValueError):
            return True  # as it will only be refused

    @property
    def is_settled(self) -> bool:
        is_waiting = self.step_until_s is not None or self.is_capturing or self.lock_depth
        return not (is_waiting or self.broken_lock or self._deferred_error or self._warnings)

    def handle(self, data: Data) -> None:
        self._carry_out(lambda: self._begin(data))

    def capture_next(self) -> None:
        self._carry_out(self._resume_capture)

    def begin_turn(self) -> None:
        self._check_for_new_file()
        time_s = self.session.time_s
        if self.step_until_s is not None and time_s >= self.step_until_s - TIME_TOLERANCE_S:
            self._end_wait(result=time_s)

    def listeners(self) -> list[Listener]:
        self._check_for_new_file()
        for subscription in self.subscriptions.values():
            for path in set(subscription.paths) - self.session.simulation.sensors.keys():
                subscription.end(GoneError(f"Sensor '{path}' was deleted. Subscribe to others."))
        return [*self.latest_samples.values(), *self.subscriptions.values()]

    def blocks_time(self) -> bool:
        # A client that waits for its step cannot read, so blocking that step would deadlock.
        subscriptions = self.subscriptions.values() if self.step_until_s is None else ()
        return sum(subscription.blocks_time() for subscription in subscriptions) > 0

    def break_lock(self, after_s: float) -> None:
        text = f"The frame lock was broken after {after_s:g} s. Do less in it, or raise timeout_s."
        self.broken_lock, self.lock_depth = (self.lock_depth, LockBrokenError(text)), 0

    def step_failed(self, error: SensorscapeError) -> None:
        if self.step_until_s is not None or self._capture:
            self._end_wait(error=error_to_json(error))
        for subscription in self.subscriptions.values():
            subscription.end(error)
        self.latest_samples.clear()

    def _carry_out(self, work: Callable[[], Any]) -> None:
        """Does some work for the present request, and replies unless more is to come."""
        try:
            with guarded(self.session, self._warnings):
                result = work()
                if isinstance(result, Generator):
                    self._capture = result
                elif "id" in self._request and self.step_until_s is None:
                    self._reply(self._request["id"], result=result)
        except SensorscapeError as error:
            if "id" in self._request:
                self._reply(self._request["id"], error=error_to_json(error))
            elif not isinstance(error, LockBrokenError):
                error.args = (
                    f"An earlier '{str(self._request.get('call'))[:40]}' failed: {error}",
                )
                self._deferred_error = self._deferred_error or error
        del self._warnings[_MAX_WARNINGS:]
        self._check_for_new_file()

    def _begin(self, data: Data) -> Any:
        self._request = {"id": None}  # for the reply to a message that is malformed
        request = decode(data)
        if not isinstance(request.get("id"), int | None):
            raise InputError("The id is not a whole number. Number the requests.")
        self._request = {key: request[key] for key in ("id", "call") if key in request}
        return self._call(request.get("call"), request.get("arguments", {}), "id" in request)

    def _resume_capture(self) -> Any:
        """Returns the samples, or the capture itself while some are left."""
        capture, self._capture = self._capture, None
        assert capture
        try:
            next(capture)
        except StopIteration as end:
            return end.value
        return capture

    def _call(self, name: Any, arguments: dict[str, Any], has_id: bool) -> Any:
        """Carries out a call, unless it must report a broken lock or an earlier failure."""
        if name not in self._handlers:
            name = str(name)[:80]
            raise AccessError(f"There is no call '{name}'. {suggest(name, self._handlers)}")
        is_cleanup = name in ("unlock", "unsubscribe", "taken")
        if self.broken_lock and not is_cleanup:
            raise self.broken_lock[1]
        failure = self._deferred_error if has_id else None
        result = self._handlers[name](**arguments) if is_cleanup or not failure else None
        if failure:
            self._deferred_error = None
            raise failure
        return result

    def _check_for_new_file(self) -> None:
        """Ends the client's step and subscriptions if another file has been loaded."""
        if self._seen_load_count != self.session.load_count:
            self._seen_load_count = self.session.load_count
            self.step_failed(GoneError("Another file was loaded. Look everything up again."))

    def _end_wait(self, **outcome: Any) -> None:
        """Ends the step or the capture that the client waits for."""
        if self._request.get("id") is not None:
            self._reply(self._request["id"], **outcome)
        self.step_until_s = self._capture = None

    def _reply(self, request_id: int | None, **outcome: Any) -> None:
        extra = {"warnings": self._warnings} if self._warnings else {}
        self.channel.send(encode({"id": request_id, **outcome, **extra}))
        self._warnings.clear()


class ClientCalls:
    """The remote calls that concern only the calling client. Each public method is one call."""

    def __init__(self, peer: NativePeer) -> None:
        self._peer, self._session = peer, peer.session

    def lock(self, timeout_s: float = 5.0) -> None:
        """Takes the frame lock. Locks nest, and the outermost one sets the timeout."""
        timeout_s = checked("timeout_s", Number(0.001, 3600, "s"), timeout_s)
        if not self._peer.lock_depth:
            self._peer.lock_timeout_s = timeout_s
        self._peer.lock_depth += 1

    def unlock(self) -> None:
        """Releases the innermost lock, and raises `LockBrokenError` if it was broken."""
        peer = self._peer
        if peer.broken_lock:
            depth, error = peer.broken_lock
            peer.broken_lock = (depth - 1, error) if depth > 1 else None
            raise error
        peer.lock_depth = max(peer.lock_depth - 1, 0)

    def step(self, duration_s: float | None = None) -> None:
        """Starts a step, by default of one frame. The reply is sent when the step has ended."""
        duration_s = self._session.frame_s if duration_s is None else duration_s
        duration_s = checked("duration_s", Number(0, 1e5, "s"), duration_s)
        self._peer.step_until_s = self._session.time_s + duration_s

    def latest(self, sensor: str) -> dict[str, Any] | None:
        """Returns the sensor's newest sample, or None if the client has had it already."""
        if sensor not in self._peer.latest_samples:
            session = self._session
            self._latest_sample(sensor).catch_up(session.simulation[sensor], session.time_s)
        buffer = self._peer.latest_samples[sensor].outbox.take()
        return buffer_fields(buffer) if buffer.has_data else None

    def request(self, sensor: str, frames: int | None = None) -> None:
        """Limits how many more samples are taken for `latest`. None lifts the limit."""
        wanted = float("inf") if frames is None else checked("frames", Integer(0, 2**31), frames)
        self._latest_sample(sensor).outbox.wanted = wanted

    def subscribe(
        self, number: int, sensors: list[str], when_full: str = "drop", queue_size: int = 8
    ) -> None:
        """Starts a subscription, whose messages carry the number that the client has chosen."""
        if len(self._peer.subscriptions) >= _MAX_SUBSCRIPTIONS:
            raise InputError(f"A client may have {_MAX_SUBSCRIPTIONS} subscriptions. Close one.")
        paths = [self._session.simulation[path].path for path in sensors]
        is_blocking = checked("when_full", Choice(("drop", "wait")), when_full) == "wait"
        queue_size = checked("queue_size", Integer(1, 100_000), queue_size)
        subscription = Subscription(int(number), self._peer.channel, paths, is_blocking, queue_size)
        self._peer.subscriptions[int(number)] = subscription

    def taken(self, number: int) -> None:
        """Acknowledges that the client has read one sample of a subscription."""
        if subscription := self._peer.subscriptions.get(number):
            subscription.free_slots += 1

    def dropped(self, number: int) -> int:
        """Returns how many samples a subscription has dropped."""
        return self._peer.subscriptions[number].dropped

    def unsubscribe(self, number: int) -> None:
        """Ends a subscription."""
        self._peer.subscriptions.pop(number, None)

    def _latest_sample(self, sensor: str) -> LatestSample:
        path = self._session.simulation[sensor].path
        return self._peer.latest_samples.setdefault(path, LatestSample(path))


def quick_reply(calls: Calls, data: Data) -> Data | None:
    """Answers the calls that need nothing of Blender, which may be busy. Any thread may do so."""
    if len(data) > _MAX_QUICK_BYTES or calls.engine.is_locked:
        return None
    with suppress(InputError):
        match decode(data):
            case {"id": int(request_id), "call": "status" | "describe" as call, **others}:
                if others.get("arguments", {}) == {}:
                    return encode({"id": request_id, "result": getattr(calls, call)()})
    return None


def _public_methods(obj: object) -> dict[str, Any]:
    return {name: m for name, m in inspect.getmembers(obj, inspect.ismethod) if name[0] != "_"}
