"""Geometry Nodes that put puffs or arrows on the points of one log."""

import math
from typing import Any

from ..data import caches
from ..data.nodes import add_math, add_node, named_attribute, new_geometry_tree

SHOWN = "Shown Log"  # a Value node; only points whose attribute `log` equals it are used


def puff_tree(name: str, material: Any, period_frames: float) -> Any:
    """Billboards that face the camera. A viewport has no one camera, so it gets spheres."""
    tree, points = _tree_of_shown_points(name)
    frame = add_node(tree, "GeometryNodeInputSceneTime").outputs["Frame"]
    phase = add_math(tree, "MULTIPLY", frame, 2 * math.pi / period_frames)
    points = add_node(
        tree, "GeometryNodeStoreNamedAttribute", {0: points, "Name": "phase", "Value": phase}
    ).outputs[0]
    shapes = {
        "Switch": add_node(tree, "GeometryNodeIsViewport").outputs[0],
        "False": add_node(
            tree, "GeometryNodeMeshCircle", {"Vertices": 6, "Radius": 1.16}, fill_type="NGON"
        ).outputs[0],
        "True": add_node(
            tree, "GeometryNodeMeshIcoSphere", {"Radius": 1.0, "Subdivisions": 2}
        ).outputs[0],
    }
    shape = add_node(tree, "GeometryNodeSwitch", shapes, input_type="GEOMETRY").outputs[0]
    camera = add_node(tree, "GeometryNodeInputActiveCamera").outputs[0]
    eye = add_node(tree, "GeometryNodeObjectInfo", {"Object": camera}, transform_space="RELATIVE")
    ends = {0: eye.outputs["Location"], 1: add_node(tree, "GeometryNodeInputPosition").outputs[0]}
    towards = add_node(tree, "ShaderNodeVectorMath", ends, operation="SUBTRACT").outputs[0]
    return _instanced(tree, points, shape, material, towards)


def arrow_tree(name: str, material: Any) -> Any:
    tree, points = _tree_of_shown_points(name)
    shaft = add_node(
        tree, "GeometryNodeMeshCylinder", {"Vertices": 6, "Radius": 0.035, "Depth": 0.7}
    )
    head = add_node(
        tree, "GeometryNodeMeshCone", {"Vertices": 8, "Radius Bottom": 0.12, "Depth": 0.35}
    )
    arrow = add_node(tree, "GeometryNodeJoinGeometry")
    for part, height in ((shaft, -0.15), (head, 0.15)):
        moved = add_node(
            tree, "GeometryNodeTransform", {0: part.outputs[0], "Translation": (0, 0, height)}
        )
        tree.links.new(moved.outputs[0], arrow.inputs[0])
    return _instanced(
        tree, points, arrow.outputs[0], material, named_attribute(tree, "wind", "FLOAT_VECTOR")
    )


def _tree_of_shown_points(name: str) -> tuple[Any, Any]:
    tree, points = new_geometry_tree(name)
    shown = add_node(tree, "ShaderNodeValue", name=SHOWN, label=SHOWN).outputs[0]
    shown.default_value = 0
    is_shown = add_math(tree, "COMPARE", named_attribute(tree, "log"), shown, 0.5)
    chosen = add_node(tree, "GeometryNodeSeparateGeometry", {0: points, "Selection": is_shown})
    return tree, chosen.outputs[0]


def _instanced(tree: Any, points: Any, shape: Any, material: Any, z_axis: Any) -> Any:
    inputs = {
        "Points": points,
        "Instance": add_node(
            tree, "GeometryNodeSetMaterial", {0: shape, "Material": material}
        ).outputs[0],
        "Rotation": add_node(tree, "FunctionNodeAlignRotationToVector", {"Vector": z_axis}).outputs[
            0
        ],
        "Scale": named_attribute(tree, "size"),
    }
    instances = add_node(tree, "GeometryNodeInstanceOnPoints", inputs)
    add_node(tree, "NodeGroupOutput", {0: instances.outputs[0]})
    return caches.generated(tree)
