"""The materials of the gas's looks. All three dim the light behind them by Beer–Lambert's law."""

import math
from collections.abc import Sequence
from typing import Any

import bpy

from ..data import caches
from ..data.nodes import add_math, add_node, empty_tree

PUFF_SIGMAS = 3.0  # the radius of a puff
_NOISE_SCALE, _NOISE_CONTRAST, _NOISE_ORBIT = 2.2, 9.0, 0.55


def puff_material(name: str, color: Sequence[float], is_turbulent: bool) -> Any:
    """A Gaussian around the instance's origin, whatever surface carries it. It ignores lights."""
    material, tree = _new_material(name, color)
    material.surface_render_method, material.use_backface_culling = "BLENDED", True
    material.cycles.emission_sampling = "NONE"
    geometry = add_node(tree, "ShaderNodeNewGeometry").outputs
    place = add_node(tree, "ShaderNodeTexCoord").outputs["Object"]
    sight = _transformed(tree, geometry["Incoming"], "WORLD", "OBJECT")
    offset = _vector(tree, "SUBTRACT", place, _vector(tree, "PROJECT", place, sight))
    squared = add_node(
        tree, "ShaderNodeVectorMath", {0: offset, 1: offset}, operation="DOT_PRODUCT"
    )
    bell = add_math(tree, "POWER", math.exp(-(PUFF_SIGMAS**2) / 2), squared.outputs["Value"])
    bell = add_math(tree, "SUBTRACT", bell, math.exp(-(PUFF_SIGMAS**2) / 2))
    depth = add_math(tree, "MULTIPLY", add_math(tree, "MAXIMUM", bell, 0), _own(tree, "depth"))
    if is_turbulent:
        depth = add_math(tree, "MULTIPLY", depth, _turbulence(tree, offset))
    depth = add_math(tree, "MULTIPLY", depth, add_math(tree, "SUBTRACT", 1, geometry["Backfacing"]))
    parts = (
        add_math(tree, "POWER", 1 / math.e, depth),
        add_node(tree, "ShaderNodeEmission", {"Color": (*color, 1)}).outputs[0],
        add_node(tree, "ShaderNodeBsdfTransparent").outputs[0],
    )
    shader = add_node(tree, "ShaderNodeMixShader", dict(enumerate(parts)))
    add_node(tree, "ShaderNodeOutputMaterial", {"Surface": shader.outputs[0]})
    return material


def volume_material(
    name: str, color: Sequence[float], albedo: float, per_ppm: float, threshold_ppm: float
) -> Any:
    """`per_ppm` is the extinction over one unit of the scene. The colour tints what scatters."""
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
    """A factor around 1. The puff's plane circles through 4D noise, so the motion loops."""
    own = _vector(
        tree, "MULTIPLY", add_node(tree, "ShaderNodeObjectInfo").outputs["Location"], (1.3,) * 3
    )
    flat = add_node(tree, "ShaderNodeSeparateXYZ", {0: _vector(tree, "ADD", offset, own)}).outputs
    phase = _own(tree, "phase")
    z, w = (
        add_math(tree, "MULTIPLY", add_math(tree, f, phase), _NOISE_ORBIT)
        for f in ("COSINE", "SINE")
    )
    place = add_node(tree, "ShaderNodeCombineXYZ", {0: flat["X"], 1: flat["Y"], 2: z}).outputs[0]
    inputs = {
        "Vector": place,
        "W": w,
        "Scale": _NOISE_SCALE,
        "Detail": 3,
        "Roughness": 0.55,
        "Distortion": 0.6,
    }
    noise = add_node(tree, "ShaderNodeTexNoise", inputs, noise_dimensions="4D").outputs[0]
    swing = add_math(tree, "MULTIPLY_ADD", noise, _NOISE_CONTRAST, 1 - _NOISE_CONTRAST / 2)
    return add_math(tree, "MAXIMUM", swing, 0)


def _new_material(name: str, color: Sequence[float]) -> tuple[Any, Any]:
    material = caches.generated(bpy.data.materials.new(name))
    material.diffuse_color = (*color, 0.04)
    return material, empty_tree(material)


def _own(tree: Any, name: str) -> Any:
    node = add_node(tree, "ShaderNodeAttribute", attribute_type="INSTANCER", attribute_name=name)
    return node.outputs[2]


def _vector(tree: Any, operation: str, *operands: Any) -> Any:
    node = add_node(tree, "ShaderNodeVectorMath", dict(enumerate(operands)), operation=operation)
    return node.outputs[0]


def _transformed(tree: Any, vector: Any, source: str, target: str) -> Any:
    node = add_node(
        tree, "ShaderNodeVectorTransform", {0: vector}, convert_from=source, convert_to=target
    )
    return node.outputs[0]
