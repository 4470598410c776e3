"""Simulation zones are refused until they are baked, and their bakes travel with a packed scene."""

import shutil

import bpy
import pytest

from sensorscape import InputError, SensorscapeWarning, open_blend, pack, save_blend
from sensorscape.stage.data.checks import require_baked
from sensorscape.stage.data.nodes import add_node, new_geometry_tree

from support.blender import cube, look_down, snapshot_of


def rising_cube():
    """A simulation zone lifts it by 1 m in each frame."""
    tree, geometry = new_geometry_tree("Rise")
    start, end = (tree.nodes.new(f"GeometryNodeSimulation{side}") for side in ("Input", "Output"))
    start.pair_with_output(end)
    tree.links.new(geometry, start.inputs["Geometry"])
    step = {"Geometry": start.outputs["Geometry"], "Translation": (0, 0, 1)}
    tree.links.new(add_node(tree, "GeometryNodeTransform", step).outputs[0], end.inputs["Geometry"])
    add_node(tree, "NodeGroupOutput", {0: end.outputs["Geometry"]})
    modifier = cube().modifiers.new("Rise", "NODES")
    modifier.node_group = tree
    bpy.context.scene.frame_end = 30
    return modifier


def bake(modifier):
    bpy.ops.object.geometry_node_bake_single(
        session_uid=modifier.id_data.session_uid,
        modifier_name=modifier.name,
        bake_id=modifier.bakes[0].bake_id,
    )


def test_a_simulation_zone_is_refused_until_it_is_baked_even_in_an_unsaved_file(scene):
    modifier = rising_cube()
    with pytest.raises(InputError, match="'Rise' on 'Cube' are not baked"):
        require_baked(scene)
    bake(modifier)
    require_baked(scene)
    assert len(bpy.data.objects) == 1


@pytest.mark.parametrize("target", ["PACKED", "DISK"])
def test_a_baked_zone_is_followed_in_a_packed_scene(scene, tmp_path, target):
    modifier = rising_cube()
    modifier.bake_target = target
    save_blend(site := tmp_path / "home" / "site.blend")
    with pytest.raises(InputError, match="not baked"):
        require_baked(scene)
    bake(modifier)
    require_baked(scene)
    save_blend(site)
    packed = pack(site, tmp_path / "packed")
    shutil.rmtree(site.parent)
    require_baked(scene := open_blend(packed))
    assert look_down(snapshot_of(scene, 1.0), [(0, 0)])[0] == pytest.approx([25.5])
    assert [path.name for path in packed.parent.iterdir()] == [packed.name]


def test_packing_names_a_modifiers_cache_that_stays_behind(scene, tmp_path):
    cube().modifiers.new("Motion", "MESH_CACHE").filepath = "//motion.pc2"
    save_blend(tmp_path / "site.blend")
    with pytest.warns(SensorscapeWarning, match=r"motion\.pc2: a modifier's cache is not packed"):
        pack(tmp_path / "site.blend", tmp_path / "packed")
