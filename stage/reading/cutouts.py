"""Materials' alpha textures as masks on meshes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...sim.rays.cutouts import TRANSPARENT, AlphaMask, Cutouts
from ...sim.rays.snapshot import LUMINANCE
from ..data.meshes import read_attribute, triangle_corners
from .node_links import UnsupportedNodeError
from .opacity import LEVELS, OpacityReader, OpacityTexture

MAX_TEXELS = 8192 * 8192


@dataclass(frozen=True, eq=False)
class _MaterialAlpha:
    mask: AlphaMask | None = None
    texture: OpacityTexture | None = None

    def signature(self) -> Any:
        """Returns a value that changes whenever the meshes' cut-outs must be made again."""
        mask, mapping = self.mask, self.texture and (self.texture.uv_map, self.texture.mapping)
        return mask and (id(mask.texels), mask.solid_levels, mask.extension, mask.nearest, mapping)


class CutoutReader:
    """Reads each material once. `warnings` has a message for each that rays cannot reproduce."""

    def __init__(self) -> None:
        self.warnings: dict[str, str] = {}
        self._alphas: dict[int, _MaterialAlpha] = {}
        self._texels: dict[tuple[int, str], np.ndarray] = {}

    def of_mesh(self, source: Any, slots: np.ndarray, materials: Sequence[Any]) -> Cutouts | None:
        """Returns the cut-outs of a Blender mesh, or None if all its materials are solid."""
        alphas = [self._alpha_of_material(material) for material in materials]
        if not any(alpha.mask for alpha in alphas):
            return None
        corners = triangle_corners(source)
        uvs = np.zeros((*corners.shape, 2), np.float32)
        for slot, alpha in enumerate(alphas):
            if alpha.texture:
                in_slot = np.minimum(slots, len(alphas) - 1) == slot
                mapping = np.reshape(alpha.texture.mapping, (2, 3))
                places = read_uv_map(source, alpha.texture.uv_map)[corners[in_slot]]
                uvs[in_slot] = places @ mapping[:, :2].T + mapping[:, 2]
        return Cutouts.of(uvs, slots, [alpha.mask for alpha in alphas])

    def refresh(self, materials: Sequence[Any]) -> bool:
        """Reads changed materials again, and returns whether any alpha mask has changed."""
        known = {material for material in materials if material.session_uid in self._alphas}
        before = [self._alphas.pop(material.session_uid).signature() for material in known]
        return before != [self._alpha_of_material(material).signature() for material in known]

    def _alpha_of_material(self, material: Any) -> _MaterialAlpha:
        if material is None:
            return _MaterialAlpha()
        uid = material.session_uid
        if uid not in self._alphas:
            try:
                self._alphas[uid] = self._read(material)
            except UnsupportedNodeError as cause:
                self._alphas[uid] = _MaterialAlpha()
                self.warnings[material.name] = (
                    f"Material '{material.name}' is solid to rays, because its opacity depends on "
                    f"{cause}. Choose the back end 'cycles', or bake its opacity into one image."
                )
        return self._alphas[uid]

    def _read(self, material: Any) -> _MaterialAlpha:
        output = material.node_tree and material.node_tree.get_output_node("CYCLES")
        if not output:
            return _MaterialAlpha()
        if output.inputs["Displacement"].is_linked and material.displacement_method != "BUMP":
            self.warnings[material.name] = (
                f"Material '{material.name}' displaces its surface, which shows in colour but not "
                "to rays. Choose the back end 'cycles', or use a Displace modifier."
            )
        if output.inputs["Volume"].is_linked and not output.inputs["Surface"].is_linked:
            return _MaterialAlpha(TRANSPARENT)
        opacity = OpacityReader().of_shader(output.inputs["Surface"])
        solid = np.flatnonzero(np.broadcast_to(opacity.results, LEVELS.shape) >= 0.5)
        if not len(solid):
            return _MaterialAlpha(TRANSPARENT)
        if len(solid) == len(LEVELS) or opacity.texture is None:
            return _MaterialAlpha()
        if solid[-1] - solid[0] >= len(solid):
            raise UnsupportedNodeError("several ranges of one texture")
        node = opacity.texture.node
        mask = AlphaMask(
            self._texels_of(node.image, opacity.texture.output),
            (255 * LEVELS[solid[0]], 255 * LEVELS[solid[-1]]),
            node.extension.lower(),
            nearest=node.interpolation == "Closest",
        )
        return _MaterialAlpha(mask, opacity.texture)

    def _texels_of(self, image: Any, output: str) -> np.ndarray:
        key = (image.session_uid, output)
        if key not in self._texels:
            levels = np.clip(np.nan_to_num(_read_channel(image, output)), 0, 1)
            self._texels[key] = np.round(255 * levels).astype(np.uint8)
        return self._texels[key]


def read_pixels(image: Any) -> np.ndarray:
    """Returns (H, W, channels) values with row 0 at the bottom. Bytes are not decoded."""
    width, height = image.size
    if image.source not in ("FILE", "GENERATED"):
        raise UnsupportedNodeError(f"the moving or tiled image '{image.name}'")
    if not 0 < width * height <= MAX_TEXELS:
        raise UnsupportedNodeError(f"the image '{image.name}', which is missing or above 8192²")
    pixels = np.empty((height, width, image.channels), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    return pixels


def _read_channel(image: Any, output: str) -> np.ndarray:
    """Returns an image's alpha for the output "Alpha", and otherwise its luminance."""
    pixels = read_pixels(image)
    if output == "Alpha":
        has_alpha = image.channels == 4 and image.alpha_mode != "NONE"
        return pixels[..., 3] if has_alpha else np.ones(pixels.shape[:2])
    colors = pixels[..., :3] if image.channels >= 3 else pixels[..., [0, 0, 0]]
    return np.asarray(colors @ LUMINANCE.astype(np.float32))


def read_uv_map(mesh: Any, name: str) -> np.ndarray:
    """Returns the UV coordinates of each face corner. A missing map gives zeros, as in Cycles."""
    name = name or next((layer.name for layer in mesh.uv_layers if layer.active_render), "UVMap")
    values = read_attribute(mesh, name)
    if values is None or values.ndim == 1:
        return np.zeros((len(mesh.loops), 2), np.float32)
    if mesh.attributes[name].domain == "POINT":
        values = values[read_attribute(mesh, ".corner_vert")]
    return values[:, :2] if len(values) == len(mesh.loops) else np.zeros((len(mesh.loops), 2))
