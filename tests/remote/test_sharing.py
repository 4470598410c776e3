"""One client's failed load or long capture must not harm the others."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import sensorscape as ss

from support.serving import eventually

pytestmark = pytest.mark.blender

BAD_FILES = {
    "late.toml": "[[rig]]\nname = 'new'\n[[material]]\nname = 'Missing'",
    "on_damaged.toml": "scene = 'damaged.blend'",
    "damaged.blend": "BLENDER-v300 and nothing more",
}


def test_a_failed_load_leaves_the_scene_the_time_and_all_that_clients_hold(live, app, folder):
    for name, text in BAD_FILES.items():
        (folder / name).write_text(text)
    wall, cart, paint = app.objects["Wall"], app.rigs["cart"], app.add_material("Paint", (0, 0, 1))
    names = set(app.objects)
    cart.drive((1, 0, 0))
    with live.connect() as other, other.subscribe("cart/left") as subscription:
        for step, name in enumerate((*BAD_FILES, "late.toml"), 1):
            app.step(0.1)
            with pytest.raises(ss.InputError, match=name):
                app.load(name)
            assert set(app.objects) == names and app.objects["Wall"] == wall
            assert (app.time_s, cart.pose[0, 3]) == pytest.approx((0.1 * step, 0.1 * step))
        app.step(0.1)
        depths_m = [subscription.get(30)[1].sample.depth[24, 32] for _ in range(6)]
    assert depths_m == pytest.approx([10, 9.9, 9.8, 9.7, 9.6, 9.5])
    assert paint.name == "Paint" and app.gas_ppm((0, 0, 0))["methane"] > 0


def test_a_long_capture_lets_others_connect_and_read_but_keeps_its_scene(scene):
    has_begun, may_go_on = threading.Event(), threading.Event()
    eyes = [ss.CameraSettings(name=name, size_px=(4, 4), passes=["depth"]) for name in "abcd"]
    ss.apply_scenario(scene, ss.Scenario(rig=[ss.RigSettings(name="rig", camera=eyes)]))

    def slowly(frame):
        has_begun.set()
        assert may_go_on.wait(30)
        time.sleep(0.05)  # which outlasts a client's turn
        return frame

    def clients():
        with ss.connect(server.url, server.token, 20) as app:
            wall = app.add_object("Wall", size=(2, 99, 99))
            wall.location = 11, 0, 0
            app.play()
            capture = app.capture_later("rig/a", "rig/b", "rig/c")
            assert has_begun.wait(30)
            with ss.connect(server.url, server.token, 20) as other:
                assert other.status["clients"] == 2
                quick = other.capture_later("rig/d")
                quick.add_done_callback(lambda _: order.append("quick"))
                capture.add_done_callback(lambda _: order.append("long"))
                (theirs := other.revived(wall._reference)).location = 5, 0, 0
                may_go_on.set()
                assert theirs.location[0] == 5
            frames = [*capture.result(20).values(), *quick.result(20).values()]
            assert [frame.depth[0, 0] for frame in frames] == pytest.approx([10] * 4)
            assert {frame.time_s for frame in frames} == {frames[0].time_s}
            eventually(lambda: app.time_s > frames[0].time_s)

    order = []
    with ss.Server(ss.ServerSettings(port=0, paused=True)) as server, ThreadPoolExecutor() as pool:
        for name in "abc":
            server.engine.session.simulation[f"rig/{name}"].filters.append(slowly)
        running = pool.submit(clients)
        while not running.done():
            time.sleep(min(server.frame(), 0.002))
        running.result()
    assert order == ["quick", "long"]


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ({"vertices": [(0, 0, 0)] * 3}, "triangles: are missing"),
        ({"triangles": [(0, 1, 2)]}, "vertices: are missing"),
        ({"vertices": [(0, 0, 0), (1, 1)], "triangles": [(0, 1, 1)]}, "vertices: are not rows"),
        ({"vertices": [(0, 0, 0)] * 3, "triangles": [(0, 1, 1.5)]}, "whole numbers below 3"),
        ({"size": (1, 1, 1), "vertices": [(0, 0, 0)]}, "either the size"),
        ({"size": (1, 1)}, "size: "),
    ],
)
def test_a_wrong_shape_is_refused_by_its_cause(live, shape, message):
    with live.connect() as app:
        with pytest.raises(ss.InputError, match=message):
            app.add_object("Shape", **shape)
        assert "Shape" not in app.objects
