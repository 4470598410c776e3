"""Lenses against OpenCV, and flow and boxes against known motions."""

from dataclasses import replace

import numpy as np
import pytest

from sensorscape import CameraSettings, SensorscapeWarning, filters
from sensorscape.sim.geometry.poses import pose
from sensorscape.sim.rays import Batch, Material, Mesh

from support.worlds import CUBE, ChangingWorld, StillWorld, box, room, simulate, wall

INFO = """image_width: 160
image_height: 120
camera_matrix: {{data: [{0}, 0, 84.5, 0, {1}, 55.25, 0, 0, 1]}}
distortion_model: {2}
distortion_coefficients: {{data: {3}}}
"""
MOVING = {"waypoints_m": [(0, 0, 0), (30, 5, 1), (40, 40, 0)], "speed_m_s": 3}


def camera(world, rig=None, passes=("depth", "instance", "flow"), **settings):
    eye = CameraSettings(name="eye", passes=passes, **{"size_px": (160, 120)} | settings)
    return simulate(world, camera=[eye], **(rig or {}))["rig/eye"]


def assert_opencv_agrees(cv2, frame, points):
    project = cv2.fisheye.projectPoints if len(frame.D) == 4 else cv2.projectPoints
    pixels, _ = project(
        points.reshape(-1, 1, 3).astype(float), np.zeros(3), np.zeros(3), frame.K, frame.D
    )
    height, width = frame.depth.shape
    expected = np.indices((height, width))[::-1].reshape(2, -1).T
    assert np.abs(pixels.reshape(-1, 2) - expected).max() < 1e-3


@pytest.mark.parametrize(
    "lens",
    [
        (120, 130, "plumb_bob", [-0.3, 0.1, 0.004, -0.002, 0.01]),
        (115, 115, "rational_polynomial", [2.4, 0.9, 0.001, 0.002, 0.02, 2.8, 1.7, 0.2]),
        (80, 82, "equidistant", [-0.02, 0.01, -0.004, 0.001]),
        None,
    ],
    ids=["plumb bob", "rational", "fisheye", "a real file"],
)
def test_the_points_that_pixels_see_project_onto_them_in_opencv(cv2, request, tmp_path, lens):
    path = (
        tmp_path / "info.yaml"
        if lens
        else request.getfixturevalue("calibrations") / "ros_camera_info.yaml"
    )
    if lens:
        path.write_text(INFO.format(*lens))
    frame = camera(StillWorld(room()), camera_info=path, rotation_deg=(10, 20, 30)).sample(0)
    assert np.abs(frame.xyz_world()).max(axis=2) == pytest.approx(10, abs=1e-3)
    assert_opencv_agrees(cv2, frame, frame.xyz_optical())


def test_pixels_beyond_a_fold_stay_empty():
    with pytest.warns(SensorscapeWarning, match="pixels no ray"):
        frame = camera(StillWorld(room()), distortion=(-0.4, 0, 0, 0, 0), fov_deg=80).sample(0)
    rows, columns = np.indices((120, 160))
    radius = np.hypot(columns - 79.5, rows - 59.5) / frame.K[0, 0]
    fold = 2 / 3 / np.sqrt(1.2)
    assert frame.instance[radius < fold - 0.005].all() and not frame.instance[radius > fold].any()
    assert np.isnan(frame.lens.project(np.array([1.5, 0, 1]))).all()


def test_report_19_normals_come_in_the_chosen_frame_which_is_recorded():
    ground = StillWorld(box((0, 0, -3), (100, 100, 1)))
    for name, expected in {"world": (0, 0, 1), "camera": (0, -0.5, -np.sqrt(0.75))}.items():
        eye = camera(ground, passes=["normal"], normal_frame=name, rotation_deg=(0, 60, 0))
        np.testing.assert_allclose(eye.sample(0).normal[60, 80], expected, atol=1e-6)
        assert eye.describe()["normal_frame"] == name


def placed(matrices, ids, mesh=CUBE, source=""):
    transforms = np.array(matrices, np.float32)[:, :3]
    return Batch(mesh, transforms, np.array(ids, np.uint32), animated=True, source=source)


BACKDROP = room(60)


def bustle(time_s):
    """Two cubes that share an id and swap their order, one that turns, and one that stretches."""
    sliders = [pose((8, 3 * time_s, 2)), pose((7, -2, -4 * time_s)), pose((9, 4, -2))]
    stretched = replace(CUBE, vertices_m=CUBE.vertices_m * np.float32([1, 1 + 6 * time_s, 1]))
    order = [2, 0, 1] if time_s else [0, 1, 2]
    return [
        BACKDROP,
        placed([sliders[n] for n in order], [(5, 5, 6)[n] for n in order], source="sliders"),
        placed([pose((6, 1.5, 0), (300 * time_s, 0, 0))], [7], source="wheel"),
        placed([pose((6, -0.3, -1))], [8], stretched, "band"),
    ]


