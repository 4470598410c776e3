"""What materials carry into a snapshot for lidars that have a wavelength."""

from contextlib import contextmanager

import bpy
import numpy as np
import pytest

import sensorscape as ss
from sensorscape.sim.geometry.colors import srgb_to_linear
from sensorscape.stage.data.nodes import add_node, empty_tree, new_matte_material, node_output

from support import ROOT
from support.blender import (
    collection_of,
    cube,
    instancer,
    key_linearly,
    leaf_material,
    world_of,
)
from support.rasters import write_raster

pytestmark = pytest.mark.filterwarnings("ignore:.*has no CRS")


def surfaces_of(scene):
    with world_of(scene) as world:
        world.read_textures()
        return {material.name: material.surface for material in world.snapshot(0).materials[1:]}


@pytest.mark.parametrize("source", ["scenario.toml", "site.blend"])
def test_built_in_materials_have_their_surfaces_also_in_old_files(scene, source):
    load = ss.open_blend if source.endswith(".blend") else ss.build_scene
    scene = load(ROOT / "tests" / "stored" / "0.1" / source)
    cube().data.materials.append(new_matte_material("Pine bark", (0.1, 0.1, 0.1))[0])
    built_in = {"Terrain": "soil", "Shrub bark": "bark", "Shrub leaves": "leaves"}
    assert surfaces_of(scene) == built_in | {"Pine bark": ""}  # the user's, whatever its name

    label = bpy.data.materials["Terrain"].sensorscape
    label.use_surface, label.surface = True, "snow"
    assert surfaces_of(scene)["Terrain"] == "snow"


def painted(name="Road"):
    """Returns a material whose image has sRGB 64 on its left half and 230 on its right."""
    material, shader, texture = leaf_material(np.ones((1, 2)), interpolation="Closest")
    texture.image.pixels = [*[64 / 255] * 3, 1, *[230 / 255] * 3, 1]
    material.name = name
    material.node_tree.links.remove(shader.inputs["Alpha"].links[0])
    material.node_tree.links.new(texture.outputs["Color"], shader.inputs["Base Color"])
    return material, shader, texture


def plane(material, at=(0, 0, 0), size=4):
    bpy.ops.mesh.primitive_plane_add(size=size, location=at)
    bpy.context.object.data.materials.append(material)
    return bpy.context.object


@contextmanager
def looking_down(scene, height_m=10, sector_deg=100, **changes):
    """Yields a function that gives the places, reflectances and ids along a line through x = 0."""
    keys = {"beams": 1, "columns": 400, "elevation_deg": (0, 0), "sector_deg": sector_deg}
    keys |= {"range_noise_m": 0, "half_intensity_m": 1e7, "max_range_m": 1000}
    lidar = ss.LidarSettings(
        name="top", model="grid", rotation_deg=(0, 90, 0), wavelength_nm=905, **keys
    )
    rig = ss.RigSettings(name="rig", waypoints_m=[(0, 0, height_m)], lidar=[lidar])

    def scan(index=0):
        sweep = simulation["rig/top"].sample(index)
        return sweep.xyz_world(), sweep.intensity * sweep.range / sweep.xyz[:, 0], sweep.instance

    ss.apply_scenario(scene, ss.Scenario(rig=[rig]))
    with ss.open_simulation(scene, **{"backend": "embree"} | changes) as simulation:
        yield scan


def assert_halves(values, along, gain=1.0):
    """Checks that the image repeats with a period of 1 in `along`."""
    is_clear = np.abs(2 * along - np.round(2 * along)) > 0.02
    expected = gain * srgb_to_linear(np.where(along % 1 < 0.5, 64, 230) / 255)
    assert is_clear.sum() > 40 and values[is_clear] == pytest.approx(expected[is_clear], rel=0.03)


@pytest.mark.parametrize("backend", ["embree", "gpu", "cycles"])
@pytest.mark.filterwarnings("ignore:.*software")
def test_every_back_end_shows_a_mapped_texture_on_instances_behind_glass(scene, backend, request):
    if backend == "gpu":
        request.getfixturevalue("adapter")
    material, _, texture = painted()
    tree = material.node_tree
    turned = {0: node_output(tree, "ShaderNodeUVMap"), "Rotation": (0, 0, -np.pi / 2)}
    turned["Scale"] = (1, 2, 1)
    tree.links.new(node_output(tree, "ShaderNodeMapping", turned), texture.inputs["Vector"])
    instancer("Tiles", collection_of("Tile", plane(material)), [(0, -4, 0), (0, 4, 0)])
    pane = plane(shaded("ShaderNodeBsdfGlass"), (0, 22, 1), size=40)
    with looking_down(scene, backend=backend) as scan:
        places_m, values, _ = scan()
        pane.location.x = 100
        bare = scan()[1]
    assert_halves(bare, places_m[:, 1] / 2 + 1)
    assert (values / bare)[places_m[:, 1] < 0] == pytest.approx(1, abs=1e-3)
    assert (values / bare)[places_m[:, 1] > 2.3] == pytest.approx(0.96**2, abs=0.01)


