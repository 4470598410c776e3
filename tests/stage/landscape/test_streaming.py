import dataclasses
import threading

import bpy
import numpy as np
import pytest

import sensorscape as s
from sensorscape import InputError
from sensorscape.sim.formats.png import decode_png
from sensorscape.stage.data import caches
from sensorscape.stage.landscape import following
from sensorscape.stage.vegetation.plant_objects import read_plants
from sensorscape.stage.vegetation.vegetation import plant_counts, scatter_plants

from support.blender import cube, glowing
from support.rasters import CORNER, UTM, write_features
from support.sites import site

pytestmark = pytest.mark.usefixtures("extension")

LIDAR = s.LidarSettings(name="top", rotation_deg=(0, 40, 0))
PASSES = ("color", "depth", "normal", "instance", "semantic")
CAMERA = s.CameraSettings(
    name="eye", size_px=(96, 64), rotation_deg=(0, 25, 0), passes=PASSES, renderer="preview"
)
PROVIDER = """
import threading
import numpy as np

threads = set()

class Provider:
    def heights_m(self, x, y):
        threads.add(threading.get_ident())
        return 0.1 * x

    def normals(self, x, y):
        return np.where(y[..., None] > 50, (1, 0, 1), (0, 0, 1))

    def probabilities(self, layer, x, y):
        return (x > 0) * 1.0 if layer == "east" else None
"""


def drone(*waypoints_m, **sensors):
    sensors = sensors or {"lidar": [LIDAR], "camera": [CAMERA]}
    waypoints_m = waypoints_m or [(-200, -100, 20), (200, 100, 20)]
    return s.RigSettings(
        name="rig", waypoints_m=waypoints_m, above_ground=True, speed_m_s=20, **sensors
    )


def samples(*indices, **changes):
    with s.open_simulation(backend="embree", **changes) as simulation:
        sensors = simulation.sensors.items()
        return {(path, n): sensor.sample(n) for n in indices for path, sensor in sensors}


def assert_equal(actual, expected):
    assert actual.keys() == expected.keys()
    for key, sample in actual.items():
        for name in sample:
            np.testing.assert_array_equal(sample[name], expected[key][name], f"{key} {name}")


def provided(tmp_path, text=PROVIDER, size_m=(4000, 4000), **keys):
    (tmp_path / "mine.py").write_text(text)
    terrain = s.TerrainSettings(provider=tmp_path / "mine.py", size_m=size_m, cell_size_m=2)
    return s.Scenario(terrain=terrain, duration_s=20, **keys)


def test_streamed_and_baked_recordings_are_equal_in_any_order_and_budget(tmp_path):
    scenario = s.Scenario(**site(tmp_path, streamed=True), rig=[drone()], duration_s=20)
    scene = s.build_scene(scenario)
    streamed = samples(0, 90, 199)
    assert all((one["instance"] >= 2**31).mean() > 0.03 for one in streamed.values())
    assert not plant_counts(scene)

    scene.sensorscape.streaming.memory_mb = 16
    assert_equal(samples(199, 0, 90), streamed)
    some = s.bake_plants(scene, [(-100, -50), (10, 10)])
    assert_equal(samples(0, 90, 199), streamed)
    assert 0 < some < s.bake_plants(scene) and s.bake_plants(scene) == 0
    (tmp_path / "cover.tif").rename(tmp_path / "gone.tif")
    scene.sensorscape.vegetation.clear()
    scatter_plants(scene)
    s.save_blend(tmp_path / "baked.blend")
    s.open_blend(tmp_path / "baked.blend")
    assert_equal(samples(0, 90, 199), streamed)


