import warnings
from urllib.parse import unquote

import bpy
import numpy as np
import pytest
from lxml import etree

import sensorscape as ss
from sensorscape.sim.geometry.bounds import bounds_of
from sensorscape.sim.mesh import solids
from sensorscape.sim.mesh.stl import binary_stl
from sensorscape.stage.data.meshes import read_attribute, write_attribute
from sensorscape.stage.farm.inputs import input_parts
from sensorscape.stage.scenes.blend_files import new_blend

from support.blender import cube, empty, snapshot_of
from support.collada import (
    INSTANCE,
    by_assimp,
    by_pycollada,
    hill,
    listed_files,
    write_dae,
    write_picture,
)


def corners_in(scene):
    """All triangles, in the world."""
    bpy.context.view_layer.update()
    parts = []
    for obj in (obj for obj in scene.objects if obj.type == "MESH"):
        points = read_attribute(obj.data, "position") @ np.array(obj.matrix_world)[:3, :3].T
        corners = np.array([face.vertices for face in obj.data.loop_triangles], int).reshape(-1, 3)
        parts.append((points + obj.matrix_world.translation[:])[corners])
    return np.concatenate(parts)


def check_schema(collada, path):
    from collada.schema import ColladaValidator

    assert ColladaValidator().validate(etree.parse(path)), path


def test_every_real_file_is_imported_and_exported_for_outside_readers(
    scene, models, collada, tmp_path
):
    for name, expected in listed_files(models).items():
        scene = new_blend()
        out = tmp_path / f"{expected['triangles']}.dae"
        bounds = np.array(expected["bbox_m_zup"])
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*(which is missing|has animation)")
            ss.import_model(models / name)
        corners = corners_in(scene)
        assert len(corners) == expected["triangles"], name
        assert bounds_of(corners) == pytest.approx(bounds, abs=2e-5), name
        assert not any(mesh.validate() for mesh in bpy.data.meshes), name

        assert ss.export_dae(out) == expected["triangles"]
        check_schema(collada, out)
        corners, textures = by_assimp(out)
        assert len(corners) == expected["triangles"], name
        # assimp takes a transform for none if it is within a centimetre of that.
        assert bounds_of(corners) == pytest.approx(bounds, abs=1e-3), name
        assert bool(textures) == any(texture["file"] for texture in expected["textures"]), name
        assert all((tmp_path / unquote(texture)).is_file() for texture in textures)
        assert by_pycollada(collada, out) == (expected["triangles"], len(bpy.data.images)), name


def test_centimetres_with_y_up_come_in_right_and_go_out_as_metres_with_z_up(
    scene, tmp_path, collada
):
    """Also in a scene of millimetres, and without the operators that Blender 5 removed."""
    scene.unit_settings.scale_length = 0.001
    picture = write_picture(tmp_path / "a b.png")
    source = write_dae(tmp_path / "a.dae", up="Y_UP", unit=0.01, image="a%20b.png", **hill())
    bpy.ops.sensorscape.import_model(directory=str(tmp_path), files=[{"name": "a.dae"}])
    bounds_m = np.array(ss.model_facts(source)["bounds_m"])
    assert bounds_m[1, 2] == 0.01 and bounds_of(corners_in(scene)) == pytest.approx(
        1000 * bounds_m, abs=1e-5
    )
    cube("Not selected")
    bpy.ops.sensorscape.select(name="a")
    bpy.data.objects["n"].name = "1 <arm> & ö"
    bpy.ops.sensorscape.export_dae(filepath=str(out := tmp_path / "out/b.dae"), selected_only=True)
    check_schema(collada, out)
    facts = ss.model_facts(out)
    assert (facts["version"], facts["up_axis"], facts["unit_m"], facts["triangles"]) == (
        "1.4.1",
        "z",
        1,
        200,
    )
    assert np.array(facts["bounds_m"]) == pytest.approx(bounds_m, abs=1e-8)
    assert [(out.parent / "b_textures/a_b.png").read_bytes()] == [picture.read_bytes()]


