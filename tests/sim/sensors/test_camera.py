import numpy as np
import pytest

from sensorscape import CameraSettings

from support.worlds import StillWorld, box, simulate, wall

GROUND_TRUTH = ("depth", "range", "normal", "instance", "semantic")


def frame(*batches, **settings):
    camera = CameraSettings(name="eye", passes=GROUND_TRUTH, **settings)
    return simulate(StillWorld(*batches), camera=[camera])["rig/eye"].sample(0)


def test_report_12_no_depth_lies_between_a_box_and_the_wall_behind_it():
    seen = frame(box((2.005, 0, 0), (0.01, 1, 1), instance=7, semantic=3), wall(10, instance=8))
    assert set(np.unique(seen.instance)) == {7, 8}
    assert seen.depth == pytest.approx(np.where(seen.instance == 7, 2, 10), abs=1e-4)
    assert np.array_equal(seen.semantic == 3, seen.instance == 7)


def test_report_13_depth_is_z_and_range_is_along_the_ray():
    seen = frame(wall(5), size_px=(2001, 5), fov_deg=90)
    assert seen.depth == pytest.approx(5, abs=1e-5)
    assert seen.range[2, [0, 1000, 2000]] == pytest.approx([7.07, 5, 7.07], abs=0.002)
    assert seen.xyz_world()[..., 0] == pytest.approx(5, abs=1e-5)


def test_report_15_the_principal_point_of_640_by_480():
    intrinsics = frame(size_px=(640, 480), fov_deg=90).K
    assert intrinsics == pytest.approx(np.array([[320, 0, 319.5], [0, 320, 239.5], [0, 0, 1]]))


def test_left_and_up_in_the_world_are_left_and_on_top_in_the_picture():
    seen = frame(box((10, 4, 2), (0.01, 0.5, 0.5)), fov_deg=90)
    assert np.argwhere(seen.instance).mean(axis=0) == pytest.approx(
        (239.5 - 64, 319.5 - 128), abs=0.1
    )
    assert seen.world_from_sensor[:3, 2] == pytest.approx((1, 0, 0))


def test_normals_are_in_the_world_and_the_sky_is_nan_or_zero():
    seen = frame(box((0, 0, -3), (100, 100, 1)), rotation_deg=(10, 5, 40), size_px=(64, 48))
    sky = seen.instance == 0
    assert 0.2 < sky.mean() < 0.8
    assert np.allclose(seen.normal[~sky], (0, 0, 1), atol=1e-6)
    assert np.isnan(seen.depth[sky]).all() and np.isnan(seen.normal[sky]).all()


def test_clipping_is_by_depth_as_in_a_render():
    assert frame(wall(1), wall(5), near_m=3, far_m=5.1).depth == pytest.approx(5, abs=1e-4)
    assert not frame(wall(5), far_m=4.9).instance.any()
