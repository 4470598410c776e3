"""The sidebar's server runs from a timer, which only a Blender with a window calls."""

import pytest

import sensorscape as ss


def test_the_server_answers_a_client_while_the_window_stays_alive(window):
    address = window.run("""
        scene.objects["Cube"].scale = 9, 9, 9
        click("add_rig")
        click("add_sensor", kind="lidar")
        manager = bpy.context.window_manager
        manager.sensorscape.port, manager.sensorscape.paused = 0, True
        click("start_server")
        click("copy_address")
        manager.clipboard
    """)
    assert address.startswith("ws://127.0.0.1:")
    with ss.connect(address) as app:
        assert app.step(0.5) == pytest.approx(0.5)
        assert app.sensors["rig/lidar"].capture()["range"].min() >= 8.9
        app.objects["Cube"].location = 1, 2, 3
        window.wait_for("scene.objects['Cube'].location[:] == (1, 2, 3)")
        window.run("scene.objects['Cube'].location.x = 4")
        assert app.objects["Cube"].location[0] == 4
    window.run("click('stop_server')")
    with pytest.raises(ss.RemoteError):
        ss.connect(address)