def test_a_lidar_sees_the_same_as_in_a_scene_built_whole_without_levels(tmp_path):
    rigs, keys = (
        [drone(lidar=[dataclasses.replace(LIDAR, ideal=True)])],
        site(tmp_path, streamed=True),
    )
    s.build_scene(s.Scenario(**keys, rig=rigs))
    (streamed,) = samples(70).values()
    keys = site(tmp_path)
    for number, layer in enumerate(keys["vegetation"]):
        model = dataclasses.replace(layer.models[0], levels=(), cull_m=None)
        keys["vegetation"][number] = dataclasses.replace(layer, models=[model])
    s.build_scene(s.Scenario(**keys, rig=rigs))
    (whole,) = samples(70).values()
    firings = (one["time"].astype(float) * 1e9 + one["ring"] for one in (streamed, whole))
    _, in_streamed, in_whole = np.intersect1d(*firings, return_indices=True)
    same = np.abs(streamed["range"][in_streamed] - whole["range"][in_whole]) < 1e-3
    for name in ("instance", "semantic"):
        same &= streamed[name][in_streamed] == whole[name][in_whole]
    assert same.sum() > 0.998 * max(len(streamed["range"]), len(whole["range"])) > 5000


def test_a_provider_gives_heights_normals_and_probabilities_also_in_the_background(tmp_path):
    shrubs = [s.PlantModel(asset="shrub", footprint_m=6)]
    layers = [s.VegetationLayer(name="east", slope_deg=(0, 30), models=shrubs)]
    rig = drone((-40, 0, 15), (900, 0, 15), lidar=[dataclasses.replace(LIDAR, ideal=True)])
    scene = s.build_scene(provided(tmp_path, vegetation=layers, rig=[rig]))
    threads_before = set(threading.enumerate())
    with s.open_simulation(backend="embree") as simulation:
        sweep, store = simulation["rig/top"].sample(0), simulation.world._landscape._landscape.store
        held = [simulation["rig/top"].sample(n) and store.nbytes for n in range(60, 460, 20)]
        background = set(threading.enumerate()) - threads_before
    points_m = sweep.xyz_world()[sweep["instance"] < 2**31]
    assert np.abs(points_m[:, 2] - 0.1 * points_m[:, 0]).max() < 1e-3
    assert max(held[10:]) < 1.5 * max(held[:10])
    assert background and not background & set(threading.enumerate())

    s.bake_plants(scene, [(-120, -120), (120, 120)])
    x, y, z = read_plants(*caches.find(scene, caches.BAKED)).positions_m.T
    assert len(x) == pytest.approx(120 * 170 / 36, rel=0.03)
    assert x.min() > 0 and y.max() <= 50 and np.abs(z - 0.1 * x).max() < 1e-4


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("0.1 * x", "0.1 * z", r"mine\.py, line 10: heights_m failed with NameError"),
        (
            "0.1 * x",
            "x[0]",
            "heights_m gave something else than an array of numbers with the shape",
        ),
        ("* 1.0", "* 80.0", "values from 0 to 1 for the layer 'east'"),
        ("(0, 0, 1)", "(0, 0, -1)", "finite vectors that point up"),
        ("class Provider", "class Provder", "no class 'Provider'.* Did you mean 'Provder'"),
        ("class Provider:", "class Provider", "loading it failed with SyntaxError"),
    ],
)
def test_a_faulty_provider_is_named_with_its_fault(tmp_path, old, new, cause):
    layers = [s.VegetationLayer(name="east", models=[s.PlantModel(asset="grass")])]
    with pytest.raises(InputError, match=cause):
        s.build_scene(provided(tmp_path, PROVIDER.replace(old, new), vegetation=layers))


def post_scene(tmp_path, scene, model, rig, **keys):
    """Flat ground, with posts of the user's own in two levels that differ in colour and size."""
    for name, size, color in (("Post", (1, 1, 40), (1, 0, 0)), ("Far", (3, 3, 20), (0, 0, 1))):
        glowing(cube(name, size=size), color).hide_render = True
    text = "class Provider:\n  def heights_m(self, x, y): return 0\n"
    text += "  def probabilities(self, layer, x, y): return " + keys.pop("where", "1")
    layers = [s.VegetationLayer(name="posts", models=[s.PlantModel(asset="Post", **model)])]
    s.apply_scenario(scene, provided(tmp_path, text, (700, 700), vegetation=layers, rig=[rig]))
    scene.view_settings.view_transform = "Standard"


