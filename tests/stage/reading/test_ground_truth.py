"""Ids, classes and the camera's passes, against the lidar and against Cycles."""

import bpy
import numpy as np
import pytest

from sensorscape import (
    CameraSettings,
    ClassId,
    LidarSettings,
    ObjectLabel,
    RigSettings,
    Scenario,
    SetupError,
    apply_scenario,
    open_simulation,
)
from sensorscape.sim.geometry.poses import transform_points
from sensorscape.stage.rendering.cycles_devices import gpu_names

from support import require
from support.blender import (
    collection_of,
    cube,
    empty,
    glowing,
    instancer,
    key_linearly,
    look_down,
    snapshot_of,
)


def add_rig(scene, waypoints_m=((0, 0, 0),), **camera):
    camera = {"size_px": (320, 200), "passes": ["depth", "instance", "semantic"], **camera}
    rig = RigSettings(
        name="rig",
        waypoints_m=waypoints_m,
        lidar=[LidarSettings(name="lidar", model="os1_128", ideal=True)],
        camera=[CameraSettings(name="camera", **camera)],
    )
    apply_scenario(scene, Scenario(rig=[rig]))


def test_report_16_instances_have_steady_ids_that_camera_and_lidar_share(scene):
    asset = cube(size=0.4)
    collection_of("Assets", asset)
    asset.data.transform(asset.matrix_basis)
    grid = [(10, y - 4.5, 0.6 * (z - 4.5)) for y in range(10) for z in range(10)]
    key_linearly(instancer("Grid", asset, grid), "location", {1: (0, 0, 0), 25: (2, 0, 0)})
    add_rig(scene)

    def ids_by_place(points_m, ids):
        cells = np.round(points_m[ids > 0][:, 1:] / (1, 0.6) + 4.5).astype(int)
        return set(zip(map(tuple, cells), ids[ids > 0], strict=True))

    with open_simulation(scene) as simulation:
        samples = [simulation[f"rig/{s}"].sample(k) for s in ("camera", "lidar") for k in (0, 7)]
    first, *others = (ids_by_place(s.xyz_world(), s.instance) for s in samples)
    assert len(first) == len({number for _, number in first}) == 100
    assert others == [first] * 3


def test_depth_through_k_lands_on_the_lidars_surfaces_with_their_ids(scene):
    boxes = [
        cube("Wall", (12, 0, 0), (1, 40, 40)),
        cube("Near", (5, 1, 0)),
        cube("Far", (8, -2, 1)),
    ]
    for box in boxes[1:]:
        box.rotation_euler = (0.2, 0.5, 0.7)
    add_rig(scene, offset_m=(0.2, 0.1, 0.3), rotation_deg=(5, 4, -8))
    with open_simulation(scene) as simulation:
        ids = [simulation.world.object_id(box.name) for box in boxes]
        samples = [simulation[f"rig/{sensor}"].sample(0) for sensor in ("camera", "lidar")]
    for sample in samples:
        assert set(sample.instance.ravel()) - {0} == set(ids)
        for box, number in zip(boxes, ids, strict=True):
            points_m = sample.xyz_world()[sample.instance == number]
            in_box = transform_points(np.linalg.inv(box.matrix_basis), points_m)
            assert np.abs(in_box).max(axis=1) == pytest.approx(0.5, abs=1e-4)


