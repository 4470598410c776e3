"""Saving a scene as a scenario, and finding its files after a move."""

import dataclasses
import shutil

import bpy
import numpy as np
import pytest

import sensorscape as ss
from sensorscape.sim.settings.toml_files import save_settings
from sensorscape.stage.files.lighting import save_lighting

from support import ROOT
from support.blender import cube, key_linearly
from support.collada import hill, write_dae
from support.commands import facts_of, write_small_scenario
from support.gas import write_logs
from support.rasters import ramp, write_raster


def first_sweep(path="cart/top"):
    with ss.open_simulation() as simulation:
        return simulation[path].sample(1).xyz_world()


EXAMPLES = [path for path in (ROOT / "examples").rglob("*.toml") if path.name != "pyproject.toml"]


@pytest.mark.parametrize("path", sorted(EXAMPLES), ids=str)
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


EDITS = {
    "mirrored": lambda model: setattr(model, "scale", (-1, 1, 1)),
    "stretched": lambda model: setattr(model, "scale", (1, 3, 1)),
    "hidden": lambda model: setattr(model.users_collection[0], "hide_render", True),
    "simplified": lambda model: ss.simplify_objects(model, ss.SimplifySettings(ratio=0.1)),
    "lowered": lambda _model: setattr(bpy.data.objects["Terrain"], "location", (0, 0, -3)),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_that_no_setting_holds_is_kept(scene, tmp_path, edit):
    ss.build_scene(write_small_scenario(tmp_path))
    model = ss.import_model(write_dae(tmp_path / "a.dae", **hill()), position_m=(-3, 0, 1))
    ss.save_blend(tmp_path / "site.blend")
    saved = tmp_path / "saved.toml"
    assert not ss.save_scenario(saved).scene
    EDITS[edit](model)
    bpy.ops.sensorscape.scatter_plants()
    ss.save_blend(tmp_path / "site.blend")
    before = first_sweep()
    assert ss.save_scenario(saved).scene
    ss.build_scene(saved)
    assert np.array_equal(first_sweep(), before)


def test_a_saved_scenario_keeps_the_users_lights_and_sky(tmp_path):
    scene = ss.build_scene(write_small_scenario(tmp_path))
    lamp = bpy.data.objects.new("Lamp", bpy.data.lights.new("Lamp", "SPOT"))
    lamp.location, lamp.data.energy, lamp.data.spot_size = (1, 2, 30), 750, 0.5
    scene.collection.children.link(lamps := bpy.data.collections.new("Lamps"))
    lamps.objects.link(lamp)
    scene.world.color, scene.view_settings.exposure = (0.25, 0, 0), 2
    names, before = sorted(scene.objects.keys()), first_sweep()
    assert ss.save_scenario(tmp_path / "night.toml").terrain
    assert len(bpy.data.scenes) == 1

    scene = ss.build_scene(tmp_path / "night.toml")
    lamp = scene.objects["Lamp"]
    assert (lamp.location[:], lamp.data.energy, lamp.data.spot_size) == ((1, 2, 30), 750, 0.5)
    assert (scene.world.color[:], scene.view_settings.exposure) == ((0.25, 0, 0), 2)
    assert sorted(scene.objects.keys()) == names
    assert len(bpy.data.scenes) == 1
    assert first_sweep() == pytest.approx(before)


def test_the_file_of_lights_holds_no_rigid_bodies(tmp_path):
    scene = ss.build_scene(write_small_scenario(tmp_path))
    scene.collection.objects.link(bpy.data.objects.new("Lamp", bpy.data.lights.new("Lamp", "SUN")))
    cube("Crate")
    bpy.ops.rigidbody.object_add()
    save_lighting(scene, tmp_path / "lights.blend")
    assert scene.rigidbody_world.collection.objects.keys() == ["Crate"]
    with bpy.data.libraries.load(str(tmp_path / "lights.blend")) as (found, _):
        assert "Lamp" in found.objects and "Crate" not in found.objects


def test_a_light_on_a_rig_needs_the_blend_file(tmp_path):
    scene = ss.build_scene(write_small_scenario(tmp_path))
    lamp = bpy.data.objects.new("Headlight", bpy.data.lights.new("Headlight", "SPOT"))
    scene.collection.objects.link(lamp)
    lamp.parent = scene.objects["cart"]
    with pytest.warns(ss.SensorscapeWarning, match="lacks the light 'Headlight'"):
        ss.save_scenario(tmp_path / "night.toml")
    ss.save_blend(tmp_path / "site.blend")
    ss.save_scenario(tmp_path / "night.toml")
    assert ss.build_scene(tmp_path / "night.toml").objects["Headlight"].parent.name == "cart"


def test_a_new_unit_scale_is_pointed_out_until_all_is_built_again(scene, tmp_path):
    scene = ss.build_scene(write_small_scenario(tmp_path))
    before = first_sweep()
    scene.unit_settings.scale_length = 0.5
    for build in (bpy.ops.sensorscape.build_terrain, bpy.ops.sensorscape.scatter_plants):
        with pytest.warns(ss.SensorscapeWarning) as notes:
            first_sweep()
        assert "another Unit Scale" in str(notes[0].message)
        build()
    assert first_sweep() == pytest.approx(before, abs=1e-3)


def test_a_file_from_windows_finds_its_maps_on_any_system(scene, tmp_path):
    (tmp_path / "maps").mkdir()
    ss.build_scene(write_small_scenario(tmp_path / "maps"))
    ss.save_blend(tmp_path / "site.blend")
    row = bpy.context.scene.sensorscape.terrain.elevation[0]
    assert row.path == "//maps/heights.tif"
    row.path = "//maps\\heights.tif"
    ss.save_blend(tmp_path / "site.blend")
    ss.open_blend(tmp_path / "site.blend")
    assert not ss.missing_files()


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


@pytest.mark.parametrize("may_run_scripts", [False, True])
def test_a_scenario_runs_the_scripts_of_its_blend_file_only_if_it_may(tmp_path, may_run_scripts):
    ss.build_scene(ss.Scenario())
    script = bpy.data.texts.new("on_opening.py")
    script.write(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    script.use_module = True
    ss.save_blend(tmp_path / "a.blend")
    preferences = bpy.context.preferences.filepaths
    before, preferences.use_scripts_auto_execute = preferences.use_scripts_auto_execute, True
    try:
        ss.build_scene(ss.Scenario(scene=(str(tmp_path / "a.blend"),)), may_run_scripts)
    finally:
        preferences.use_scripts_auto_execute = before
    assert (tmp_path / "ran").exists() == may_run_scripts