def test_a_sheared_instance_keeps_its_shape_and_shares_its_mesh(scene, tmp_path):
    nodes = f"<node><skew>45 0 1 0 1 0 0</skew>{INSTANCE}</node><node>{INSTANCE}</node>"
    ss.import_model(write_dae(tmp_path / "a.dae", nodes=nodes))
    assert (
        corners_in(scene).max(axis=(0, 1)) == pytest.approx([3, 1, 0]) and len(bpy.data.meshes) == 1
    )


def test_a_gazebo_model_is_assembled_as_the_reader_sees_it(scene, models):
    top, facts = ss.import_model(models / "gazebo/pr2"), ss.model_facts(models / "gazebo/pr2")
    assert top.name == "pr2" and "head_tilt_link" in {child.name for child in top.children}
    snapshot = snapshot_of(scene)
    assert snapshot.bounds_m() == pytest.approx(np.array(facts["bounds_m"]), abs=0.03)
    assert len(corners_in(scene)) == facts["triangles"]
    assert (
        len({number for batch in snapshot.batches for number in batch.instance_ids.tolist()}) == 1
    )


def test_a_gazebo_tree_is_a_plant_with_cut_out_needles(scene, models):
    cube("Yard", at=(0, 0, -0.5), size=(24, 24, 1))
    tree = ss.PlantModel(
        asset="fir", file=models / "gazebo/pine_tree", footprint_m=6, scale_variation=0
    )
    ss.apply_scenario(
        scene,
        ss.Scenario(ground="Yard", vegetation=[ss.VegetationLayer(name="wood", models=[tree])]),
    )
    snapshot = snapshot_of(scene)
    assert any(mesh.cutouts for mesh in snapshot.meshes)
    assert snapshot.bounds_m()[1, 2] == pytest.approx(
        ss.model_facts(tree.file[0])["bounds_m"][1][2], abs=0.01
    )


@pytest.mark.parametrize("suffix", ["stl", "obj", "glb", "dae"])
def test_a_model_of_any_format_stands_where_the_scenario_says(scene, tmp_path, suffix):
    cube("Crate", at=(0, 0, 1.5), size=(1, 2, 3))
    writers = {
        "stl": lambda path: path.write_bytes(
            binary_stl(solids.box(np.array([1, 2, 3])).corners + np.array([0, 0, 1.5]))
        ),
        "obj": lambda path: bpy.ops.wm.obj_export(filepath=str(path)),
        "glb": lambda path: bpy.ops.export_scene.gltf(filepath=str(path)),
        "dae": ss.export_dae,
    }
    writers[suffix](path := tmp_path / f"crate.{suffix}")
    model = ss.ModelSettings(
        file=path,
        position_m=(10, 0, 0),
        rotation_deg=(0, 0, 90),
        scale=2,
        class_name="crate",
        id=77,
    )
    scene = ss.build_scene(ss.Scenario(model=[model]))
    assert bounds_of(corners_in(scene)) == pytest.approx(
        np.array([[8, -1, 0], [12, 1, 6]]), abs=1e-5
    )
    with ss.open_simulation() as simulation:
        sweep = simulation.scan((0, 0, 2), ideal=True)
        assert set(sweep.instance) == {77} and set(sweep.semantic) == {
            simulation.world.classes["crate"]
        }
    assert ss.read_scenario(scene).model == (ss.ModelSettings(**vars(model) | {"name": "crate"}),)


