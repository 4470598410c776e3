import queue
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http import HTTPStatus

import numpy as np
import pytest
from websockets.server import ServerProtocol
from websockets.sync.server import serve

from sensorscape import RemoteError
from sensorscape.remote.client.connections import Connection
from sensorscape.remote.protocol import decode, encode


@contextmanager
def served(handler, **options):
    with serve(handler, "127.0.0.1", 0, max_size=None, **options) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"ws://127.0.0.1:{server.socket.getsockname()[1]}"


def echo_in_fragments(websocket):
    for data in websocket:
        request = decode(data)
        reply = encode({"id": request["id"], "result": request["arguments"]})
        websocket.send([reply[:5], reply[5:]])


@contextmanager
def stuck_after(data):
    """Runs a server that completes the handshake, sends the data, and then does nothing."""

    def run():
        with listener.accept()[0] as client:
            protocol = ServerProtocol()
            while not (requests := protocol.events_received()):
                protocol.receive_data(client.recv(4096))
            protocol.send_response(protocol.accept(requests[0]))
            client.sendall(b"".join(protocol.data_to_send()) + data)
            is_over.wait()

    is_over = threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=run, daemon=True).start()
        try:
            yield f"ws://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            is_over.set()


def test_arrays_of_every_size_come_back_whole_and_read_only():
    with served(echo_in_fragments) as url:
        connection = Connection(url, "token", 60)
        for size in (0, 100, 3_000_000):
            sent = np.random.default_rng(size).integers(0, 256, size, np.uint8)
            received = connection.call("echo", array=sent)["array"]
            assert not received.flags.writeable and np.array_equal(received, sent)
        connection.close()
        connection.close()
        with pytest.raises(RemoteError, match="is closed"):
            connection.notify("echo")


def test_the_callback_of_a_future_may_send_the_next_request():
    def delayed_echo(websocket):
        has_callback.wait()
        echo_in_fragments(websocket)

    has_callback, futures = threading.Event(), queue.SimpleQueue()
    with served(delayed_echo) as url:
        connection = Connection(url, "token", 60)
        first = connection.submit("echo")
        first.add_done_callback(lambda _: futures.put(connection.submit("echo", number=2)))
        has_callback.set()
        assert futures.get(timeout=20).result(20) == {"number": 2}
        connection.close()


def test_pings_are_answered():
    def reply_after_ping(websocket):
        request = decode(websocket.recv())
        websocket.pong()  # which nobody asked for
        websocket.send(encode({"id": request["id"], "result": websocket.ping().wait(20)}))

    with served(reply_after_ping) as url:
        connection = Connection(url, "token", 60)
        assert connection.call("status") is True
        with pytest.raises(RemoteError, match="is closed"):  # as the handler has returned
            connection.call("status")


def test_the_token_does_not_follow_a_redirect_to_another_server():
    def redirect(websocket, _request):
        response = websocket.respond(HTTPStatus.FOUND, "")
        response.headers["Location"] = other_url
        return response

    with (
        served(echo_in_fragments) as other_url,
        served(echo_in_fragments, process_request=redirect) as url,
        pytest.raises(RemoteError, match="redirect"),
    ):
        Connection(url, "token", 20)


def test_closing_does_not_wait_for_a_server_that_hangs_and_frees_a_blocked_send():
    def flood():
        while True:
            connection.notify("set", value=np.zeros(1 << 20))

    with ThreadPoolExecutor() as threads, stuck_after(b"") as url:
        pending = (connection := Connection(url, "token", None)).submit("status")
        sending = threads.submit(flood)
        time.sleep(0.5)
        connection.close()
        assert isinstance(pending.exception(0), RemoteError)
        assert isinstance(sending.exception(20), RemoteError)


@pytest.mark.parametrize("frame", [b"\x82\x7f" + b"\xff" * 8, b"\x82\x03abc"])
def test_a_corrupt_frame_ends_the_connection(frame):
    with stuck_after(frame) as url, pytest.raises(RemoteError, match="is closed"):
        Connection(url, "token", 20).call("status")
