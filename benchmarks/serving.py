"""The live server beside bare sockets. Every server runs in a process of its own."""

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
        app = stack.enter_context(ss.connect(stack.enter_context(_served(_ours))))
        address = stack.enter_context(_served(_bare_websocket))
        bare = stack.enter_context(connect(address, compression=None, max_size=None, proxy=None))
        plain = stack.enter_context(
            socket.create_connection(stack.enter_context(_served(_bare_tcp)))
        )
        figures = _reads(app, bare) | _images(app, bare, plain)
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

    ours_s, bare_s = times_in_turn(read, echo)
    return {"A locked read, ms": ours_s, "  over a bare websockets echo": ours_s / bare_s}


def _images(app: Any, bare: Any, plain: socket.socket) -> dict[str, Any]:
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
        plain.sendall(size.to_bytes(8))
        rest = memoryview(bytearray(size))
        while rest:
            rest = rest[plain.recv_into(rest) :]

    ours_s, bare_s, tcp_s = times_in_turn(
        lambda: app.capture("rig/eye"), over_websocket, over_tcp, rounds=200
    )
    return {
        "A 1280×720 image, MB/s": size / ours_s / 1e6,
        "  over a bare websocket's rate": bare_s / ours_s,
        "  over a bare TCP socket's rate": tcp_s / ours_s,
    }


def _traversal(app: Any) -> dict[str, Any]:
    def traverse() -> None:
        assert (
            len(app.objects.read("name", "parent", "children", "matrix_world")["name"]) > _OBJECTS
        )

    app.load("any")
    before = next(app._link.numbers)
    traverse()
    trips = next(app._link.numbers) - before - 1
    return {
        "Traversing 10,000 objects, round trips": trips,
        "  seconds": times_in_turn(traverse, rounds=3),
    }


@contextmanager
def _served(run: Callable[[Any], None]) -> Iterator[Any]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    (process := context.Process(target=run, args=(theirs,), daemon=True)).start()
    try:
        yield ours.recv()
    finally:
        process.kill()


def _ours(pipe: Any) -> None:
    """A capture is traced once, so that only its transfer counts. `load` fills the scene."""
    import bpy

    from sensorscape.remote.server.calls import Calls

    capture, taken = Calls.capture, dict[int, Any]()

    def capture_once(calls: Calls, sensors: list[str]) -> Any:
        return taken.setdefault(0, taken.get(0) or capture(calls, sensors))

    def fill(*_: Any, **_more: Any) -> None:
        objects = [bpy.data.objects.new(f"Thing {number}", None) for number in range(_OBJECTS)]
        for number, obj in enumerate(objects):
            bpy.context.scene.collection.objects.link(obj)
            obj.parent = objects[number // 10] if number else None

    Calls.capture, Calls.load = capture_once, fill  # type: ignore[assignment, method-assign]
    with ss.Server(ss.ServerSettings(port=0, paused=True)) as server:
        pipe.send(f"{server.url}?token={server.token}")
        server.run()


def _bare_websocket(pipe: Any) -> None:
    def answer(link: Any) -> None:
        images: dict[str, bytes] = {}
        for data in link:
            if isinstance(data, str):
                data = images.get(data) or images.setdefault(data, b"x" * int(data))
            link.send(data)

    with serve(answer, "127.0.0.1", 0, compression=None) as server:
        pipe.send(f"ws://127.0.0.1:{server.socket.getsockname()[1]}")
        server.serve_forever()


def _bare_tcp(pipe: Any) -> None:
    with socket.create_server(("127.0.0.1", 0)) as server:
        pipe.send(server.getsockname())
        link, image = server.accept()[0], b""
        while size := int.from_bytes(link.recv(8)):
            link.sendall(image := image or b"x" * size)
