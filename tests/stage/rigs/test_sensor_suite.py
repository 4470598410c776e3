"""Lenses, housings, ids, materials and trajectories in real Blender scenes."""

import dataclasses

import bpy
import numpy as np
import pytest
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Vector

import sensorscape as ss

from support.blender import collection_of, cube, empty, glowing, key_linearly
from support.commands import facts_of, sensorscape, write_small_scenario
from support.flights import write_flight

MARKERS_M = [(5, 0.9, 0.7), (5, -1.1, 0.2), (5, 0.1, -0.8)]


def add_rig(scene, scenario=None, **rig):
    rigs = [ss.RigSettings(name="rig", **{"waypoints_m": [(0, 0, 0)]} | rig)]
    ss.apply_scenario(scene, ss.Scenario(rig=rigs, **scenario or {}))


def sample(name, index=0, **changes):
    with ss.open_simulation(**changes) as simulation:
        return simulation[f"rig/{name}"].sample(index)


LENSES = {
    "landscape": {"size_px": (200, 120), "intrinsics_px": (190, 150, 112.3, 52.6)},
    "portrait": {"size_px": (130, 190), "fov_deg": 45, "shift": (0.1, -0.15), "pixel_aspect": 1.3},
    "distorted": {"size_px": (200, 140), "fov_deg": 50, "distortion": (-0.9, 1.2, -0.02, 0.03, 0)},
}


@pytest.mark.parametrize(
    ("lens", "renderer"), [*((name, "cycles") for name in LENSES), ("distorted", "eevee")]
)
def test_report_14_markers_land_where_opencv_projects_them(scene, cv2, request, lens, renderer):
    if renderer == "eevee":
        request.getfixturevalue("eevee")
    scene.view_settings.view_transform = "Raw"
    for place_m in MARKERS_M:
        glowing(cube(at=place_m, size=(0.001, 0.15, 0.15)), (1, 1, 1))
    eye = ss.CameraSettings(
        name="eye", samples=32, denoise=False, renderer=renderer, **LENSES[lens]
    )
    add_rig(scene, camera=[eye])
    frame = sample("eye")
    np.testing.assert_allclose(frame.K, eye.intrinsics, atol=1e-3)
    optical_m = np.array(MARKERS_M) @ frame.world_from_sensor[:3, :3]
    expected, _ = cv2.projectPoints(optical_m, np.zeros(3), np.zeros(3), frame.K, frame.get("D"))
    pixels = np.indices(frame.depth.shape)[::-1].reshape(2, -1).T
    for marker in expected[:, 0]:
        is_near = np.abs(pixels - marker).max(axis=1) < 9
        for name, tolerance_px in (("color", 0.1), ("instance", 0.5)):
            weights = np.atleast_3d(frame[name])[..., 0].ravel() * is_near
            assert np.average(pixels, 0, weights * 1.0) == pytest.approx(marker, abs=tolerance_px)


@pytest.mark.parametrize("fit", ["AUTO", "HORIZONTAL", "VERTICAL"])
@pytest.mark.parametrize("size_px", [(64, 40), (40, 64)])
def test_intrinsics_are_those_of_blenders_own_camera(scene, fit, size_px):
    add_rig(scene, camera=[ss.CameraSettings(name="eye", size_px=size_px, passes=["depth"])])
    camera = scene.objects["eye"]
    camera.data.sensor_fit, camera.data.shift_x, camera.data.shift_y = fit, 0.12, -0.07
    (scene.render.resolution_x, scene.render.resolution_y), scene.render.pixel_aspect_y = (
        size_px,
        1.25,
    )
    frame = sample("eye")
    bpy.context.view_layer.update()
    for place_m in MARKERS_M:
        x, y, _ = world_to_camera_view(scene, camera, Vector(place_m))
        ours = frame.lens.project(place_m @ frame.world_from_sensor[:3, :3])
        assert ours == pytest.approx(np.multiply((x, 1 - y), size_px) - 0.5, abs=1e-3)


