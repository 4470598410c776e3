import socket
import threading
from contextlib import contextmanager

import numpy as np
import pytest
from websockets.server import ServerProtocol
from websockets.sync.server import serve

from sensorscape import RemoteError
from sensorscape.remote.client.connections import Connection
from sensorscape.remote.client.wires import Wire


@contextmanager
def served(answer):
    with serve(answer, "127.0.0.1", 0, max_size=None) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"ws://127.0.0.1:{server.socket.getsockname()[1]}"


@contextmanager
def stuck_after(data):
    """A server that shakes hands, sends the data, and then does nothing."""

    def run():
        with listener.accept()[0] as link:
            protocol = ServerProtocol()
            while not (requests := protocol.events_received()):
                protocol.receive_data(link.recv(4096))
            protocol.send_response(protocol.accept(requests[0]))
            link.sendall(b"".join(protocol.data_to_send()) + data)
            is_over.wait()

    is_over = threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=run, daemon=True).start()
        try:
            yield f"ws://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            is_over.set()


def test_messages_of_every_length_come_back_whole_and_in_fragments():
    def echo(link):
        for data in link:
            link.send(data)
            link.send([data[:5], data[5:]])

    with served(echo) as url:
        messages = (wire := Wire(url, "token")).messages()
        for size in (0, 125, 126, 65_535, 65_536, 3_000_000):
            wire.send(data := np.random.default_rng(size).bytes(size))
            for found in (next(messages), next(messages)):
                assert found.readonly and bytes(found) == data
        wire.close()
        assert list(messages) == []


def test_pings_are_answered_and_the_servers_close_ends_the_messages():
    def greet(link):
        link.pong()
        link.send(b"answered" if link.ping().wait(20) else b"ignored")

    with served(greet) as url:
        assert list(map(bytes, Wire(url, "token").messages())) == [b"answered"]


def test_closing_does_not_wait_for_a_server_that_hangs():
    with stuck_after(b"") as url:
        pending = (link := Connection(url, "token", None)).ask("status")
        link.close()
        assert isinstance(pending.exception(0), RemoteError)


@pytest.mark.parametrize("frame", [b"\x82\x7f" + b"\xff" * 8, b"\x82\x03abc"])
def test_a_senseless_frame_ends_the_connection(frame):
    with stuck_after(frame) as url, pytest.raises(RemoteError, match="is closed"):
        Connection(url, "token", 20).call("status")
