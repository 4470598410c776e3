"""A real cloud in the viewport. tests/window checks that it is drawn."""

import bpy
import numpy as np
import pytest

import sensorscape as ss
from sensorscape.stage.viewport import overlays, surveys

from support.blender import look_down, snapshot_of
from support.rasters import write_raster
from support.surveys import CORNER_M, UTM, forest, slope, write_las

ops = bpy.ops.sensorscape
PLOT = forest(40, 2)
IS_GROUND = PLOT["classification"] == 2


def build_terrain(scene, path, west_m=-10):
    x, y = np.meshgrid(west_m + np.arange(80) + 0.5, 50 - np.arange(60) - 0.5)
    write_raster(path, slope(x, y), corner=(CORNER_M[0] + west_m, CORNER_M[1] + 50), crs=UTM)
    scene.sensorscape.terrain.elevation.clear()
    scene.sensorscape.terrain.elevation.add().path = str(path)
    ops.build_terrain()


def show(scene, path):
    scene.sensorscape.survey = str(path)
    ops.show_survey()
    return overlays.surveys[scene.session_uid]


def assert_on_the_terrain(scene, points_m):
    """Rays pass through the trees' points, and hit the terrain at the ground's."""
    heights_m, _ = look_down(snapshot_of(scene), points_m[IS_GROUND, :2])
    np.testing.assert_allclose(heights_m, points_m[IS_GROUND, 2], atol=0.005)


def test_it_lies_on_the_terrain_and_follows_the_scenes_origin_and_unit(scene, tmp_path):
    shown = show(scene, write_las(tmp_path / "a.laz", PLOT))
    assert shown.is_centred and not scene.objects
    x, y, z = shown.points[IS_GROUND].T
    np.testing.assert_allclose(z, slope(x, y) - slope(0, 0), atol=0.005)
    for west_m in (-10, -30):
        build_terrain(scene, tmp_path / f"{west_m}.tif", west_m)
        shown.follow(scene)
        assert_on_the_terrain(scene, shown.points)
    points_m, scene.unit_settings.scale_length = shown.points, 0.01
    shown.follow(scene)
    np.testing.assert_allclose(shown.points, 100 * points_m, atol=0.01)


def test_it_is_thinned_evenly_and_goes_with_the_file(scene, tmp_path, monkeypatch):
    monkeypatch.setattr(surveys, "MOST_POINTS", 1000)
    shown = show(scene, write_las(tmp_path / "a.laz", PLOT))
    assert len(shown.points) == len(shown.colors) == 1000 < shown.point_count
    assert np.histogram2d(*shown.points[:, :2].T, bins=2)[0].min() > 200
    ops.hide_survey()
    assert not overlays.surveys
    ops.show_survey()
    ss.save_blend(tmp_path / "site.blend")
    assert ss.open_blend(tmp_path / "site.blend").sensorscape.survey and not overlays.surveys


def test_a_survey_of_another_place_is_refused(scene, tmp_path):
    build_terrain(scene, tmp_path / "a.tif")
    with pytest.raises(RuntimeError, match=r"a\.laz: lies over 100 km from the scene's origin"):
        show(scene, write_las(tmp_path / "a.laz", PLOT, "EPSG:32634"))
    assert not overlays.surveys


def test_a_normalised_survey_over_real_heights_gets_a_warning(scene, tmp_path, capfd):
    build_terrain(scene, tmp_path / "a.tif")
    show(scene, write_las(tmp_path / "a.laz", forest(40, 2, ground=lambda x, y: 0 * x)))
    assert "a.laz: its heights are normalised" in capfd.readouterr().out
