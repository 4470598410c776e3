import json

import bpy
import numpy as np
import pytest

import sensorscape as ss
from sensorscape.stage.scenes.blend_files import new_blend

from support.blender import cube, snapshot_of
from support.collada import write_picture

TWO_GROUPS = """v 0 0 0\nv 2 0 0\nv 0 2 0\nv 10 0 5\nv 14 0 5\nv 10 2 5\nvt 0 0
g body\nusemtl paint\nf 1/1 2/1 3/1\ng wheel\nusemtl rubber\nf 4/1 5/1 6/1
"""


def write_crate(path):
    """Writes a box of 1 by 2 by 3 m that stands on the origin, and empties the scene."""
    cube("Crate", at=(0, 0, 1.5), size=(1, 2, 3))
    if path.suffix == ".obj":
        bpy.ops.wm.obj_export(filepath=str(path))
    else:
        kind = "GLB" if path.suffix == ".glb" else "GLTF_SEPARATE"
        bpy.ops.export_scene.gltf(filepath=str(path), export_format=kind)
    return new_blend()


def edit_gltf(path, change):
    change(document := json.loads(path.read_text()))
    path.write_text(json.dumps(document), "utf-8-sig")


def write_sdf(folder, *visuals):
    folder.mkdir(exist_ok=True)
    parts = "".join(
        f'<visual name="v{n}">{rest}<geometry><mesh>{mesh}</mesh></geometry></visual>'
        for n, (mesh, rest) in enumerate(visuals)
    )
    (folder / "model.sdf").write_text(f'<sdf><model name="m"><link>{parts}</link></model></sdf>')
    return folder


def shader_of(material):
    return next(node for node in material.node_tree.nodes if node.type == "BSDF_PRINCIPLED")


CRATE = np.array([[-0.5, -1, 0], [0.5, 1, 3]])


@pytest.mark.parametrize("suffix", ["glb", "obj"])
@pytest.mark.parametrize("system", ["METRIC", "NONE"])
def test_a_model_keeps_its_size_in_a_scene_of_centimetres(scene, tmp_path, suffix, system):
    scene = write_crate(path := tmp_path / f"a.{suffix}")
    scene.unit_settings.system, scene.unit_settings.scale_length = system, 0.01
    ss.import_model(path, position_m=(10, 0, 0))
    assert snapshot_of(scene).bounds_m() == pytest.approx(CRATE + np.array([10, 0, 0]), abs=1e-4)


def test_a_rigged_model_brings_only_its_mesh_and_leaves_the_user_in_their_scene(scene, tmp_path):
    crate = cube("Crate", at=(0, 0, 1.5), size=(1, 2, 3))
    bpy.ops.object.armature_add()
    crate.parent = crate.modifiers.new("Skin", "ARMATURE").object = bpy.context.object
    crate.vertex_groups.new(name="Bone").add(range(8), 1, "REPLACE")
    bpy.ops.export_scene.gltf(filepath=str(path := tmp_path / "a.glb"))
    scene = new_blend()
    scenes = {scene, bpy.data.scenes.new("A"), bpy.data.scenes.new("Z")}
    model = ss.ModelSettings(file=path)
    ss.apply_scenario(scene, ss.Scenario(model=[model, ss.ModelSettings(file=path, name="b")]))
    assert bpy.context.scene == scene and scenes <= set(bpy.data.scenes)
    assert [obj.type for obj in bpy.data.objects].count("ARMATURE") == 2
    assert [len(mesh.polygons) for mesh in bpy.data.meshes] == [12, 12]
    assert snapshot_of(scene).bounds_m() == pytest.approx(CRATE, abs=1e-4)


def test_only_the_default_scene_of_a_gltf_file_is_shown(scene, tmp_path):
    def add_hidden(document):
        document["nodes"] += [
            {"name": name, "mesh": 0, "translation": [9, 0, 0]} for name in ("other", "orphan")
        ]
        document |= {"scene": 1, "scenes": [{"name": "Other", "nodes": [1]}, {"nodes": [0]}]}

    scene = write_crate(path := tmp_path / "a.gltf")
    edit_gltf(path, add_hidden)
    with pytest.warns(ss.SensorscapeWarning, match="'other', 'orphan'"):
        ss.import_model(path)
    assert "Other" not in bpy.data.scenes
    assert snapshot_of(scene).bounds_m() == pytest.approx(CRATE, abs=1e-4)


