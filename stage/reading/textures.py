"""What lidars see of a material's shaders: its base-colour image, and whether it is glass."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...sim.geometry.colors import srgb_to_linear
from ...sim.rays.snapshot import LUMINANCE
from ...sim.rays.textures import GroundPicture, Texture
from ..data.meshes import triangle_corners
from .cutouts import read_pixels, read_uv_map
from .node_links import Groups, LinkFollower, UnsupportedNodeError

_MAX_GLASS_ROUGHNESS = 0.3  # frosted glass scatters like a wall
_MAX_WATER_INDEX = 1.4
_COATS = ("BSDF_TRANSPARENT", "BSDF_GLOSSY")  # which artists mix into glass and leaves
_DECODED = srgb_to_linear(np.arange(256) / 255).astype(np.float32)

Tint = tuple[float, ...]  # a factor on red, green and blue


class Look(NamedTuple):
    surface: str = ""  # "glass" or "water", if the shaders say so
    texture: Texture | None = None
    uv_map: str = ""  # empty for the one that renders
    imagery: tuple[GroundPicture, ...] = ()


class TextureReader:
    """Reads each material once, and only while it `is_on`, so that other scenes cost no more.

    `warnings` has a message for each material whose image lidars cannot follow.
    """

    def __init__(self) -> None:
        self.is_on = False
        self.warnings: dict[str, str] = {}
        self._looks: dict[int, Look] = {}
        self._textures: dict[tuple[Any, ...], Texture] = {}
        self._imagery: Mapping[int, tuple[GroundPicture, ...]] = {}

    def turn_on(self, imagery: Mapping[int, tuple[GroundPicture, ...]]) -> None:
        """`imagery` takes the place of some materials' textures, by their `session_uid`."""
        self.is_on, self._imagery = True, imagery

    def look_of(self, material: Any) -> Look:
        if material is None or not self.is_on:
            return Look()
        if (uid := material.session_uid) not in self._looks:
            self._looks[uid] = self._read(material)
        return self._looks[uid]

    def uvs_of_mesh(
        self, source: Any, slots: np.ndarray, materials: Sequence[Any]
    ) -> np.ndarray | None:
        """Returns `Mesh.uvs` for a Blender mesh, or None if none of its materials has a texture."""
        looks = [self.look_of(material) for material in materials]
        if not (names := {look.uv_map for look in looks if look.texture}):
            return None
        corners, slots = triangle_corners(source), np.minimum(slots, len(looks) - 1)
        uvs = np.zeros((*corners.shape, 2), np.float32)
        for name in names:
            uses_it = np.array([bool(look.texture) and look.uv_map == name for look in looks])[
                slots
            ]
            uvs[uses_it] = read_uv_map(source, name)[corners[uses_it]]
        return uvs

    def refresh(self, materials: Sequence[Any]) -> bool:
        """Reads changed materials again, and returns whether any needs other `Mesh.uvs`."""
        known = [material for material in materials if material.session_uid in self._looks]
        before = [self._looks.pop(material.session_uid) for material in known]
        return any(
            (bool(old.texture), old.uv_map) != (bool(new.texture), new.uv_map)
            for old, new in zip(before, map(self.look_of, known), strict=True)
        )

    def _read(self, material: Any) -> Look:
        output = material.node_tree and material.node_tree.get_output_node("CYCLES")
        if not output:
            return Look()
        if material.session_uid in self._imagery:
            return Look(imagery=self._imagery[material.session_uid])
        links, label = LinkFollower(), material.sensorscape
        try:
            shaders = list(_shaders(links, output.inputs["Surface"], ()))
            surface = _clear_surface(links, shaders)
            if label.use_reflectance or (surface and not label.use_surface):
                return Look(surface)
            for node, groups in shaders:
                color = node.inputs.get("Base Color") or node.inputs.get("Color")
                if color and (found := _image_node(links, color, groups, (1.0, 1.0, 1.0))):
                    return self._textured(links, *found)
        except UnsupportedNodeError as cause:
            if not label.use_reflectance:
                self.warnings[material.name] = (
                    f"Material '{material.name}' has one reflectance for lidars, as its colour "
                    f"depends on {cause}. Use a UV map and one image, or set its reflectance."
                )
        return Look()

    def _textured(self, links: LinkFollower, node: Any, groups: Groups, tint: Tint) -> Look:
        if node.projection != "FLAT":
            raise UnsupportedNodeError(f"the projection of the node '{node.name}'")
        uv_map, matrix = links.coordinates(node.inputs["Vector"], groups)
        sampling = node.extension.lower(), node.interpolation == "Closest"
        image_key = node.image.session_uid, node.image.colorspace_settings.name, tint, sampling
        key = *image_key, (mapping := tuple(matrix[:2].ravel().tolist()))
        if image_key not in self._textures:
            luminance, alpha = _luminance_and_alpha(node.image, tint)
            self._textures[image_key] = Texture.of(luminance, *sampling, alpha)
        if key not in self._textures:
            self._textures[key] = replace(self._textures[image_key], mapping=mapping)
        return Look(texture=self._textures[key], uv_map=uv_map)


