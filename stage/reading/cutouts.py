"""Materials' alpha textures as masks on meshes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...sim.rays.cutouts import CLEAR, Cutouts, Mask
from ...sim.rays.snapshot import LUMINANCE
from ..data.meshes import read_attribute, triangle_corners
from .opacity import LEVELS, Irreproducible, OpacityReader, Texture

MAX_TEXELS = 8192 * 8192


@dataclass(frozen=True, eq=False)
class _Look:
    mask: Mask | None = None
    texture: Texture | None = None


class CutoutReader:
    """Reads each material once. `doubts` gathers a warning for each that it cannot reproduce."""

    def __init__(self) -> None:
        self.doubts: dict[str, str] = {}
        self._looks: dict[int, _Look] = {}
        self._signatures: dict[int, Any] = {}
        self._texels: dict[tuple[int, str], np.ndarray] = {}

    def of_mesh(self, source: Any, slots: np.ndarray, materials: Sequence[Any]) -> Cutouts | None:
        looks = [self._look_of(material) for material in materials]
        if not any(look.mask for look in looks):
            return None
        corners = triangle_corners(source)
        uvs = np.zeros((*corners.shape, 2), np.float32)
        for slot, look in enumerate(looks):
            if look.texture:
                own = np.minimum(slots, len(looks) - 1) == slot
                mapping = np.reshape(look.texture.mapping, (2, 3))
                places = _uv_map(source, look.texture.uv_map)[corners[own]]
                uvs[own] = places @ mapping[:, :2].T + mapping[:, 2]
        return Cutouts.of(uvs, slots, [look.mask for look in looks])

    def refresh(self, materials: Sequence[Any]) -> bool:
        """Reads changed materials again, and says whether any is now cut differently."""
        known = [material for material in materials if material.session_uid in self._looks]
        before = [self._signatures[material.session_uid] for material in known]
        for material in known:
            del self._looks[material.session_uid]
            self._look_of(material)
        return before != [self._signatures[material.session_uid] for material in known]

    def _look_of(self, material: Any) -> _Look:
        if material is None:
            return _Look()
        uid = material.session_uid
        if uid not in self._looks:
            try:
                look = self._read(material)
            except Irreproducible as cause:
                look = _Look()
                self.doubts[material.name] = (
                    f"Material '{material.name}' is solid to rays, because its opacity depends on "
                    f"{cause}. Choose the back end 'cycles', or bake its opacity into one image."
                )
            mask = look.mask
            self._looks[uid] = look
            self._signatures[uid] = mask and (
                *(id(mask.texels), mask.solid_levels, mask.extension, mask.nearest),
                look.texture and (look.texture.uv_map, look.texture.mapping),
            )
        return self._looks[uid]

    def _read(self, material: Any) -> _Look:
        output = material.node_tree and material.node_tree.get_output_node("CYCLES")
        if not output:
            return _Look()
        if output.inputs["Displacement"].is_linked and material.displacement_method != "BUMP":
            self.doubts[material.name] = (
                f"Material '{material.name}' displaces its surface, which shows in colour but not "
                "to rays. Choose the back end 'cycles', or use a Displace modifier."
            )
        if output.inputs["Volume"].is_linked and not output.inputs["Surface"].is_linked:
            return _Look(CLEAR)
        opacity = OpacityReader().of_shader(output.inputs["Surface"])
        solid = np.flatnonzero(np.broadcast_to(opacity.results, LEVELS.shape) >= 0.5)
        if not len(solid):
            return _Look(CLEAR)
        if len(solid) == len(LEVELS) or opacity.texture is None:
            return _Look()
        if solid[-1] - solid[0] >= len(solid):
            raise Irreproducible("several ranges of one texture")
        node = opacity.texture.node
        mask = Mask(
            self._texels_of(node.image, opacity.texture.output),
            (255 * LEVELS[solid[0]], 255 * LEVELS[solid[-1]]),
            node.extension.lower(),
            nearest=node.interpolation == "Closest",
        )
        return _Look(mask, opacity.texture)

    def _texels_of(self, image: Any, output: str) -> np.ndarray:
        key = (image.session_uid, output)
        if key not in self._texels:
            width, height = image.size
            if image.source not in ("FILE", "GENERATED"):
                raise Irreproducible(f"the moving or tiled image '{image.name}'")
            if not 0 < width * height <= MAX_TEXELS:
                raise Irreproducible(f"the image '{image.name}', which is missing or above 8192²")
            pixels = np.empty((height, width, image.channels), np.float32)
            image.pixels.foreach_get(pixels.ravel())
            levels = _alpha_of(image, pixels) if output == "Alpha" else _grey_of(image, pixels)
            self._texels[key] = np.round(255 * np.clip(np.nan_to_num(levels), 0, 1)).astype(
                np.uint8
            )
        return self._texels[key]


def _alpha_of(image: Any, pixels: np.ndarray) -> np.ndarray:
    has_alpha = image.channels == 4 and image.alpha_mode != "NONE"
    return pixels[..., 3] if has_alpha else np.ones(pixels.shape[:2])


def _grey_of(image: Any, pixels: np.ndarray) -> np.ndarray:
    colors = pixels[..., :3] if image.channels >= 3 else pixels[..., [0, 0, 0]]
    return np.asarray(colors @ LUMINANCE.astype(np.float32))


def _uv_map(mesh: Any, name: str) -> np.ndarray:
    """For each corner of each face. Without the map, Cycles takes zeros too."""
    name = name or next((layer.name for layer in mesh.uv_layers if layer.active_render), "UVMap")
    values = read_attribute(mesh, name)
    if values is None or values.ndim == 1:
        return np.zeros((len(mesh.loops), 2), np.float32)
    if mesh.attributes[name].domain == "POINT":
        values = values[read_attribute(mesh, ".corner_vert")]
    return values[:, :2] if len(values) == len(mesh.loops) else np.zeros((len(mesh.loops), 2))
