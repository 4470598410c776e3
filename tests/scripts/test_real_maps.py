"""Real maps from end to end, judged by rasterio and PROJ."""

import json
import warnings

import numpy as np
import pyproj
import pytest
import rasterio

from sensorscape import (
    PlantModel,
    Scenario,
    TerrainSettings,
    TimedPoses,
    VegetationLayer,
    apply_scenario,
    build_scene,
    open_recording,
    open_simulation,
)
from sensorscape.sim.geometry.poses import pose
from sensorscape.sim.world.labels import FIRST_PLANT_ID
from sensorscape.stage.terrain.terrain import terrain_facts

from support import ROOT
from support.blender import snapshot_of
from support.commands import facts_of
from support.rasters import bilinear
from support.worlds import agreement, random_rays

pytestmark = pytest.mark.blender


def record_example(name, maps, tmp_path):
    """Records one of examples/, laid beside links to its maps."""
    for path in (maps / name).iterdir():
        (tmp_path / path.name).symlink_to(path)
    scenario = tmp_path / "scenario.toml"
    text = (ROOT / "examples" / f"{name}.toml").read_text()
    scenario.write_text(text.replace("[640, 480]", "[96, 72]"))  # colour is slow
    facts = facts_of("run", scenario, "--out", tmp_path / "out", "--ideal")
    assert facts["warnings"] == []
    return open_recording(tmp_path / "out")


def points_on(path, recording, class_name):
    """The lidar's points of a class, with x and y in the CRS of a map."""
    number = recording.classes[class_name]
    points_m = np.concatenate([s.xyz_world()[s.semantic == number] for s in recording["drone/top"]])
    x, y, z = (points_m + recording.georeference.origin_m).T
    with rasterio.open(path) as dataset:
        to_map = pyproj.Transformer.from_crs(
            recording.georeference.crs, dataset.crs, always_xy=True
        )
    return (*to_map.transform(x, y), z)


def test_fort_braggs_ground_points_lie_within_5_cm_of_the_map(maps, tmp_path):
    recording = record_example("fort_bragg", maps, tmp_path)
    assert [len(recording[f"drone/{name}"]) for name in ("top", "front")] == [20, 4]
    elevation = maps / "fort_bragg" / "elevation_2016.tif"
    x, y, z = points_on(elevation, recording, "terrain")
    assert len(z) >= 10_000
    assert np.mean(np.abs(z - bilinear(elevation, x, y)) < 0.05) >= 0.999
    frame = recording["drone/front"][3]
    assert (frame.instance[frame.semantic == recording.classes["forest"]] >= FIRST_PLANT_ID).all()
    assert frame.color.std() > 10


@pytest.mark.parametrize(
    ("name", "elevation", "cover", "is_wooded"),
    [
        ("zion", "srtm.tif", "nlcd2011.tif", lambda code: np.isin(code, (41, 42, 43))),
        ("storm_lake", "storml_elev.tif", "storml_tcc.tif", lambda percent: percent > 0),
    ],
    ids=["zion", "storm_lake"],
)
def test_ground_and_trees_lie_where_their_maps_say(
    maps, tmp_path, name, elevation, cover, is_wooded
):
    recording = record_example(name, maps, tmp_path)
    x, y, z = points_on(maps / name / elevation, recording, "terrain")
    assert len(z) >= 10_000
    assert np.abs(z - bilinear(maps / name / elevation, x, y)).max() < 2  # on 30 to 90 m cells
    x, y, _ = points_on(maps / name / cover, recording, "forest")
    with rasterio.open(maps / name / cover) as dataset:
        under_trees = dataset.read(1)[rasterio.transform.rowcol(dataset.transform, x, y)]
    assert len(x) >= 10_000 and is_wooded(under_trees).mean() > 0.95  # crowns overhang