@pytest.mark.parametrize("backend", ["embree", "cycles"])
def test_a_sensor_does_not_see_its_housing_but_others_do(scene, backend):
    glowing(cube("Room", size=20), (1, 1, 1))
    cube("Case", size=3)
    grid = {"model": "grid", "columns": 36, "beams": 3, "ideal": True}
    lidars = [ss.LidarSettings(name=name, housing="Case", **grid) for name in ("boxed", "open")]
    eye = ss.CameraSettings(name="eye", size_px=(8, 8), samples=1, denoise=False, housing="Case")
    add_rig(scene, lidar=lidars, camera=[eye])
    dome = empty("Dome")
    dome.instance_type, dome.instance_collection = (
        "COLLECTION",
        collection_of("Model", cube(size=2)),
    )
    dome.parent = scene.objects["boxed"]
    with ss.open_simulation(backend=backend) as simulation:
        for name, half_m in (("open", 1), ("boxed", 10), ("open", 1)):
            assert np.abs(simulation[f"rig/{name}"].sample(0).xyz).max(axis=1) == pytest.approx(
                half_m, abs=1e-3
            )
        dome.location.z = 50
        frame = simulation["rig/eye"].sample(0)
    assert frame.depth == pytest.approx(10, abs=1e-3) and frame.color.min() > 150
    assert not any(obj.hide_render for obj in scene.objects)


def test_flow_follows_an_animated_and_deforming_object(scene):
    obj = cube(at=(5, 0, 0))
    key_linearly(obj, "location", {1: (5, 0, 0), 25: (5, 0, 2)})
    obj.shape_key_add()
    key = obj.shape_key_add()
    for point in key.data:
        point.co.y *= 3
    key_linearly(key, "value", {1: 0, 25: 1})
    add_rig(
        scene,
        camera=[ss.CameraSettings(name="eye", size_px=(64, 48), passes=["depth", "flow", "boxes"])],
    )
    frame = sample("eye")
    front = np.isclose(frame.depth, 4.5, atol=1e-3)
    expected = np.column_stack(
        [0.2 * (np.nonzero(front)[1] - 31.5), np.full(front.sum(), -0.2 * frame.K[0, 0] / 4.5)]
    )
    assert front.sum() > 50
    np.testing.assert_allclose(frame.flow[front], expected, atol=1e-3)
    assert sample("eye", 5).box_size[0] == pytest.approx((1, 2, 1), abs=1e-4)


def test_an_id_has_32_bits_and_a_clash_with_a_plant_is_reported(scene, tmp_path):
    scene = ss.build_scene(write_small_scenario(tmp_path))
    cube("Crate", at=(0, 0, 40))
    label = ss.ObjectLabel(name="Crate", id=2**32 - 1)
    ss.apply_scenario(scene, ss.Scenario(seed=3, object=[label]))
    with ss.open_simulation() as simulation:
        assert 2**32 - 1 in simulation.scan((3, 0, 40)).instance
        plant = simulation["cart/top"].sample(0).instance.max()
    scene.objects["Crate"].sensorscape.label.id_text = str(plant)
    with (
        pytest.warns(
            ss.SensorscapeWarning, match=f"'Crate' has the id {plant}, and so has a plant"
        ),
        ss.open_simulation() as simulation,
    ):
        simulation.scan((3, 0, 40))


def test_a_material_can_have_its_own_reflectance(scene):
    glowing(cube("Sign", at=(5, 0, 0)), (0, 0, 0))
    labels = {"material": [ss.MaterialLabel(name="Sign", reflectance=0.5, class_name="sign")]}
    add_rig(scene, labels, lidar=[ss.LidarSettings(name="top")])
    assert sample("top").intensity.max() == pytest.approx(0.5, abs=0.005)


def test_an_imu_on_blenders_animation_and_a_place_without_a_map(scene):
    arm = empty("Arm")
    key_linearly(arm, "rotation_euler", {1: (0, 0, 0), 49: (0, 0, 2)})
    sensors = {
        "imu": [ss.ImuSettings(name="imu", offset_m=(3, 0, 0))],
        "gnss": [ss.GnssSettings(name="gps")],
    }
    place = {"origin_lonlat": (10.123456789, 50.5), "origin_height_m": 300, "ideal": True}
    add_rig(scene, place, object="Arm", waypoints_m=(), **sensors)
    for index in (0, 133):
        reading = sample("imu", index)
        felt = [reading[name] for name in reading.measured[:6]]
        assert felt == pytest.approx([-3, 0, 9.80665, 0, 0, 1], abs=0.005)
    fix = sample("gps")
    assert [fix[name] for name in fix.measured[:3]] == pytest.approx(
        (50.5, 10.123456789, 300), abs=1e-9
    )


def test_a_program_steps_moves_and_captures(scene, tmp_path):
    wall = cube("Wall", at=(10.5, 0, 0), size=(1, 99, 99))
    eye = ss.CameraSettings(name="eye", size_px=(8, 8), passes=["depth"], lag_s=0.1)
    add_rig(scene, waypoints_m=(), camera=[eye])
    depths_m = []
    with ss.open_simulation() as simulation, ss.Capture(simulation, tmp_path):
        simulation.step(0)
        for _ in range(3):
            wall.location.x += 1
            scene.objects["rig"].location.x += 0.5
            simulation.step(0.1)
            depths_m.append(simulation["rig/eye"].latest().data[0, 0, 0])
    assert depths_m == pytest.approx([10, 10.5, 11])
    assert ss.open_recording(tmp_path).trajectory("rig").at([0, 0.3])[:, 0, 3] == pytest.approx(
        [0, 1.5]
    )


