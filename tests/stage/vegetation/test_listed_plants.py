"""Layers with a list of plants, and crowns with a leaf density."""

import dataclasses

import numpy as np
import pytest

import sensorscape as ss
from sensorscape.sim.vegetation.crowns import crown_of
from sensorscape.sim.vegetation.foliage_masks import leaves

from support.blender import cube, look_down, snapshot_of
from support.rasters import CORNER, ramp, write_raster

FIRST = 4_000_000_001
ROWS = "x,y,height,crown_width,species\n-10,0,25,4,PIAB\n0,5,10,12,Quercus robur\n12,-5,6,3,palm\n"


def plant(scene, tmp_path, rows=ROWS, **layer):
    if "Yard" not in scene.objects:
        cube("Yard", at=(0, 0, 1.5), size=(400, 400, 1))
    (tmp_path / "trees.csv").write_text(rows)
    listed = ss.VegetationLayer(name="wood", plants=tmp_path / "trees.csv", **layer)
    ss.apply_scenario(scene, ss.Scenario(ground="Yard", vegetation=[listed]))


def plants_seen(scene):
    """Returns the source and the vertices of each plant that a sensor gets, by its id."""
    with ss.open_simulation(scene) as simulation:
        lidar = simulation.standing_lidar(ss.LidarSettings(name="l"), np.eye(4))
        with simulation.world.seen_from("l", lambda _: lidar.view(0)):
            batches = simulation.world.snapshot(0).batches
    return {
        int(number): (batch.source, batch.mesh.copied_to(placement[None]))
        for batch in batches
        for number, placement in zip(batch.instance_ids, batch.world_from_mesh, strict=True)
        if number >= 2**31
    }


@pytest.mark.parametrize("levels", [(), (ss.PlantLevel(from_m=300),)])
def test_each_row_becomes_a_plant_of_its_size_and_species(scene, tmp_path, levels):
    models = [ss.PlantModel(asset=name, levels=levels) for name in ("spruce", "oak")]
    models.append(ss.PlantModel(asset="birch", species="fig, Palm", levels=levels))
    plant(scene, tmp_path, models=models)
    seen = plants_seen(scene)
    expected = [("spruce", -10, 25, 4), ("oak", 5j, 10, 12), ("birch", 12 - 5j, 6, 3)]
    assert sorted(seen) == [FIRST, FIRST + 1, FIRST + 2]
    for number, (name, place, height_m, width_m) in enumerate(expected, FIRST):
        source, mesh = seen[number]
        assert name in source and mesh.bounds_m[1, 2] == pytest.approx(2 + height_m, abs=1e-3)
        reach_m = np.abs(mesh.vertices_m[:, :2] @ (1, 1j) - place)
        assert 2 * np.percentile(reach_m, 99) == pytest.approx(width_m, rel=0.15)


def test_without_models_the_species_choose_and_the_unknown_are_named(scene, tmp_path):
    with pytest.warns(ss.SensorscapeWarning, match="'palm' are not known"):
        plant(scene, tmp_path)
    names = [source.split()[1] for _, (source, _) in sorted(plants_seen(scene).items())]
    assert names == ["spruce", "oak", "oak"]


def test_a_users_asset_takes_the_listed_size(scene, tmp_path):
    cube("Block", size=2).hide_render = True
    plant(scene, tmp_path, "x,y,height,heading\n5,5,3,0\n", models=[ss.PlantModel(asset="Block")])
    assert np.allclose(plants_seen(scene)[FIRST][1].bounds_m, [[2, 2, -1], [8, 8, 5]], atol=1e-4)
    with pytest.raises(ss.InputError, match="only for built-in plants"):
        plant(scene, tmp_path, models=[ss.PlantModel(asset="Block", leaf_density=1)])


def test_a_tall_tree_without_a_crown_width_stays_as_narrow_as_in_a_forest(scene, tmp_path):
    plant(scene, tmp_path, "x,y,height,species\n0,0,24,maple\n")
    reach_m = np.hypot(*plants_seen(scene)[FIRST][1].vertices_m[:, :2].T)
    assert 2 * np.percentile(reach_m, 99) == pytest.approx(3 + 0.35 * 24, rel=0.15)


