"""A layer's borders and limits, colour from land cover, and the sun."""

import bpy
import numpy as np
import pytest

import sensorscape as ss
from sensorscape.sim.vegetation.trees import VARIANTS, pine
from sensorscape.stage.data.meshes import read_attribute
from sensorscape.stage.terrain.terrain import draped_imagery

from support.blender import cube
from support.rasters import write_features, write_raster

EAST = np.tile(np.arange(240) - 119.5, (240, 1))  # the x of each cell


def plant(folder, **layer):
    """The places and sizes on a ground that is level in the west, and 30° steep in the east."""
    heights = (100 + np.maximum(EAST, 0) * np.tan(np.radians(30))).astype(np.float32)
    terrain = ss.TerrainSettings(elevation=write_raster(folder / "ground.tif", heights))
    models = [ss.PlantModel(asset="pine", footprint_m=2, scale_variation=0)]
    ss.build_scene(
        ss.Scenario(
            terrain=terrain, vegetation=[ss.VegetationLayer(name="wood", models=models, **layer)]
        )
    )
    mesh = bpy.data.objects["wood: pine"].data
    return read_attribute(mesh, "position"), read_attribute(mesh, "size")


def test_limits_and_polygons_remove_plants_and_move_none(scene, tmp_path):
    everywhere, _ = plant(tmp_path)
    x, y, _ = everywhere.T
    square = [
        [(20, -20), (80, -20), (80, -80), (20, -80)],
        [(40, -40), (60, -40), (60, -60), (40, -60)],
    ]
    is_excluded = np.isin(np.maximum(np.abs(x + 70), np.abs(y - 70)) // 10, (1, 2))
    for limits, stays in [
        ({"slope_deg": (0, 20)}, (x < 0.5) | (x > 119.5)),  # the rim is level
        ({"elevation_m": (110, 130)}, np.abs(x * np.tan(np.radians(30)) - 20) <= 10),
        (
            {"exclude": write_features(tmp_path / "lake.geojson", ("Polygon", square, {}))},
            ~is_excluded,
        ),
    ]:
        assert np.array_equal(plant(tmp_path, **limits)[0], everywhere[stays])


def test_a_soft_border_follows_the_gaussians_integral(scene, tmp_path):
    cover = write_raster(
        tmp_path / "cover.tif", np.where(EAST[::30, ::30] < 0, 42, 11).astype(np.uint8), 30
    )
    x = plant(tmp_path, map=cover, classes={42: 1}, soften_m=20)[0][:, 0]
    shares = [np.sum(np.abs(x - at) < 8) / (8 * 120) for at in (-100, -20, 0, 20, 100)]
    assert shares == pytest.approx([1, 0.84, 0.5, 0.16, 0], abs=0.05)


def test_plants_are_as_tall_as_the_canopy_map_says(scene, tmp_path):
    canopy_cm = np.select([EAST < -60, EAST < 0, EAST < 60], [20, 700, 2800], -1).astype(np.int16)
    canopy = write_raster(tmp_path / "canopy.tif", canopy_cm, nodata=-1)
    places, sizes = plant(tmp_path, canopy_height=canopy, canopy_unit="cm")
    tops_m = [pine(variant).mesh.vertices_m[:, 2].max() for variant in range(VARIANTS)]
    x, tree_m = (
        places[:, 0],
        np.take(tops_m, read_attribute(bpy.data.objects["wood: pine"].data, "variant")),
    )
    assert x.min() >= -60
    assert sizes * tree_m == pytest.approx(np.select([x < 0, x < 60], [7, 28], tree_m), rel=1e-4)


@pytest.mark.parametrize(
    ("table", "forest", "water"), [("nlcd_conifers", 42, 11), ("worldcover_broadleaves", 10, 80)]
)
def test_a_ready_table_plants_and_counts_unknown_classes(scene, tmp_path, table, forest, water):
    codes = np.select([EAST < 0, EAST < 60], [forest, water], 7).astype(np.uint8)
    cover = write_raster(tmp_path / "cover.tif", codes)
    with pytest.warns(
        ss.SensorscapeWarning, match=r"1 unknown classes in 14,400 of 57,600 cells.*7 \(25 %\)"
    ):
        x = plant(tmp_path, map=cover, table=table)[0][:, 0]
    assert x.max() <= 0 and len(x) / 7200 == pytest.approx(0.8 if forest == 42 else 0.6, abs=0.02)
    x = plant(tmp_path, map=cover, table=table, classes={7: 1, forest: 0})[0][:, 0]
    assert x.min() >= 60 and len(x) == 3600

    terrain = ss.TerrainSettings(elevation=tmp_path / "ground.tif", land_cover=cover)
    with pytest.warns(ss.SensorscapeWarning, match="stay bare"):
        scene = ss.build_scene(ss.Scenario(terrain=terrain))
    wood, lake = draped_imagery(scene).at(np.array([[-60, 0], [30, 0]]))
    assert wood[1] > wood[2] and lake[2] > lake[1] > lake[0]


@pytest.mark.parametrize(
    ("lonlat", "time", "azimuth_deg", "elevation_deg"),
    [
        ((-105.1786, 39.742476), "2003-10-17T12:30:30-07:00", 194.340, 39.872),  # NREL's example
        ((0, -33), "2025-06-21T12:01:50Z", 0, 90 - 33 - 23.436),  # noon at a solstice
    ],
)
def test_the_sun_follows_place_and_time(scene, lonlat, time, azimuth_deg, elevation_deg):
    scene = ss.build_scene(ss.Scenario(origin_lonlat=lonlat, time=time))
    (sun,) = scene.objects
    azimuth, elevation = np.radians([azimuth_deg, elevation_deg])
    expected = (
        np.cos(elevation) * np.sin(azimuth),
        np.cos(elevation) * np.cos(azimuth),
        np.sin(elevation),
    )
    assert sun.matrix_basis.col[2][:3] == pytest.approx(expected, abs=6e-4)


def test_night_is_dark_and_a_time_needs_its_zone_and_a_place(scene):
    eye = ss.CameraSettings(name="eye", size_px=(8, 8), samples=1, denoise=False)
    rig = ss.RigSettings(name="rig", waypoints_m=[(0, 0, 0)], camera=[eye])
    ss.build_scene(ss.Scenario(origin_lonlat=(10, 50), time="2025-01-01T00:00+01:00", rig=[rig]))
    cube(at=(3, 0, 0))
    with ss.open_simulation() as simulation:
        assert simulation["rig/eye"].sample(0).color.max() < 30
    with pytest.raises(ss.InputError, match="with its zone"):
        ss.Scenario(time="2025-01-01T12:00")
    with pytest.raises(ss.InputError, match="needs a place"):
        ss.build_scene(ss.Scenario(time="2025-01-01T12:00Z"))