SCENARIO = """
duration_s = 0.2

[[rig]]
name = "rig"
trajectory = "flight.csv"

[[rig.lidar]]
name = "top"
model = "beams.csv"
filter = [{ kind = "clip", high = 30 }]

[[rig.camera]]
name = "eye"
size_px = [16, 12]
renderer = "preview"
filter = [{ kind = "greyscale" }, { kind = "resize", size_px = [8, 6] }]
"""


def test_files_and_filters_survive_saving_and_moving_and_count_as_inputs(scene, tmp_path):
    (here := tmp_path / "here").mkdir()
    write_flight(here / "flight.csv")
    (here / "beams.csv").write_text("Channel,Elevation,Azimuth\n1,-20,0\n2,-3,0\n")
    (here / "scenario.toml").write_text(SCENARIO)
    scenario = dataclasses.replace(ss.load_scenario(here / "scenario.toml"), duration_s=6)
    scene = ss.build_scene(scenario)
    assert ss.read_scenario(scene).rig == scenario.rig
    scene.frame_set(1 + 5 * 24)
    np.testing.assert_allclose(
        scene.objects["top"].matrix_world, sample("top", 50).world_from_sensor, atol=1e-4
    )
    cube(at=(0, 0, -0.5), size=(500, 500, 1))
    scene.sensorscape.duration_s = 0.2
    ss.save_blend(here / "site.blend")
    there = here.rename(tmp_path / "there")

    facts_of("run", "site.blend", "--out", "out", cwd=there)
    recording = ss.open_recording(there / "out")
    assert set(recording["rig/top"][1].ring) == {0} and recording["rig/eye"][1].color.shape == (
        6,
        8,
        1,
    )
    (there / "beams.csv").write_text("Channel,Elevation,Azimuth\n1,-21,0\n")
    assert "other inputs" in sensorscape("run", "site.blend", "--out", "out", cwd=there).stderr
    assert (
        facts_of(
            "scan", "site.blend", "--lidar", "beams.csv", "--at=0,0,2", "--out", "a.laz", cwd=there
        )["points"]
        == 2000
    )


def test_the_sidebar_exports_beside_the_recording(scene, tmp_path):
    cube(size=9)
    add_rig(scene, {"duration_s": 0.1}, lidar=[ss.LidarSettings(name="top")])
    scene.sensorscape.output, scene.sensorscape.export_format = str(tmp_path / "run"), "kitti"
    bpy.ops.sensorscape.record()
    for name in ("run_kitti", "run_kitti_2"):
        bpy.ops.sensorscape.export()
        assert (tmp_path / name / "sequences/00/velodyne/000000.bin").stat().st_size > 400_000
    scene.sensorscape.export_format, scene.sensorscape.bag_storage = "rosbag2", "sqlite3"
    bpy.ops.sensorscape.export()
    assert (tmp_path / "run_rosbag2/run_rosbag2.db3").stat().st_size > 400_000


def test_a_rig_that_a_program_drives_skews_its_sweeps_along_its_way(scene, tmp_path):
    cube("Wall", at=(10.5, 0, 0), size=(1, 99, 99))
    add_rig(scene, waypoints_m=(), lidar=[ss.LidarSettings(name="top", ideal=True)])
    with ss.open_simulation() as simulation, ss.Capture(simulation, tmp_path):
        for step in range(11):
            scene.objects["rig"].location.x = 2 * 0.02 * step
            simulation.step(0.02 if step else 0)
    recording = ss.open_recording(tmp_path)
    sweep = recording["rig/top"][1]
    assert sweep.world_from_sensor == pytest.approx(
        recording.trajectory("rig").at([0.1])[0], abs=1e-6
    )
    assert sweep.xyz[[0, -1], 0] == pytest.approx([9.8, 9.6], abs=1e-3)


def test_a_sensor_in_the_middle_of_its_rigs_body_is_pointed_out(scene):
    cube("Body", size=2)
    add_rig(scene, object="Body", waypoints_m=(), lidar=[ss.LidarSettings(name="top")])
    with pytest.warns(ss.SensorscapeWarning, match="inside 'Body'.*housing"):
        sample("top")
