"""Making Blender's materials for an imported model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...sim.base.errors import warn
from ...sim.mesh.textured import TexturedMesh
from ...sim.models.nodes import Material, Texture
from ..data.nodes import add_math, add_node, empty_tree, node_output
from ..runtime.console import silenced_stdout

NO_MESH = TexturedMesh.of_corners(np.zeros((0, 3, 3)))  # has no UV maps or colours to name
_BUMP_M = 0.002


class MaterialMaker:
    """Makes each material and image once. Images are packed, so that the file stands alone."""

    def __init__(self) -> None:
        self._materials: dict[tuple[Material, tuple[str, ...], str], Any] = {}
        self._first_made: dict[tuple[Material, tuple[str, ...], str], Any] = {}
        self._images: dict[tuple[Path, bool], Any] = {}

    def start_model(self) -> None:
        """Gives the next model materials of its own. They are copies, which is much faster."""
        for key, material in self._materials.items():
            self._first_made.setdefault(key, material)
        self._materials = {}

    def material(self, source: Material | None, mesh: TexturedMesh) -> Any:
        """Returns a mesh's material, or None. Vertex colours show where there is no texture."""
        layers = [] if source and source.texture else mesh.of_kind("color")
        colors = layers[0].name if layers else ""
        if not (source or colors):
            return None
        source = source or Material("Vertex colours")
        needs_names = any(item.uv_set for item in source.textures)
        key = source, tuple(item.name for item in mesh.of_kind("uv") if needs_names), colors
        if key not in self._materials:
            earlier = self._first_made.get(key)
            self._materials[key] = earlier.copy() if earlier else self._new_material(*key)
        return self._materials[key]

    def _new_material(self, source: Material, uv_names: tuple[str, ...], colors: str) -> Any:
        material = bpy.data.materials.new(source.name)
        material.diffuse_color = (*source.color, source.opacity)
        material.roughness = source.roughness
        tree = empty_tree(material)
        inputs: dict[str, Any] = {
            "Base Color": (*source.color, 1),
            "Roughness": source.roughness,
            "Specular IOR Level": 0.5 * (source.roughness < 1),
            "Alpha": source.opacity,
            "Emission Color": (*source.emission, 1),
            "Emission Strength": float(any(source.emission)),
        }
        if colors:
            inputs["Base Color"] = node_output(tree, "ShaderNodeVertexColor", layer_name=colors)
        if picture := self._add_picture(tree, source.texture, uv_names):
            inputs["Base Color"] = picture.outputs["Color"]
            if any(source.emission):  # it is meant to brighten the texture, not to veil it
                inputs["Emission Color"] = inputs["Base Color"]
                inputs["Emission Strength"] = max(source.emission)
        is_same = source.cutout == source.texture
        if mask := picture if is_same else self._add_picture(tree, source.cutout, uv_names):
            inputs["Alpha"] = alpha = mask.outputs["Alpha"]
            if source.opacity < 1:
                inputs["Alpha"] = add_math(tree, "MULTIPLY", alpha, source.opacity)
        if bump := self._add_picture(tree, source.bump, uv_names, is_data=True):
            inputs["Normal"] = _add_bump(tree, bump)
        shader = add_node(tree, "ShaderNodeBsdfPrincipled", inputs)
        add_node(tree, "ShaderNodeOutputMaterial", {"Surface": shader.outputs[0]})
        tree.nodes.active = picture or shader
        return material

    def _add_picture(
        self, tree: Any, texture: Texture | None, uv_names: tuple[str, ...], is_data: bool = False
    ) -> Any:
        if texture is None:
            return None
        if (texture.path, is_data) not in self._images:
            self._images[texture.path, is_data] = _packed_image(texture.path, is_data)
        if not (image := self._images[texture.path, is_data]):
            return None
        inputs = {}
        if 0 < texture.uv_set < len(uv_names):
            inputs["Vector"] = node_output(tree, "ShaderNodeUVMap", uv_map=uv_names[texture.uv_set])
        extension = "REPEAT" if texture.repeats else "EXTEND"
        return add_node(tree, "ShaderNodeTexImage", inputs, image=image, extension=extension)


def multiply_opacity(objects: Sequence[Any], opacity: float) -> None:
    """Makes the materials that Blender's importers gave to mesh objects more transparent."""
    for obj in objects:
        if not obj.data.materials:
            obj.data.materials.append(MaterialMaker().material(Material(), NO_MESH))
    for material in {material for obj in objects for material in obj.data.materials if material}:
        tree = material.node_tree
        for shader in [node for node in tree.nodes if node.type == "BSDF_PRINCIPLED"]:
            alpha = shader.inputs["Alpha"]
            alpha.default_value *= opacity
            if alpha.links:
                tree.links.new(
                    add_math(tree, "MULTIPLY", alpha.links[0].from_socket, opacity), alpha
                )


def _packed_image(path: Path, is_data: bool) -> Any:
    image = None
    try:
        with silenced_stdout():
            image = bpy.data.images.load(str(path))
            if min(image.size):
                image.pack()
                image.colorspace_settings.is_data = is_data or image.colorspace_settings.is_data
                return image
    except RuntimeError:
        pass
    bpy.data.batch_remove([image] if image else [])
    warn(f"{path}: is no picture that Blender reads, so it is left out. Save it as PNG or JPEG.")
    return None


def _add_bump(tree: Any, picture: Any) -> Any:
    """Adds a Normal Map node if the picture is mostly blue, or else a Bump node.

    Files call both kinds of picture a bump map.
    """
    pixels = np.empty(len(picture.image.pixels), np.float32)
    picture.image.pixels.foreach_get(pixels)
    red, *_, blue = pixels.reshape(-1, picture.image.channels)[::97, :3].mean(axis=0).repeat(2)
    if blue > 1.3 * red:
        return node_output(tree, "ShaderNodeNormalMap", {"Color": picture.outputs[0]})
    return node_output(tree, "ShaderNodeBump", {"Height": picture.outputs[0], "Distance": _BUMP_M})
