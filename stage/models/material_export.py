"""Reading the parts of a Blender material that COLLADA can hold."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...sim.base.errors import warn
from ...sim.geometry.colors import linear_to_srgb
from ...sim.models.nodes import Material, Texture

_SUFFIXES = {b"\x89PNG": ".png", b"\xff\xd8\xff": ".jpg"}


class MaterialExporter:
    """Reads materials for export. `pictures` collects their textures, by paths in `folder`."""

    def __init__(self, folder: Path) -> None:
        self.pictures: dict[Path, bytes] = {}
        self._folder = folder
        self._paths: dict[Any, Path | None] = {}

    def read(self, material: Any, uv_names: Sequence[str]) -> Material:
        output = material.node_tree and material.node_tree.get_output_node("CYCLES")
        nodes = list(_upstream_nodes(output.inputs["Surface"])) if output else []
        shaders = (node for node in nodes if node.type in ("BSDF_PRINCIPLED", "BSDF_DIFFUSE"))
        rgba = material.diffuse_color
        if (shader := next(shaders, None)) is None:
            return Material(material.name, rgba[:3], opacity=rgba[3])
        inputs, is_principled = shader.inputs, shader.type == "BSDF_PRINCIPLED"
        base = inputs["Base Color" if is_principled else "Color"]
        masks = [node.inputs[0] for node in nodes if node.type == "MIX_SHADER"]
        masks = masks if any(node.type == "BSDF_TRANSPARENT" for node in nodes) else []
        masks += [inputs["Alpha"]] if is_principled else []
        cutouts = (self._texture(mask, uv_names) for mask in masks)
        texture, cutout = self._texture(base, uv_names), next(filter(None, cutouts), None)
        if base.is_linked and not texture and base.links[0].from_node.type != "VERTEX_COLOR":
            warn(f"Material '{material.name}' has a colour that COLLADA cannot hold. Bake it.")
        glow = inputs["Emission Strength"].default_value if is_principled else 0
        tint = inputs.get("Emission Color")
        color = np.ones(3) if not tint or tint.is_linked else np.array(tint.default_value[:3])
        return Material(
            material.name,
            (rgba if base.is_linked else base.default_value)[:3],
            texture or (cutout if base.is_linked else None),
            cutout,
            self._texture(inputs["Normal"], uv_names),
            tuple((glow * color).clip(0, 1).tolist()),
            inputs["Alpha"].default_value if is_principled and not inputs["Alpha"].is_linked else 1,
            inputs["Roughness"].default_value if is_principled else 1,
        )

    def _texture(self, socket: Any, uv_names: Sequence[str]) -> Texture | None:
        node = next((n for n in _upstream_nodes(socket) if n.type == "TEX_IMAGE" and n.image), None)
        if node is None or not uv_names:
            return None
        if node.image not in self._paths:
            self._paths[node.image] = self._add_picture(node.image)
        upstream = list(_upstream_nodes(node.inputs["Vector"]))
        if node.projection != "FLAT" or any(source.type == "MAPPING" for source in upstream):
            warn(f"Image '{node.image.name}' is exported on the plain UV map. Bake its mapping.")
        name = next((source.uv_map for source in upstream if source.type == "UVMAP"), "")
        uv_set, path = uv_names.index(name) if name in uv_names else 0, self._paths[node.image]
        return Texture(path, uv_set, node.extension == "REPEAT") if path else None

    def _add_picture(self, image: Any) -> Path | None:
        if not min(image.size):
            warn(f"Image '{image.name}' cannot be read, so it is left out. Check its path.")
            return None
        data = _stored_bytes(image)
        suffix = next((_SUFFIXES[magic] for magic in _SUFFIXES if data.startswith(magic)), None)
        stem = re.sub(r"[^\w-]", "_", re.sub(r"\.\w{3,4}$", "", image.name), flags=re.ASCII)
        taken = {other.stem.lower() for other in self.pictures}
        while stem.lower() in taken:
            stem += "_"
        path = self._folder / f"{stem}{suffix or '.png'}"
        self.pictures[path] = data if suffix else _as_png(image)
        return path


def _upstream_nodes(socket: Any) -> Iterator[Any]:
    """Yields the nodes that feed a socket, nearest first."""
    waiting, seen = [socket], set()
    for current in waiting:
        for node in (link.from_node for link in current.links if link.from_node not in seen):
            seen.add(node)
            waiting += node.inputs
            yield node


def _stored_bytes(image: Any) -> bytes:
    path = Path(bpy.path.abspath(image.filepath, library=image.library))
    if image.is_dirty or image.source != "FILE":
        return b""
    if image.packed_file:
        return bytes(image.packed_file.data)
    return path.read_bytes() if path.is_file() else b""


def _as_png(image: Any) -> bytes:
    values = np.empty(len(image.pixels), np.float32)
    image.pixels.foreach_get(values)
    pixels = np.ones((len(values) // image.channels, 4), np.float32)
    pixels[:, : max(image.channels, 3)] = values.reshape(len(pixels), -1)
    if image.is_float and not image.colorspace_settings.is_data:
        pixels[:, :3] = linear_to_srgb(pixels[:, :3])
    copy = bpy.data.images.new(".Sensorscape", *image.size, alpha=True)
    try:
        copy.pixels.foreach_set(pixels.ravel())
        with tempfile.TemporaryDirectory(prefix="sensorscape-") as folder:
            copy.save(filepath=str(path := Path(folder, "picture.png")))
            return path.read_bytes()
    finally:
        bpy.data.images.remove(copy)