@pytest.mark.filterwarnings("ignore:The back end .gpu. runs on")
@pytest.mark.parametrize("backend", ["embree", "cycles", "gpu"])
def test_colour_and_ground_truth_show_the_same_levels(tmp_path, scene, backend, request):
    if backend == "gpu":
        request.getfixturevalue("adapter")
    model = {"footprint_m": 20, "levels": [s.PlantLevel(from_m=50, asset="Far")], "cull_m": 80}
    camera = dataclasses.replace(
        CAMERA, renderer="cycles", samples=1, denoise=False, rotation_deg=(0, 0, 0)
    )
    level = dataclasses.replace(LIDAR, rotation_deg=(0, 0, 0), ideal=True)
    post_scene(
        tmp_path, scene, model, drone((-200, 0, 3), (200, 0, 3), camera=[camera], lidar=[level])
    )
    bpy.data.materials["Far"].sensorscape.class_name = "far"
    scene.cycles.filter_width, scene.cycles.max_bounces = 0.01, 0
    with s.open_simulation(backend=backend) as simulation:
        classes = simulation.world.classes
        for index in (0, 150):
            frame, sweep = (simulation[path].sample(index) for path in ("rig/eye", "rig/top"))
            for name, channel in (("posts", 0), ("far", 2)):
                is_drawn = frame["color"][..., channel] > 250
                assert is_drawn.sum() > 20
                assert np.mean(is_drawn != (frame["semantic"] == classes[name])) < 0.002
            assert frame["depth"][frame["instance"] >= 2**31].max() < 83
            assert classes["far"] not in sweep["semantic"]
            assert sweep["range"][sweep["semantic"] == classes["posts"]].max() > 90
    assert not [obj for obj in bpy.data.objects if obj.sensorscape.cache == caches.SENSED]


def test_plants_outside_the_view_cast_their_shadows_into_it(tmp_path, scene):
    down = dataclasses.replace(
        CAMERA, renderer="cycles", samples=1, denoise=False, rotation_deg=(0, 90, 0), far_m=30
    )
    rig = drone((140, 60, 10), camera=[down])
    post_scene(tmp_path, scene, {"footprint_m": 4, "scale": 2}, rig, where="(x > 110) & (x < 120)")
    scene.cycles.max_bounces = 0
    bpy.data.materials["Post"].node_tree.nodes["Emission"].inputs["Strength"].default_value = 0
    bpy.ops.object.light_add(type="SUN", rotation=(0, -1, 0))
    (shaded,) = samples(0).values()
    bpy.context.object.rotation_euler.y = 1
    (sunny,) = samples(0).values()
    assert (shaded["instance"] < 2**31).all()
    assert (sunny["color"].max(axis=2) > 5).all() and (shaded["color"].max(axis=2) < 5).mean() > 0.2


def test_a_plain_render_streams_for_its_camera_and_fades_through_the_bayer_matrix(tmp_path, scene):
    model = {
        "footprint_m": 120,
        "scale_variation": 0,
        "overlap": 0.4,
        "levels": [s.PlantLevel(from_m=100, asset="Far")],
    }
    post_scene(
        tmp_path,
        scene,
        model,
        drone(lidar=[]),
        where="(abs(x - 301) < 1) & (abs(y - 1) < 1) | (x > 240)",
    )
    bpy.data.objects["Far"].scale = bpy.data.objects["Post"].scale = (30, 30, 8)
    bpy.data.objects["Far"].scale.z = 7.9
    bpy.ops.object.camera_add()
    scene.camera, render = bpy.context.object, scene.render
    scene.camera.data.lens, render.resolution_x, render.resolution_y = 400, 32, 32
    render.engine, render.filepath = "CYCLES", str(tmp_path / "plain.png")
    render.image_settings.color_mode = "RGB"
    scene.cycles.samples, scene.cycles.filter_width, scene.cycles.use_denoising = 1, 0.01, False
    scene.cycles.max_bounces, scene.camera.location = 0, (300, 0, 500)
    bpy.ops.render.render()
    (holder,) = caches.find(scene, caches.STREAMED)
    place_m = read_plants(holder).positions_m[0]
    for height_m, far_share in ((70, 0), (90, 0.25), (100, 0.5), (130, 1)):
        scene.camera.location = (*place_m[:2], height_m)
        bpy.ops.render.render(write_still=True)
        pixels = decode_png((tmp_path / "plain.png").read_bytes()) > 250
        is_near, is_far = pixels[..., 0], pixels[..., 2]
        assert (is_near != is_far).all()
        assert (is_far.reshape(16, 2, 16, 2).mean(axis=(1, 3)) == far_share).all()