def test_a_model_follows_its_waypoints_and_can_carry_a_rig(scene, tmp_path):
    cube("Yard", at=(0, 0, 4.5), size=(100, 100, 1))
    path = {"waypoints_m": [(0, 0, 0.1), (0, 40, 0.1)], "speed_m_s": 4, "above_ground": True}
    model = ss.ModelSettings(file=write_dae(tmp_path / "a.dae"), name="cart", **path)
    rig = ss.RigSettings(name="on it", object="cart")
    ss.apply_scenario(scene, ss.Scenario(ground="Yard", model=[model], rig=[rig], duration_s=1))
    with ss.open_simulation(duration_s=6) as simulation:
        (batch,) = (
            batch
            for batch in simulation.world.snapshot(5.0).batches
            if len(batch.mesh.triangles) == 2
        )
        assert batch.world_from_mesh[0] @ (2, 0, 0, 1) == pytest.approx([0, 22, 5.1], abs=1e-3)
        assert simulation.rigs["on it"](np.array([5.0]))[0, :3, 3] == pytest.approx(
            [0, 20, 5.1], abs=1e-3
        )


def test_a_recording_notices_a_changed_texture_and_a_saved_scene_needs_no_file(tmp_path):
    write_picture(tmp_path / "a.png")
    write_dae(tmp_path / "a.dae", image="a.png", **hill())
    (tmp_path / "s.toml").write_text('[[model]]\nfile = "a.dae"')
    digests = []
    for color in ((9, 9, 9), (9, 9, 9), (0, 99, 0)):
        write_picture(tmp_path / "a.png", color)
        digests.append(
            input_parts(ss.build_scene(tmp_path / "s.toml"), tmp_path / "s.toml", {}, None)
        )
    assert digests[0] == digests[1] != digests[2]
    ss.save_blend(tmp_path / "s.blend")
    for name in ("a.png", "a.dae"):
        (tmp_path / name).unlink()
    assert len(snapshot_of(ss.open_blend(tmp_path / "s.blend")).batches) == 1
    assert bpy.data.images["a.png"].pixels[1] == pytest.approx(99 / 255)


def test_simplifying_keeps_uv_maps_groups_attributes_and_other_users(scene, tmp_path):
    ss.import_model(write_dae(tmp_path / "a.dae", **hill(20)))
    obj = bpy.data.objects["n"]
    other, x = obj.copy(), read_attribute(obj.data, "position")[:, 0]
    other.parent = None
    write_attribute(obj.data, "east", x)
    obj.vertex_groups.new(name="Arm").add(np.flatnonzero(x > 0.5).tolist(), 0.75, "REPLACE")
    bpy.data.objects["a"].select_set(True)
    bpy.ops.sensorscape.simplify(triangles=200)
    assert len(obj.data.polygons) in (199, 200) and len(other.data.polygons) == 800
    points = read_attribute(obj.data, "position")
    corners = read_attribute(obj.data, ".corner_vert")
    assert read_attribute(obj.data, "UVMap") == pytest.approx(points[corners, :2], abs=0.005)
    east = read_attribute(obj.data, "east")
    assert east == pytest.approx(points[:, 0], abs=0.03)
    assert [sum(entry.weight for entry in v.groups) for v in obj.data.vertices] == list(
        0.75 * (east > 0.5)
    )
    assert obj.vertex_groups.keys() == ["Arm"] and obj.data.materials[0].name == "paint"


def test_simplifying_keeps_the_order_of_uv_maps_loose_edges_and_plain_smoothness(scene):
    bpy.ops.mesh.primitive_uv_sphere_add()
    obj = bpy.context.object
    obj.data.uv_layers.new(name="light").active_render = True
    obj.data.shade_smooth()
    obj.data.edges.add(1)
    obj.data.edges[-1].vertices, obj.data["mine"] = (0, 300), 7
    assert ss.simplify_objects(obj, ss.SimplifySettings(ratio=0.2)) == (960, 192)
    mesh = obj.data
    assert [(layer.name, layer.active_render) for layer in mesh.uv_layers] == [
        ("UVMap", False),
        ("light", True),
    ]
    assert sum(edge.is_loose for edge in mesh.edges) == 1 and mesh["mine"] == 7
    assert mesh.normals_domain == "POINT"


