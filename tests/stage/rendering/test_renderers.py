"""What the back ends `cycles` and `eevee` see beyond a snapshot, and how they label it."""

import os
import sys

import bpy
import numpy as np
import pytest

from sensorscape import (
    CameraSettings,
    InputError,
    LidarSettings,
    RayTable,
    RigSettings,
    Scenario,
    SensorscapeWarning,
    SetupError,
    TimedPoses,
    apply_scenario,
    open_backend,
    open_recording,
    open_simulation,
    record,
)
from sensorscape.sim.geometry.poses import pose
from sensorscape.stage.data.nodes import add_node, empty_tree, new_matte_material
from sensorscape.stage.rendering.cycles_devices import gpu_names

from support import require
from support.blender import collection_of, cube, instancer, key_linearly, leaf_material
from support.commands import sensorscape, write_small_scenario


@pytest.fixture(params=["cycles", "eevee"])
def renderer(request):
    if request.param == "eevee":
        request.getfixturevalue("eevee")
    return request.param


def look_down_at(simulation, places, time_s=0.0):
    """The heights at (x, y) places, through rays that come straight down, and their hits."""
    origins_m = np.column_stack([places, np.full(len(places), 20.0)])
    rays = RayTable(np.tile([0.0, 0, -1], (len(places), 1)), origins_m)
    hits, _ = simulation.surroundings.trace(time_s, rays, TimedPoses.single(np.eye(4)), 0, 100)
    return 20 - hits.range_m, hits


def frame_from_above(scene, backend):
    """Its 40 × 40 pixels are 10 cm wide on the ground, with -y to the right and +x up."""
    camera = CameraSettings(
        name="eye",
        size_px=(40, 40),
        fov_deg=2 * np.degrees(np.arctan(0.1)),
        rotation_deg=(0, 90, 0),
        passes=("depth", "normal", "instance", "semantic"),
    )
    rig = RigSettings(name="rig", waypoints_m=[(0, 0, 20)], camera=[camera])
    if "rig" not in scene.objects:
        apply_scenario(scene, Scenario(rig=[rig]))
    with open_simulation(scene, backend=backend) as simulation:
        return simulation["rig/eye"].sample(0), simulation.world


def plane(material=None, at=(0, 0, 0), size=2):
    bpy.ops.mesh.primitive_plane_add(size=size, location=at)
    bpy.context.object.data.materials.append(material)
    return bpy.context.object


def lifting_material(height):
    """A material that displaces, and the socket of its height."""
    material, _ = new_matte_material("Lifted", (0.5, 0.5, 0.5))
    material.displacement_method, tree = "DISPLACEMENT", material.node_tree
    lift = add_node(tree, "ShaderNodeDisplacement", {"Height": height, "Midlevel": 0, "Scale": 1})
    tree.links.new(lift.outputs[0], tree.get_output_node("ALL").inputs["Displacement"])
    return material, lift.inputs["Height"]


def test_displaced_instances_are_met_where_they_render_with_their_own_ids(scene, renderer):
    material, _ = lifting_material(0.5)
    material.sensorscape.class_name = "rock"
    asset = plane(material, size=1)
    collection_of("Assets", asset)
    instancer("Rocks", asset, [(0, 1, 0), (0, -1, 0)])
    cube("Floor", (0, 0, -1), (9, 9, 1))
    with pytest.warns(SensorscapeWarning, match="'Lifted' displaces.*'cycles'"):
        flat, _ = frame_from_above(scene, "embree")
    frame, world = frame_from_above(scene, renderer)
    assert flat.depth[20, [10, 20, 30]] == pytest.approx([20, 20.5, 20])
    assert frame.depth[20, [10, 20, 30]] == pytest.approx([19.5, 20.5, 19.5], abs=0.01)
    assert len(set(frame.instance[20, [10, 20, 30]])) == 3
    assert np.array_equal(frame.instance[20, [10, 20, 30]], flat.instance[20, [10, 20, 30]])
    assert frame.semantic[20, 10] == world.classes["rock"]
    assert frame.normal[20, 10] == pytest.approx([0, 0, 1], abs=1e-3)


def test_a_procedural_cut_out_counts(scene, renderer):
    material, shader, _ = leaf_material([[1.0]])
    tree = material.node_tree
    place = add_node(tree, "ShaderNodeNewGeometry").outputs["Position"]
    x = add_node(tree, "ShaderNodeSeparateXYZ", {0: place}).outputs["X"]
    ahead = add_node(tree, "ShaderNodeMath", {0: x, 1: 0}, operation="GREATER_THAN")
    tree.links.new(ahead.outputs[0], shader.inputs["Alpha"])
    plane(material, (0, 0, 1), size=9)
    cube("Floor", (0, 0, -0.5), (9, 9, 1))
    frame, world = frame_from_above(scene, renderer)
    assert frame.depth[:20] == pytest.approx(19, abs=0.01)
    assert frame.depth[20:] == pytest.approx(20, abs=0.01)
    assert (frame.instance[:20] == world.object_id("Plane")).all()
    assert (frame.instance[20:] == world.object_id("Floor")).all()