def test_a_gltf_files_textures_are_found_or_named_and_left_out(scene, tmp_path):
    def add_textures(document):
        document["images"] = [{"uri": "C:\\art\\WOOD%201.png"}, {"uri": "lost.png"}]
        document["textures"] = [{"source": 0}, {"source": 1}]
        colour = {"baseColorTexture": {"index": 0}}
        document["materials"] = [{"pbrMetallicRoughness": colour, "normalTexture": {"index": 1}}]
        document["meshes"][0]["primitives"][0]["material"] = 0

    write_crate(path := tmp_path / "a.gltf")
    write_picture(tmp_path / "wood 1.png")
    edit_gltf(path, add_textures)
    with pytest.warns(ss.SensorscapeWarning, match="'lost.png', which is missing"):
        ss.import_model(path)
    assert [bool(image.packed_file) for image in bpy.data.images] == [True]


@pytest.mark.parametrize(
    "reference",
    ["model://car/materials/textures/red paint.png", "-s 2 2 1 -clamp on RED PAINT.png"],
)
def test_an_obj_files_textures_are_found_as_gazebo_finds_them(scene, tmp_path, reference):
    folder = write_sdf(tmp_path / "car", ("<uri>model://car/meshes/a.obj</uri>", ""))
    for name in ("meshes", "materials/textures"):
        (folder / name).mkdir(parents=True)
    write_picture(folder / "materials/textures/red paint.png", (255, 0, 0))
    as_on_windows = {"encoding": "utf-8-sig", "newline": "\r\n"}
    (folder / "meshes/a.obj").write_text(
        TWO_GROUPS.replace("v 14 ", "v 14,5 ") + "mtllib My Paints.MTL\n", **as_on_windows
    )
    (folder / "meshes/my paints.mtl").write_text(
        f"newmtl paint\n\tmap_Kd {reference}\nnewmtl rubber\nKd 0 0 1\n"
        "Tf 1.00 1.00 1.00\nmap_Kd lost.png",
        **as_on_windows,
    )
    with pytest.warns(ss.SensorscapeWarning, match="paints.mtl: names 'lost.png', which is miss"):
        ss.import_model(folder)
    paint, rubber = (
        shader_of(bpy.data.materials[name]).inputs["Base Color"] for name in ("paint", "rubber")
    )
    assert shader_of(bpy.data.materials["rubber"]).inputs["Transmission Weight"].default_value == 0
    picture = paint.links[0].from_node.image
    assert picture.packed_file and picture.pixels[:3] == (1, 0, 0)
    assert not rubber.links and rubber.default_value[:3] == (0, 0, 1)
    assert snapshot_of(scene).bounds_m() == pytest.approx(
        np.array([[0, 0, 0], [14.5, 2, 5]]), abs=1e-5
    )


def test_a_missing_material_library_is_named(scene, tmp_path):
    (tmp_path / "a.obj").write_text("mtllib b.mtl\n" + TWO_GROUPS)
    with pytest.warns(ss.SensorscapeWarning) as caught:
        ss.import_model(tmp_path / "a.obj")
    assert "'b.mtl'" in str(caught[0].message) and "'paint', 'rubber'" in str(caught[1].message)


@pytest.mark.parametrize("suffix", ["obj", "glb"])
def test_a_visual_chooses_and_restyles_a_part_of_any_mesh_file(scene, tmp_path, suffix):
    (tmp_path / "a.obj").write_text(TWO_GROUPS)
    (tmp_path / "a.mtl").write_text("newmtl paint\nnewmtl rubber\n")
    bpy.ops.wm.obj_import(filepath=str(tmp_path / "a.obj"), use_split_groups=True)
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "a.glb"))
    scene, mesh = new_blend(), f"<uri>a.{suffix}</uri><submesh><name>{{}}</name>{{}}</submesh>"
    write_sdf(
        tmp_path,
        (mesh.format("body", ""), "<material><diffuse>0 1 0 1</diffuse></material>"),
        (mesh.format("wheel", "<center>true</center>"), "<transparency>0.25</transparency>"),
        (mesh.format("wheels", ""), ""),
    )
    with pytest.warns(ss.SensorscapeWarning, match="no submesh 'wheels'.* mean 'wheel'"):
        ss.import_model(tmp_path)
    bounds_m = snapshot_of(scene).bounds_m()
    assert bounds_m == pytest.approx(np.array([[-2, -1, 0], [2, 2, 0]]), abs=1e-5)
    body, wheel = (shader_of(scene.objects[v].children[0].active_material) for v in ("v0", "v1"))
    assert body.inputs["Base Color"].default_value[:3] == (0, 1, 0)
    assert wheel.inputs["Alpha"].default_value == 0.75


@pytest.mark.parametrize("name", ["suv", "hatchback"])
def test_gazebos_cars_have_their_textures(scene, models, name):
    ss.import_model(models / "gazebo" / name)
    assert [bool(image.packed_file) for image in bpy.data.images] == [True, True]
