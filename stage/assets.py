"""The objects and collections that plants and masts are instances of."""

from pathlib import Path
from typing import Any, TypeAlias

import bpy
import numpy as np
from bpy.types import Collection, Object

from ..sim.errors import InputError, suggest
from ..sim.poses import transform_points
from ..sim.vegetation.settings import PlantModel
from ..sim.vegetation.trees import BUILT_IN
from . import caches
from .asset_files import load_asset
from .built_in_plants import built_in_variants
from .contents import GEOMETRY_TYPES, is_only_a_template
from .meshes import read_attribute
from .nodes import add_node, calculate, named_attribute, new_geometry_tree

Asset: TypeAlias = Object | Collection


def find_variants(model: PlantModel) -> list[Asset]:
    """The one in the model's file, or the user's own of that name, or else a built-in plant's."""
    name = model.asset
    if model.file:
        found = load_asset(Path(model.file[0]), name)
    elif not (found := bpy.data.objects.get(name) or bpy.data.collections.get(name)):
        if name.lower() in BUILT_IN:
            return built_in_variants(name.lower(), model.trunk_class)
        known = [*BUILT_IN, *bpy.data.objects.keys(), *bpy.data.collections.keys()]
        raise InputError(
            f"asset: there is no object, collection or built-in plant '{name}'. "
            + suggest(name, known)
        )
    if any(part.sensorscape.cache == caches.PLANTS for part in _members(found)):
        raise InputError(f"asset: '{name}' holds scattered plants itself. Choose one plant.")
    if not _parts(found):
        raise InputError(f"asset: '{name}' holds no geometry. Choose one with a mesh in it.")
    return [found]


def instancing_tree(name: str, *variants: Asset) -> Any:
    """Puts an asset on each point, by its attributes `heading`, `size` and `variant`."""
    tree, points = new_geometry_tree(name)
    whole = add_node(tree, "GeometryNodeJoinGeometry")
    turn = add_node(tree, "ShaderNodeCombineXYZ", {"Z": named_attribute(tree, "heading")})
    for number, asset in enumerate(variants):
        inputs = {
            "Points": points,
            "Selection": calculate(tree, "COMPARE", named_attribute(tree, "variant"), number, 0.5),
            "Instance": _add_asset_nodes(tree, asset),
            "Rotation": turn.outputs[0],
            "Scale": named_attribute(tree, "size"),
        }
        instances = add_node(tree, "GeometryNodeInstanceOnPoints", inputs)
        tree.links.new(instances.outputs[0], whole.inputs[0])
    add_node(tree, "NodeGroupOutput", {0: whole.outputs[0]})
    return caches.ours(tree)


def asset_height(asset: Asset) -> float:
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


def _add_asset_nodes(tree: Any, asset: Asset) -> Any:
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


def _members(asset: Asset) -> list[Object]:
    if isinstance(asset, Collection):
        return list(asset.all_objects)
    return [asset, *asset.children_recursive]


def _parts(asset: Asset) -> list[Object]:
    """Hidden parts are left out, unless the user has hidden the whole original."""
    solid = [m for m in _members(asset) if m.type in GEOMETRY_TYPES or m.instance_collection]
    solid = [member for member in solid if member == asset or not is_only_a_template(member)]
    return [m for m in solid if not m.hide_render or m == asset] or solid
