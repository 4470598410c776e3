"""The built-in plants as objects that are in no scene, and live on through their instances."""

from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from ...sim.geometry.colors import linear_to_srgb
from ...sim.rays import Material
from ...sim.vegetation.sprigs import CARD_UVS
from ...sim.vegetation.trees import BUILT_IN, VARIANTS, Tree
from ..data.meshes import new_mesh, write_attribute
from ..data.nodes import add_node, new_matte_material

LUCK = "sensorscape_luck"  # a plant's number from 0 to 1, the same in all its levels
_MARK = "sensorscape_plant"


def built_in_variants(species: str, trunk_class: str, level: int = 0) -> list[Object]:
    """Those that the file has already, with any edits, or else new ones."""
    key = f"{species}/{trunk_class}" + (f"/{level}" if level else "")
    if grown := [obj for obj in bpy.data.objects if obj.get(_MARK) == key]:
        return sorted(grown, key=lambda obj: obj.name)
    trees = [BUILT_IN[species](variant) for variant in range(VARIANTS)]
    if level:
        trees = [tree.simplified(level) for tree in trees]
        materials = built_in_variants(species, trunk_class)[0].data.materials[:]
    else:
        materials = _materials(trees[0], trunk_class)
    for number, tree in enumerate(trees, 1):
        name = f"Sensorscape {species} {number}" + (f" level {level}" if level else "")
        mesh = new_mesh(name, tree.mesh.vertices_m, tree.mesh.triangles)
        write_attribute(mesh, "material_index", tree.mesh.material_slots, "FACE")
        write_attribute(mesh, "UVMap", np.tile(CARD_UVS, (len(mesh.polygons), 1)), "CORNER")
        for material in materials:
            mesh.materials.append(material)
        grown.append(bpy.data.objects.new(mesh.name, mesh))
        grown[-1][_MARK] = key
    return grown


def is_built_in(asset: Any) -> bool:
    return _MARK in asset


def _materials(tree: Tree, trunk_class: str) -> list[Any]:
    foliage = bark = _foliage(tree.foliage, tree.sprig)
    if not tree.mesh.material_slots.all():
        bark = new_matte_material(tree.bark.name, tree.bark.color)[0]
        bark.sensorscape.class_name = trunk_class
    return [bark, foliage]


def _foliage(foliage: Material, sprig: np.ndarray) -> Any:
    """Leaves that let some light through, in a shade that varies from plant to plant."""
    material, color = new_matte_material(foliage.name, foliage.color)
    tree, diffuse = material.node_tree, color.node
    luck = add_node(tree, "ShaderNodeAttribute", attribute_name=LUCK, attribute_type="INSTANCER")
    ramp = add_node(tree, "ShaderNodeValToRGB", {0: luck.outputs["Fac"]})
    red, green, blue = foliage.color
    ramp.color_ramp.elements[0].color = (0.65 * red, 0.75 * green, 0.95 * blue, 1)
    ramp.color_ramp.elements[1].color = (1.6 * red, 1.3 * green, 0.9 * blue, 1)
    tree.links.new(ramp.outputs["Color"], color)
    through = add_node(tree, "ShaderNodeBsdfTranslucent", {"Color": ramp.outputs["Color"]})
    both = add_node(tree, "ShaderNodeAddShader", {0: diffuse.outputs[0], 1: through.outputs[0]})
    # The edge is hard, so that colour and rays agree on it in every renderer.
    uv = add_node(tree, "ShaderNodeUVMap", uv_map="UVMap").outputs[0]
    alpha = add_node(
        tree, "ShaderNodeTexImage", {0: uv}, image=_image(foliage, sprig), extension="EXTEND"
    )
    solid = add_node(
        tree, "ShaderNodeMath", {0: alpha.outputs["Alpha"], 1: 0.5}, operation="GREATER_THAN"
    )
    clear = add_node(tree, "ShaderNodeBsdfTransparent")
    cut = add_node(
        tree,
        "ShaderNodeMixShader",
        {n: node.outputs[0] for n, node in enumerate((solid, clear, both))},
    )
    tree.links.new(cut.outputs[0], tree.get_output_node("ALL").inputs["Surface"])
    return material


def _image(foliage: Material, sprig: np.ndarray) -> Any:
    """Its colour serves the viewport alone."""
    image = bpy.data.images.new(foliage.name, *sprig.shape[::-1], alpha=True)
    color = np.broadcast_to(linear_to_srgb(np.array(foliage.color)), (*sprig.shape, 3))
    image.pixels.foreach_set(np.dstack([color, sprig]).astype(np.float32).ravel())
    image.pack()
    return image
