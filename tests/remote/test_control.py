import pydoc
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import sensorscape as ss

from support import ROOT
from support.gas import PEAK_PPM, PUFF
from support.serving import eventually

pytestmark = pytest.mark.blender


def test_the_client_loads_neither_blender_nor_numba(live):
    code = "import sensorscape, sys; sensorscape.connect(sys.argv[1]).status; print(*sys.modules)"
    command = [sys.executable, "-P", "-c", code, f"{live.url}?token={live.token}"]
    loaded = subprocess.check_output(command, text=True).split()
    assert "websockets" in loaded and not {"bpy", "numba"} & set(loaded)


def test_proxies_get_set_make_and_delete(app):
    wall = app.objects["Wall"]
    sheet = app.add_object("Sheet", vertices=np.eye(3), triangles=[(0, 1, 2)])
    sheet.parent, sheet.location, sheet.name = wall, (0, 2, 0), "Blätt <1>"
    assert sheet.matrix_world[:3, 3].tolist() == [10.5, 2, 0] and wall.children == [sheet]
    sheet.matrix_world = np.eye(4) + np.outer((1, 2, 3, 0), (0, 0, 0, 1))
    assert sheet.location.tolist() == [-9.5, 2, 3] and "Blätt <1>" in app.objects
    sheet.data.vertices = 2 * np.eye(3)
    assert sheet.copy("Twin").data.vertices.max() == 2 and sheet.data.triangles.shape == (1, 3)
    wall.active_material, wall.label.class_name = app.add_material("Paint", (0, 0, 1)), "wall"
    app.materials["Paint"].color = 1, 0, 0
    app.sensors["cart/left"].size_px = 32, 24
    frame = app.sensors["cart/left"].capture()
    assert frame.color.shape == (24, 32, 3) and frame.color[2, 2, 0] > 5 * frame.color[2, 2, 2]
    assert (frame.instance[2, 2], frame.semantic[2, 2]) == (
        app.object_ids["Wall"],
        app.classes["wall"],
    )
    assert wall in app.scene.collection.objects

    table = app.objects.read("name", "location", "children")
    assert table["location"][row := table["name"].index("Wall")].tolist() == [10.5, 0, 0]
    assert len(table["children"][row]) == 2
    assert "location" in dir(wall) and "Location of the object" in pydoc.render_doc(type(wall))
    with pytest.raises(AttributeError, match="Did you mean 'location'"):
        wall.locaton = 1, 2, 3
    wall.delete()
    assert app.objects.get("Twin") is None
    with pytest.raises(ss.GoneError, match="deleted"):
        _ = sheet.location


def test_a_setters_error_surfaces_at_the_next_call(app):
    app.objects["Wall"].location = 1, 2
    with pytest.raises(ss.InputError, match=r"earlier 'set' failed: Object\.location of 'Wall'"):
        app.step(1)
    assert app.time_s == 0


def test_in_a_lock_sensors_on_a_moving_rig_share_a_stamp_and_agree(app):
    app.play()
    eventually(lambda: app.time_s > 0.3)
    with app.frame_lock():
        left = app.sensors["cart/left"].capture()
        time.sleep(0.2)
        with app.frame_lock():
            later = app.capture_later("cart/right", app.sensors["cart/top"])
        right, sweep = later.result().values()
        assert left.time_s == right.time_s == sweep.time_s == app.time_s
        assert app.next_frame() == pytest.approx(left.time_s + 1 / 24)
        time.sleep(0.2)
        assert app.time_s == pytest.approx(left.time_s + 1 / 24)
    assert left.depth[24, 32] == pytest.approx(10 - 2 * left.time_s, abs=1e-3)
    assert (left.world_from_sensor - right.world_from_sensor)[:3, 3] == pytest.approx((0, 0.4, 0))
    for sample in (left, right, sweep):
        x = sample.xyz_world()[..., 0]
        assert x.size > 500 and np.abs(x - 10).max() < 2e-3
    eventually(lambda: app.time_s > left.time_s + 0.2)


def test_others_see_nothing_of_a_lock_until_it_ends(app, live):
    wall, seen = app.objects["Wall"], []
    with live.connect() as other:
        reader = threading.Thread(target=lambda: seen.append(other.objects["Wall"].location[0]))
        with app.frame_lock():
            wall.location = 1, 0, 0
            reader.start()
            time.sleep(0.2)
            wall.location = 2, 0, 0
        reader.join()
    assert seen == [2]


def test_a_lock_that_runs_out_is_broken_and_says_so(app):
    wall = app.objects["Wall"]
    with pytest.raises(ss.LockBrokenError, match=r"0\.1 s"), app.frame_lock(0.1), app.frame_lock():
        time.sleep(0.5)
        wall.location = 0, 0, 0
    assert wall.location[0] == 10.5


def test_a_rig_takes_poses_and_velocities(app):
    cart, camera, imu = app.rigs["cart"], app.sensors["cart/left"], app.sensors["cart/imu"]
    app.step(0.5)
    cart.set_pose((4, 0, 1))
    assert camera.capture().depth[24, 32] == pytest.approx(6) and cart.object.location[0] == 4
    cart.object.location = 5, 0, 1
    assert camera.capture().depth[24, 32] == pytest.approx(5)
    cart.drive((1, 0, 0), (0, 0, np.pi / 2))
    cart.add_sensor("lidar", "rear", model="vlp16")  # which opens the simulation anew
    app.step(1)
    assert cart.pose[:3, 3] == pytest.approx((5 + 2 / np.pi, 2 / np.pi, 1), abs=1e-5)
    assert imu.latest().data == pytest.approx((0, np.pi / 2, 9.807, 0, 0, np.pi / 2), abs=0.01)
    for frame in range(6):  # an outside model, which accelerates at 2 m/s²
        cart.set_pose(
            ((frame / 24) ** 2, 0, 1), quaternion=(0, 0, 0, 1), velocity_m_s=(frame / 12, 0, 0)
        )
        app.next_frame()
    assert imu.latest().data[0] == pytest.approx(2, abs=0.01)


