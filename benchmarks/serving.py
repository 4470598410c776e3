"""Compares the live server with bare sockets. Each server runs in a separate process."""

import multiprocessing
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from measuring import Figures, medians, times_in_turn
from websockets.sync.client import connect
from websockets.sync.server import serve

import sensorscape as ss
from sensorscape.remote.protocol import encode

_OBJECTS = 10_000


def measure(_seed: int) -> Figures:
    with ExitStack() as stack:
        app = stack.enter_context(
            ss.connect(stack.enter_context(_server_process(_sensorscape_server)))
        )
        address = stack.enter_context(_server_process(_bare_websocket))
        bare = stack.enter_context(connect(address, compression=None, max_size=None, proxy=None))
        tcp = stack.enter_context(
            socket.create_connection(stack.enter_context(_server_process(_bare_tcp)))
        )
        figures = _reads(app, bare) | _images(app, bare, tcp)
        return medians(figures | _traversal(app))


def _reads(app: Any, bare: Any) -> dict[str, Any]:
    obj = app.add_object("Box", size=(1, 1, 1))

    def read() -> None:
        with app.frame_lock():
            for _ in range(1000):
                _ = obj.location

    def echo() -> None:
        for _ in range(1000):
            bare.send(b"x" * 100)
            bare.recv()

    sensorscape_s, bare_s = times_in_turn(read, echo)
    return {
        "A locked read, ms": sensorscape_s,
        "  over a bare websockets echo": sensorscape_s / bare_s,
    }


def _images(app: Any, bare: Any, tcp: socket.socket) -> dict[str, Any]:
    app.add_rig(
        "rig",
        camera=[
            {"name": "eye", "size_px": (1280, 720), "renderer": "preview", "passes": ["color"]}
        ],
    )
    size = len(encode(app.capture("rig/eye")))

    def over_websocket() -> None:
        bare.send(str(size))
        bare.recv()

    def over_tcp() -> None:
        tcp.sendall(size.to_bytes(8))
        rest = memoryview(bytearray(size))
        while rest:
            rest = rest[tcp.recv_into(rest) :]

    sensorscape_s, bare_s, tcp_s = times_in_turn(
        lambda: app.capture("rig/eye"), over_websocket, over_tcp, rounds=200
    )
    return {
        "A 1280×720 image, MB/s": size / sensorscape_s / 1e6,
        "  over a bare websocket's rate": bare_s / sensorscape_s,
        "  over a bare TCP socket's rate": tcp_s / sensorscape_s,
    }


def _traversal(app: Any) -> dict[str, Any]:
    def traverse() -> None:
        assert (
            len(app.objects.read("name", "parent", "children", "matrix_world")["name"]) > _OBJECTS
        )

    app.load("any")
    before = next(app._connection.ids)
    traverse()
    trips = next(app._connection.ids) - before - 1
    return {
        "Traversing 10,000 objects, round trips": trips,
        "  seconds": times_in_turn(traverse, rounds=3),
    }


@contextmanager
def _server_process(run: Callable[[Any], None]) -> Iterator[Any]:
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe()
    (process := context.Process(target=run, args=(sender,), daemon=True)).start()
    try:
        yield receiver.recv()
    finally:
        process.kill()


def _sensorscape_server(pipe: Any) -> None:
    """Runs a server that renders one capture and reuses it, and whose `load` adds many objects."""
    import bpy

    from sensorscape.remote.server.calls import Calls

    capture, cache = Calls.capture, dict[int, Any]()

    def capture_once(calls: Calls, sensors: list[str]) -> Any:
        return cache.setdefault(0, cache.get(0) or capture(calls, sensors))

    def fill(*_: Any, **_more: Any) -> None:
        objects = [bpy.data.objects.new(f"Empty {number}", None) for number in range(_OBJECTS)]
        for number, obj in enumerate(objects):
            bpy.context.scene.collection.objects.link(obj)
            obj.parent = objects[number // 10] if number else None

    Calls.capture, Calls.load = capture_once, fill  # type: ignore[assignment, method-assign]
    with ss.Server(ss.ServerSettings(port=0, paused=True)) as server:
        pipe.send(f"{server.url}?token={server.token}")
        server.run()


def _bare_websocket(pipe: Any) -> None:
    def answer(connection: Any) -> None:
        images: dict[str, bytes] = {}
        for data in connection:
            if isinstance(data, str):
                data = images.get(data) or images.setdefault(data, b"x" * int(data))
            connection.send(data)

    with serve(answer, "127.0.0.1", 0, compression=None) as server:
        pipe.send(f"ws://127.0.0.1:{server.socket.getsockname()[1]}")
        server.serve_forever()


def _bare_tcp(pipe: Any) -> None:
    with socket.create_server(("127.0.0.1", 0)) as server:
        pipe.send(server.getsockname())
        connection, image = server.accept()[0], b""
        while size := int.from_bytes(connection.recv(8)):
            connection.sendall(image := image or b"x" * size)
