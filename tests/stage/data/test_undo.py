"""Blender would crash in these, since data appears that no undo step holds."""

import threading

import bpy
import numpy as np

import sensorscape as ss
from sensorscape.stage.landscape import following

from support.commands import SMALL_SCENARIO, write_small_scenario


def edited_twice(scene):
    for duration_s in (1, 2, 3):
        scene.sensorscape.duration_s = duration_s
        bpy.ops.ed.undo_push()
    return sorted(scene.objects.keys())


def assert_undone(names):
    for step, duration_s in ((bpy.ops.ed.undo, 2), (bpy.ops.ed.redo, 3)):
        step()
        bpy.context.view_layer.update()
        assert bpy.context.scene.sensorscape.duration_s == duration_s
        assert sorted(bpy.context.scene.objects.keys()) == names
    assert bpy.context.preferences.edit.use_global_undo


def test_undo_after_a_simulation_has_keyed_a_path(extension, tmp_path):
    names = edited_twice(ss.build_scene(write_small_scenario(tmp_path)))
    with ss.open_simulation() as simulation:
        simulation["cart/top"].sample(0)
    assert_undone(names)


def test_undo_after_the_viewport_has_streamed(extension, tmp_path):
    streamed = SMALL_SCENARIO.replace("[terrain]", "[terrain]\nstreamed = true")
    scene = ss.build_scene(write_small_scenario(tmp_path, streamed[: streamed.index("[[rig]]")]))
    names, eye_m = edited_twice(scene), np.array([0.0, 0, 5])
    while following.follow_viewport(scene, eye_m, eye_m):
        threading.Event().wait(0.01)
    assert len(scene.objects["forest: pine"].data.vertices)
    assert_undone(names)
