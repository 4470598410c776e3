"""Evaluating only what moves gives the hits that a full evaluation by Blender gives."""

from importlib import import_module

import bpy
import numpy as np
import pytest
from mathutils.bvhtree import BVHTree

import sensorscape as ss
from sensorscape.stage.data.nodes import add_node, new_geometry_tree

from support.blender import collection_of, cube, empty, instancer, key_linearly, look_down, world_of

LAST_FRAME = 13


def rising(obj):
    key_linearly(obj, "location", {1: obj.location[:], 25: (*obj.location[:2], 6)})
    return obj


def drive_height(obj, expression, target=None, path=""):
    driver = obj.driver_add("location", 2).driver
    driver.expression = expression
    if target:
        variable = driver.variables.new()
        variable.name, variable.targets[0].id_type = "x", target.id_type
        variable.targets[0].id, variable.targets[0].data_path = target, path


def with_nodes(obj, build):
    tree, geometry = new_geometry_tree(obj.name)
    add_node(tree, "NodeGroupOutput", {0: build(tree, geometry)})
    obj.modifiers.new("Nodes", "NODES").node_group = tree


def lifted(tree, geometry, offset):
    inputs = {"Geometry": geometry, "Offset": offset}
    return add_node(tree, "GeometryNodeSetPosition", inputs).outputs[0]


def keys(at):
    rising(cube(at=at))


def frame_driver(at):
    drive_height(cube(at=at), "frame / 5")


def scene_driver(at):
    drive_height(cube(at=at), "x / 5", bpy.context.scene, "frame_current")


def python_driver(at):
    drive_height(cube(at=at), "float(bpy.context.scene.frame_current) / 5")


def object_driver(at):
    drive_height(cube(at=at), "2 * x", rising(empty()), "location.z")


def constraint(at):
    target = rising(empty(at=at))
    target.hide_render = True
    cube().constraints.new("COPY_LOCATION").target = target


def grandparent(at):
    middle = empty()
    middle.parent = rising(empty(at=at))
    cube().parent = middle


def shape_key(at):
    obj = cube(at=at)
    obj.shape_key_add()
    tall = obj.shape_key_add()
    for point in tall.data:
        point.co.z *= 7
    key_linearly(tall, "value", {1: 0, 25: 1})


def armature(at):
    bones = bpy.data.objects.new("Bones", bpy.data.armatures.new("Bones"))
    bpy.context.scene.collection.objects.link(bones)
    bpy.context.view_layer.objects.active = bones
    bpy.ops.object.mode_set(mode="EDIT")
    bones.data.edit_bones.new("top").tail = (0, 0, 1)
    bpy.ops.object.mode_set(mode="OBJECT")
    key_linearly(bones.pose.bones["top"], "location", {1: (0, 0, 0), 25: (0, 4, 0)})
    obj = cube(at=at)
    obj.vertex_groups.new(name="top").add([1, 3, 5, 7], 1, "REPLACE")
    obj.modifiers.new("Bend", "ARMATURE").object = bones


def growing_array(at):
    array = cube(at=at).modifiers.new("Array", "ARRAY")
    array.relative_offset_displace = (0, 0, 1)
    key_linearly(array, "count", {1: 1, 25: 9})


def moving_cutter(at):
    cutter = rising(cube(at=(*at[:2], -0.9), size=(0.5, 0.5, 1)))
    cutter.hide_render = cutter.hide_viewport = True
    cube(at=at).modifiers.new("Union", "BOOLEAN").object = cutter
    bpy.context.object.modifiers[0].operation = "UNION"


def appearing(at):
    obj = cube(at=at)
    for path in ("hide_render", "hide_viewport"):
        key_linearly(obj, path, {1: True, 5: False, 10: True})


def appearing_deformer(at):
    shape_key(at)
    for path in ("hide_render", "hide_viewport"):
        key_linearly(bpy.context.object, path, {1: True, 2: False, 3: True, 6: False, 12: True})


def switched_modifier(at):
    array = cube(at=at).modifiers.new("Array", "ARRAY")
    array.relative_offset_displace = (0, 0, 1)
    for path in ("show_render", "show_viewport"):
        key_linearly(array, path, {1: False, 4: True, 9: False})


def nla_strip(at):
    animation = rising(cube(at=at)).animation_data
    animation.nla_tracks.new().strips.new("Rise", 1, animation.action)
    animation.action = None