@pytest.mark.parametrize("name", ["gpu", "cycles", "eevee"])
def test_each_back_end_agrees_with_embree_among_cut_out_leaves(scene, maps, request, name):
    if name != "cycles":
        request.getfixturevalue("adapter" if name == "gpu" else "eevee")
    forest = VegetationLayer(
        name="forest",
        map=maps / "fort_bragg" / "landcover.tif",
        classes={43: 0.8, 71: 0.1},
        models=[PlantModel(asset="pine"), PlantModel(asset="birch")],
    )
    terrain = TerrainSettings(
        elevation=maps / "fort_bragg" / "elevation_2016.tif",
        centre_lonlat=(-79.1336, 35.1094),
        size_m=(160, 160),
    )
    apply_scenario(scene, Scenario(terrain=terrain, vegetation=[forest]))
    rays = random_rays(100_000, ahead=8 if name == "eevee" else 0)

    def traced(simulation, pitch_deg=0.0, yaw_deg=0.0):
        eye = pose((-40, 0, ground_m + 4), (0, 5 + pitch_deg, yaw_deg))
        return simulation.surroundings.trace(0, rays, TimedPoses.single(eye), 0.4, 200)[0]

    with open_simulation(scene, backend="embree") as simulation:
        ground_m = simulation.world.ground_height_m(np.array([[-40.0, 0]]))[0]
        assert any(mesh.cutouts for mesh in simulation.world.snapshot(0).meshes)
        theirs = traced(simulation)
        around = [traced(simulation, *turn) for turn in np.vstack([np.eye(2), -np.eye(2)]) / 10]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*software adapter")
        with open_simulation(scene, backend=name) as simulation:
            ours = traced(simulation)
    assert np.mean(theirs.instance >= FIRST_PLANT_ID) > 0.05
    if name != "eevee":
        assert agreement(ours, theirs) >= 0.999
        return
    # A ray is at an edge if one a pixel beside it meets another surface, by range or by normal.
    is_inner = np.all([np.isclose(h.range_m, theirs.range_m, rtol=0.05) for h in around], axis=0)
    is_inner &= np.all([(h.normal * theirs.normal).sum(axis=1) > 0.9 for h in around], axis=0)
    assert is_inner.mean() > 0.3
    assert np.isclose(ours.range_m, theirs.range_m, rtol=0.01)[is_inner].mean() >= 0.95
    assert (ours.instance == theirs.instance)[is_inner].mean() >= 0.95


def true_size_m(facts):
    """The lengths of a map's middle row and column on the ellipsoid."""
    west, south, east, north = facts["bounds"]
    if not facts["crs"]:
        return east - west, north - south
    to_degrees = pyproj.Transformer.from_crs(facts["crs_wkt"], 4326, always_xy=True)
    middle_x, middle_y = (west + east) / 2, (south + north) / 2
    lines = ([(west, middle_y), (east, middle_y)], [(middle_x, south), (middle_x, north)])
    ellipsoid = pyproj.Geod(ellps="WGS84")
    return [ellipsoid.line_length(*to_degrees.transform(*np.transpose(line))) for line in lines]


@pytest.mark.filterwarnings("ignore:.*has no CRS")
def test_every_elevation_map_builds_with_its_size_and_heights(scene, maps):
    listed = json.loads((maps / "expected.json").read_text())
    names = [n for n in listed if listed[n]["content"].startswith(("elevation", "lidar elevation"))]
    assert len(names) >= 17
    for name in names:
        facts = listed[name]
        unit, unit_m = {"husby_klit": ("cm", 0.01), "kentucky_feet": ("ft", 0.3048)}.get(
            name.split("/")[0], ("auto", 1)
        )
        settings = TerrainSettings(elevation=maps / name, height_unit=unit)
        scene = build_scene(Scenario(terrain=settings))
        built = terrain_facts(scene)
        heights_m = np.array([facts["band1_min"], facts["band1_max"]]) * unit_m
        assert built["elevation_m"] == pytest.approx(heights_m, abs=0.002), name
        assert built["size_m"] == pytest.approx(true_size_m(facts), rel=0.001), name
        low_m, high_m = snapshot_of(scene).bounds_m()
        assert high_m - low_m == pytest.approx([*built["size_m"], np.ptp(heights_m)], rel=0.01)


def test_husbys_nine_tiles_make_one_terrain(scene, maps):
    settings = TerrainSettings(elevation=maps / "husby_klit" / "dtm_*.tif", height_unit="cm")
    built = terrain_facts(build_scene(Scenario(terrain=settings)))
    assert built["size_m"] == pytest.approx([3000, 3000])
    assert built["elevation_m"] == pytest.approx([0, 28.51])