@pytest.mark.parametrize("distortion", [(0,) * 5, (-0.2, 0.05, 0.003, 0, 0)])
def test_warping_by_the_flow_maps_ids_on_to_the_next_frame(distortion):
    eye = camera(ChangingWorld(bustle), MOVING, size_px=(480, 360), distortion=distortion)
    now, later = eye.sample(0), eye.sample(1)
    columns, rows = np.rint(np.indices((360, 480))[::-1] + now.flow.transpose(2, 0, 1)).astype(int)
    arrived = later.instance[rows.clip(0, 359), columns.clip(0, 479)]
    for number in (1, 5, 6, 7, 8):
        assert np.mean(arrived[now.instance == number] == number) > 0.95
    assert np.mean(later.instance[now.instance == 5] == 5) < 0.7


def test_the_flow_of_turning_and_stretching_surfaces_is_exact():
    frame = camera(ChangingWorld(bustle)).sample(0)
    points_m, later_m = frame.xyz_world(), frame.xyz_world()
    wheel, band = frame.instance == 7, frame.instance == 8
    later_m[wheel] = (points_m[wheel] - (6, 1.5, 0)) @ pose((0, 0, 0), (30, 0, 0))[:3, :3].T + (
        6,
        1.5,
        0,
    )
    later_m[band, 1] = (points_m[band, 1] + 0.3) * 1.6 - 0.3
    before, after = (-frame.K[0, 0] * p[..., 1:] / p[..., :1] for p in (points_m, later_m))
    others = frame.instance != 5
    np.testing.assert_allclose(frame.flow[others], (after - before)[others], atol=1e-3)
    assert np.abs(frame.flow[band]).max() > 5


def test_the_sky_and_what_vanishes_have_no_flow():
    frame = camera(ChangingWorld(lambda t: [] if t else [placed([pose((5, 0, 0))], [3])])).sample(0)
    assert frame.instance.any() and np.isnan(frame.flow).all()


def test_boxes_fit_the_pixels_and_the_whole_object():
    turned = pose((10, 2, 0), (0, 0, 30))
    body, cabin = turned @ np.diag([4, 2, 1, 1]), turned @ pose((0, 0, 1), (0, 0, 45))
    lone = Mesh.of(np.vstack([CUBE.vertices_m, [99, 99, 99]]), CUBE.triangles)
    world = StillWorld(
        placed([cabin, body], [4, 4]), placed([pose((5, -1, 0))], [2**32 - 1], lone), wall(-9)
    )
    frame = camera(world, passes=["instance", "boxes"]).sample(0)
    assert frame.box_instance.tolist() == [4, 2**32 - 1]
    for number, box_px, count in zip(
        frame.box_instance, frame.box_2d, frame.box_pixels, strict=True
    ):
        rows, columns = np.nonzero(frame.instance == number)
        assert [*box_px, count] == [columns.min(), rows.min(), columns.max(), rows.max(), len(rows)]
    np.testing.assert_allclose(frame.box_size, [(4, 2, 2), (1, 1, 1)], atol=1e-5)
    np.testing.assert_allclose(frame.box_pose[0], turned @ pose((0, 0, 0.5)), atol=1e-5)
    assert camera(StillWorld(), passes=["boxes"]).sample(0).box_2d.shape == (0, 4)


def test_a_preview_has_the_materials_colours_and_blurs_over_its_window():
    world = StillWorld(box((5, 0, 0), 1), materials=(Material(color=(1, 0, 0)),))
    sideways = {"waypoints_m": [(0, 0, 0), (9, 0, 0)], "speed_m_s": 20}
    options = {"passes": ["color", "instance"], "renderer": "preview"}
    sharp, blurred = (camera(world, sideways, window_s=s, **options).sample(0) for s in (0, 0.1))
    assert np.array_equal(sharp.color[..., 2] == 0, sharp.instance == 1)
    assert sharp.color[60, 80, 0] > 150 and np.array_equal(sharp.instance, blurred.instance)
    assert len(np.unique(blurred.color[60, :, 2])) > len(np.unique(sharp.color[60, :, 2])) + 3


def test_filters_run_in_order_and_keep_a_frame_consistent(cv2):
    passes = ["color", "depth", "instance", "flow", "boxes"]
    world = StillWorld(box((5, 1, 0), 1, instance=9), room(40))
    eye = camera(world, MOVING, passes, renderer="preview", distortion=(-0.1, 0, 0, 0, 0))
    plain = eye.sample(0)
    eye.filters += [
        filters.resize(32, 40),
        filters.greyscale(),
        filters.points(),
        filters.clip(high=6, array="depth"),
    ]
    small = eye.sample(0)
    grey = cv2.resize(plain.color, (32, 40), interpolation=cv2.INTER_AREA) @ [
        0.2126,
        0.7152,
        0.0722,
    ]
    assert np.abs(small.color[..., 0] - grey).max() <= 1
    assert_opencv_agrees(cv2, small, small.xyz)
    assert np.array_equal(np.isnan(small.depth), small.instance != 9)
    assert small.flow == pytest.approx(plain.flow[1::3, 2::5] / (5, 3))
    rows, columns = np.nonzero(small.instance == 9)
    assert small.box_pixels[1] == len(rows)
    assert small.box_2d[1] == pytest.approx([columns.min(), rows.min(), columns.max(), rows.max()])

    eye.filters[:] = [filters.noise(0.02), filters.noise(0.01, "depth", relative=True)]
    noisy = eye.sample(0)
    assert np.std(noisy.color - plain.color.astype(int)) == pytest.approx(0.02 * 255, rel=0.05)
    assert np.std(noisy.depth / plain.depth) == pytest.approx(0.01, rel=0.05)
