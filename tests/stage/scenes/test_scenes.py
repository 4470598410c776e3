"""Scenes, their files, and what a recording leaves of them."""

import shutil

import bpy
import numpy as np
import pytest

from sensorscape import (
    CameraSettings,
    InputError,
    ObjectLabel,
    RigSettings,
    Scenario,
    SensorscapeWarning,
    apply_scenario,
    build_scene,
    open_blend,
    open_simulation,
    read_scenario,
    record,
    save_blend,
)
from sensorscape.stage.reading.render_scene import RenderScene

from support.blender import cube, key_linearly
from support.commands import write_small_scenario


def values_of(settings):
    simple = (p for p in settings.bl_rna.properties if p.type not in ("POINTER", "COLLECTION"))
    return {p.identifier: repr(getattr(settings, p.identifier)) for p in simple}


def test_closing_frees_the_render_engine_that_holds_the_graph(scene):
    copy = RenderScene(scene)
    engine = copy.inspect(0, lambda engine, _depsgraph: engine)
    assert engine.bl_idname
    copy.close()
    with pytest.raises(ReferenceError):
        engine.is_animation  # noqa: B018


@pytest.mark.filterwarnings("ignore:'Scene.use_nodes'")
def test_recording_leaves_the_users_scene_as_it_was(scene, tmp_path):
    key_linearly(cube(), "location", {1: (5, 0, 0), 25: (5, 9, 0)})
    camera = CameraSettings(name="eye", size_px=(16, 12), samples=1)
    apply_scenario(scene, Scenario(duration_s=0.2, rig=[RigSettings(name="rig", camera=[camera])]))
    scene.frame_set(17)

    def state():
        settings = (scene, scene.render, scene.render.image_settings, scene.cycles)
        blocks = (bpy.data.scenes, bpy.data.objects, bpy.data.cameras, bpy.data.materials)
        return (
            [values_of(part) for part in settings],
            [kind.keys() for kind in blocks],
            scene.objects["Cube"].matrix_world.copy(),
        )

    before = state()
    with open_simulation(scene) as simulation:
        assert record(simulation, tmp_path).samples_written == 2
    assert state() == before


def test_a_saved_scene_records_the_same_elsewhere_and_without_its_maps(scene, tmp_path):
    def sweep(scene):
        with open_simulation(scene) as simulation:
            return simulation["cart/top"].sample(1)

    (tmp_path / "desk").mkdir()
    built = sweep(build_scene(write_small_scenario(tmp_path / "desk")))
    save_blend(tmp_path / "desk" / "site.blend")
    shutil.move(tmp_path / "desk", tmp_path / "farm")
    moved = open_blend(tmp_path / "farm" / "site.blend")
    assert read_scenario(moved).terrain.elevation == (str(tmp_path / "farm" / "heights.tif"),)
    (tmp_path / "farm" / "heights.tif").unlink()
    opened = sweep(moved)
    assert len(built.range) > 1000 and all(np.array_equal(opened[k], built[k]) for k in built)


def test_a_scenario_adds_to_the_scene_that_it_starts_from(scene, tmp_path):
    build_scene(write_small_scenario(tmp_path))
    cube("Shed")
    save_blend(tmp_path / "site.blend")
    scene = build_scene(Scenario(scene=tmp_path / "site.blend", rig=[RigSettings(name="mast")]))
    assert {"Shed", "Terrain", "forest: pine"} <= set(scene.objects.keys())
    assert [rig.name for rig in read_scenario(scene).rig] == ["cart", "mast"]


def test_a_damaged_blend_file_is_refused(scene, tmp_path):
    (tmp_path / "site.blend").write_text("not a scene")
    with pytest.raises(InputError, match=r"site\.blend: cannot be opened"):
        open_blend(tmp_path / "site.blend")


def test_a_linked_object_refuses_labels_and_its_file_must_be_there(scene, tmp_path):
    library = tmp_path / "parts.blend"
    bpy.data.libraries.write(str(library), {cube("Crate")})
    scene = build_scene(Scenario())
    with bpy.data.libraries.load(str(library), link=True) as (_, wanted):
        wanted.objects = ["Crate"]
    scene.collection.objects.link(wanted.objects[0])
    with pytest.raises(InputError, match="'Crate' is linked"):
        apply_scenario(scene, Scenario(object=[ObjectLabel(name="Crate", id=3)]))
    save_blend(tmp_path / "site.blend")
    library.unlink()
    scene = open_blend(tmp_path / "site.blend")
    with pytest.raises(InputError, match=r"parts\.blend: .* missing"), open_simulation(scene):
        pass


def test_unbaked_rigid_bodies_are_pointed_out(scene):
    cube()
    bpy.ops.rigidbody.object_add()
    with pytest.warns(SensorscapeWarning, match="not baked"), open_simulation(scene):
        pass


def test_registering_again_keeps_the_settings(scene, extension):
    scene.sensorscape.seed = 5
    extension.register()
    assert read_scenario(scene).seed == 5 and bpy.ops.sensorscape.add_rig() == {"FINISHED"}