def test_cycles_sees_hair_curves_with_their_objects_labels(scene):
    curves = bpy.data.hair_curves.new("Wire")
    curves.add_curves([4])
    curves.points.foreach_set("position", [c for x in (-3, -1, 1, 3) for c in (x, 0, 2)])
    curves.points.foreach_set("radius", [0.1] * 4)
    wire = bpy.data.objects.new("Wire", curves)
    wire.sensorscape.label.class_name = "wire"
    scene.collection.objects.link(wire)
    cube("Floor", (0, 0, -0.5), (9, 9, 1))
    with open_simulation(scene, backend="cycles") as simulation:
        heights_m, hits = look_down_at(simulation, [(0, 0.05), (0, 0.2)])
        assert hits.instance.tolist() == [*map(simulation.world.object_id, ("Wire", "Floor"))]
        assert hits.semantic[0] == simulation.world.classes["wire"]
    assert heights_m == pytest.approx([2, 0], abs=0.1)


def test_cycles_sees_particle_hair_though_its_emitter_is_hidden(scene):
    emitter = plane()
    emitter.modifiers.new("Fur", "PARTICLE_SYSTEM")
    fur = emitter.particle_systems[0].settings
    fur.type, fur.count, fur.hair_length, fur.radius_scale = "HAIR", 300, 1, 0.1
    emitter.show_instancer_for_render = False
    sideways = RayTable(np.array([[1.0, 0, 0]] * 2), np.array([[0, 0, 0.3], [0, 0, 1.5]]))
    with open_simulation(scene, backend="cycles") as simulation:
        poses = TimedPoses.single(pose((-5, 0, 0)))
        hits, _ = simulation.surroundings.trace(0, sideways, poses, 0, 100)
        assert hits.instance.tolist() == [simulation.world.object_id("Plane"), 0]
    assert 3.9 < hits.range_m[0] < 5


def test_cycles_stops_at_half_clear_surfaces_by_their_opacity_and_not_by_chance(scene):
    for height, alpha in ((3, 0.45), (2, 0.4), (1, 0.55)):
        material, _ = lifting_material(0.25)  # which Embree cannot stand in for
        tree, output = material.node_tree, material.node_tree.get_output_node("ALL")
        shader = add_node(tree, "ShaderNodeBsdfPrincipled", {"Alpha": alpha})
        tree.links.new(shader.outputs[0], output.inputs["Surface"])
        plane(material, (0, 0, height)).name = f"At {height}"
    cube("Floor", (0, 0, -0.5), (9, 9, 1))
    with open_simulation(scene, backend="cycles") as simulation:
        heights_m, hits = look_down_at(simulation, np.random.default_rng(0).random((500, 2)) - 0.5)
        assert np.mean(hits.instance == simulation.world.object_id("At 1")) > 0.99
    assert heights_m == pytest.approx(1.25, abs=1e-4)


def test_cycles_follows_an_animated_shader_in_a_scene_of_centimetres(scene):
    scene.unit_settings.scale_length = 0.01
    material, height = lifting_material(0)
    key_linearly(height, "default_value", {1: 0.0, 25: 100.0})
    plane(material, size=200)
    with open_simulation(scene, backend="cycles") as simulation:
        assert simulation.surroundings.is_animated
        heights_m = [look_down_at(simulation, [(0.9, 0)], t)[0][0] for t in (1, 0.25, 1)]
    assert heights_m == pytest.approx([1, 0.25, 1], abs=1e-4)


def test_cycles_never_answers_with_the_rays_of_an_earlier_call(scene):
    plane(lifting_material(0)[0], size=100).rotation_euler.y = -np.pi / 4
    places = np.random.default_rng(0).uniform(-9, 9, (20, 50, 2))
    with open_simulation(scene, backend="cycles") as simulation:
        heights_m = [look_down_at(simulation, some)[0] for some in places]
    assert heights_m == pytest.approx(places[..., 0], abs=1e-4)


def test_cycles_subdivides_adaptively_whatever_was_traced_before(scene):
    material, height = lifting_material(0)
    noise = add_node(material.node_tree, "ShaderNodeTexNoise", {"Scale": 20})
    material.node_tree.links.new(noise.outputs[0], height)
    obj = plane(material)
    modifier = obj.modifiers.new("Detail", "SUBSURF")
    if bpy.app.version < (5, 0):
        scene.cycles.feature_set, modifier = "EXPERIMENTAL", obj.cycles
    modifier.use_adaptive_subdivision = True
    down = RayTable(np.tile([0.0, 0, -1], (99, 1)), np.linspace((-0.5, 0, 0), (0.5, 0.1, 0), 99))
    with open_simulation(scene, backend="cycles") as simulation:
        eyes = (TimedPoses.single(pose((0, 0, z))) for z in (5, 90, 5))
        near, far, again = (simulation.surroundings.trace(0, down, eye, 0, 99)[0] for eye in eyes)
    assert np.array_equal(near.range_m, again.range_m) and (near.instance > 0).all()
    assert np.abs(np.diff(near.range_m)).mean() > 3 * np.abs(np.diff(far.range_m)).mean()


