"""One rosbridge connection. Its messages are the same whichever side has called the other."""

import json
import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from ...sim.base.errors import InputError, SensorscapeError, suggest
from ...sim.exports import ros_messages as ros
from ...sim.exports.ros_names import WORLD
from ...sim.live.settings import ServerSettings
from ...sim.samples.types import Sample
from ...sim.sensors.base import Sensor
from ...sim.simulation.stepping import Listener
from .calls import Calls
from .channels import Channel, Data
from .peers import Peer, guarded
from .ros_json import as_json, numbers, only, type_name
from .ros_topics import INPUTS, Topics

_SERVICES = {"/odor_value": "GasPosition", "/wind_value": "WindPosition"}
_GADEN = {"1": "gaden_player", "2": "gaden_msgs/srv"}
_IGNORED = ("advertise", "unadvertise", "status", "set_level", "auth")
_MOST_TOPICS = 1000


class RosPeer(Peer):
    def __init__(self, channel: Channel, calls: Calls, settings: ServerSettings) -> None:
        super().__init__(channel, calls.session)
        self._calls, self._version = calls, settings.ros_version
        self._is_bridge = channel.role == "rosbridge"  # which must be told what we offer
        self._patterns = [own.strip() for own in settings.ros_topics.split(",")] * self._is_bridge
        self._subscribed: dict[str, dict[str, float]] = {}  # by id, the seconds between messages
        self._sent_s: dict[str, float] = {}
        self._known: Topics | None = None
        self._advertised: set[str] = set()
        self._driven: set[str] = set()
        self._early: list[tuple[float, list[ros.Message]]] = []
        for service, kind in _SERVICES.items() if self._is_bridge else ():
            self._send(
                op="advertise_service", service=service, type=f"{_GADEN[self._version]}/{kind}"
            )

    def handle(self, data: Data) -> None:
        request: Any = {}
        try:
            with guarded(self.session, []):
                request = dict(json.loads(data))
                self._carry_out(request)
        except SensorscapeError as error:
            own = _id_of(request)
            if request.get("op") == "call_service":
                service = str(request.get("service"))[:200]
                self._send(
                    op="service_response", service=service, values=str(error), result=False, **own
                )
                return
            self._calls.engine.notes.append(f"ROS: {error}")
            if not self._is_bridge:
                self._send(op="status", level="error", msg=str(error), **own)

    def begin_turn(self) -> None:
        if not self._calls.engine.problem:
            with suppress(SensorscapeError), guarded(self.session, []):  # a step will report it
                self._topics()

    def listeners(self) -> list[Listener]:
        return [self]

    def leave(self) -> None:
        """A robot whose driver has gone stops."""
        for rig in self._driven:
            with suppress(SensorscapeError), guarded(self.session, []):
                self._calls.drive(rig, (0, 0, 0), (0, 0, 0))

    def wants(self, sensor: Sensor) -> bool:
        due_s = sensor.due_s(sensor.outbox.next_index)
        start = f"/{self._topics().frames[sensor.path]}/"
        is_asked = any(
            own.startswith(start) and self._is_due(own, due_s) for own in self._subscribed
        )
        stems = (own.partition("*") for own in self._patterns)
        is_asked |= any(
            stem.startswith(start) or (star and start.startswith(stem)) for stem, star, _ in stems
        )
        return is_asked and not self.channel.is_congested

    def receive(self, sensor: Sensor, sample: Callable[[], Sample]) -> None:
        due_s = sensor.due_s(sensor.outbox.next_index)
        self._early.append((due_s, list(self._topics().of_sample(sensor, sample()))))

    def stepped(self, time_s: float) -> None:
        if self._subscribed or self._patterns:
            self._publish(self._topics().of_time(time_s), time_s)
        for due_s, messages in self._early:
            if due_s <= time_s + 1e-7:
                self._publish(messages, due_s)
        self._early = [own for own in self._early if own[0] > time_s + 1e-7]

    def close(self) -> None:
        self._early.clear()

    def _topics(self) -> Topics:
        simulation = self.session.simulation
        if not self._known or self._known.simulation is not simulation:
            before = self._known.inputs if self._known else {}
            self._known = Topics(simulation, self._known.main_rig if self._known else "")
            self._early.clear()
            self._sent_s.clear()
            for topic, (_, kind) in self._known.inputs.items():
                if self._is_bridge and topic not in before:
                    self._send(
                        op="subscribe", topic=topic, type=type_name(INPUTS[kind], self._version)
                    )
            self._publish([("/tf_static", self._known.mounts())], math.inf)
        return self._known

    def _carry_out(self, request: dict[str, Any]) -> None:
        match request.get("op"):
            case "subscribe":
                self._subscribe(request)
            case "unsubscribe":
                topic = _absolute(request["topic"])
                self._subscribed.get(topic, {}).pop(str(request.get("id")), None)
                if "id" not in request or not self._subscribed.get(topic):
                    self._subscribed.pop(topic, None)
            case "publish":
                self._obey(_absolute(request["topic"]), request["msg"])
            case "call_service":
                values = self._answer(_absolute(request["service"]), request.get("args") or {})
                self._send(
                    op="service_response",
                    service=request["service"],
                    values=values,
                    result=True,
                    **_id_of(request),
                )
            case "status" if self._is_bridge and request.get("level") == "error":
                raise InputError(str(request.get("msg"))[:300])
            case op if op not in _IGNORED:
                raise InputError(f"The operation '{str(op)[:40]}' is not supported.")

    def _subscribe(self, request: dict[str, Any]) -> None:
        topic = _absolute(request["topic"])
        if sum(map(len, self._subscribed.values())) >= _MOST_TOPICS:
            raise InputError(f"A client may have {_MOST_TOPICS} subscriptions. End one.")
        pause_s = float(request.get("throttle_rate") or 0) / 1000
        self._subscribed.setdefault(topic, {})[str(request.get("id"))[:200]] = pause_s
        if topic == "/tf_static":
            self._publish([(topic, self._topics().mounts())], math.inf)

    def _obey(self, topic: str, message: dict[str, Any]) -> None:
        if topic not in (inputs := self._topics().inputs):
            raise InputError(f"Nothing listens to {topic}. {suggest(topic, inputs)}")
        rig, kind = inputs[topic]
        if kind == "cmd_vel":
            twist = only(message.get("twist", message), "linear", "angular")
            self._calls.drive(
                rig, numbers(twist.get("linear", {})), numbers(twist.get("angular", {}))
            )
            self._driven.add(rig)
            return
        if message.get("header", {}).get("frame_id", "").strip("/") not in ("", WORLD):
            raise InputError(f"{topic}: give the pose in the frame '{WORLD}'.")
        place = only(message.get("pose", message), "position", "orientation")
        turn = numbers(place.get("orientation", {}), "xyzw")
        self._calls.set_pose(rig, position_m=numbers(place.get("position", {})), quaternion=turn)

    def _answer(self, service: str, asked: Any) -> dict[str, Any]:
        if service == "/rosapi/topics":
            topics = self._topics().listed()
            return {
                "topics": list(topics),
                "types": [type_name(own, self._version) for own in topics.values()],
            }
        if service not in _SERVICES:
            raise InputError(f"There is no service {service}. {suggest(service, _SERVICES)}")
        places_m = np.column_stack(
            asked if isinstance(asked, list) else [asked[own] for own in "xyz"]
        )
        if service == "/wind_value":
            return dict(zip("uvw", self._calls.wind_m_s(places_m).T.tolist(), strict=True))
        ppm = self._calls.gas_ppm(places_m)
        rows = np.reshape(list(ppm.values()), (len(ppm), len(places_m))).T.tolist()
        return {"gas_type": list(ppm), "positions": [{"concentration": own} for own in rows]}

    def _is_due(self, topic: str, time_s: float) -> bool:
        pause_s = min(self._subscribed[topic].values())
        return time_s >= self._sent_s.get(topic, -math.inf) + pause_s - 1e-9

    def _publish(self, messages: Iterable[ros.Message], time_s: float) -> None:
        for topic, message in messages:
            is_asked = topic in self._subscribed and self._is_due(topic, time_s)
            is_asked |= any(fnmatchcase(topic, own) for own in self._patterns)
            if not is_asked or self.channel.is_congested:
                continue
            if self._is_bridge and topic not in self._advertised:
                self._advertised.add(topic)
                kind = type_name(message.__msgtype__, self._version)
                self._send(op="advertise", topic=topic, type=kind, latch=topic == "/tf_static")
            self._sent_s[topic] = time_s
            self._send(op="publish", topic=topic, msg=as_json(message, self._version))

    def _send(self, **message: Any) -> None:
        self.channel.send(json.dumps(message))


def _absolute(name: str) -> str:
    return "/" + name[:200].strip("/")


def _id_of(request: dict[str, Any]) -> dict[str, Any]:
    return {"id": request["id"]} if isinstance(request.get("id"), str | int) else {}
