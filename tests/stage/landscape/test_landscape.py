"""Terrain and plants as Blender objects."""

import bpy
import numpy as np
import pytest
from PIL import Image

from sensorscape import (
    CameraSettings,
    InputError,
    PlantModel,
    RigSettings,
    Scenario,
    SensorscapeWarning,
    TerrainSettings,
    VegetationLayer,
    apply_scenario,
    build_scene,
    open_simulation,
)
from sensorscape.sim.world.labels import FIRST_PLANT_ID
from sensorscape.stage.terrain.terrain import build_terrain

from support.blender import collection_of, cube, empty, glowing, look_down, snapshot_of
from support.rasters import ramp, write_raster


def layer(asset="pine", **settings):
    return VegetationLayer(name="forest", models=[PlantModel(asset=asset)], **settings)


def plants_of(scene):
    """The plants' transforms and ids, as rays meet them."""
    batches = [b for b in snapshot_of(scene).batches if (b.instance_ids >= FIRST_PLANT_ID).all()]
    return (
        np.concatenate([batch.world_from_mesh for batch in batches]),
        np.concatenate([batch.instance_ids for batch in batches]),
    )


@pytest.fixture
def terrain(tmp_path):
    """120 by 80 m, rising a quarter to the east and a half to the north."""
    return TerrainSettings(elevation=write_raster(tmp_path / "ramp.tif", ramp(), cell=4))


def test_plants_stand_on_the_terrain_with_ids_that_survive_a_rebuild(scene, terrain):
    scenario = Scenario(terrain=terrain, vegetation=[layer(density=0.5)])
    transforms, ids = plants_of(build_scene(scenario))
    x, y, z = transforms[:, :, 3].T
    inner = (np.abs(x) < 58) & (np.abs(y) < 38)
    assert z[inner] == pytest.approx(x[inner] / 4 + y[inner] / 2, abs=1e-3)
    assert 250 < len(set(ids)) == len(ids) < 350
    again, ids_again = plants_of(build_scene(scenario))
    assert np.array_equal(again, transforms) and np.array_equal(ids_again, ids)


@pytest.mark.parametrize("holes", ["fill", "open"])
def test_report_21_no_plant_grows_on_a_hole(scene, tmp_path, holes):
    heights = ramp()
    heights[5:15, 10:20] = -9999
    path = write_raster(tmp_path / "holed.tif", heights, cell=4, nodata=-9999)
    settings = TerrainSettings(elevation=path, holes=holes)
    apply_scenario(scene, Scenario(terrain=settings, vegetation=[layer()]))
    places_m = plants_of(scene)[0][:, :2, 3]
    assert len(places_m) > 400 and np.abs(places_m).max(axis=1).min() > 20
    assert np.isnan(look_down(snapshot_of(scene), [(0, 0)])[0][0]) == (holes == "open")


def test_a_painted_picture_puts_a_users_collection_on_a_users_ground(scene, tmp_path):
    cube("Plateau", (100, 0, 2), (80, 40, 2))
    collection_of("Bush", cube("Stem", size=(0.1, 0.1, 1)), cube("Crown", (0, 0, 1)))
    paint = np.zeros((20, 20), np.uint8)
    paint[:10, 10:] = 255  # the north-east
    Image.fromarray(paint).save(tmp_path / "paint.png")
    bushes = layer("Bush", map=tmp_path / "paint.png")
    apply_scenario(scene, Scenario(ground="Plateau", vegetation=[bushes]))
    transforms, ids = plants_of(scene)
    x, y, z = transforms[:, :, 3].T
    assert x.min() > 100 and y.min() > 0 and z.min() == pytest.approx(3)
    assert len(set(ids)) == 50 and len(ids) == 100  # both parts of a plant share its id


def test_a_users_object_keeps_its_size_but_not_its_place(scene, terrain):
    cube("Post", (500, 500, 0), (0.5, 0.5, 6)).hide_render = True
    posts = [PlantModel(asset="Post", scale_variation=0, class_name="post")]
    apply_scenario(
        scene, Scenario(terrain=terrain, vegetation=[VegetationLayer(name="a", models=posts)])
    )
    transforms, _ = plants_of(scene)
    assert np.abs(transforms[:, :2, 3]).max() <= 60
    assert transforms[:, 2, 2] == pytest.approx(6)
    with open_simulation(scene) as simulation:
        _, hits = look_down(simulation.world.snapshot(0), transforms[:, :2, 3])
        assert set(hits.semantic) == {simulation.world.classes["post"]}