def test_plants_beside_the_ground_are_reported(scene, tmp_path):
    with pytest.warns(ss.SensorscapeWarning, match="1 of its plants are beside"):
        plant(scene, tmp_path, "x,y\n900,0\n0,0\n")
    assert list(plants_seen(scene)) == [FIRST + 1]
    with pytest.raises(ss.InputError, match=r"no plant stands on the ground.*plants_crs"):
        plant(scene, tmp_path, "x,y\n900,0\n")


def grid_of_trees(species, density):
    rows = (f"{x},{y},{species},14,8,{density}" for x in range(-90, 90, 15) for y in (-30, 0, 30))
    return "\n".join(["x,y,species,height,crown_width,leaf_density", *rows])


@pytest.mark.parametrize("species", ["oak", "birch"])
@pytest.mark.parametrize("density", [0.05, 0.4])
def test_a_crown_has_its_leaf_density(scene, tmp_path, species, density):
    plant(scene, tmp_path, grid_of_trees(species, density))
    areas_m2, volumes_m3 = [], []
    for source, mesh in plants_seen(scene).values():
        a, b, c = mesh.vertices_m[mesh.triangles[mesh.material_slots == 1]].transpose(1, 0, 2)
        areas_m2.append(np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() * leaves().mean())
        radii_m = crown_of(species, int(source.split()[2][0]) - 1).radii_m
        volumes_m3.append(14 * np.pi * np.mean((4 * radii_m / radii_m.max()) ** 2))
    assert sum(areas_m2) / sum(volumes_m3) == pytest.approx(density, rel=0.1)


def test_denser_crowns_let_less_light_through(scene, tmp_path):
    offsets_m = np.random.default_rng(0).uniform(-2, 2, (300, 1, 2))
    places_m = (offsets_m + np.array([(x, 0) for x in range(-90, 90, 15)])).reshape(-1, 2)
    gaps = []
    for density in (0.02, 0.2, 1.5):
        plant(scene, tmp_path, grid_of_trees("oak", density))
        gaps.append(np.mean(look_down(snapshot_of(scene), places_m)[0] < 2.1))
    assert gaps[0] > 0.7 > gaps[1] > 0.3 and gaps[2] < 0.1


def test_scattered_plants_take_a_leaf_density_too(scene):
    cube("Yard", size=(40, 40, 1))
    cards = []
    for density in (0.2, None):
        model = ss.PlantModel(asset="pine", leaf_density=density)
        layer = ss.VegetationLayer(name="wood", models=[model], leaf_density=0.6)
        ss.apply_scenario(scene, ss.Scenario(ground="Yard", vegetation=[layer]))
        cards.append(sum(mesh.material_slots.sum() for mesh in snapshot_of(scene).meshes))
    assert cards[1] / cards[0] == pytest.approx(3, rel=0.02)


def test_a_list_stands_on_a_streamed_terrain_beside_scattered_plants_and_is_packed(scene, tmp_path):
    (tmp_path / "in").mkdir()
    elevation = write_raster(tmp_path / "in/ground.tif", ramp().astype("f4"))
    (tmp_path / "in/trees.csv").write_text(f"x,y,species\n{CORNER[0] + 20},{CORNER[1] - 5},fir\n")
    scenario = ss.Scenario(
        terrain=ss.TerrainSettings(elevation=elevation, streamed=True),
        vegetation=[
            listed := ss.VegetationLayer(name="listed", plants=tmp_path / "in/trees.csv"),
            dataclasses.replace(
                listed, name="scrub", plants=(), models=[ss.PlantModel(asset="shrub")]
            ),
        ],
    )
    scene = ss.build_scene(scenario)
    seen = plants_seen(scene)
    assert len(seen) > 20 and "spruce" in seen[FIRST][0]
    assert np.allclose(seen[FIRST][1].bounds_m.mean(axis=0)[:2], (5, 5), atol=0.5)
    ss.save_scenario(tmp_path / "in/scenario.toml")
    ss.pack(tmp_path / "in/scenario.toml", tmp_path / "packed")
    assert list((tmp_path / "packed").rglob("trees.csv"))
