"""The objects and collections that plants and masts are instances of."""

from typing import Any

import bpy
import numpy as np
from bpy.types import Collection, Object

from ..sim.colors import linear_to_srgb
from ..sim.errors import InputError, suggest
from ..sim.poses import transform_points
from ..sim.rays import Material
from ..sim.vegetation.sprigs import CARD_UVS
from ..sim.vegetation.trees import BUILT_IN
from . import caches
from .contents import GEOMETRY_TYPES, is_only_a_template
from .meshes import new_mesh, read_attribute, write_attribute
from .nodes import add_node, named_attribute, new_geometry_tree, new_matte_material


def find_asset(name: str) -> Object | Collection:
    """The user's object or collection of that name, or else a built-in plant."""
    if found := bpy.data.objects.get(name) or bpy.data.collections.get(name):
        if any(part.sensorscape.cache == caches.PLANTS for part in _members(found)):
            raise InputError(f"asset: '{name}' holds scattered plants itself. Choose one plant.")
        if not _parts(found):
            raise InputError(f"asset: '{name}' holds no geometry. Choose one with a mesh in it.")
        return found
    if name.lower() in BUILT_IN:
        return bpy.data.objects.get(f"Sensorscape {name.lower()}") or _grow(name.lower())
    known = [*BUILT_IN, *bpy.data.objects.keys(), *bpy.data.collections.keys()]
    raise InputError(
        f"asset: there is no object, collection or built-in plant '{name}'. {suggest(name, known)}"
    )


def instancing_tree(name: str, asset: Object | Collection) -> Any:
    """Puts the asset on each point, by its attributes `heading` and `size`."""
    tree, points = new_geometry_tree(name)
    whole = _add_asset_nodes(tree, asset)
    turn = add_node(tree, "ShaderNodeCombineXYZ", {"Z": named_attribute(tree, "heading")})
    instances = add_node(
        tree,
        "GeometryNodeInstanceOnPoints",
        {
            "Points": points,
            "Instance": whole,
            "Rotation": turn.outputs[0],
            "Scale": named_attribute(tree, "size"),
        },
    )
    add_node(tree, "NodeGroupOutput", {0: instances.outputs[0]})
    return caches.ours(tree)


def asset_height(asset: Object | Collection) -> float:
    """How far it reaches above its origin, in its own units."""
    bpy.context.view_layer.update()
    foot = asset.instance_offset.z if isinstance(asset, Collection) else asset.matrix_world[2][3]
    tops = []
    for part in _parts(asset):
        is_plain = part.type == "MESH" and not part.modifiers
        points = read_attribute(part.data, "position") if is_plain else np.array(part.bound_box)
        if points is not None:
            tops.append(
                transform_points(np.array(part.matrix_world), points)[:, 2].max(initial=foot)
            )
    return float(max(max(tops, default=foot) - foot, 1e-3))


def _add_asset_nodes(tree: Any, asset: Object | Collection) -> Any:
    """The socket with the asset's geometry around its origin.

    Parts are instanced one by one, because Blender draws no instance of a hidden collection.
    They keep their rotation and scale, as imported models need.
    """
    if isinstance(asset, Collection):
        origin = asset.instance_offset[:]
    else:
        origin = add_node(tree, "GeometryNodeObjectInfo", {"Object": asset}).outputs["Location"]
    placed = []
    for part in _parts(asset):
        info = add_node(tree, "GeometryNodeObjectInfo", {"Object": part, "As Instance": True})
        place = {0: info.outputs["Location"], 1: origin}
        offset = add_node(tree, "ShaderNodeVectorMath", place, operation="SUBTRACT").outputs[0]
        kept = {key: info.outputs[key] for key in ("Geometry", "Rotation", "Scale")}
        placed.append(add_node(tree, "GeometryNodeTransform", {**kept, "Translation": offset}))
    whole = add_node(tree, "GeometryNodeJoinGeometry")
    for node in placed:
        tree.links.new(node.outputs[0], whole.inputs[0])
    return whole.outputs[0]


def _members(asset: Object | Collection) -> list[Object]:
    if isinstance(asset, Collection):
        return list(asset.all_objects)
    return [asset, *asset.children_recursive]


def _parts(asset: Object | Collection) -> list[Object]:
    """Hidden parts are left out, unless the user has hidden the whole original."""
    solid = [m for m in _members(asset) if m.type in GEOMETRY_TYPES or m.instance_collection]
    solid = [member for member in solid if member == asset or not is_only_a_template(member)]
    return [m for m in solid if not m.hide_render or m == asset] or solid


def _grow(name: str) -> Object:
    """An object that is in no scene, and lives on through the plants that use it."""
    tree = BUILT_IN[name]()
    mesh = new_mesh(f"Sensorscape {name}", tree.mesh.vertices_m, tree.mesh.triangles)
    write_attribute(mesh, "material_index", tree.mesh.material_slots, "FACE")
    write_attribute(mesh, "UVMap", np.tile(CARD_UVS, (len(mesh.polygons), 1)), "CORNER")
    mesh.materials.append(new_matte_material(tree.bark.name, tree.bark.color)[0])
    mesh.materials.append(_foliage(tree.foliage, tree.sprig))
    return bpy.data.objects.new(mesh.name, mesh)


def _foliage(foliage: Material, sprig: np.ndarray) -> Any:
    """Leaves that let some light through, in a shade that varies from plant to plant."""
    material, color = new_matte_material(foliage.name, foliage.color)
    tree, diffuse = material.node_tree, color.node
    luck = add_node(tree, "ShaderNodeObjectInfo").outputs["Random"]
    ramp = add_node(tree, "ShaderNodeValToRGB", {0: luck})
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