@pytest.mark.parametrize("kind", ["hidden collection", "hidden members", "parent"])
def test_hidden_and_parented_assets_show_to_rays_and_in_colour(scene, kind):
    scene.view_settings.view_transform = "Standard"
    cube("Ground", (0, 0, -0.5), (16, 16, 1))
    crown = glowing(cube("Crown", (100, 0, 1), 1.5), (1, 0, 0))
    if kind == "parent":
        crown.parent, crown.location = empty("Bush", (100, 0, 0)), (0, 0, 1)
    else:
        bush = collection_of("Bush", crown)
        bush.instance_offset = (100, 0, 0)
        (bush if kind == "hidden collection" else crown).hide_render = True
    camera = CameraSettings(name="down", size_px=(64, 64), rotation_deg=(0, 90, 0), denoise=False)
    rig = RigSettings(name="rig", waypoints_m=[(0, 0, 14)], camera=[camera])
    apply_scenario(scene, Scenario(ground="Ground", vegetation=[layer("Bush")], rig=[rig]))
    with open_simulation(scene) as simulation:
        frame = simulation["rig/down"].sample(0)
    is_plant = frame.instance >= FIRST_PLANT_ID
    assert is_plant.mean() > 0.05 and np.mean(is_plant == (frame.color[..., 0] > 187)) > 0.97


def test_an_asset_without_geometry_is_refused(scene, terrain):
    empty("Marker")
    with pytest.raises(InputError, match="'Marker' holds no geometry"):
        apply_scenario(scene, Scenario(terrain=terrain, vegetation=[layer("Marker")]))


def test_imagery_lands_where_its_map_says(scene, tmp_path):
    picture = np.zeros((3, 40, 60), np.uint8)
    picture[0, :20, :30], picture[2, 20:, 30:] = 255, 255  # red north-west, blue south-east
    settings = TerrainSettings(
        elevation=write_raster(tmp_path / "flat.tif", np.zeros((20, 30), np.float32), cell=4),
        imagery=write_raster(tmp_path / "picture.tif", picture, cell=2),
    )
    camera = CameraSettings(name="down", size_px=(60, 40), rotation_deg=(0, 90, 90), denoise=False)
    rig = RigSettings(name="rig", waypoints_m=[(0, 0, 80)], camera=[camera])
    with open_simulation(build_scene(Scenario(terrain=settings, rig=[rig]))) as simulation:
        frame = simulation["rig/down"].sample(0)
    x, y, _ = frame.xyz_world().transpose(2, 0, 1)
    red, _, blue = frame.color.transpose(2, 0, 1)
    assert red[(x < -5) & (y > 5)].min() > 150 and red[(x > 5) | (y < -5)].max() < 30
    assert blue[(x > 5) & (y < -5)].min() > 150 and blue[(x < -5) | (y > 5)].max() < 30


def test_rebuilding_leaves_nothing_behind_and_a_failure_leaves_the_old(scene, terrain):
    def counts():
        kinds = ("objects", "meshes", "materials", "node_groups", "images", "scenes", "cameras")
        return [len(getattr(bpy.data, kind)) for kind in kinds]

    scenario = Scenario(terrain=terrain, vegetation=[layer()])
    apply_scenario(scene, scenario)
    before = counts()
    apply_scenario(scene, scenario)
    assert counts() == before
    scene.sensorscape.terrain.elevation[0].path = "gone.tif"
    with pytest.raises(InputError, match="no such file"):
        build_terrain(scene)
    assert counts() == before


def test_a_built_scene_opens_with_all_its_terrain_in_view(scene, tmp_path):
    wide = write_raster(tmp_path / "wide.tif", ramp(), cell=100)
    build_scene(Scenario(terrain=TerrainSettings(elevation=wide)))
    (view,) = (a.spaces.active for a in bpy.data.screens["Layout"].areas if a.type == "VIEW_3D")
    assert view.clip_end > 2 * view.region_3d.view_distance > 3000


def test_changed_settings_are_pointed_out(scene, terrain):
    apply_scenario(scene, Scenario(terrain=terrain, vegetation=[layer()]))
    scene.sensorscape.seed += 1
    with pytest.warns(SensorscapeWarning, match="Scatter Plants"), open_simulation(scene):
        pass


def test_an_unknown_asset_gets_a_suggestion(scene, terrain):
    with pytest.raises(InputError, match="Did you mean 'birch'"):
        apply_scenario(scene, Scenario(terrain=terrain, vegetation=[layer("brich")]))
