"""Saving a scene as a scenario, and finding its files after a move."""

import dataclasses
import shutil

import bpy
import numpy as np
import pytest

import sensorscape as ss
from sensorscape.sim.settings.toml_files import save_settings

from support import ROOT
from support.blender import cube, key_linearly
from support.commands import facts_of, write_small_scenario
from support.gas import write_logs
from support.rasters import ramp, write_raster


def first_sweep(path="cart/top"):
    with ss.open_simulation() as simulation:
        return simulation[path].sample(1).xyz_world()


@pytest.mark.parametrize("path", sorted((ROOT / "examples").rglob("*.toml")), ids=str)
def test_settings_are_read_back_as_they_were_written(path, tmp_path):
    scenario = dataclasses.replace(ss.load_scenario(path), ground='a\\"\x7f\n😀')
    save_settings(scenario, tmp_path / "a.toml")
    again = ss.load_scenario(tmp_path / "a.toml")
    save_settings(again, tmp_path / "b.toml")
    assert (again.rig, again.ground) == (scenario.rig, scenario.ground)
    assert (tmp_path / "a.toml").read_text() == (tmp_path / "b.toml").read_text()


def test_a_standing_rig_in_centimetres_is_saved_in_metres(scene, tmp_path):
    scene.unit_settings.scale_length = 0.01
    terrain = ss.load_scenario(write_small_scenario(tmp_path))
    ss.apply_scenario(scene, dataclasses.replace(terrain, rig=()))
    scene.cursor.location = 100, 200, 300
    bpy.ops.sensorscape.add_rig()
    bpy.ops.sensorscape.add_sensor(kind="lidar")
    bpy.context.object.sensorscape.lidar.ideal = True
    before = first_sweep("rig/lidar")
    assert ss.save_scenario(tmp_path / "saved.toml").rig[0].waypoints_m == ((1, 2, 5),)
    assert 'elevation = "heights.tif"' in (tmp_path / "saved.toml").read_text()
    ss.build_scene(tmp_path / "saved.toml")
    after = first_sweep("rig/lidar")
    assert len(after) == pytest.approx(len(before), rel=0.002)
    assert after.mean(axis=0) == pytest.approx(before.mean(axis=0), abs=0.02)


def test_a_scene_with_more_is_the_start_of_a_scenario_that_can_be_edited(scene, tmp_path):
    ss.build_scene(write_small_scenario(tmp_path))
    key_linearly(cube("Crate", size=2), "location", {1: (0, 3, 2), 10: (0, 6, 2)})
    with pytest.raises(ss.InputError, match=r"'Crate' is more .* Save the \.blend"):
        ss.save_scenario(saved := tmp_path / "saved.toml")
    ss.save_blend(tmp_path / "site.blend")
    ss.save_scenario(saved)
    before = first_sweep()
    ss.build_scene(saved)
    assert np.array_equal(first_sweep(), before)
    saved.write_text(saved.read_text() + 'model = "os1_64"\noffset_m = [0, 0, 1]\n')
    (lidar,) = ss.read_scenario(ss.build_scene(saved)).rig[0].lidar
    assert (lidar.model, lidar.offset_m) == ("os1_64", (0, 0, 1))


def test_moved_files_are_found_by_name_and_by_their_folders(scene, tmp_path):
    (home := tmp_path / "site" / "maps").mkdir(parents=True)
    ss.build_scene(write_small_scenario(home))
    bpy.context.scene.sensorscape.terrain.elevation[0].path = str(home / "hei*.tif")
    bpy.ops.sensorscape.import_gas(filepath=str(write_logs(home / "logs")))
    ss.save_blend(tmp_path / "site.blend")
    assert not ss.missing_files()
    shutil.move(home.parent, new := tmp_path / "new")
    (new / "other").mkdir()
    write_raster(new / "other" / "heights.tif", ramp())
    write_logs(new / "other" / "maps" / "logs")
    with pytest.warns(ss.SensorscapeWarning, match="logs: is still missing"):
        assert ss.relink(new) == 1
    assert bpy.context.scene.sensorscape.terrain.elevation[0].path == "//new/maps/hei*.tif"

    flags = "--relink", new / "maps", "--out", tmp_path / "found.blend"
    facts = facts_of("build", tmp_path / "site.blend", *flags)
    assert (facts["relinked"], facts["missing"]) == (2, [])
