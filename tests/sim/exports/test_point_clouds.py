"""Report 11: every format is read back by an outside reader, an empty sweep too."""

import laspy
import numpy as np
import pytest

from sensorscape import Georeference, InputError, write_point_cloud

from support.worlds import StillWorld, box, simulate

PLACE = Georeference("EPSG:32633", (500_000.123, 5_400_000.456, 310.0))


@pytest.fixture(params=["full", "empty"])
def sweep(request):
    walls = [box((0, 0, 0), 20, instance=2**31 + 5, semantic=70_000)] * (request.param == "full")
    return simulate(StillWorld(*walls)).scan((1, 2, 3))


@pytest.mark.parametrize("suffix", [".ply", ".pcd"])
def test_open3d_reads_ply_and_pcd(open3d, sweep, suffix, tmp_path):
    path = tmp_path / f"scan{suffix}"
    write_point_cloud(sweep, path)
    points_m = np.asarray(open3d.io.read_point_cloud(str(path)).points)
    assert points_m == pytest.approx(sweep.xyz_world(), abs=1e-5)
    if len(points_m):
        columns = open3d.t.io.read_point_cloud(str(path)).point
        for name in ("intensity", "ring", "time"):
            assert np.array_equal(columns[name].numpy().ravel(), sweep[name])


def test_blender_reads_ply(scene, sweep, tmp_path):
    import bpy

    write_point_cloud(sweep, tmp_path / "scan.ply")
    if len(sweep.range):
        bpy.ops.wm.ply_import(filepath=str(tmp_path / "scan.ply"))
        assert len(scene.objects[0].data.vertices) == len(sweep.range)
    else:
        with pytest.raises(RuntimeError, match="no vertices"):
            bpy.ops.wm.ply_import(filepath=str(tmp_path / "scan.ply"))


@pytest.mark.parametrize("suffix", [".laz", ".las"])
def test_laspy_reads_map_coordinates_with_their_crs(sweep, suffix, tmp_path):
    write_point_cloud(sweep, tmp_path / f"scan{suffix}", PLACE)
    cloud = laspy.read(tmp_path / f"scan{suffix}")
    assert cloud.header.parse_crs().to_epsg() == 32633
    assert cloud.header.are_points_compressed == (suffix == ".laz")
    assert np.allclose(cloud.xyz - PLACE.origin_m, sweep.xyz_world(), rtol=0, atol=1e-4)
    assert all(
        np.array_equal(cloud[name], sweep[name]) for name in ("ring", "instance", "semantic")
    )


def test_numpy_reads_npz(sweep, tmp_path):
    write_point_cloud(sweep, tmp_path / "scan.NPZ")
    with np.load(tmp_path / "scan.NPZ") as stored:
        assert all(np.array_equal(stored[name], sweep[name]) for name in sweep)


def test_an_unknown_ending_is_refused(sweep, tmp_path):
    with pytest.raises(InputError, match=r"Use \.npz or \.ply"):
        write_point_cloud(sweep, tmp_path / "scan.xyz")
