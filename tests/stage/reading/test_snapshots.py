"""The scene as it renders, with its instancing kept."""

import bmesh
import bpy
import numpy as np
import pytest
from mathutils import Matrix
from mathutils.bvhtree import BVHTree

from sensorscape import SensorscapeWarning, open_simulation
from sensorscape.stage.assets.built_in_plants import built_in_variants
from sensorscape.stage.data.nodes import add_node, empty_tree

from support.blender import (
    collection_of,
    cube,
    empty,
    glowing,
    instancer,
    key_linearly,
    look_down,
    snapshot_of,
    stored_triangles,
    world_of,
)


def collection_instance(collection, at):
    holder = empty("Holder", at)
    holder.instance_type, holder.instance_collection = "COLLECTION", collection
    return holder


def particles(asset, at, count=1):
    bpy.ops.mesh.primitive_plane_add(size=0.1, location=at)
    emitter = bpy.context.object
    emitter.modifiers.new("Particles", "PARTICLE_SYSTEM")
    settings = emitter.particle_systems[0].settings
    settings.type, settings.count, settings.hair_length = "HAIR", count, 1
    settings.render_type, settings.instance_object, settings.particle_size = "OBJECT", asset, 1
    return emitter


def test_report_1_an_array_of_three_gives_three_cubes_and_keeps_its_modifier(scene):
    obj = cube(at=(5, -2, 0))
    array = obj.modifiers.new("Array", "ARRAY")
    array.count, array.relative_offset_displace = 3, (0, 2, 0)
    with open_simulation(scene) as simulation:
        points_m = simulation.scan((0, 0, 0), ideal=True).xyz_world()
    assert set(np.round(points_m[:, 1] / 2)) == {-1, 0, 1}
    assert np.abs(points_m[:, 1] - 2 * np.round(points_m[:, 1] / 2)).max() < 0.5001
    assert [m.type for m in obj.modifiers] == ["ARRAY"] and len(obj.data.vertices) == 8


def test_report_2_duplicates_odd_shaders_and_bare_objects_all_return_points(scene):
    twin = cube("Bare", (5, 0, 0)).copy()
    twin.location = (-5, 0, 0)
    scene.collection.objects.link(twin)
    glowing(cube("Glowing", (0, 5, 0)), (1, 0, 0))
    mixed = bpy.data.materials.new("Mixed")
    tree = empty_tree(mixed)
    add_node(
        tree, "ShaderNodeOutputMaterial", {0: add_node(tree, "ShaderNodeMixShader").outputs[0]}
    )
    cube("Mixed", (0, -5, 0)).data.materials.append(mixed)
    cube("Empty slot", (4, 4, 0)).data.materials.append(None)
    nothing = bpy.data.materials.new("No nodes")
    empty_tree(nothing)
    cube("No nodes", (-4, -4, 0)).data.materials.append(nothing)

    names = scene.objects.keys()
    with open_simulation(scene) as simulation:
        sweep = simulation.scan((0, 0, 0))
        assert set(sweep.instance) == {simulation.world.object_id(name) for name in names}
        assert stored_triangles(simulation.world.snapshot(0)) == 12
    assert (sweep.intensity > 0).all()


@pytest.mark.parametrize(
    "place",
    [
        lambda asset: instancer("Nodes", asset, [(5, 0, 0)]),
        lambda asset: particles(asset, (5, 0, 0)),
        lambda asset: collection_instance(asset.users_collection[0], (5, 0, 0)),
    ],
    ids=["nodes", "particles", "collection"],
)
def test_report_3_every_kind_of_instance_blocks_a_ray(scene, place):
    asset = cube()
    collection_of("Assets", asset)
    place(asset)
    heights_m, _ = look_down(snapshot_of(scene), [(5.3, 0.3), (0, 0)])
    assert heights_m == pytest.approx([0.5, np.nan], abs=0.01, nan_ok=True)


def test_report_4_many_copies_of_a_tree_hold_its_triangles_once(scene):
    pine = built_in_variants("pine", "")[0]
    instancer("Forest", pine, np.random.default_rng(0).uniform(-800, 800, (100_000, 3)))
    snapshot = snapshot_of(scene)
    assert stored_triangles(snapshot) == len(pine.data.polygons)
    assert sum(len(batch.instance_ids) for batch in snapshot.batches) == 100_000


def blenders_own_tree():
    """Every instance that Blender itself lists, flattened."""
    flat = bmesh.new()
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        if instance.object.type == "MESH" and instance.show_self:
            mesh = instance.object.data.copy()
            mesh.transform(instance.matrix_world)
            flat.from_mesh(mesh)
    return BVHTree.FromBMesh(flat)


def test_a_tangle_of_nested_instances_matches_blenders_own_list(scene):
    brick, beam = cube("Brick", (1, 0, 0), (1, 2, 0.5)), cube("Beam", (0, 2, 1), (3, 0.4, 0.4))
    brick.rotation_euler = (0.3, 0.2, 0.9)
    beam.modifiers.new("Bevel", "BEVEL")
    parts = collection_of("Parts", brick, beam)
    parts.instance_offset = (0.5, 0.5, 0)
    row = instancer("Row", parts, [(0, 0, 0), (4, 1, 1)])
    rows = collection_of("Rows", row, collection_instance(parts, (-3, -3, 0)))
    instancer("Field", rows, [(-8, -8, 0), (6, -7, 2)]).rotation_euler.z = 0.4
    collection_instance(rows, (-7, 7, 0)).scale = (-1, 0.7, 1.5)
    particles(brick, (8, 8, 0), count=6).scale = (30, 30, 1)
    on_corners = cube("Corners", (0, 0, 0), 4)
    on_corners.instance_type = "VERTS"
    cube("Stud", size=0.2).parent = on_corners
    bpy.ops.curve.primitive_bezier_circle_add(radius=3, location=(0, 9, 3))
    bpy.context.object.data.bevel_depth = 0.5
    bpy.ops.object.text_add(radius=8, location=(-4, -3, 6))

    places_m = np.random.default_rng(0).uniform(-14, 14, (6000, 2))
    heights_m, _ = look_down(snapshot_of(scene), places_m)
    tree = blenders_own_tree()
    found = [tree.ray_cast((x, y, 50), (0, 0, -1))[0] for x, y in places_m]
    expected_m = np.array([point.z if point else np.nan for point in found])
    assert np.isfinite(expected_m).sum() > 600
    assert np.isclose(heights_m, expected_m, atol=1e-3, equal_nan=True).mean() > 0.999


