"""The live server as the client of a rosbridge server."""

import base64
import json
import socket
from contextlib import contextmanager

import numpy as np
import pytest
from websockets.frames import CloseCode
from websockets.sync.client import connect

import sensorscape as ss
from sensorscape.remote.server import channels, ros_commands, sockets
from sensorscape.sim.base.errors import noted_warnings

from support.gas import write_logs
from support.rosbridge import rosbridge
from support.serving import eventually

TWIST, STAMPED = "geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped"
CART = '[[rig]]\nname = "cart"\nwaypoints_m = [[0, 0, 1]]\n'
# Its depth takes 10.2 MB as base64.
CAMERA = """camera = [
    { name = "eye", size_px = [1600, 1200], passes = ["depth", "instance"], rate_hz = 0.1 },
]"""


@pytest.fixture
def run(scene, tmp_path, monkeypatch):
    """Serves a scenario. Yields the server, its warnings, and a way to run it to a condition."""
    monkeypatch.setattr(ros_commands, "_POLL_S", 0.02)
    monkeypatch.setattr(sockets, "_RETRY_S", 0.02)

    @contextmanager
    def serving(scenario, **settings):
        (tmp_path / "a.toml").write_text(scenario)
        ss.build_scene(tmp_path / "a.toml")
        with ss.Server(ss.ServerSettings(port=0, **settings)) as server, noted_warnings() as noted:
            yield (
                server,
                noted,
                lambda condition: eventually(lambda: (server.frame(), condition())[1]),
            )

    return serving


def position_m(server):
    simulation = server.engine.session.simulation
    return simulation.rigs["cart"](np.array([simulation.time_s]))[0, :3, 3]


def test_messages_over_the_limit_arrive_in_fragments_and_crowd_out_no_others(run, monkeypatch):
    monkeypatch.setattr(channels, "_MAX_OUTGOING_BYTES", 1 << 20)
    with rosbridge() as bridge, run(CART + CAMERA, rosbridge=bridge.url, paused=True) as running:
        server, warnings, until = running
        until(lambda: bridge.find(topic="/tf_static"))
        server.engine.play(1)
        for name in ("depth", "instance"):
            (image,) = until(lambda: bridge.find(op="publish", topic=f"/cart/eye/{name}"))  # noqa: B023
            assert len(base64.b64decode(image["msg"]["data"])) == 1600 * 1200 * 4
        assert len(bridge.connections) == 1 and not warnings


def test_a_lower_limit_is_reported_once(run):
    with rosbridge(max_message_size=50) as bridge, run(CART, rosbridge=bridge.url) as running:
        _, _, until = running
        with pytest.warns(ss.SensorscapeWarning, match="max_message_size:=10000000") as caught:
            until(lambda: len(bridge.connections) > 3)
        assert len(caught) == 1


def test_a_bridge_that_cannot_be_reached_is_reported(run):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"ws://127.0.0.1:{deaf.getsockname()[1]}"
        with run(CART, rosbridge=url) as (_, warnings, until):
            assert f"{url} cannot be reached" in until(lambda: warnings)[0]


def test_a_direct_client_gets_the_fragments_that_it_asks_for(run):
    camera = CAMERA.replace("1600, 1200", "40, 30")
    with run(CART + camera, paused=True) as (server, warnings, until):  # noqa: SIM117
        with connect(f"{server.url}/ros?token={server.token}", proxy=None) as client:
            request = {"op": "subscribe", "topic": "/cart/eye/depth", "fragment_size": 5000}
            client.send(json.dumps(request))
            client.send(json.dumps(request | {"fragment_size": 1}))
            until(lambda: warnings)
            assert "at least 1000" in json.loads(client.recv(30))["msg"]
            server.engine.play(1)
            until(lambda: server.engine.session.time_s > 0.1)
            first, second = (json.loads(client.recv(30)) for _ in range(2))
    assert (first["op"], first["total"], len(first["data"])) == ("fragment", 2, 5000)
    assert json.loads(first["data"] + second["data"])["msg"]["width"] == 40


