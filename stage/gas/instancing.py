"""Geometry Nodes that put puffs or arrows on the points of one log."""

import math
from typing import Any

from ..data import caches
from ..data.nodes import (
    add_math,
    add_node,
    add_vector_math,
    named_attribute,
    new_geometry_tree,
    node_output,
)

SHOWN = "Shown Log"  # a Value node; only points whose attribute `log` equals it are used


def puff_tree(name: str, material: Any, period_frames: float) -> Any:
    """Returns a tree of billboards that face the camera. The viewport gets spheres instead."""
    tree, points = _tree_of_shown_points(name)
    frame = add_node(tree, "GeometryNodeInputSceneTime").outputs["Frame"]
    phase = add_math(tree, "MULTIPLY", frame, 2 * math.pi / period_frames)
    attribute = {0: points, "Name": "phase", "Value": phase}
    points = node_output(tree, "GeometryNodeStoreNamedAttribute", attribute)
    hexagon = {"Vertices": 6, "Radius": 1.16}
    shapes = {
        "Switch": node_output(tree, "GeometryNodeIsViewport"),
        "False": node_output(tree, "GeometryNodeMeshCircle", hexagon, fill_type="NGON"),
        "True": node_output(tree, "GeometryNodeMeshIcoSphere", {"Radius": 1.0, "Subdivisions": 2}),
    }
    shape = node_output(tree, "GeometryNodeSwitch", shapes, input_type="GEOMETRY")
    camera = node_output(tree, "GeometryNodeInputActiveCamera")
    eye = add_node(tree, "GeometryNodeObjectInfo", {"Object": camera}, transform_space="RELATIVE")
    position = node_output(tree, "GeometryNodeInputPosition")
    towards = add_vector_math(tree, "SUBTRACT", eye.outputs["Location"], position)
    return _instanced(tree, points, shape, material, towards)


def arrow_tree(name: str, material: Any) -> Any:
    tree, points = _tree_of_shown_points(name)
    shaft = "GeometryNodeMeshCylinder", {"Vertices": 6, "Radius": 0.035, "Depth": 0.7}, -0.15
    head = "GeometryNodeMeshCone", {"Vertices": 8, "Radius Bottom": 0.12, "Depth": 0.35}, 0.15
    arrow = add_node(tree, "GeometryNodeJoinGeometry")
    for kind, sizes, height in (shaft, head):
        inputs = {0: node_output(tree, kind, sizes), "Translation": (0, 0, height)}
        tree.links.new(node_output(tree, "GeometryNodeTransform", inputs), arrow.inputs[0])
    wind = named_attribute(tree, "wind", "FLOAT_VECTOR")
    return _instanced(tree, points, arrow.outputs[0], material, wind)


def _tree_of_shown_points(name: str) -> tuple[Any, Any]:
    tree, points = new_geometry_tree(name)
    shown = node_output(tree, "ShaderNodeValue", name=SHOWN, label=SHOWN)
    shown.default_value = 0
    is_shown = add_math(tree, "COMPARE", named_attribute(tree, "log"), shown, 0.5)
    return tree, node_output(tree, "GeometryNodeSeparateGeometry", {0: points, 1: is_shown})


def _instanced(tree: Any, points: Any, shape: Any, material: Any, z_axis: Any) -> Any:
    inputs = {
        "Points": points,
        "Instance": node_output(tree, "GeometryNodeSetMaterial", {0: shape, "Material": material}),
        "Rotation": node_output(tree, "FunctionNodeAlignRotationToVector", {"Vector": z_axis}),
        "Scale": named_attribute(tree, "size"),
    }
    instances = node_output(tree, "GeometryNodeInstanceOnPoints", inputs)
    add_node(tree, "NodeGroupOutput", {0: instances})
    return caches.generated(tree)