def wave(at):
    bpy.ops.mesh.primitive_grid_add(size=1.9, location=at)
    bpy.context.object.modifiers.new("Wave", "WAVE").speed = 0.1


def falling_particles(at):
    bpy.ops.mesh.primitive_plane_add(size=0.5, location=(*at[:2], -3))
    emitter = bpy.context.object
    emitter.modifiers.new("Particles", "PARTICLE_SYSTEM")
    settings = emitter.particle_systems[0].settings
    settings.count, settings.frame_end, settings.normal_factor = 4, 6, 9
    settings.render_type, settings.particle_size = "OBJECT", 1
    settings.instance_object = cube("Drop", (0, -50, 0))


def hidden_mover(at):
    collection = collection_of("Hidden", rising(cube(at=at)))
    bpy.context.scene.collection.children.link(collection)
    collection.hide_render = collection.hide_viewport = True


def collection_member(at):
    holder = empty(at=at)
    holder.instance_type = "COLLECTION"
    holder.instance_collection = collection_of("Lift", rising(cube()))


def instanced_asset(at):
    instancer("Points", collection_of("Assets", rising(cube())), [at])


def vertex_instances(at):
    corners = rising(cube(at=at))
    corners.instance_type = "VERTS"
    cube(size=0.5).parent = corners


def metaballs(at):
    for x in (-0.4, 0.4):
        bpy.ops.object.metaball_add(radius=0.8, location=np.add(at, (x, 0, 0)))
        ball = bpy.context.object
        ball.data.resolution = ball.data.render_resolution = 0.2
    key_linearly(ball, "location", {1: ball.location[:], 25: (*at[:2], 1.5)})


def time_node(at):
    def build(tree, geometry):
        seconds = add_node(tree, "GeometryNodeInputSceneTime").outputs["Seconds"]
        return lifted(tree, geometry, seconds)

    with_nodes(cube(at=at), build)


def simulation_nodes(at):
    def build(tree, geometry):
        start, end = (tree.nodes.new(f"GeometryNodeSimulation{n}") for n in ("Input", "Output"))
        start.pair_with_output(end)
        tree.links.new(geometry, start.inputs["Geometry"])
        moved = lifted(tree, start.outputs["Geometry"], (0, 0, 0.2))
        tree.links.new(moved, end.inputs["Geometry"])
        return end.outputs["Geometry"]

    with_nodes(cube(at=at), build)
    bpy.context.object.modifiers[0].bake_target = "PACKED"
    bpy.ops.object.simulation_nodes_cache_bake(selected=True)


def rigid_body(at):
    cube(at=at)
    bpy.ops.rigidbody.object_add()


def cloth(at):
    bpy.ops.mesh.primitive_grid_add(size=1.5, location=at)
    bpy.context.object.modifiers.new("Cloth", "CLOTH").point_cache.frame_end = LAST_FRAME


def handler(at):
    name = cube(at=at).name

    def move(scene, *_):
        scene.objects[name].location.z = scene.frame_current % 4

    bpy.app.handlers.frame_change_pre.append(move)


CAUSES = [
    keys, frame_driver, scene_driver, python_driver, object_driver, constraint, grandparent,
    shape_key, armature, growing_array, moving_cutter, appearing, hidden_mover, collection_member,
    instanced_asset, vertex_instances, metaballs, time_node, simulation_nodes, rigid_body, cloth,
    appearing_deformer, switched_modifier, nla_strip, wave, falling_particles,
]  # fmt: skip


@pytest.fixture
def scene(scene):
    preferences = bpy.context.preferences.filepaths
    scene.frame_end, handlers = LAST_FRAME, list(bpy.app.handlers.frame_change_pre)
    allowed, preferences.use_scripts_auto_execute = preferences.use_scripts_auto_execute, True
    yield scene
    bpy.app.handlers.frame_change_pre[:] = handlers
    preferences.use_scripts_auto_execute = allowed


def build(causes):
    """Puts each cause of motion on a plot of its own, beside a row of still houses."""
    for number, cause in enumerate(causes):
        cause((4 * number, 0, 0))
    bpy.ops.ptcache.bake_all()
    house = cube("House", (0, 4, 0))
    for number in range(1, 3 * len(causes) + 3):
        twin = house.copy()
        twin.location.x = 1.3 * number
        bpy.context.scene.collection.objects.link(twin)