def test_latest_gives_buffers_as_in_process(app):
    camera = app.sensors["cart/left"]
    assert not camera.latest().has_data
    app.step(0.25)
    buffer = camera.latest()
    assert (buffer.index, buffer["depth"].shape) == (2, (48, 64, 1))
    assert not camera.latest().has_data
    camera.request(1)
    app.step(0.5)
    assert camera.latest().index == 3 and app.sensors["cart/top"].latest().data.shape[::2] == (1, 3)


def test_subscriptions_drop_or_hold_the_time(app):
    with app.subscribe("cart/imu", queue_size=4) as dropping:
        app.step(1)
        assert [dropping.get(5)[1].index for _ in range(4)] == [0, 1, 2, 3]
        app.step(0.03)
        assert dropping.get(5)[1].index == 49 and dropping.dropped == 45
    with app.subscribe("cart/left", "cart/top", when_full="wait", queue_size=4) as waiting:
        app.play(100)
        time.sleep(1)
        assert app.time_s < 1.35
        taken = [next(waiting) for _ in range(30)]
    assert [buffer.index for path, buffer in taken if path == "cart/left"] == list(range(11, 26))


def test_gas_the_space_map_and_plans_can_be_asked(app):
    (ppm,) = app.gas_ppm([PUFF[:3], (50, 0, 0)]).values()
    assert ppm == pytest.approx([PEAK_PPM, 0], rel=1e-3)
    assert app.wind_m_s(PUFF[:3]).tolist() == [[1, 0, 0]]
    app.add_object("Floor", size=(30, 30, 0.01))
    app.objects["Wall"].dimensions = 1, 10, 4
    space = app.space_map(radius_m=0.5)
    assert not space.is_legal((9.7, 0)) and space.nearest((12, 0, 1), "object").name == "Floor"
    assert [obj.name for obj in space.within((9.5, 0, 1.9), 1)] == ["Wall"]
    assert app.plan([(5, 0), (14, 0)])["length_m"] == pytest.approx(14.8, abs=0.3)
    with pytest.raises(ss.PlanError, match="in an obstacle") as caught:
        app.plan([(10.4, 0), (0, 0)])
    assert caught.value.nearest_m[0] == pytest.approx(9.675)
    rover = app.add_rig("rover", waypoints_m=[(13, 0, 0.2)], speed_m_s=3, acceleration_m_s2=5)
    app.step(rover.go_to((8, 1))["duration_s"])
    assert rover.pose[:3, 3] == pytest.approx((8, 1, 0.2), abs=1e-4)


def test_the_sidebar_serves_a_scene_that_is_saved_meanwhile(scene, tmp_path):
    import bpy

    from sensorscape.stage.live.serving import running

    def client():
        with ss.connect(running[0].url, running[0].token) as app:
            app.add_rig("cart", lidar=[{"name": "top"}])
            app.step(0.25)

    bpy.context.window_manager.sensorscape.port = 0
    bpy.ops.sensorscape.start_server()
    try:
        (thread := threading.Thread(target=client)).start()
        while thread.is_alive():
            time.sleep(min(running[0].frame(), 0.01))
        ss.save_blend(tmp_path / "a.blend")
        assert scene.frame_current >= 7 and "cart" in scene.objects and len(bpy.data.scenes) == 1
    finally:
        bpy.ops.sensorscape.stop_server()
    assert "sensorscape-sockets" not in [thread.name for thread in threading.enumerate()]


def test_an_interrupt_inside_one_of_blenders_handlers_still_stops_the_server(scene):
    from bpy.app.handlers import frame_change_post

    def interrupt_once(*_):
        if scene.frame_current == 3:
            signal.raise_signal(signal.SIGINT)
        elif scene.frame_current > 6:
            server.frame = lambda: pytest.fail("The server has ignored the interrupt")

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    frame_change_post.append(interrupt_once)
    try:
        with ss.Server(ss.ServerSettings(port=0)) as server, pytest.raises(KeyboardInterrupt):
            server.run()
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        frame_change_post.remove(interrupt_once)
        signal.signal(signal.SIGINT, before)


def test_the_examples_robot_finds_the_gas_source(tmp_path):
    command = [sys.executable, ROOT / "examples/find_gas_source.py", tmp_path / "search"]
    miss_m = subprocess.check_output(command, text=True, timeout=300).split()[-5]
    assert float(miss_m) < 0.5


def test_a_deleted_rig_leaves_neither_its_steering_nor_its_subscriptions(app):
    subscription = app.subscribe("cart/imu", queue_size=1000)
    app.rigs["cart"].drive((0, 3, 0))
    app.step(0.1)
    app.rigs["cart"].delete()
    cart = app.add_rig("cart", waypoints_m=[(7, 7, 7)])
    app.step(0.1)
    assert cart.pose[:3, 3].tolist() == [7, 7, 7]
    with pytest.raises(ss.GoneError, match="deleted"):
        list(subscription)
