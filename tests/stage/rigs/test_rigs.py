"""Rigs that follow waypoints or Blender's animation, and the sensors on them."""

import math

import bpy
import numpy as np
import pytest

from sensorscape import (
    CameraSettings,
    InputError,
    LidarSettings,
    RigSettings,
    Scenario,
    SensorscapeWarning,
    apply_scenario,
    open_simulation,
    read_scenario,
)
from sensorscape.sim.geometry.poses import pose

from support.blender import cube, empty, key_linearly

LIDAR = LidarSettings(name="top", ideal=True)


def add_rig(scene, duration_s=1.0, **rig):
    rigs = [RigSettings(**{"name": "rig", "lidar": [LIDAR], **rig})]
    apply_scenario(scene, Scenario(duration_s=duration_s, rig=rigs))


@pytest.mark.parametrize("fps", [24, 7])
def test_report_7_one_second_gives_ten_whole_sweeps_at_any_frame_rate(scene, fps):
    scene.render.fps, scene.frame_start = fps, 11
    cube("Room", size=40)
    key_linearly(empty("Cart"), "location", {11: (0, 0, 0), 11 + fps: (10, 0, 0)})
    add_rig(scene, object="Cart")
    with open_simulation(scene) as simulation:
        sweeps = [sweep for _, sweep in simulation.samples()]
    assert [sweep.time_s for sweep in sweeps] == pytest.approx(np.arange(10) / 10)
    for index, sweep in enumerate(sweeps):
        assert sweep.world_from_sensor[0, 3] == pytest.approx(index, abs=1e-4)
        azimuth_deg = np.degrees(np.arctan2(sweep.xyz[:, 1], sweep.xyz[:, 0]))
        assert np.histogram(azimuth_deg, 360, (-180, 180))[0].min() > 60
        assert np.abs(sweep.xyz_world()).max(axis=1) == pytest.approx(20, abs=1e-3)


def test_a_short_path_keeps_its_keyframes_in_a_very_long_recording(scene):
    add_rig(scene, duration_s=1e6, waypoints_m=[(0, 0, 0), (4, 0, 0), (4, 4, 0)], speed_m_s=1)
    scene.frame_set(scene.frame_start + scene.render.fps)
    assert bpy.data.objects["rig"].location[:] == pytest.approx((1, 0, 0), abs=0.05)


def test_a_path_that_outlasts_blenders_timeline_is_pointed_out(scene):
    with pytest.warns(SensorscapeWarning, match="still on its path when Blender's timeline ends"):
        add_rig(scene, duration_s=1e5, waypoints_m=[(0, 0, 0), (1e6, 0, 0)], speed_m_s=10)


def test_a_frame_that_would_render_for_hours_is_pointed_out(scene):
    add_rig(scene, camera=[CameraSettings(name="eye", size_px=(640, 480), samples=65_536)])
    with pytest.warns(SensorscapeWarning, match="one frame can take hours"), open_simulation(scene):
        pass


@pytest.mark.parametrize("slices", [2, 20])
def test_a_moving_room_is_met_where_it_is_in_each_slice_of_the_sweep(scene, slices):
    key_linearly(cube("Room", size=20), "scale", {1: (20, 20, 20), 25: (40, 40, 40)})
    add_rig(scene, lidar=[LidarSettings(name="top", ideal=True, time_slices=slices)])
    with open_simulation(scene) as simulation:
        sweep = simulation["rig/top"].sample(3)
    error_m = np.abs(sweep.xyz).max(axis=1) - (13 + 10 * sweep.time)
    assert np.abs(error_m).max() == pytest.approx(0.5 / slices, abs=1e-3)


def test_an_object_that_appears_within_a_sweep_is_seen_from_then_on(scene):
    scene.render.fps = 20
    key_linearly(cube("Room", size=20), "hide_render", {1: True, 2: False})
    add_rig(scene)
    with open_simulation(scene) as simulation:
        times_s = simulation["rig/top"].sample(0).time
    assert (times_s[0], times_s[-1]) == pytest.approx((0.05, 0.1), abs=1e-4)


