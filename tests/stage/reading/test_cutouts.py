"""Rays pass where a material is clear. Cycles is the judge."""

import warnings

import bpy
import numpy as np
import pytest

from sensorscape import (
    CameraSettings,
    RigSettings,
    Scenario,
    SensorscapeWarning,
    apply_scenario,
    open_simulation,
)
from sensorscape.stage.data.nodes import add_node

from support.blender import (
    cube,
    glowing,
    leaf_material,
    look_down,
    snapshot_of,
    stored_triangles,
    world_of,
)

ALPHA = np.random.default_rng(0).choice([0.0, 1.0], (4, 5))


def card(material, at=(0, 0, 5)):
    bpy.ops.mesh.primitive_plane_add(size=2, location=at)
    bpy.context.object.data.materials.append(material)
    return bpy.context.object


def as_it_is(tree, shader, texture):
    pass


def mapped(tree, shader, texture):
    uv = add_node(tree, "ShaderNodeTexCoord").outputs["UV"]
    moves = {"Location": (0.3, -0.2, 0), "Rotation": (0, 0, 0.5), "Scale": (1.5, 0.8, 1)}
    moved = add_node(tree, "ShaderNodeMapping", {"Vector": uv, **moves})
    tree.links.new(moved.outputs[0], texture.inputs["Vector"])
    texture.extension = "MIRROR"


def clipped_as_gltf_does(tree, shader, texture):
    below = add_node(
        tree, "ShaderNodeMath", {0: texture.outputs["Alpha"], 1: 0.2}, operation="LESS_THAN"
    )
    kept = add_node(tree, "ShaderNodeMath", {0: 1, 1: below.outputs[0]}, operation="SUBTRACT")
    tree.links.new(kept.outputs[0], shader.inputs["Alpha"])


def inverted_in_a_group(tree, shader, texture):
    group = bpy.data.node_groups.new("Cut", "ShaderNodeTree")
    group.interface.new_socket("Hole", in_out="INPUT", socket_type="NodeSocketFloat")
    group.interface.new_socket("Shader", in_out="OUTPUT", socket_type="NodeSocketShader")
    kinds = ("NodeGroupInput", "ShaderNodeBsdfDiffuse", "ShaderNodeBsdfTransparent")
    inputs = {number: add_node(group, kind).outputs[0] for number, kind in enumerate(kinds)}
    add_node(
        group, "NodeGroupOutput", {0: add_node(group, "ShaderNodeMixShader", inputs).outputs[0]}
    )
    hole = add_node(tree, "NodeReroute", {0: texture.outputs["Alpha"]}).outputs[0]
    cut = add_node(tree, "ShaderNodeGroup", {0: hole}, node_tree=group)
    tree.links.new(cut.outputs[0], tree.get_output_node("ALL").inputs["Surface"])


def from_a_grey_picture(tree, shader, texture):
    texture.image.pixels[:] = np.dstack([ALPHA, ALPHA, ALPHA, 0 * ALPHA + 1]).ravel()
    texture.image.pack()
    tree.links.new(texture.outputs["Color"], shader.inputs["Alpha"])


@pytest.mark.parametrize(
    "rewire", [as_it_is, mapped, clipped_as_gltf_does, inverted_in_a_group, from_a_grey_picture]
)
def test_report_5_rays_stop_where_cycles_shows_more_leaf_than_wall(scene, rewire):
    material, shader, texture = leaf_material(ALPHA)
    rewire(material.node_tree, shader, texture)
    card(material)
    glowing(cube("Wall", (0, 0, -0.5), (9, 9, 1)), (1, 1, 1))
    scene.view_settings.view_transform, scene.cycles.use_adaptive_sampling = "Standard", False
    scene.cycles.filter_width = 0.01
    camera = CameraSettings(
        name="eye", size_px=(48, 48), fov_deg=22, rotation_deg=(0, 90, 0), samples=64, denoise=False
    )
    rig = RigSettings(name="rig", waypoints_m=[(0, 0, 10)], camera=[camera])
    apply_scenario(scene, Scenario(rig=[rig]))
    with open_simulation(scene) as simulation:
        frame = simulation["rig/eye"].sample(0)
    wall_share = (frame.color[..., 0] / 255) ** 2.2
    is_clear = np.abs(wall_share - 0.5) > 0.1
    assert 0.1 < np.mean(frame.depth < 7) < 0.9 and is_clear.mean() > 0.6
    expected_m = np.where(wall_share > 0.5, 10, 5)
    assert np.isclose(frame.depth, expected_m, atol=1e-3)[is_clear].mean() > 0.995


def test_only_the_slot_with_the_texture_is_cut_and_instances_share_it(scene):
    obj = cube(size=2)
    obj.data.materials.append(bpy.data.materials.new("Solid"))
    obj.data.materials.append(leaf_material([[0.0]])[0])
    next(face for face in obj.data.polygons if face.normal.z > 0.5).material_index = 1
    twin = obj.copy()
    twin.location.x = 5
    scene.collection.objects.link(twin)
    cube("Same shape", (10, 0, 0), size=2)
    snapshot = snapshot_of(scene)
    assert look_down(snapshot, [(0, 0), (5, 0), (10, 0)])[0] == pytest.approx([-1, -1, 1])
    assert stored_triangles(snapshot) == 24


def test_an_edit_to_a_material_is_seen(scene):
    material, shader, _ = leaf_material([[1.0]])
    card(material)
    with world_of(scene) as world:
        assert look_down(world.snapshot(0), [(0, 0)])[0] == pytest.approx([5])
        material.node_tree.links.remove(shader.inputs["Alpha"].links[0])
        shader.inputs["Alpha"].default_value = 0.2
        assert np.isnan(look_down(world.snapshot(0), [(0, 0)])[0]).all()


def test_a_procedural_cut_out_is_solid_with_one_warning_that_names_it(scene):
    material, shader, _ = leaf_material([[0.0]])
    noise = add_node(material.node_tree, "ShaderNodeTexNoise")
    material.node_tree.links.new(noise.outputs[0], shader.inputs["Alpha"])
    card(material), card(material, (5, 0, 5))
    with warnings.catch_warnings(record=True) as caught, world_of(scene) as world:
        warnings.simplefilter("always", SensorscapeWarning)
        heights_m = [look_down(world.snapshot(t), [(0, 0)])[0][0] for t in (0, 1)]
    (message,) = (str(w.message) for w in caught if w.category is SensorscapeWarning)
    assert "Material 'Leaf'" in message and "'Noise Texture'" in message
    assert heights_m == pytest.approx([5, 5])
