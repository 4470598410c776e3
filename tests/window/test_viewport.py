"""What Sensorscape draws in the 3D view, judged by the pixels on the screen."""

import numpy as np
import pytest

from support.surveys import forest, write_las


@pytest.fixture
def view(window):
    """A view of a grey floor and a rig with a lidar. All colour in it is Sensorscape's."""
    window.run("""
        scene.objects["Cube"].scale = 20, 20, 0.1
        click("add_rig")
        click("add_sensor", kind="lidar")
        space = bpy.context.space_data
        space.region_3d.view_distance = 40
        space.show_gizmo = space.show_region_toolbar = False
        for name in ("floor", "axis_x", "axis_y", "cursor", "extras", "object_origins", "text"):
            setattr(space.overlay, f"show_{name}", False)
        scene.sensorscape.shows_fields = False
    """)
    window.wait_for(lambda: not len(colored(window)))
    return window


def colored(window):
    """Returns the colours of the pixels in the 3D view that are not grey."""
    pixels = window.screenshot("view_region()")[60:-20, 20:-20]  # without headers and buttons
    return pixels[np.ptp(pixels, axis=2) > 50]


def test_the_selected_rigs_field_of_view_is_drawn_unless_switched_off(view):
    view.run("scene.sensorscape.shows_fields = True; view().tag_redraw()")
    view.wait_for(lambda: len(colored(view)) > 200)
    red, green, blue = np.median(colored(view), axis=0)
    assert red > green > blue  # the active sensor is amber

    view.run("click('select', name='rig')")
    view.wait_for(lambda: np.median(colored(view), axis=0).argmax() == 2)  # the others are blue
    view.run("bpy.context.view_layer.objects.active = scene.objects['Light']")
    view.wait_for(lambda: not len(colored(view)))

    view.run("click('select', name='rig')")
    view.wait_for(lambda: len(colored(view)) > 200)
    view.run("scene.sensorscape.shows_fields = False; view().tag_redraw()")
    view.wait_for(lambda: not len(colored(view)))


def test_the_live_preview_draws_points_follows_edits_and_toggles_off(view):
    names = view.run("scene.objects.keys()")
    view.run("scene.sensorscape.scan_color = 'range'; click('toggle_preview')")
    view.wait_for(lambda: len(colored(view)) > 2000)
    assert view.run("scene.objects.keys()") == names  # the points are no part of the scene

    view.run("scene.objects['Cube'].location.z = -1000")  # out of the lidar's range
    view.wait_for(lambda: not len(colored(view)))
    view.run("scene.objects['Cube'].location.z = 0")
    view.wait_for(lambda: len(colored(view)) > 2000)

    view.run("click('toggle_preview')")
    view.wait_for(lambda: not len(colored(view)))
    assert sorted(view.run("bpy.data.objects.keys()")) == sorted(names)


def test_a_survey_is_drawn_in_its_own_scene_until_it_is_hidden(view, tmp_path):
    write_las(tmp_path / "a.laz", forest(30, 10))
    view.run("scene.sensorscape.survey = '//a.laz'; click('show_survey')")
    view.wait_for(lambda: len(colored(view)) > 2000)
    view.run("window().scene = bpy.data.scenes.new('Other')")
    view.wait_for(lambda: not len(colored(view)))
    view.run("window().scene = bpy.data.scenes['Scene']")
    view.wait_for(lambda: len(colored(view)) > 2000)
    view.run("click('hide_survey')")
    view.wait_for(lambda: not len(colored(view)))
