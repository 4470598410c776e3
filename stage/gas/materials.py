"""The materials of the gas's looks. All three dim the light behind them by Beer–Lambert's law."""

import math
from collections.abc import Sequence
from typing import Any

import bpy

from ..data import caches
from ..data.nodes import add_math, add_node, add_vector_math, empty_tree, node_output

PUFF_SIGMAS = 3.0  # the radius of a puff
_AT_RIM = math.exp(-(PUFF_SIGMAS**2) / 2)  # the Gaussian's value there
_NOISE = {"Scale": 2.2, "Detail": 3, "Roughness": 0.55, "Distortion": 0.6}
_NOISE_CONTRAST, _NOISE_ORBIT = 9.0, 0.55


def puff_material(name: str, color: Sequence[float], is_turbulent: bool) -> Any:
    """Returns an unlit Gaussian around the instance's origin, whatever surface carries it."""
    material, tree = _new_material(name, color)
    material.surface_render_method, material.use_backface_culling = "BLENDED", True
    material.cycles.emission_sampling = "NONE"
    geometry = add_node(tree, "ShaderNodeNewGeometry").outputs
    point = add_node(tree, "ShaderNodeTexCoord").outputs["Object"]
    spaces = {"convert_from": "WORLD", "convert_to": "OBJECT"}
    sight = node_output(tree, "ShaderNodeVectorTransform", {0: geometry["Incoming"]}, **spaces)
    along_sight = add_vector_math(tree, "PROJECT", point, sight)
    offset = add_vector_math(tree, "SUBTRACT", point, along_sight)
    squared = add_vector_math(tree, "DOT_PRODUCT", offset, offset)
    gaussian = add_math(tree, "SUBTRACT", add_math(tree, "POWER", _AT_RIM, squared), _AT_RIM)
    peak_depth = _instance_attribute(tree, "depth")
    depth = add_math(tree, "MULTIPLY", add_math(tree, "MAXIMUM", gaussian, 0), peak_depth)
    if is_turbulent:
        depth = add_math(tree, "MULTIPLY", depth, _turbulence(tree, offset))
    depth = add_math(tree, "MULTIPLY", depth, add_math(tree, "SUBTRACT", 1, geometry["Backfacing"]))
    parts = (
        add_math(tree, "POWER", 1 / math.e, depth),
        node_output(tree, "ShaderNodeEmission", {"Color": (*color, 1)}),
        node_output(tree, "ShaderNodeBsdfTransparent"),
    )
    shader = add_node(tree, "ShaderNodeMixShader", dict(enumerate(parts)))
    add_node(tree, "ShaderNodeOutputMaterial", {"Surface": shader.outputs[0]})
    return material


def volume_material(
    name: str, color: Sequence[float], albedo: float, per_ppm: float, threshold_ppm: float
) -> Any:
    """Returns a volume shader. `per_ppm` is the extinction over one unit of the scene."""
    material, tree = _new_material(name, color)
    ppm = add_node(tree, "ShaderNodeAttribute", attribute_name="density").outputs[2]
    shown = add_math(tree, "MULTIPLY", ppm, add_math(tree, "GREATER_THAN", ppm, threshold_ppm))
    inputs = {
        "Color": (*(albedo * channel for channel in color), 1),
        "Density": add_math(tree, "MULTIPLY", shown, per_ppm),
        "Density Attribute": "",
        "Absorption Color": (0, 0, 0, 1),  # so that all is absorbed that is not scattered
    }
    shader = add_node(tree, "ShaderNodeVolumePrincipled", inputs)
    add_node(tree, "ShaderNodeOutputMaterial", {"Volume": shader.outputs[0]})
    return material


def _turbulence(tree: Any, offset: Any) -> Any:
    """Returns a factor around 1. The puff's plane circles through 4D noise, so the motion loops."""
    location = add_node(tree, "ShaderNodeObjectInfo").outputs["Location"]
    shift = add_vector_math(tree, "MULTIPLY", location, (1.3,) * 3)  # so that puffs differ
    flat = add_node(tree, "ShaderNodeSeparateXYZ", {0: add_vector_math(tree, "ADD", offset, shift)})
    phase = _instance_attribute(tree, "phase")
    z = add_math(tree, "MULTIPLY", add_math(tree, "COSINE", phase), _NOISE_ORBIT)
    w = add_math(tree, "MULTIPLY", add_math(tree, "SINE", phase), _NOISE_ORBIT)
    axes = {0: flat.outputs["X"], 1: flat.outputs["Y"], 2: z}
    inputs = {"Vector": node_output(tree, "ShaderNodeCombineXYZ", axes), "W": w, **_NOISE}
    noise = node_output(tree, "ShaderNodeTexNoise", inputs, noise_dimensions="4D")
    swing = add_math(tree, "MULTIPLY_ADD", noise, _NOISE_CONTRAST, 1 - _NOISE_CONTRAST / 2)
    return add_math(tree, "MAXIMUM", swing, 0)


def _new_material(name: str, color: Sequence[float]) -> tuple[Any, Any]:
    material = caches.generated(bpy.data.materials.new(name))
    material.diffuse_color = (*color, 0.04)
    return material, empty_tree(material)


def _instance_attribute(tree: Any, name: str) -> Any:
    node = add_node(tree, "ShaderNodeAttribute", attribute_type="INSTANCER", attribute_name=name)
    return node.outputs[2]
