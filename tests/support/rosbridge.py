"""A stand-in for ROS 2's rosbridge server and its node `rosapi`, on loopback."""

import json
import threading
from contextlib import contextmanager, suppress

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve


class Bridge:
    """Has the real server's limit on a message's size, and its rules for a topic's type.

    `publishers` has the node and the type that publish each topic. `subscriptions` has the client's
    type for each topic, and `received` has its other operations, with fragments joined.
    """

    def __init__(self, has_rosapi):
        self.publishers, self.subscriptions, self.received = {}, {}, []
        self.connections, self._has_rosapi, self._fragments = [], has_rosapi, {}

    def publish(self, topic, message):
        """Delivers a message only if the subscription has the publisher's type."""
        if is_matched := self.subscriptions.get(topic) == self.publishers[topic][1]:
            self.send(op="publish", topic=topic, msg=message)
        return is_matched

    def send(self, **fields):
        self.connections[-1].send(json.dumps(fields))

    def find(self, **fields):
        return [message for message in list(self.received) if message.items() >= fields.items()]

    def serve(self, connection):
        self.connections.append(connection)
        with suppress(ConnectionClosed):
            for text in connection:
                self._handle(json.loads(text))

    def _handle(self, request):
        match request["op"]:
            case "fragment":
                pieces = self._fragments.setdefault(request["id"], {})
                pieces[request["num"]] = request["data"]
                if len(pieces) == request["total"]:
                    self._handle(json.loads("".join(pieces[n] for n in range(len(pieces)))))
            case "subscribe":
                self.subscriptions.setdefault(request["topic"], request["type"])
            case "unsubscribe":
                del self.subscriptions[request["topic"]]
            case "call_service":
                values = self._rosapi(request) if self._has_rosapi else "There is no such service"
                outcome = {"values": values, "result": self._has_rosapi}
                self.send(op="service_response", id=request["id"], **outcome)
                self.received.append(request)
            case _:
                self.received.append(request)

    def _rosapi(self, request):
        publishers = dict(self.publishers)
        if request["service"] == "/rosapi/publishers":
            node, _ = publishers.get(request["args"]["topic"], ("/_none", ""))
            return {"publishers": [] if node.startswith("/_") else [node]}  # hides `ros2 topic pub`
        ends = [*self.subscriptions.items(), *((t, kind) for t, (_, kind) in publishers.items())]
        first_types = dict(sorted(ends, reverse=True))  # only the first in the alphabet is named
        return {"topics": list(first_types), "types": list(first_types.values())}


@contextmanager
def rosbridge(max_message_size=10_000_000, has_rosapi=True):
    bridge = Bridge(has_rosapi)
    with serve(bridge.serve, "127.0.0.1", 0, max_size=max_message_size) as server:
        bridge.url = f"ws://127.0.0.1:{server.socket.getsockname()[1]}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield bridge