def test_a_bad_file_leaves_the_scene_as_it_was(scene, tmp_path):
    (tmp_path / "a.glb").write_text("not a model")
    for name in ("a.glb", "b.dae", "c.fbx"):
        with pytest.raises(ss.InputError, match=name):
            ss.import_model(tmp_path / name)
    assert not (bpy.data.objects or bpy.data.collections)
    with pytest.raises(ss.InputError, match="no visible mesh"):
        ss.export_dae(tmp_path / "out.dae")


def test_many_models_read_the_ground_once_and_keep_their_own_materials(
    scene, tmp_path, monkeypatch
):
    from sensorscape.stage.terrain import ground

    reads, read_ground = [], ground.scene_ground
    monkeypatch.setattr(ground, "scene_ground", lambda scene: reads.append(1) or read_ground(scene))
    bpy.ops.mesh.primitive_plane_add(size=50, location=(0, 0, 3))
    write_dae(path := tmp_path / "a.dae")
    models = [
        ss.ModelSettings(file=(str(path),), name=f"m{x}", position_m=(x, 0, 1), above_ground=True)
        for x in range(4)
    ]
    ss.apply_scenario(scene, ss.Scenario(ground="Plane", model=models))
    tops = [scene.objects[model.name] for model in models]
    assert [top.location.z for top in tops] == pytest.approx([4] * 4) and len(reads) == 1
    assert len({top.children[0].active_material for top in tops}) == 4

    before = set(bpy.data.objects), set(bpy.data.materials), set(bpy.data.collections)
    with pytest.raises(ss.InputError, match="already has an object 'm2'"):
        ss.import_model(path, scene, name="m2")
    assert before == (set(bpy.data.objects), set(bpy.data.materials), set(bpy.data.collections))


def test_an_export_nests_its_nodes_as_the_objects_are(scene, tmp_path, collada):
    robot, tool = empty("robot"), empty("tool")
    arm, hidden, hand = cube("arm", at=(2, 0, 0)), cube("hidden"), cube("hand", at=(0, 0, 3))
    arm.parent, hidden.parent, hand.parent, tool.parent = robot, arm, hidden, hand
    robot.location, robot.rotation_euler.z, robot.scale = (0, 0, 5), 1, (1, 2, 3)
    hidden.hide_viewport, hand.rotation_euler.x, scene.unit_settings.scale_length = True, 1, 0.5
    out = tmp_path / "a.dae"
    assert ss.export_dae(out) == 24
    check_schema(collada, out)
    (deepest,) = etree.parse(out).iterfind(".//{*}node[@name='tool']")
    path = [node.get("name") for node in deepest.iterancestors("{*}node")]
    assert path == ["hand", "hidden", "arm", "robot"]
    scene.collection.objects.unlink(hidden)
    expected = 0.5 * bounds_of(corners_in(scene))
    assert bounds_of(by_assimp(out)[0]) == pytest.approx(expected, abs=1e-4)

    ss.export_dae(out, hand)
    assert [node.get("name") for node in etree.parse(out).iter("{*}node")] == ["hand", "tool"]
    (low, high), middle = ss.model_facts(out)["bounds_m"], hand.matrix_world.translation[:]
    assert np.add(low, high) == pytest.approx(middle, abs=1e-4)


def test_a_child_of_a_flattened_object_is_exported_beside_it(scene, tmp_path):
    cube("child").parent = sheet = cube("sheet", at=(0, 0, 4))
    sheet.scale.z = 0
    with pytest.warns(ss.SensorscapeWarning, match="'sheet' is scaled flat"):
        assert ss.export_dae(tmp_path / "a.dae") == 24
    bounds_m = np.array(ss.model_facts(tmp_path / "a.dae")["bounds_m"])
    assert bounds_m == pytest.approx(bounds_of(corners_in(scene)))