def test_a_texture_follows_a_mover_and_an_edit_of_its_nodes(scene):
    material, shader, texture = painted()
    obj = plane(material, size=8)
    obj.rotation_euler.z = np.pi / 2
    key_linearly(obj, "location", {1: (0, 0, 0), 2: (0, 2, 0)})
    with looking_down(scene) as scan:
        places_m, values, _ = scan(5)
        assert_halves(values, (places_m[:, 1] + 2) / 8)

        tree = material.node_tree
        inputs = {0: 1, 6: texture.outputs["Color"], 7: (0.5, 0.5, 0.5, 1)}
        mix = add_node(tree, "ShaderNodeMix", inputs, data_type="RGBA", blend_type="MULTIPLY")
        tree.links.new(mix.outputs[2], shader.inputs["Base Color"])
        assert_halves(scan(5)[1], (places_m[:, 1] + 2) / 8, gain=0.5)

        place = add_node(tree, "ShaderNodeTexCoord").outputs["Object"]
        tree.links.new(place, texture.inputs["Vector"])
        with pytest.warns(ss.SensorscapeWarning, match="'Road' has one reflectance for lidars"):
            assert scan(5)[1] == pytest.approx(0.8, rel=1e-3)


def test_a_texture_stretches_with_a_mesh_that_deforms(scene):
    obj = plane(painted()[0])
    obj.rotation_euler.z = np.pi / 2
    obj.shape_key_add()
    for corner in (wide := obj.shape_key_add()).data:
        corner.co.x += 4 * (corner.co.x > 0)
    key_linearly(wide, "value", {1: 0.0, 12: 1.0})
    with looking_down(scene) as scan:
        scan(0)
        places_m, values, _ = scan(10)
    assert_halves(values, (places_m[:, 1] + 2) / 8)


@pytest.mark.filterwarnings("ignore:.*software")
def test_a_sweep_that_the_gpu_makes_whole_has_the_surfaces_values(scene, adapter):
    label = plane(new_matte_material("Dark", (0.01, 0.01, 0.01))[0]).active_material.sensorscape
    label.use_surface, label.surface = True, "snow"
    with looking_down(scene, backend="gpu") as scan:
        assert scan()[1] == pytest.approx(0.91, rel=2e-3)


def test_snapshots_hold_no_texture_unless_a_sensor_has_a_wavelength(scene):
    plane(painted()[0])
    with world_of(scene) as world:
        assert (
            world.snapshot(0).meshes[0].uvs is None and not world.snapshot(0).materials[1].texture
        )
        world.read_textures()
        assert world.snapshot(0).meshes[0].uvs.shape == (2, 3, 2)


def shaded(kind, **inputs):
    material = bpy.data.materials.new(kind)
    tree = empty_tree(material)
    add_node(tree, "ShaderNodeOutputMaterial", {0: node_output(tree, kind, inputs)})
    return material


def test_smooth_shaders_that_pass_light_are_glass_or_water(scene):
    clear = {"Transmission Weight": 1, "Roughness": 0}
    materials = [
        (shaded("ShaderNodeBsdfGlass"), "glass"),
        (shaded("ShaderNodeBsdfGlass", IOR=1.33), "water"),
        (shaded("ShaderNodeBsdfPrincipled", **clear), "glass"),
        (shaded("ShaderNodeBsdfPrincipled", **clear | {"Roughness": 0.6}), ""),
        (shaded("ShaderNodeBsdfPrincipled", Roughness=0), ""),
    ]
    for material, _ in materials:
        plane(material)
    assert surfaces_of(scene) == {material.name: surface for material, surface in materials}


@pytest.mark.parametrize("streamed", [False, True])
def test_the_terrains_imagery_modulates_its_soil(scene, tmp_path, streamed):
    colors = np.reshape([112, 116, 82], (3, 1, 1)) * np.repeat([2, 0.5], 32)[:, None] * np.ones(64)
    terrain = ss.TerrainSettings(
        elevation=write_raster(tmp_path / "flat.tif", np.zeros((64, 64), np.float32)),
        imagery=write_raster(tmp_path / "photo.tif", colors.astype(np.uint8)),
        streamed=streamed,
    )
    with looking_down(ss.build_scene(ss.Scenario(terrain=terrain))) as scan:
        places_m, values, _ = scan()
    assert values[places_m[:, 1] > 2] == pytest.approx(0.7, rel=0.01)
    assert values[places_m[:, 1] < -2] == pytest.approx(0.175, rel=0.01)


def test_a_lidar_that_is_added_in_the_sidebar_has_its_models_wavelength(scene):
    bpy.ops.sensorscape.add_rig()
    bpy.ops.sensorscape.add_sensor(kind="lidar")
    assert ss.read_scenario(scene).rig[0].sensors[0].wavelength_nm == 905