def full_evaluation(scene, frame, places):
    """Returns the heights in the viewport's graph, in which these scenes look as they render."""
    scene.frame_set(int(frame), subframe=frame % 1)
    flat = import_module("bmesh").new()  # which exists only once bpy is loaded
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        if instance.object.type == "MESH" and instance.show_self:
            mesh = instance.object.data.copy()
            mesh.transform(instance.matrix_world)
            flat.from_mesh(mesh)
    tree = BVHTree.FromBMesh(flat)
    points = (tree.ray_cast((x, y, 50), (0, 0, -1))[0] for x, y in places)
    return np.array([point.z if point else np.nan for point in points])


def places_over(causes, random):
    plots = np.repeat(4 * np.arange(len(causes)), 60)
    return np.column_stack([plots, np.tile([0] * 5 + [4], len(plots) // 6)]) + random.uniform(
        -0.9, 0.9, (len(plots), 2)
    )


def assert_same_heights(ours, theirs, causes, frame):
    is_same = np.isclose(ours, theirs, atol=2e-3, equal_nan=True).reshape(len(causes), -1)
    wrong = [cause.__name__ for cause, row in zip(causes, is_same, strict=True) if row.mean() < 1]
    assert not wrong, f"at frame {frame}"


@pytest.mark.parametrize("seed", range(6))
def test_any_mix_of_movers_in_any_order_of_time_matches_a_full_evaluation(scene, seed):
    random = np.random.default_rng(seed)
    causes = list(random.permutation(CAUSES))[: len(CAUSES) if seed < 4 else 8]
    causes += [handler] * (seed % 3 == 1)
    build(causes)
    places = places_over(causes, random)
    frames = random.permutation(np.arange(1, LAST_FRAME + 1))[:8].astype(float).tolist()
    expected = {frame: full_evaluation(scene, frame, places) for frame in frames}
    still = [c.__name__ for n, c in enumerate(causes) if never_changes(expected, n)]
    assert set(still) <= {"hidden_mover"}, "These causes would test nothing"
    scene.frame_set(1)
    with world_of(scene) as world:
        for frame in frames + frames[::-2]:
            heights, _ = look_down(world.snapshot((frame - 1) / 24), places)
            assert_same_heights(heights, expected[frame], causes, frame)


def never_changes(heights_by_frame, plot):
    rows = np.nan_to_num(
        [heights[60 * plot : 60 * plot + 60] for heights in heights_by_frame.values()]
    )
    return np.ptp(rows, axis=0).max() < 1e-3


def test_edits_between_samples_are_seen_and_may_start_or_end_a_motion(scene):
    causes, random = [keys, shape_key, grandparent, keys], np.random.default_rng(0)
    build(causes)
    places, objects = places_over(causes, random), bpy.data.objects
    edits = [
        lambda: setattr(objects["House.001"].location, "z", 1),
        lambda: setattr(objects["House.001"].location, "z", 2),
        lambda: rising(objects["House.001"]),
        lambda: rising(objects["House.003"]),
        lambda: setattr(objects["House.006"], "parent", objects["Empty"]),
        lambda: objects["Cube"].animation_data_clear(),
        lambda: objects.remove(objects["Cube.003"]),
        lambda: objects["House"].data.vertices[1].co.__setitem__(2, 3.0),
        lambda: (objects["House"].data.update(), rising(cube(at=(12, 0, 0)))),
        lambda: objects["House.003"].keyframe_insert("location", frame=7),
    ]
    with world_of(scene) as world:
        for number, edit in enumerate(edits):
            world.snapshot(0.25)
            edit()
            if number == 7:
                objects["House"].data.update_tag()
            for frame in (7, *random.uniform(1, LAST_FRAME, 2)):
                heights, _ = look_down(world.snapshot((frame - 1) / 24), places)
                expected = full_evaluation(scene, frame, places)
                assert_same_heights(heights, expected, causes, f"{frame}, after edit {number}")


def test_still_objects_are_neither_evaluated_nor_read_again(scene):
    build([keys, armature])
    graphs = []
    with world_of(scene) as world:
        first = world.snapshot(0)
        world.snapshot(0.1)
        engine = type(world._snapshots._whole)
        original = engine.at

        def note(evaluator, time_s):
            graphs.append(len(evaluator.copy.scene.objects))
            return original(evaluator, time_s)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(engine, "at", note)
            later = [world.snapshot(time_s) for time_s in (0.2, 0.3, 0.2, 0.1)]
    assert graphs == [3, 3], "Two movers and the camera, and each time only once"
    assert all(snapshot.still is first.still for snapshot in later)


def test_colour_renders_a_keyed_rig_and_movers_keep_their_graphs_side_by_side(scene):
    build([keys])
    rising(empty("Carrier", (-9, 0, 1)))
    camera = ss.CameraSettings(name="eye", size_px=(8, 6), samples=1, denoise=False)
    lidar = ss.LidarSettings(name="top", model="grid", beams=2, columns=16)
    rig = ss.RigSettings(name="rig", object="Carrier", camera=[camera], lidar=[lidar])
    ss.apply_scenario(scene, ss.Scenario(rig=[rig]))
    with ss.open_simulation(scene) as simulation:
        reader = simulation.world._snapshots

        def engines_after(index):
            simulation["rig/top"].sample(index), simulation["rig/eye"].sample(index)
            evaluators = reader._whole, reader._movers_only, simulation.world._animation._evaluator
            assert all(evaluator.has_graph for evaluator in evaluators)
            return [evaluator._engine for evaluator in evaluators]

        assert engines_after(0) == engines_after(1)


def test_a_fast_car_is_sheared_and_not_cut_into_steps(scene):
    build([])
    key_linearly(cube("Wall", size=(1, 400, 9)), "location", {1: (20.5, 0, 0), 25: (-9.5, 0, 0)})
    with ss.open_simulation(scene) as simulation:
        lidar = simulation.standing_lidar(ss.LidarSettings(name="l", ideal=True), np.eye(4))
        sweep = lidar.sample(2)
        sweep = sweep.select(sweep.instance == simulation.world.object_id("Wall"))
    assert np.ptp(sweep.time) > 0.04
    assert sweep.xyz[:, 0] == pytest.approx(20 - 30 * (0.2 + sweep.time), abs=1e-3)


def test_users_update_handlers_never_see_the_scene_that_watches_for_edits(scene):
    build([keys])
    seen = []
    bpy.app.handlers.depsgraph_update_post.append(note := lambda scene, *_: seen.append(scene.name))
    try:
        with world_of(scene) as world:
            for time_s in (0, 0.2, 0.4):
                world.snapshot(time_s)
        assert note in bpy.app.handlers.depsgraph_update_post
    finally:
        bpy.app.handlers.depsgraph_update_post.remove(note)
    assert set(seen) <= {scene.name}


def test_a_rigid_body_can_be_deleted_between_samples(scene):
    rigid_body((0, 0, 0)), rigid_body((4, 0, 0))
    bpy.ops.ptcache.bake_all()
    with world_of(scene) as world:
        assert len(world.snapshot(0.2).batches) == 2
        bpy.data.objects.remove(bpy.data.objects["Cube"])
        assert len(world.snapshot(0.2).batches) == 1


@pytest.mark.parametrize(("start", "slowed"), [(1, 1), (4, 1), (1, 2)])
def test_copies_of_the_scene_never_take_over_its_rigid_bodies(scene, start, slowed):
    """A copy that built a physics world would free bodies that other worlds still point to."""
    rigid_body((0, 0, 0))
    scene.rigidbody_world.point_cache.frame_start = start
    bpy.ops.ptcache.bake_all()
    scene.render.frame_map_new = 100 * slowed
    frames, places = range(1, LAST_FRAME), [(0, 0)]
    expected = [full_evaluation(scene, frame, places) for frame in frames]
    scene.frame_set(1)
    with world_of(scene) as world:
        heights = [look_down(world.snapshot((frame - 1) / 24), places)[0] for frame in frames]
        copies = [other for other in bpy.data.scenes if other != scene and other.rigidbody_world]
        assert copies
        for copy in copies:
            with pytest.raises(RuntimeError, match="not properly initialized"):
                copy.rigidbody_world.convex_sweep_test(scene.objects["Cube"], (0, 0, 9), (0, 0, 0))
    assert np.ptp(expected) > 0.1
    assert np.ravel(heights) == pytest.approx(np.ravel(expected), abs=1e-4)
