"""A sweep as an object to look at. It is hidden from renders, and so from sensors."""

from collections.abc import Mapping
from typing import Any

import bpy
from bpy.types import Object, Scene

from ...sim.geometry.colors import srgb_to_linear
from ...sim.report.pictures import sweep_colors
from ...sim.samples.types import Sweep
from ..data import caches
from ..data.meshes import new_mesh, write_attribute
from ..data.nodes import add_node, empty_tree, named_attribute, new_geometry_tree

_RADIUS_PER_RANGE = 0.005
_SMALLEST_RADIUS_M = 0.02
_SOLID_COLOR = (1.0, 0.25, 0.02, 1.0)


def show_sweep(scene: Scene, sweep: Sweep, classes: Mapping[str, int]) -> Object:
    """Adds a sweep as the object "Scan", in place of the earlier one."""
    caches.remove(caches.find(scene, caches.POINTS))
    points_m = sweep.xyz_world()
    mesh = caches.generated(new_mesh("Scan", points_m))
    for name in ("range", "intensity", "ring", "semantic"):
        write_attribute(mesh, name, sweep[name])
    write_attribute(mesh, "dot_radius", sweep["range"] * _RADIUS_PER_RANGE + _SMALLEST_RADIUS_M)
    colors = sweep_colors(sweep, scene.sensorscape.scan_color, classes)
    write_attribute(mesh, "dot_color", srgb_to_linear(colors / 255))
    material = _glowing_material()
    mesh.materials.append(material)

    tree, vertices = new_geometry_tree("Scan")
    radius = named_attribute(tree, "dot_radius")
    dots = add_node(tree, "GeometryNodeMeshToPoints", {"Mesh": vertices, "Radius": radius})
    painted = add_node(tree, "GeometryNodeSetMaterial", {0: dots.outputs[0], "Material": material})
    add_node(tree, "NodeGroupOutput", {0: painted.outputs[0]})
    obj = caches.add(scene, caches.POINTS, "Scan", mesh)
    obj.modifiers.new("Dots", "NODES").node_group = caches.generated(tree)
    obj.hide_render = True
    return obj


def _glowing_material() -> Any:
    if existing := bpy.data.materials.get("Sensorscape scan"):
        return existing
    material = bpy.data.materials.new("Sensorscape scan")
    material.diffuse_color = _SOLID_COLOR
    tree = empty_tree(material)
    color = add_node(tree, "ShaderNodeAttribute", attribute_name="dot_color").outputs["Color"]
    glow = add_node(tree, "ShaderNodeEmission", {"Color": color})
    add_node(tree, "ShaderNodeOutputMaterial", {"Surface": glow.outputs[0]})
    return material