def test_a_moving_rig_alone_does_not_slice_the_sweep(scene):
    cube("Room", size=20)
    add_rig(scene, waypoints_m=[(0, 0, 0), (5, 0, 0)])
    with open_simulation(scene) as simulation:
        assert not simulation.surroundings.is_animated


def test_a_rig_follows_its_parent_even_when_hidden(scene):
    hub = empty("Hub")
    key_linearly(hub, "rotation_euler", {1: (0, 0, 0), 25: (0, 0, math.pi / 2)})
    arm = cube("Arm", (2, 0, 0), size=3)
    arm.parent, arm.hide_render = hub, True
    add_rig(scene, object="Arm", lidar=[LidarSettings(name="top", offset_m=(1, 0, 0))])
    with open_simulation(scene) as simulation:
        (found,) = simulation["rig/top"].motion(np.array([1.0]))
    assert found == pytest.approx(pose((0, 3, 0), (0, 0, 90)), abs=1e-5)  # without the scale


def test_an_animated_sensor_is_a_gimbal(scene):
    add_rig(scene, waypoints_m=[(0, 0, 5), (50, 0, 5)], speed_m_s=10)
    key_linearly(scene.objects["top"], "rotation_euler", {1: (0, 0, 0), 25: (0, math.pi / 3, 0)})
    with open_simulation(scene) as simulation:
        (found,) = simulation["rig/top"].motion(np.array([0.5]))
    assert found == pytest.approx(pose((5, 0, 5), (0, 30, 0)), abs=1e-5)


def test_an_animated_camera_of_the_users_can_be_the_rig(scene):
    bpy.ops.object.camera_add(location=(1, 2, 3), rotation=(math.pi / 2, 0, 0))  # looking north
    add_rig(scene, object="Camera")
    with open_simulation(scene) as simulation:
        (found,) = simulation["rig/top"].motion(np.array([0.0]))
    assert found == pytest.approx(pose((1, 2, 3), (0, 0, 90)), abs=1e-5)


def test_the_timeline_shows_the_path_that_is_recorded(scene):
    add_rig(scene, waypoints_m=[(0, 0, 1), (4, 0, 1), (4, 9, 2)], speed_m_s=8)
    with open_simulation(scene) as simulation:
        (recorded,) = simulation["rig/top"].motion(np.array([0.75]))
    scene.frame_set(19)
    assert np.array(scene.objects["top"].matrix_world) == pytest.approx(recorded, abs=1e-5)


def test_waypoints_never_replace_the_users_animation(scene):
    cart = empty("Cart")
    key_linearly(cart, "location", {1: (0, 0, 0), 25: (1, 0, 0)})
    action = cart.animation_data.action
    with pytest.raises(InputError, match="both a path and an animation"):
        add_rig(scene, object="Cart", waypoints_m=[(0, 0, 0), (9, 0, 0)])
    assert cart.animation_data.action == action


@pytest.mark.parametrize("unit_m", [1, 0.01])
def test_settings_come_back_from_the_scene_as_they_went_in(scene, unit_m):
    scene.unit_settings.scale_length = unit_m
    mount = {"offset_m": (0.1, -0.2, 0.3), "rotation_deg": (5, 60, -20)}
    rig = RigSettings(
        name="drone",
        waypoints_m=[(0.1, 2, 3), (40, 5.5, 6)],
        lidar=[LidarSettings(name="top", model="os1_128", max_range_m=42.1, **mount)],
        camera=[CameraSettings(name="front", fov_deg=55, passes=["range"], far_m=900, **mount)],
    )
    apply_scenario(scene, Scenario(seed=9, duration_s=0.3, rig=[rig]))
    assert read_scenario(scene) == Scenario(seed=9, duration_s=0.3, rig=[rig])


def test_a_sensor_without_a_rig_is_refused(scene):
    add_rig(scene)
    scene.objects["top"].parent = None
    with pytest.raises(InputError, match="'top' is on no rig"):
        read_scenario(scene)