def test_cmd_vel_follows_its_publishers_type(run):
    with rosbridge() as bridge, run(CART, rosbridge=bridge.url) as (server, warnings, until):
        until(lambda: bridge.find(op="call_service"))
        bridge.publishers["/cmd_vel"] = "/teleop", TWIST
        until(lambda: bridge.publish("/cmd_vel", {"linear": {"x": 1}}))
        until(lambda: position_m(server)[0] > 0.05)
        asked = len(bridge.find(service="/rosapi/publishers"))
        until(lambda: len(bridge.find(service="/rosapi/publishers")) > asked + 3)
        assert bridge.subscriptions["/cmd_vel"] == TWIST  # an idle publisher keeps it

        bridge.publishers["/cmd_vel"] = "/_ros2cli_1", STAMPED
        left = {"header": {"frame_id": "joystick"}, "twist": {"linear": {"y": 1}}}
        until(lambda: bridge.publish("/cmd_vel", left) and position_m(server)[1] > 0.05)
        assert not warnings
        bridge.publishers["/cart/cmd_vel"] = "/talker", "std_msgs/msg/String"
        assert "/cart/cmd_vel is a std_msgs/msg/String" in until(lambda: warnings)[0]


def test_without_rosapi_cmd_vel_is_a_twist_with_a_warning(run):
    with rosbridge(has_rosapi=False) as bridge, run(CART, rosbridge=bridge.url) as running:
        _, warnings, until = running
        assert until(lambda: bridge.subscriptions.get("/cmd_vel")) == TWIST
        assert "--ros-cmd-vel" in warnings[0]


def test_closing_the_server_disconnects_from_the_bridge(run):
    with rosbridge() as bridge:
        with run(CART, rosbridge=bridge.url) as (_, _, until):
            until(lambda: bridge.subscriptions)
        assert eventually(lambda: bridge.connections[0].close_code) != CloseCode.ABNORMAL_CLOSURE


def test_a_stamped_twist_can_be_set_and_may_be_in_the_maps_frame(run):
    with (
        rosbridge(has_rosapi=False) as bridge,
        run(CART, rosbridge=bridge.url, ros_cmd_vel="twist_stamped") as (server, warnings, until),
    ):
        bridge.publishers["/cmd_vel"] = "/controller", STAMPED
        until(lambda: bridge.subscriptions)
        facing_north = {"position": {"z": 1}, "orientation": {"z": 1, "w": 1}}
        bridge.send(op="publish", topic="/cart/set_pose", msg={"pose": facing_north})
        east = {"header": {"frame_id": "map"}, "twist": {"linear": {"x": 1}}}
        until(lambda: bridge.publish("/cmd_vel", east))
        until(lambda: np.hypot(*position_m(server)[:2]) > 0.05)
        assert position_m(server)[0] > 0.05 and position_m(server)[1] == pytest.approx(0, abs=1e-5)
        assert not warnings and not bridge.find(op="call_service")


@pytest.mark.parametrize(
    ("version", "names"),
    [("2", {"carbonDioxide", "carbonMonoxide"}), ("1", {"carbon dioxide", "carbon monoxide"})],
)
def test_gases_have_the_names_that_gadens_nodes_use(run, tmp_path, version, names):
    scenario = ""
    for number in (5, 11, 12):
        write_logs(tmp_path / f"gas{number}", gas=number)
        scenario += f'[[gas]]\nname = "gas{number}"\nlogs = "gas{number}"\nlook = "puffs"\n'
    with (
        rosbridge() as bridge,
        run(scenario + CART, rosbridge=bridge.url, ros_version=version) as (_, _, until),
    ):
        until(lambda: bridge.find(op="advertise_service"))
        bridge.send(op="call_service", service="/odor_value", args={"x": [0], "y": [0], "z": [0]})
        (response,) = until(lambda: bridge.find(op="service_response"))
    assert set(response["values"]["gas_type"]) == {*names, "fluorine"}