@pytest.mark.parametrize("size_px", [(160, 100), (90, 141)])
def test_outlines_match_the_colour_within_a_pixel_while_all_moves(scene, size_px):
    scene.view_settings.view_transform = "Standard"
    scene.render.use_motion_blur, scene.render.resolution_percentage = True, 50
    red, green = glowing(cube("Red"), (1, 0, 0)), glowing(cube("Green", (9, 0, 0), 3), (0, 1, 0))
    green.rotation_euler = (0.3, 0.4, 0.5)
    key_linearly(red, "location", {1: (6, -5, 0), 25: (6, 13, 0.5)})
    add_rig(
        scene, [(0, 0, 0), (9, 1, 0)], size_px=size_px, passes=["color", "instance"],
        rotation_deg=(10, 3, 0), denoise=False,
    )  # fmt: skip
    with open_simulation(scene) as simulation:
        frame = simulation["rig/camera"].sample(3)  # between two of Blender's frames
        masks = [frame.instance == simulation.world.object_id(t.name) for t in (red, green)]

    for channel, mask in enumerate(masks):
        colored = frame.color[..., channel] > 187  # half covered, in sRGB
        around = np.lib.stride_tricks.sliding_window_view(np.pad(mask, 1, "edge"), (3, 3))
        on_outline = around.any(axis=(2, 3)) & ~around.all(axis=(2, 3))
        assert mask.sum() > 200 and (colored == mask)[~on_outline].all()
        centres = [np.argwhere(region).mean(axis=0) for region in (colored, mask)]
        assert centres[0] == pytest.approx(centres[1], abs=0.25)


def test_a_frame_is_the_same_whatever_was_rendered_before(scene):
    key_linearly(glowing(cube(), (1, 1, 1)), "location", {1: (4, -1, 0), 25: (4, 3, 0)})
    add_rig(scene, size_px=(48, 32), passes=["color"], samples=4)
    with open_simulation(scene) as simulation:
        in_order = [simulation["rig/camera"].sample(index).color for index in range(3)]
    with open_simulation(scene) as simulation:
        assert np.array_equal(simulation["rig/camera"].sample(2).color, in_order[2])
    assert not np.array_equal(in_order[0], in_order[2])


def test_a_missing_gpu_is_an_error(scene):
    kind = next((kind for kind in ("metal", "optix") if not gpu_names(kind)), None)
    require(kind, "needs a kind of GPU that this machine lacks")
    add_rig(scene, passes=["color"], device=kind)
    with pytest.raises(SetupError, match=f"no device of the kind '{kind}'"), open_simulation(scene):
        pass


def test_chosen_ids_and_classes_reach_the_rays_and_a_material_overrides_them(scene):
    cube("Crate"), cube("Plain", (6, 0, 0))
    car = cube("Car", (3, 0, 0))
    for name in ("Paint", "Glass"):
        car.data.materials.append(bpy.data.materials.new(name))
    car.data.materials[1].sensorscape.class_name = "window"
    next(face for face in car.data.polygons if face.normal.z > 0.5).material_index = 1
    labels = [
        ObjectLabel(name="Crate", id=70_000, class_name="cargo"),
        ObjectLabel(name="Car", id=5, class_name="car"),
    ]
    pinned = [ClassId(name="cargo", id=300), ClassId(name="window", id=301)]
    apply_scenario(scene, Scenario(object=labels, class_id=pinned))
    _, hits = look_down(snapshot_of(scene), [(0, 0), (3, 0), (6, 0), (9, 0)])
    assert hits.instance[[0, 1, 3]].tolist() == [70_000, 5, 0]
    assert hits.semantic.tolist() == [300, 301, 1, 0]


def test_a_parents_id_and_class_reach_the_children_that_have_none(scene):
    body, wheel = cube("Body"), cube("Wheel", (3, 0, 0))
    body.parent = wheel.parent = empty("Car")
    labels = [
        ObjectLabel(name="Car", id=5, class_name="car"),
        ObjectLabel(name="Wheel", class_name="tyre"),
    ]
    apply_scenario(scene, Scenario(object=labels))
    _, hits = look_down(snapshot_of(scene), [(0, 0), (3, 0)])
    assert (hits.instance.tolist(), hits.semantic.tolist()) == ([5, 5], [10, 11])


def test_adding_an_object_renumbers_no_other(scene):
    cube("Middle")
    before = look_down(snapshot_of(scene), [(0, 0)])[1].instance
    cube("Ahead", (5, 0, 0))
    assert look_down(snapshot_of(scene), [(0, 0)])[1].instance == before