def test_rays_see_what_a_render_sees_and_not_what_the_viewport_shows(scene):
    cube("Not rendered", (0, 0, 0)).hide_render = True
    cube("Not in the viewport", (3, 0, 0)).hide_viewport = True
    hidden = collection_of("Hidden", cube("In a hidden collection", (6, 0, 0)))
    scene.collection.children.link(hidden)
    hidden.hide_render = True
    array = cube("Array", (9, 0, 0)).modifiers.new("Array", "ARRAY")
    array.relative_offset_displace, array.show_viewport = (0, 0, 1), False
    heights_m, _ = look_down(snapshot_of(scene), [(0, 0), (3, 0), (6, 0), (9, 0)])
    assert heights_m == pytest.approx([np.nan, 0.5, np.nan, 1.5], nan_ok=True)


def test_what_cycles_hides_from_the_camera_is_hidden_from_rays(scene):
    hidden = collection_of("Hidden", cube())
    indirect = collection_of("Indirect", cube(at=(3, 0, 0)))
    hidden.hide_render = True
    collection_instance(hidden, (0, 0, 0))
    scene.collection.children.link(indirect)
    scene.view_layers[0].layer_collection.children["Indirect"].indirect_only = True
    key_linearly(cube("Blinking", (6, 0, 0)), "visible_camera", {1: False, 13: True, 25: False})
    with world_of(scene) as world:
        seen = [look_down(world.snapshot(t), [(0, 0), (3, 0), (6, 0)])[0] > 0 for t in (0, 0.6, 2)]
    assert np.array_equal(seen, [[0, 0, 0], [0, 0, 1], [0, 0, 0]])


def test_between_samples_only_what_changed_is_new(scene):
    instancer("Forest", built_in_variants("pine", "")[0], [(9, 9, 0), (20, 9, 0)])
    key_linearly(cube("Car"), "location", {1: (0, 0, 0), 25: (6, 0, 0)})
    with world_of(scene) as world:
        car, forest = world.snapshot(0).batches
        later = world.snapshot(0.51)
        assert later.batches[1] is forest and later.batches[0].mesh is car.mesh
        assert later.batches[0].world_from_mesh[0, 0, 3] == pytest.approx(3.06)
        assert car.animated and not forest.animated
        assert world.snapshot(2) is world.snapshot(3)


def test_a_deforming_mesh_is_read_anew_in_any_order(scene):
    obj = cube()
    obj.shape_key_add()
    tall = obj.shape_key_add()
    for point in tall.data:
        point.co.z *= 5
    key_linearly(tall, "value", {1: 0, 25: 1})
    with world_of(scene) as world:
        heights_m = [look_down(world.snapshot(t), [(0, 0)])[0][0] for t in (1, 0, 0.5)]
    assert heights_m == pytest.approx([2.5, 0.5, 1.5])


def test_an_animated_asset_moves_in_all_its_instances(scene):
    asset = cube()
    key_linearly(asset, "location", {1: (0, 0, 0), 25: (0, 0, 2)})
    collection_instance(collection_of("Lift", asset), (5, 0, 0))
    with world_of(scene) as world:
        heights_m = [look_down(world.snapshot(t), [(5, 0)])[0][0] for t in (0, 1)]
    assert heights_m == pytest.approx([0.5, 2.5])


def test_edits_between_samples_are_seen(scene):
    first = cube("First")
    with world_of(scene) as world:

        def heights():
            return look_down(world.snapshot(0), [(0, 0), (3, 0)])[0]

        assert heights() == pytest.approx([0.5, np.nan], nan_ok=True)
        first.data.transform(Matrix.Translation((0, 0, 1)))
        first.data.update()
        cube("Second", (3, 0, 0))
        assert heights() == pytest.approx([1.5, 0.5])
        bpy.data.objects.remove(first)
        assert heights() == pytest.approx([np.nan, 0.5], nan_ok=True)


def test_baked_physics_is_followed(scene):
    cube(at=(0, 0, 10))
    bpy.ops.rigidbody.object_add()
    bpy.ops.ptcache.bake_all()
    heights_m, _ = look_down(snapshot_of(scene, 1.0), [(0, 0)])
    assert heights_m[0] == pytest.approx(10.5 - 9.81 / 2, abs=0.15)


def test_a_scene_in_centimetres_gives_metres(scene):
    scene.unit_settings.scale_length = 0.01
    cube(at=(500, 0, 0), size=100)
    assert look_down(snapshot_of(scene), [(5, 0)])[0] == pytest.approx([0.5])


def test_hair_is_reported_as_unseen(scene):
    particles(None, (0, 0, 0)).particle_systems[0].settings.render_type = "PATH"
    with pytest.warns(SensorscapeWarning, match="'Plane' has hair"):
        snapshot_of(scene)
