import json
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

import sensorscape as ss
from sensorscape.remote.protocol import decode, encode

from support import require
from support.serving import eventually, serving


@contextmanager
def raw(live, path="/v1", **options):
    with connect(
        f"{live.url}{path}?token={live.token}", proxy=None, close_timeout=0.1, **options
    ) as websocket:
        yield websocket


def ask(websocket, call, **arguments):
    websocket.send(encode({"id": 1, "call": call, "arguments": arguments}))
    return decode(websocket.recv(60))


def resident_mb(pid):
    require(Path("/proc").is_dir(), "needs Linux's /proc")
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) / 256


def test_only_the_token_and_listed_origins_get_in(live, app):
    assert live.url.startswith("ws://127.0.0.1:") and len(live.token) == 32
    for token in ("", live.token[:-1], live.token.upper() + "x"):
        with pytest.raises(ss.AccessError, match="token is wrong"):
            ss.connect(live.url, token)
    for status, path, origin in (
        (403, "/v1", "http://localhost:1"),
        (403, "/ros", "null"),
        (404, "/v2", None),
    ):
        with pytest.raises(InvalidStatus, match=str(status)), raw(live, path, origin=origin):
            pass
    with raw(live, origin="http://localhost:8000") as websocket:
        assert ask(websocket, "status")["result"]["time_s"] == app.time_s == 0


def test_malformed_and_oversized_messages_harm_nobody(live, app):
    def array(**fields):
        value = {"$": "array", "dtype": "<f8", "shape": [1], "start": 0} | fields
        return json.dumps({"id": 1, "call": "gas_ppm", "arguments": {"places_m": value}})

    with raw(live) as websocket:
        for data in (
            b"", b"\xff" * 9, "[1]", "[" * 100_000, '{"id": [], "call": "status"}',
            '{"id": 1, "call": ["status"]}', '{"id": 1, "call": "step", "arguments": 3}',
            '{"id": 1, "call": "step", "arguments": {"duration_s": NaN}}',
            array(dtype="O"), array(shape=[10**12, 10**12]), array(start=-8), array(**{"$": "x"}),
        ):  # fmt: skip
            websocket.send(data)
            assert decode(websocket.recv(30))["error"]["type"] == "InputError"
        with pytest.raises(ConnectionClosed):
            websocket.send(bytes(17 << 20))
            websocket.recv(30)
    with socket.create_connection(("127.0.0.1", int(live.url.rpartition(":")[2]))) as stranger:
        stranger.sendall(b"\x16\x03" * 500)
        assert app.step(0.1) == pytest.approx(0.1)


def test_a_client_that_never_reads_stalls_nobody_and_costs_bounded_memory(live, app):
    app.sensors["cart/left"].size_px = 320, 240
    app.capture("cart/left")
    before_mb = resident_mb(live.pid)
    with raw(live, max_queue=1, max_size=None) as non_reader:
        ask(non_reader, "subscribe", number=1, sensors=["cart/left"], queue_size=100_000)
        for _ in range(1000):
            non_reader.send(
                encode({"id": 1, "call": "capture", "arguments": {"sensors": ["cart/left"]}})
            )
        assert app.step(20) == pytest.approx(20)
        assert resident_mb(live.pid) < before_mb + 150  # its frames would take 2,000
    eventually(lambda: app.status["clients"] == 1)


def test_a_slow_reader_gets_large_and_small_replies_whole_and_in_order(live, app):
    app.sensors["cart/left"].size_px = 640, 480
    expected = app.capture("cart/left")["cart/left"]
    calls = [{"call": "capture", "arguments": {"sensors": ["cart/left"]}}, {"call": "status"}] * 8
    with raw(live, max_queue=1, max_size=None) as slow:
        for number, call in enumerate(calls):
            slow.send(encode({"id": number, **call}))
        time.sleep(1)
        replies = [decode(slow.recv(60)) for _ in calls]
    assert [reply["id"] for reply in replies] == list(range(16))
    for reply in replies[::2]:
        np.testing.assert_equal(dict(reply["result"]["cart/left"]), dict(expected))


def test_requests_beyond_the_incoming_queue_all_arrive_in_order(app):
    mesh = app.add_object("Dense", vertices=np.zeros((200_000, 3)), triangles=[(0, 1, 2)]).data
    for number in range(6):  # each is larger than the queue
        mesh.vertices = np.full((200_000, 3), float(number))
    assert (mesh.vertices == 5).all()


def test_a_server_stops_although_a_client_does_not_read(folder):
    with ExitStack() as stack, serving("--paused", folder / "a.toml") as server:
        websocket = stack.enter_context(raw(server, max_queue=1, max_size=None))
        request = {"id": 1, "call": "wind_m_s", "arguments": {"places_m": np.zeros((300_000, 3))}}
        ask(websocket, "wind_m_s", places_m=[0, 0, 0])
        for _ in range(6):
            websocket.send(encode(request))
        time.sleep(1)


def test_a_subscriber_holds_the_time_only_so_long(live, app):
    with (
        live.connect() as idle,
        idle.subscribe("cart/imu", when_full="wait", queue_size=1) as subscription,
    ):
        assert app.step(0.5) == pytest.approx(0.5)
        with pytest.raises(ss.RemoteError, match="held the time up"):
            list(subscription)


