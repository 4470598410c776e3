import json

import bpy
import numpy as np
import pyproj
import pytest

import sensorscape as ss
from sensorscape.stage.data.meshes import read_attribute
from sensorscape.stage.power.power_lines import power_line_counts

from support.rasters import write_features, write_raster

# The ground is 600 × 200 m, with its centre 300 m east and 100 m south of the features' origin.
LINE = ("LineString", [(150, -100), (450, -100)], {"power": "line", "cables": "3", "ref": "A7"})


def build(folder, *features, power=None, **scenario):
    rising = np.tile(np.arange(60, dtype=np.float32), (20, 1))  # 1 in 10 to the east
    terrain = ss.TerrainSettings(elevation=write_raster(folder / "ground.tif", rising, cell=10))
    lines = ss.PowerLineSettings(
        map=write_features(folder / "lines.geojson", *features), **power or {}
    )
    return ss.build_scene(ss.Scenario(terrain=terrain, power_lines=lines, **scenario))


def places_of(name):
    return read_attribute(bpy.data.objects[name].data, "position")


def test_wires_sag_as_catenaries_and_return_lidar_points(scene, tmp_path):
    beams = {
        "model": "grid",
        "columns": 1,
        "sector_deg": 0.01,
        "beams": 1024,
        "elevation_deg": (-30, 30),
    }
    lidar = ss.LidarSettings(
        name="up", rotation_deg=(0, 0, 90), ideal=True, max_range_m=10, **beams
    )
    rigs = [
        ss.RigSettings(name=f"{x}", waypoints_m=[(x, -14, 17 + x / 10)], lidar=[lidar])
        for x in (-120, -40, 0, 70, 130)
    ]
    build(tmp_path, LINE, power={"catenary_m": 2500}, rig=rigs)
    np.testing.assert_allclose(places_of("Towers"), [(-150, 0, -15), (150, 0, 15)], atol=1e-3)
    with ss.open_simulation() as simulation:
        sweeps = [sweep for _, sweep in simulation.samples() if sweep.time_s == 0]
        wire = simulation.world.classes["wire"]
    x, y, z = np.array([s.xyz_world()[s.semantic == wire].mean(axis=0) for s in sweeps]).T
    lowest = max(
        np.arange(-400, 0, 0.001),
        key=lambda s: -abs(2500 * (np.cosh((150 - s) / 2500) - np.cosh((150 + s) / 2500)) - 30),
    )
    expected = -15 + 20.4 + 2500 * (np.cosh((x - lowest) / 2500) - np.cosh((150 + lowest) / 2500))
    assert y == pytest.approx(-7.8, abs=0.02) and z == pytest.approx(expected, abs=0.01)


def test_masts_have_their_own_ids_class_and_height(scene, tmp_path):
    build(tmp_path, LINE, ("Point", (450, -100), {"power": "tower", "height": "51 m"}))
    with ss.open_simulation() as simulation:
        sweep = simulation.scan((0, 5, 20), "os2_128", ideal=True)
        is_mast = sweep.semantic == simulation.world.classes["mast"]
        top_m = simulation.world.snapshot(0).bounds_m()[1, 2]
    assert len(np.unique(sweep.instance[is_mast])) == 2 and top_m == pytest.approx(15 + 51, abs=0.2)


def test_plain_lines_take_the_points_on_them_and_get_masts_between(scene, tmp_path):
    plain = ("LineString", [(20, -100), (580, -100), (5000, -100)], None)
    build(tmp_path, plain, ("Point", (100, -101), {}), power={"mast": "pole", "max_span_m": 120})
    assert sorted(places_of("Poles")[:, 0]) == pytest.approx([-280, -200, -104, -8, 88, 184, 280])


def test_the_corridor_is_cleared_and_a_rig_follows_the_line(scene, tmp_path):
    pine = [ss.PlantModel(asset="pine", footprint_m=5, occludes=False)]
    layers = [
        ss.VegetationLayer(name=name, models=pine, under_power_lines=name == "low")
        for name in ("tall", "low")
    ]
    rig = ss.RigSettings(name="drone", follow_line="A7", line_offset_m=(-12, 6), speed_m_s=10)
    build(tmp_path, LINE, vegetation=layers, rig=[rig], duration_s=20)
    for name, nearest_m in {"tall": 25, "low": 0}.items():
        x, y, _ = places_of(f"{name}: pine").T
        assert np.abs(y[np.abs(x) < 150]).min() == pytest.approx(nearest_m, abs=0.3)
    with ss.open_simulation() as simulation:
        x, y, z = simulation.rigs["drone"](np.array([0, 7, 19.0]))[:, :3, 3].T
    assert (
        x[0] == -150 and y == pytest.approx(-12) and z == pytest.approx(x / 10 + 34 + 6, abs=0.01)
    )


