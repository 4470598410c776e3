"""Reading from a material's nodes where its surface is solid."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...sim.geometry.colors import srgb_to_linear
from ...sim.rays.snapshot import LUMINANCE
from .node_links import Groups, LinkFollower, UnsupportedNodeError

LEVELS = np.linspace(0, 1, 255 * 16 + 1)  # of a texture, at which its opacity is tabulated
_MATH: dict[str, Callable[[Any, Any], Any]] = {
    "ADD": np.add,
    "SUBTRACT": np.subtract,
    "MULTIPLY": np.multiply,
    "MINIMUM": np.minimum,
    "MAXIMUM": np.maximum,
    "GREATER_THAN": np.greater,
    "LESS_THAN": np.less,
    "ROUND": lambda value, _: np.floor(value + 0.5),
}


@dataclass(frozen=True)
class OpacityTexture:
    """An image texture that drives opacity, and how it is mapped on to the mesh."""

    node: Any  # an Image Texture
    output: str  # "Alpha" or "Color"
    uv_map: str  # empty for the one that renders
    mapping: tuple[float, ...]  # a 2×3 matrix, from that map to the image


@dataclass(frozen=True, eq=False)
class Tabulated:
    """A constant, or a function of one texture that is tabulated at all `LEVELS`."""

    results: Any
    texture: OpacityTexture | None = None

    @classmethod
    def of(cls, function: Callable[..., Any], *arguments: "Tabulated") -> "Tabulated":
        results = np.asarray(function(*(argument.results for argument in arguments)), float)
        textures = {argument.texture for argument in arguments if argument.texture}
        if len(textures) > 1:
            raise UnsupportedNodeError("several textures")
        if np.ptp(results) < 1e-9:
            return cls(results.flat[0])
        return cls(results, textures.pop())


class OpacityReader(LinkFollower):
    """Evaluates the opacity of a shader node tree, as far as it follows from one image."""

    def of_shader(self, socket: Any, groups: Groups = ()) -> Tabulated:
        socket, groups = self.source(socket, groups)
        if not socket.is_output:
            return Tabulated(1.0)
        node = socket.node
        if node.type == "BSDF_TRANSPARENT":
            return Tabulated(0.0)
        if node.type == "BSDF_PRINCIPLED":
            return self._of_number(node.inputs["Alpha"], groups)
        if node.type not in ("MIX_SHADER", "ADD_SHADER"):
            return Tabulated(1.0)
        first, second = (self.of_shader(shader, groups) for shader in node.inputs[-2:])
        if first.texture == second.texture and np.array_equal(first.results, second.results):
            return first
        if node.type == "ADD_SHADER":
            raise UnsupportedNodeError("an Add Shader node")
        factor = self._of_number(node.inputs[0], groups)
        return Tabulated.of(lambda a, b, s: a + (b - a) * np.clip(s, 0, 1), first, second, factor)

    def _of_number(self, socket: Any, groups: Groups) -> Tabulated:
        socket, groups = self.source(socket, groups)
        node = socket.node
        if not socket.is_output or node.type in ("VALUE", "RGB"):
            value = np.array(socket.default_value, float)
            return Tabulated(value[:3] @ LUMINANCE if value.ndim else value)
        if node.type == "TEX_IMAGE" and node.projection == "FLAT" and node.image:
            uv_map, mapping = self.coordinates(node.inputs["Vector"], groups)
            # Cycles blends 8-bit texels first, and decodes their colour afterwards.
            is_srgb = node.image.colorspace_settings.name == "sRGB" and not node.image.is_float
            is_encoded = is_srgb and socket.identifier == "Color"
            return Tabulated(
                srgb_to_linear(LEVELS) if is_encoded else LEVELS,
                OpacityTexture(node, socket.identifier, uv_map, tuple(mapping[:2].ravel())),
            )
        if node.type == "MATH" and node.operation in _MATH:
            operands = (self._of_number(operand, groups) for operand in node.inputs[:2])
            result = Tabulated.of(_MATH[node.operation], *operands)
            return Tabulated.of(lambda x: np.clip(x, 0, 1), result) if node.use_clamp else result
        if node.type == "INVERT":
            factor, color = (self._of_number(operand, groups) for operand in node.inputs)
            return Tabulated.of(lambda s, c: c + s * (1 - 2 * c), factor, color)
        if node.type == "VALTORGB" and socket.identifier == "Color":
            ramp = np.array([node.color_ramp.evaluate(x)[:3] for x in LEVELS]) @ LUMINANCE
            place = self._of_number(node.inputs[0], groups)
            return Tabulated.of(lambda x: np.interp(x, LEVELS, ramp), place)
        raise UnsupportedNodeError(f"the node '{node.name}'")