def test_reports_17_and_18_ids_survive_sky_exposure_fog_holdouts_and_saving(
    scene, renderer, tmp_path
):
    for name, y, number in (("Left", 1, 70_000), ("Right", -1, 2**30 - 1)):
        label = cube(name, (0, y, 0)).sensorscape.label
        label.use_id, label.id = True, number
    scene.objects["Right"].is_holdout = True
    fog = bpy.data.materials.new("Fog")
    scatter = add_node(empty_tree(fog), "ShaderNodeVolumeScatter", {"Density": 50})
    add_node(fog.node_tree, "ShaderNodeOutputMaterial", {"Volume": scatter.outputs[0]})
    cube("Fog", (0, 1, 5), (9, 3, 1)).data.materials.append(fog)
    scene.world = bpy.data.worlds.new("Sky")
    sky = add_node(empty_tree(scene.world), "ShaderNodeTexNoise").outputs["Color"]
    add_node(scene.world.node_tree, "ShaderNodeOutputWorld", {0: sky})
    scene.view_settings.exposure, scene.view_settings.view_transform = 3, "Filmic"

    expected, _ = frame_from_above(scene, "embree")
    with open_simulation(scene, backend=renderer, duration_s=0.1) as simulation:
        record(simulation, tmp_path / "out")
    recording = open_recording(tmp_path / "out")
    assert np.unique(expected.instance).tolist() == [0, 70_000, 2**30 - 1]
    assert np.array_equal(recording["rig/eye"][0].instance, expected.instance)
    assert recording.manifest["backend"] == renderer
    assert renderer.title() in recording.manifest["device"]


def test_a_moving_eevee_lidar_puts_no_point_between_a_post_and_its_wall(scene, eevee):
    cube("Post", (2.1, 0, 0), (0.2, 0.2, 9))
    cube("Wall", (10.5, 0, 0), (1, 40, 40))
    yaw = np.radians(np.linspace(-12, 12, 2000))
    rays = RayTable(np.column_stack([np.cos(yaw), np.sin(yaw), 0 * yaw]), None, np.arange(2000))
    poses = TimedPoses(yaw, np.array([pose((0, y, 0)) for y in np.linspace(-0.04, 0.04, 2000)]))
    ranges_m = {}
    for name in ("eevee", "embree"):
        with open_simulation(scene, backend=name) as simulation:
            ranges_m[name] = simulation.surroundings.trace(0, rays, poses, 0.4, 100)[0].range_m
    x_m = ranges_m["eevee"] * np.cos(yaw)
    assert not ((x_m > 2.21) & (x_m < 9.99)).any()
    assert np.isclose(ranges_m["eevee"], ranges_m["embree"], rtol=1e-3).mean() > 0.95


def test_a_simulation_leaves_the_file_as_it_was(scene):
    cube()
    kinds = ("scenes", "objects", "materials", "images", "worlds", "cameras", "meshes")

    def names():
        return [set(getattr(bpy.data, kind).keys()) - {"Render Result"} for kind in kinds]

    before, engine = names(), scene.render.engine
    with open_simulation(scene, backend="cycles") as simulation:
        assert look_down_at(simulation, [(0, 0)])[0] == pytest.approx([0.5])
    hovering = RigSettings(
        name="rig", waypoints_m=[(0, 0, 1)], above_ground=True, lidar=[LidarSettings(name="top")]
    )
    with pytest.raises(InputError), open_simulation(scene, backend="cycles", rig=[hovering]):
        pass
    assert names() == before and scene.render.engine == engine


def test_report_36_a_missing_device_is_an_error(scene):
    kind = next((kind for kind in ("optix", "metal") if not gpu_names(kind)), None)
    require(kind, "needs a machine that lacks one kind of GPU")
    with (
        pytest.raises(SetupError, match=kind),
        open_simulation(scene, backend="cycles", cycles_device=kind),
    ):
        pass


def test_a_renderer_needs_a_scene():
    with pytest.raises(InputError, match="open_simulation"):
        open_backend("cycles")


def test_report_20_without_egl_eevee_is_refused_with_the_remedy(tmp_path):
    require(sys.platform == "linux", "needs Linux")
    no_driver = os.environ | {"__EGL_VENDOR_LIBRARY_FILENAMES": str(tmp_path / "none.json")}
    arguments = ("--backend", "eevee", "--out", tmp_path / "out")
    result = sensorscape("run", write_small_scenario(tmp_path), *arguments, env=no_driver)
    assert result.returncode == 1 and not (tmp_path / "out").exists()
    assert "libegl1" in result.stderr and "Traceback" not in result.stderr