@pytest.mark.parametrize("name", ["longest", "South", "A7"])
def test_a_rig_follows_all_pieces_of_a_line_by_any_of_its_names(scene, tmp_path, name):
    tags = {"power": "line", "name": "South", "ref": "A7"}
    spans = [(200, 400), (200, 50), (550, 400)]
    segments = [("LineString", [(a, -100), (b, -100)], tags) for a, b in spans]
    build(
        tmp_path,
        *segments,
        rig=[ss.RigSettings(name="drone", follow_line=name, speed_m_s=10)],
        duration_s=60,
    )
    with ss.open_simulation() as simulation:
        assert simulation.rigs["drone"](np.array([0, 60.0]))[:, 0, 3] == pytest.approx([-250, 250])


def test_what_is_left_out_or_wrong_is_reported(scene, tmp_path):
    others = [("LineString", LINE[1], {"power": "cable"}), ("Point", (9, -9), {"power": "switch"})]
    with pytest.warns(ss.SensorscapeWarning, match="left out: 1 with cable, 1 with switch"):
        build(tmp_path, LINE, *others)
    build(tmp_path, LINE, power={"catenary_m": 200})
    x, _, z = places_of("Line A7").T
    assert z[np.abs(x) < 2].min() == pytest.approx(20.4 - 0.4 * 34, abs=0.3)
    with pytest.warns(ss.SensorscapeWarning, match="4 of 4 spans of wire touch the ground"):
        scene = build(tmp_path, LINE, power={"catenary_m": 200, "max_sag": 10})
    write_features(tmp_path / "lines.geojson", ("Point", (9300, -100), {}))
    with pytest.raises(RuntimeError, match=r"no mast on the ground. The nearest is 9,000 m"):
        bpy.ops.sensorscape.build_power_lines()
    assert power_line_counts(scene) == {"lines": 1, "masts": 2}
    with pytest.raises(ss.InputError, match="no power line 'A8'"):
        build(tmp_path, LINE, rig=[ss.RigSettings(name="drone", follow_line="A8")])


def test_jena_builds_all_its_lines_and_masts(scene, maps, tmp_path):
    path = maps / "jena_power" / "Stromleitungen.geojson"
    features = [feature["geometry"] for feature in json.loads(path.read_text("utf-8"))["features"]]
    to_map = pyproj.Transformer.from_crs(4326, 25832, always_xy=True)
    points = [f["coordinates"] for f in features if f["type"] == "Point"]
    corners = [c for f in features if f["type"] == "LineString" for c in f["coordinates"]]
    places = np.transpose(to_map.transform(*np.unique(points + corners, axis=0).T))
    (west, south), (east, north) = places.min(axis=0) - 500, places.max(axis=0) + 500
    rows, columns = np.indices((int(north - south) // 100, int(east - west) // 100))
    hills = (200 + 20 * np.sin(rows / 20) * np.cos(columns / 17)).astype(np.float32)
    ground = write_raster(tmp_path / "ground.tif", hills, 100, (west, north), "EPSG:25832")
    scenario = ss.Scenario(
        terrain=ss.TerrainSettings(elevation=ground), power_lines=ss.PowerLineSettings(map=path)
    )
    scene = ss.build_scene(scenario)

    assert len(points) == 412 and power_line_counts(scene) == {"lines": 40, "masts": len(places)}
    with ss.open_simulation() as simulation:
        feet = np.vstack([places_of("Towers"), places_of("Poles")])
        assert feet[:, 2] == pytest.approx(simulation.world.ground_height_m(feet[:, :2]), abs=0.01)
        built = feet[:, :2] + simulation.world.georeference.origin_m[:2]
    assert np.linalg.norm(places[:, None] - built, axis=2).min(axis=1).max() < 0.01