def test_a_client_killed_in_a_lock_releases_it(live, app):
    code = (
        "import sensorscape as s, sys\nwith s.connect(*sys.argv[1:]).frame_lock(999): input('\\n')"
    )
    command = [sys.executable, "-P", "-u", "-c", code, live.url, live.token]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        later = app.capture_later("cart/imu")
        time.sleep(0.3)
        assert not later.done()
        holder.send_signal(signal.SIGKILL)
        assert later.result(20)["cart/imu"].time_s == 0


def test_a_busy_lock_is_broken_too_and_a_server_without_a_folder_loads_nothing(folder):
    with serving("--max-lock=0.3") as server, server.connect() as app:
        with pytest.raises(ss.LockBrokenError, match=r"0\.3 s"), app.frame_lock(100):
            eventually(lambda: app.time_s < 0)
        with pytest.raises(ss.AccessError, match="loads no files"):
            app.load(folder / "a.toml")
        eventually(lambda: app.time_s > 0.1)


def test_a_file_loaded_mid_call_ends_that_call_and_all_proxies(live, app):
    with live.connect() as other, ThreadPoolExecutor() as threads:
        wall, subscription = other.objects["Wall"], other.subscribe("cart/imu")
        stepping = threads.submit(other.step, 10_000)
        eventually(lambda: app.time_s > 0)
        app.load("a.toml")
        app.add_object("Wall")
        for stale in (stepping.result, lambda: wall.location, lambda: list(subscription)):
            with pytest.raises(ss.GoneError, match="file was loaded"):
                stale()
        assert other.step(0.5) == pytest.approx(0.5)


def test_32_clients_work_at_once_and_one_too_many_is_refused(live, app):
    def work(client, number):
        obj = client.add_object(f"Empty {number}")
        for step in range(10):
            with client.frame_lock():
                obj.location = number, step, 0
                assert obj.location.tolist() == [number, step, 0]
        return client.capture("cart/left")["cart/left"].depth[24, 32]

    before_mb = resident_mb(live.pid)
    with ExitStack() as stack, ThreadPoolExecutor(32) as threads:
        clients = [stack.enter_context(live.connect()) for _ in range(32)]
        assert list(threads.map(work, clients, range(32))) == pytest.approx([10] * 32)
        with pytest.raises(ss.RemoteError, match="too many clients"):
            for _ in range(8):
                stack.enter_context(live.connect())
    assert resident_mb(live.pid) < before_mb + 150


HIDDEN_CALLS = "ops bpy.ops.wm.quit_blender exec __init__ _within_folder _members session engine"
HIDDEN_KINDS = "texts ops handlers preferences libraries images window_managers"
HIDDEN = "animation_data driver_add modifiers constraints __class__ id_data sensorscape data.name"


def test_all_outside_the_allow_list_is_refused(live, app, folder, tmp_path):
    (outside := tmp_path / "b.toml").write_text("")
    with suppress(FileExistsError):
        (folder / "link.toml").symlink_to(outside)
    (folder / "reaching.toml").write_text(f"scene = '{tmp_path}/b.blend'")
    (folder / "code.toml").write_text("[terrain]\nprovider = 'provider.py'\nsize_m = [9, 9]")
    with raw(live) as websocket:
        wall, lidar = (
            ask(websocket, "member", kind=k, name=n)["result"]
            for k, n in (("objects", "Wall"), ("sensors", "cart/top"))
        )
        scene = ask(websocket, "members", kind="scene")["result"]["references"][0]
        requests = [
            *((call, {}) for call in HIDDEN_CALLS.split()),
            *(("members", {"kind": kind}) for kind in HIDDEN_KINDS.split()),
            *(("get", {"owner": wall, "key": key}) for key in HIDDEN.split()),
            *(
                ("set", {"owner": wall, "key": key, "value": None})
                for key in (*HIDDEN.split(), "type", "data")
            ),
            *(("get", {"owner": wall._replace(path=key), "key": "name"}) for key in HIDDEN.split()),
            ("members", {"kind": "objects", "keys": ["animation_data"]}),
            ("get", {"owner": wall._replace(block_type="Text"), "key": "name"}),
            *(("get", {"owner": scene, "key": key}) for key in ("render", "sensorscape", "world")),
            *(
                ("set", {"owner": lidar, "key": key, "value": "a"})
                for key in ("calibration", "filter")
            ),
            ("delete", {"owner": scene}),
            ("space", {"query": "add", "settings": {}, "arguments": []}),
            ("new_rig", {"settings": {"name": "a", "trajectory": str(outside)}}),
            (
                "new_sensor",
                {"rig": "cart", "kind": "lidar", "settings": {"name": "a", "model": "a.json"}},
            ),
            *(
                ("load", {"path": path})
                for path in (str(outside), "../b.toml", "link.toml", "reaching.toml", "code.toml")
            ),
        ]
        for call, arguments in requests:
            reply = ask(websocket, call, **arguments)
            assert reply["error"]["type"] == "AccessError", (call, arguments)
        reply = ask(websocket, "set", owner=lidar, key="model", value="a.json")
        assert "not known" in reply["error"]["message"]
    assert app.objects["Wall"].type == "MESH"
