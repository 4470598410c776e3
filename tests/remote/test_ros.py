import base64
import json
import queue
import threading
from contextlib import suppress

import numpy as np
import pytest
import roslibpy
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from support.gas import PEAK_PPM, PUFF
from support.serving import eventually, serving

AT_THE_PUFF = {axis: [value, 50] for axis, value in zip("xyz", PUFF, strict=False)}


@pytest.fixture(scope="module")
def ros(live):
    client = roslibpy.Ros(f"{live.url}/ros?token={live.token}")
    client.run(30)
    yield client
    client.close()


def call(ros, service, **values):
    return roslibpy.Service(ros, service, "any/Type").call(
        roslibpy.ServiceRequest(values), timeout=60
    )


def test_roslibpy_gets_every_kind_of_topic(app, ros):
    listed = call(ros, "/rosapi/topics")
    types, received = dict(zip(listed["topics"], listed["types"], strict=True)), {}
    wanted = (
        "top/points left/depth right/camera_info imu/data gps/fix nose/reading_ppm wind/speed_m_s"
    )
    names = ["/clock", "/tf", "/tf_static", *(f"/cart/{name}" for name in wanted.split())]
    topics = [roslibpy.Topic(ros, name, types[name]) for name in names]
    for topic in topics:
        topic.subscribe(lambda message, name=topic.name: received.update({name: message}))
    call(ros, "/wind_value", **AT_THE_PUFF)  # so that the subscriptions are in place
    app.step(1)
    call(ros, "/wind_value", **AT_THE_PUFF)
    for topic in topics:
        topic.unsubscribe()

    assert received.keys() == set(names) and received["/clock"]["clock"] == {"sec": 1, "nanosec": 0}
    assert received["/tf"]["transforms"][0]["transform"]["translation"]["x"] == pytest.approx(2)
    assert len(received["/tf_static"]["transforms"]) == 7
    depth, cloud = received["/cart/left/depth"], received["/cart/top/points"]
    assert np.frombuffer(base64.b64decode(depth["data"]), "<f4") == pytest.approx([8] * 64 * 48)
    x = np.frombuffer(base64.b64decode(cloud["data"]), "<f4").reshape(cloud["width"], -1)[:, 0]
    assert x.min() > 7.99 and x.max() < 8.21
    info = received["/cart/right/camera_info"]
    assert info["p"][3] == pytest.approx(-0.4 * info["k"][0])
    assert info["header"]["frame_id"] == "cart/left"
    assert received["/cart/imu/data"]["linear_acceleration"]["z"] == pytest.approx(9.807, abs=0.01)
    assert received["/cart/gps/fix"]["latitude"] == pytest.approx(60)


def test_roslibpy_steers_a_rig_and_calls_gadens_services(app, ros):
    pose = {"position": {"x": 1, "y": 2, "z": 3}, "orientation": {"z": 1, "w": 1}}
    roslibpy.Topic(ros, "/cart/set_pose", "geometry_msgs/PoseStamped").publish({"pose": pose})
    roslibpy.Topic(ros, "/cmd_vel", "geometry_msgs/Twist").publish({"linear": {"x": 2}})
    gas = call(ros, "/odor_value", **AT_THE_PUFF)
    assert gas["gas_type"] == ["methane"]
    assert [point["concentration"][0] for point in gas["positions"]] == pytest.approx(
        [PEAK_PPM, 0], rel=1e-3
    )
    assert dict(call(ros, "/wind_value", **AT_THE_PUFF)) == {"u": [1, 0], "v": [0, 0], "w": [0, 0]}
    app.step(0.5)
    assert app.rigs["cart"].pose[:3, 3] == pytest.approx((1, 3, 3))
    with pytest.raises(roslibpy.core.ServiceException, match="Did you mean '/odor_value'"):
        call(ros, "/odor")


def test_the_server_connects_to_rosbridge_and_reconnects_after_a_loss(folder):
    connections, received = queue.Queue(), []

    def bridge(connection):
        connections.put(connection)
        with suppress(ConnectionClosed):
            for data in connection:
                received.append(json.loads(data))

    def last(op, **fields):
        return eventually(
            lambda: [
                message for message in received if message.items() >= {"op": op, **fields}.items()
            ]
        )[-1]

    with serve(bridge, "127.0.0.1", 0) as bridge_server:
        threading.Thread(target=bridge_server.serve_forever, daemon=True).start()
        flags = (
            f"--rosbridge=ws://127.0.0.1:{bridge_server.socket.getsockname()[1]}",
            "--ros-version=1",
        )
        with serving(folder / "a.toml", *flags, "--ros-topics=/clock,*/camera_info") as server:
            for _ in range(2):
                connection = connections.get(timeout=30)
                assert (
                    last("advertise_service", service="/odor_value")["type"]
                    == "gaden_player/GasPosition"
                )
                assert last("subscribe", topic="/cart/cmd_vel")["type"] == "geometry_msgs/Twist"
                assert last("advertise", topic="/clock")["type"] == "rosgraph_msgs/Clock"
                info = last("publish", topic="/cart/left/camera_info")["msg"]
                assert len(info["K"]) == 9 and "nsecs" in info["header"]["stamp"]
                climb = {"op": "publish", "topic": "/cart/cmd_vel", "msg": {"linear": {"z": 1}}}
                connection.send(json.dumps(climb))
                request = {"op": "call_service", "id": "a", "service": "/wind_value"}
                connection.send(json.dumps(request | {"args": AT_THE_PUFF}))
                assert last("service_response", id="a")["values"]["u"] == [1, 0]
                assert not [message for message in received if "points" in message.get("topic", "")]
                with server.connect() as app:
                    before = app.rigs["cart"].pose[2, 3]
                    eventually(lambda: app.rigs["cart"].pose[2, 3] > before + 0.1)  # noqa: B023
                connection.close()
                received.clear()
