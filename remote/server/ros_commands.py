"""Subscribes to the topics that steer rigs, on a rosbridge server.

A ROS 2 subscription gets only messages of its own type, and nothing reports a mismatch. As
`cmd_vel` may be a Twist or a TwistStamped, we ask the server's node `rosapi` which it is. That node
names only one type for a topic, which could be our own. So we subscribe only once the topic exists,
and unsubscribe when its publishers have gone.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from ...sim.live.settings import ServerSettings
from .ros_json import type_name
from .ros_topics import STAMPED_TWIST, TWIST

_TWIST_TYPES = {"twist": TWIST, "twist_stamped": STAMPED_TWIST}
_POLL_S = 1.0
_PATIENCE = 5  # how many polls to wait for an answer

Answer = dict[str, Any]


class CommandSubscriber:
    """Keeps a subscription of the right type to each topic that steers."""

    def __init__(
        self, settings: ServerSettings, send: Callable[..., None], warn: Callable[[str], None]
    ) -> None:
        self._version, self._send, self._warn = settings.ros_version, send, warn
        automatic = TWIST if self._version == "1" else None  # ROS 1 reports a mismatch itself
        self._twist_type = _TWIST_TYPES.get(settings.ros_cmd_vel, automatic)
        self._awaited: set[str] = set()  # the topics whose type is not known yet
        self._publishers: dict[str, set[str] | None] = {}  # of the other topics, once known
        self._active: set[str] = set()  # the topics that have had a message since the last answer
        self._refused: set[tuple[str, str]] = set()
        self._questions: dict[str, Callable[[Answer], None]] = {}  # what to do with each answer
        self._has_rosapi, self._polls, self._asked_in_poll, self._next_poll_at = False, 0, 0, 0.0

    def add(self, topic: str, message_type: str) -> None:
        """Subscribes to a topic now, or as soon as its type is known."""
        if known_type := self._twist_type if message_type == TWIST else message_type:
            self._subscribe(topic, known_type)
        elif topic not in self._publishers:
            self._awaited.add(topic)

    def poll(self) -> None:
        """Asks `rosapi` what has changed, if that is due."""
        if not (self._awaited or self._publishers) or time.monotonic() < self._next_poll_at:
            return
        self._polls, self._next_poll_at = self._polls + 1, time.monotonic() + _POLL_S
        if not self._has_rosapi and self._polls > _PATIENCE:
            self._assume_twist()
        elif not self._questions or self._polls > self._asked_in_poll + _PATIENCE:
            self._questions, self._asked_in_poll = {}, self._polls
            if self._awaited:
                self._ask("topics", partial(self._note_types, set(self._awaited)))
            for topic in self._publishers:
                self._ask("publishers", partial(self._note_publishers, topic), topic=topic)

    def note_message(self, topic: str) -> None:
        """Notes that a topic is in use."""
        if topic in self._publishers:
            self._active.add(topic)

    def note_answer(self, response: dict[str, Any]) -> None:
        """Handles a `service_response`."""
        note = self._questions.pop(str(response.get("id")), None)
        if note and response.get("result"):
            self._has_rosapi = True
            note(response["values"])

    def _ask(self, service: str, note: Callable[[Answer], None], **arguments: str) -> None:
        self._questions[key := f"{self._polls}.{len(self._questions)}"] = note
        self._send("call_service", id=key, service=f"/rosapi/{service}", args=arguments)

    def _note_types(self, awaited: set[str], answer: Answer) -> None:
        for topic, message_type in zip(answer["topics"], answer["types"], strict=True):
            if topic in awaited and message_type in _TWIST_TYPES.values():
                self._awaited.discard(topic)
                self._publishers[topic] = None
                self._subscribe(topic, message_type)
            elif topic in awaited and (topic, message_type) not in self._refused:
                self._refused.add((topic, message_type))
                self._warn(
                    f"ROS: {topic} is a {message_type}, and is ignored. "
                    "Publish a Twist or a TwistStamped."
                )

    def _note_publishers(self, topic: str, answer: Answer) -> None:
        # The answer leaves out hidden nodes such as `ros2 topic pub`, so messages count too.
        nodes, earlier = set(answer["publishers"]), self._publishers[topic]
        if topic in self._active or earlier is None or nodes & earlier:
            self._publishers[topic] = nodes
            self._active.discard(topic)
        else:
            del self._publishers[topic]
            self._awaited.add(topic)
            self._send("unsubscribe", topic=topic)

    def _assume_twist(self) -> None:
        self._warn(
            "ROS: the node rosapi does not answer, so cmd_vel is taken to be a Twist. Start that "
            "node, or give the type with --ros-cmd-vel, or with cmd_vel in the sidebar."
        )
        self._twist_type, self._questions = TWIST, {}
        while self._awaited:
            self._subscribe(self._awaited.pop(), TWIST)

    def _subscribe(self, topic: str, message_type: str) -> None:
        self._send("subscribe", topic=topic, type=type_name(message_type, self._version))