def follow(scene, *eye_m):
    while following.follow_viewport(scene, np.array(eye_m, float), np.array(eye_m, float)):
        threading.Event().wait(0.01)
    return following.problems.get(scene.name)


def test_the_viewport_gets_ground_and_plants_around_its_eye_and_sensors_do_not_care(tmp_path):
    streaming = s.StreamingSettings(viewport_reach_m=30)
    scene = s.build_scene(
        s.Scenario(**site(tmp_path, streamed=True), streaming=streaming, rig=[drone()])
    )
    before = samples(3)
    for x in (-200, 200):
        assert not follow(scene, x, 0, 30)
        finest = [p for p in caches.find(scene, caches.PATCH) if p.name.startswith("Ground 0")]
        assert any(abs(p.data.vertices[0].co.x - x) < 64 for p in finest)
        assert len(finest) < 50
        trees = read_plants(caches.find(scene, caches.STREAMED)[0])
        assert len(trees) and np.abs(trees.positions_m[:, 0] - x).max() < 210
    assert len(bpy.data.images) < len(caches.find(scene, caches.PATCH)) + 6
    assert_equal(samples(3), before)
    following.forget()


def test_opening_a_file_does_not_run_its_provider(tmp_path):
    s.build_scene(provided(tmp_path))
    s.save_blend(tmp_path / "a.blend")
    (tmp_path / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    following.providers_in_use.clear()
    assert "is not run without your consent" in follow(s.open_blend(tmp_path / "a.blend"), 0, 0, 9)
    assert not (tmp_path / "ran").exists()


def test_changed_settings_are_refused_until_they_are_built(tmp_path):
    scene = s.build_scene(s.Scenario(**site(tmp_path, streamed=True), rig=[drone()]))
    scene.sensorscape.seed += 1
    with (
        pytest.warns(s.SensorscapeWarning),
        pytest.raises(InputError, match="Press Scatter Plants"),
    ):
        samples(0)
    scene.sensorscape.terrain.streamed = False
    with pytest.warns(s.SensorscapeWarning), pytest.raises(InputError, match="Press Build Terrain"):
        samples(0)
    bpy.ops.sensorscape.build_terrain()
    bpy.ops.sensorscape.scatter_plants()
    assert (
        not caches.find(scene, caches.PATCH, caches.STREAMED) and plant_counts(scene)["trees"] > 500
    )
    assert all((one["instance"] >= 2**31).any() for one in samples(0).values())


def test_power_lines_stand_on_a_streamed_wms_and_clear_its_plants(tmp_path, server):
    west, north = CORNER
    server.layers["dtm"] = lambda x, y: np.float32([200 + 0.05 * (x - west)])
    url = f"{server.url}/?LAYERS=dtm&CRS={UTM}&BBOX={west},{north - 4000},{west + 4000},{north}"
    line = ("LineString", [(1700, -2000), (2000, -2000), (2300, -2000)], {"power": "line"})
    scenario = s.Scenario(
        terrain=s.TerrainSettings(elevation=f"{url}&WIDTH=4000&HEIGHT=4000", streamed=True),
        power_lines=s.PowerLineSettings(map=write_features(tmp_path / "line.geojson", line)),
        vegetation=[s.VegetationLayer(name="forest", models=[s.PlantModel(asset="pine")])],
    )
    s.build_scene(scenario)
    s.save_blend(tmp_path / "a.blend")
    scene = s.open_blend(tmp_path / "a.blend")
    assert s.read_scenario(scene).terrain.elevation == scenario.terrain.elevation
    masts = next(obj for obj in caches.find(scene, caches.POWER) if obj.modifiers)
    assert sorted(v.co.z for v in masts.data.vertices) == pytest.approx([-15, 0, 15], abs=0.5)
    bpy.ops.sensorscape.bake_plants(size_m=(200, 200))
    y = read_plants(*caches.find(scene, caches.BAKED)).positions_m[:, 1]
    assert 0 <= np.abs(y).min() - scenario.power_lines.tower_corridor_m / 2 < 1
