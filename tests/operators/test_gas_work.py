"""The Gas panel's buttons."""

import bpy
import pytest

import sensorscape as ss
from sensorscape.stage.gas.looks import are_looks_stale, looks_in

from support.gas import write_logs

ops = bpy.ops.sensorscape


def test_a_leak_is_simulated_smelt_restyled_and_removed(scene, tmp_path):
    ss.save_blend(tmp_path / "site.blend")
    scene.sensorscape.leak.duration_s = 4
    ops.simulate_leak()
    gas = bpy.context.object
    assert gas.sensorscape.gas.logs[0].path.startswith("//")
    gas.sensorscape.gas.start_s, gas.sensorscape.gas.use_start_s = 3, True
    gas.sensorscape.gas.look = "puffs"
    assert are_looks_stale(scene)
    ops.update_gas()
    assert [look.kind for look in looks_in(scene)] == ["puffs"] and not bpy.data.volumes

    scene.cursor.location = (0.2, 0, -1)
    ops.add_rig()
    for kind in ("mox", "pid", "anemometer", "tdlas"):
        ops.add_sensor(kind=kind)
    with ss.open_simulation() as simulation:
        readings = {sensor.kind: sensor.sample(0) for sensor in simulation.sensors.values()}
    assert readings["pid"].reading_ppm == readings["mox"].true_ppm > 10
    assert readings["anemometer"].speed_m_s == 0.5 and readings["tdlas"].column_ppm_m > 1

    bpy.context.view_layer.objects.active = gas
    ops.remove_gas()
    assert not (ss.read_scenario(scene).gas or bpy.data.meshes or bpy.data.collections)


def test_a_failed_import_leaves_the_scene_as_it_was(scene, tmp_path):
    ops.import_gas(filepath=str(write_logs(tmp_path / "good")))
    before = set(scene.objects.keys())
    (write_logs(tmp_path / "bad") / "result" / "iteration_0").write_bytes(b"x")
    with pytest.raises(RuntimeError, match=r"iteration_0: .*truncated"):
        ops.import_gas(filepath=str(tmp_path / "bad"))
    assert set(scene.objects.keys()) == before and not are_looks_stale(scene)


def test_baking_a_volume_asks_for_a_saved_file(scene, tmp_path):
    ops.import_gas(filepath=str(write_logs(tmp_path / "logs")))
    with pytest.raises(RuntimeError, match="Save it first"):
        ops.bake_gas()
    ss.save_blend(tmp_path / "site.blend")
    ops.bake_gas()
    assert len(list(tmp_path.glob("site_gas/*.vdb"))) == 1
