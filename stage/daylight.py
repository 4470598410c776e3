"""A sun and a clear sky, for scenes that bring no light of their own."""

import math

import bpy
from bpy.types import Scene

from .nodes import add_node, empty_tree

_SUN_NAME = "Sensorscape sun"
_SUN_ELEVATION_DEG = 38
_SUN_AZIMUTH_DEG = 215  # clockwise from north
_SKY = ((0.0, (0.70, 0.80, 0.92)), (0.10, (0.46, 0.63, 0.90)), (0.55, (0.20, 0.36, 0.74)))


def add_daylight(scene: Scene) -> None:
    """Gives the scene our sun and sky, and a view transform that leaves imagery as it is."""
    if _SUN_NAME not in scene.objects:
        light = bpy.data.lights.new(_SUN_NAME, "SUN")
        light.energy, light.color, light.angle = 3.6, (1.0, 0.93, 0.82), math.radians(0.53)
        sun = bpy.data.objects.new(_SUN_NAME, light)
        tilt, turn = 90 - _SUN_ELEVATION_DEG, 180 - _SUN_AZIMUTH_DEG
        sun.rotation_euler = (math.radians(tilt), 0, math.radians(turn))
        sun.location.z = 100
        scene.collection.objects.link(sun)

    scene.world = bpy.data.worlds.new("Sensorscape sky")
    tree = empty_tree(scene.world)
    direction = add_node(tree, "ShaderNodeTexCoord").outputs["Generated"]
    upward = add_node(tree, "ShaderNodeSeparateXYZ", {0: direction}).outputs["Z"]
    ramp = add_node(tree, "ShaderNodeValToRGB", {0: upward})
    stops = ramp.color_ramp.elements
    stops.new(0.5)
    for index, (position, color) in enumerate(_SKY):
        stops[index].position, stops[index].color = position, (*color, 1)
    sky = add_node(tree, "ShaderNodeBackground", {"Color": ramp.outputs["Color"]})
    add_node(tree, "ShaderNodeOutputWorld", {"Surface": sky.outputs[0]})
    scene.view_settings.view_transform = "Standard"