def _shaders(links: LinkFollower, socket: Any, groups: Groups) -> Iterator[tuple[Any, Groups]]:
    """Yields the shader nodes that are mixed into a socket, without mere coats."""
    socket, groups = links.source(socket, groups)
    if not socket.is_output:
        return
    if socket.node.type in ("MIX_SHADER", "ADD_SHADER"):
        for shader in socket.node.inputs[-2:]:
            yield from _shaders(links, shader, groups)
    elif socket.node.type not in _COATS:
        yield socket.node, groups


def _clear_surface(links: LinkFollower, shaders: Sequence[tuple[Any, Groups]]) -> str:
    """Returns "glass" or "water" if all the shaders are smooth and let light through."""

    def value(node: Any, groups: Groups, name: str, if_linked: float) -> float:
        socket = links.source(node.inputs[name], groups)[0]
        is_constant = not socket.is_output or socket.node.type == "VALUE"
        return float(socket.default_value) if is_constant and socket.type == "VALUE" else if_linked

    for node, groups in shaders:
        passes_light = node.type in ("BSDF_GLASS", "BSDF_REFRACTION") or (
            node.type == "BSDF_PRINCIPLED" and value(node, groups, "Transmission Weight", 0) >= 0.5
        )
        if not passes_light or value(node, groups, "Roughness", 0) > _MAX_GLASS_ROUGHNESS:
            return ""
    if not shaders:
        return ""
    return "water" if 1.2 < value(*shaders[0], "IOR", 1.5) < _MAX_WATER_INDEX else "glass"


def _image_node(
    links: LinkFollower, socket: Any, groups: Groups, tint: Tint
) -> tuple[Any, Groups, Tint] | None:
    """Returns the first image upstream of a colour, and the constant colours that multiply it."""
    socket, groups = links.source(socket, groups)
    if not (socket.is_output and socket.type == "RGBA"):
        return None
    node = socket.node
    if node.type == "TEX_IMAGE":
        return (node, groups, tint) if node.image else None
    colors = [color for color in node.inputs if color.type == "RGBA" and color.enabled]
    if getattr(node, "blend_type", "") == "MULTIPLY" and not node.inputs[0].is_linked:
        share = min(max(node.inputs[0].default_value, 0), 1)
        for color in (color for color in colors if not color.is_linked):
            tint = tuple(np.multiply(tint, 1 - share + share * np.array(color.default_value[:3])))
    return next(filter(None, (_image_node(links, color, groups, tint) for color in colors)), None)


def _luminance_and_alpha(image: Any, tint: Tint) -> tuple[np.ndarray, np.ndarray | None]:
    pixels = read_pixels(image)
    is_encoded = image.colorspace_settings.name == "sRGB" and not image.is_float
    luminance = np.zeros(pixels.shape[:2], np.float32)
    for channel, weight in enumerate((LUMINANCE * tint).tolist()):
        values = pixels[..., channel if image.channels >= 3 else 0]
        luminance += weight * (
            _DECODED[(255 * values + 0.5).astype(np.uint8)] if is_encoded else values
        )
    alpha = np.clip(np.nan_to_num(pixels[..., 3]), 0, 1) if image.channels == 4 else None
    return np.clip(np.nan_to_num(luminance), 0, 1), alpha
