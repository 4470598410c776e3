"""Users' sensors in the sidebar and in .blend files."""

import sys
import textwrap

import bpy
import pytest

import sensorscape as ss
from sensorscape.sim.sensors.registry import RESERVED_KINDS, SENSOR_TYPES

from support.blender import cube
from support.plugins import ALTIMETER, Sonar, registered


def add_sonar(beams):
    bpy.ops.sensorscape.add_rig()
    bpy.ops.sensorscape.add_sensor(kind="sonar")
    bpy.context.object.sensorscape.sonar.beams = beams


def test_a_plugin_is_added_from_the_sidebar_and_scans(scene):
    cube(size=30)
    with registered(Sonar):
        add_sonar(beams=7)
        bpy.ops.sensorscape.scan()
    assert len(bpy.data.objects["Scan"].data.vertices) == 7


def test_a_file_saved_again_without_its_plugin_keeps_the_settings(scene, tmp_path):
    with registered(Sonar):
        add_sonar(beams=7)
        ss.save_blend(tmp_path / "first.blend")
    with pytest.warns(ss.SensorscapeWarning, match=r"'sonar'.*support\.plugins"):
        scene = ss.open_blend(tmp_path / "first.blend")
    with pytest.raises(ss.InputError, match=r"support\.plugins"):
        ss.save_scenario(tmp_path / "scenario.toml")
    ss.save_blend(tmp_path / "second.blend")
    with registered(Sonar):
        scene = ss.open_blend(tmp_path / "second.blend")
        assert ss.read_scenario(scene).rig[0].sonar[0].beams == 7


def test_another_addon_adds_its_sensor_while_it_is_enabled(scene, tmp_path, monkeypatch):
    import addon_utils  # bpy puts it on the path

    hooks = """
        bl_info = {"name": "Altimeter", "blender": (4, 5, 0)}
        def register(): ss.register_sensor(Altimeter)
        def unregister(): ss.unregister_sensor(Altimeter)
    """
    source = ALTIMETER.replace("@ss.register_sensor", "") + textwrap.dedent(hooks)
    (tmp_path / "altimeter_addon.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    bpy.ops.sensorscape.add_rig()
    try:
        addon_utils.enable("altimeter_addon")
        bpy.ops.sensorscape.add_sensor(kind="altimeter")
        sensor = bpy.context.object
        sensor.sensorscape.altimeter.bias_m = 2
        addon_utils.disable("altimeter_addon")
        assert not hasattr(sensor.sensorscape, "altimeter")
        addon_utils.enable("altimeter_addon")
        with ss.open_simulation(scene) as simulation:
            reading = simulation["rig/altimeter"].sample(0)
        assert reading.height_m == pytest.approx(sensor.matrix_world[2][3] + 2)
    finally:
        addon_utils.disable("altimeter_addon")
        del sys.modules["altimeter_addon"]


def test_no_kind_can_hide_a_property_of_an_object(scene):
    keys = set(cube().sensorscape.bl_rna.properties.keys())
    assert keys - set(SENSOR_TYPES) <= set(RESERVED_KINDS)
