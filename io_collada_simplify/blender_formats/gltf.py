"""Copies a glTF file, with only the scene that it shows and the full path of every file."""

import json
import struct
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ...sim.base.errors import InputError, quoted_list, warn
from ...sim.base.files import read_bytes
from ...sim.models.references import find_path, find_texture

_MAX_BYTES = 4 << 30  # the most that a .glb file can hold
# The magic, version and length of the file, then the length and type of its JSON chunk.
_GLB_HEADER = struct.Struct("<4sIII4s")

_Json = dict[str, Any]


def write_resolved_gltf(path: Path, copy: Path, submesh: str | None) -> list[str]:
    """Writes the copy, and returns the names of its meshes and of their nodes.

    With a `submesh`, the copy shows only the meshes or nodes of that name.
    """
    data, binary = read_bytes(path, _MAX_BYTES), memoryview(b"")
    try:
        if is_binary := data.startswith(b"glTF"):
            _, version, _, length, kind = _GLB_HEADER.unpack_from(data)
            end = _GLB_HEADER.size + length
            data, binary = data[_GLB_HEADER.size : end], memoryview(data)[end:]
        document = json.loads(data)
        names = _keep_shown(path, document, submesh)
        _resolve_files(path, document)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, struct.error):
        problem = "cannot be loaded (it is not valid glTF 2). Check that it is whole."
        raise InputError(f"{path}: {problem}") from None
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    with copy.open("wb") as stream:
        if is_binary:
            size = _GLB_HEADER.size + len(text) + len(binary)
            stream.write(_GLB_HEADER.pack(b"glTF", version, size, len(text), kind))
        stream.writelines([text, binary])
    return names


def _keep_shown(path: Path, document: _Json, submesh: str | None) -> list[str]:
    """Empties the nodes that are not shown, which Blender would import with the others."""
    nodes = document.get("nodes", [])
    shown, names, unused = _shown_nodes(document), list[str](), list[str]()
    for number, node in enumerate(nodes):
        titles = []
        if "mesh" in node:
            titles = [node.get("name"), document["meshes"][node["mesh"]].get("name")]
            titles = [str(title) for title in titles if title] or [f"node {number}"]
        if number in shown:
            names += titles
        else:
            unused += titles[:1]
        if number not in shown or (submesh is not None and submesh not in titles):
            for key in ("mesh", "skin", "weights", "camera", "extensions"):
                node.pop(key, None)
    for animation in document.get("animations", []):
        animation["channels"] = [
            channel
            for channel in animation["channels"]
            if channel["target"]["path"] != "weights" or "mesh" in nodes[channel["target"]["node"]]
        ]
    if unused:
        listed = quoted_list(unused)
        warn(f"{path}: has meshes that its default scene does not show, left out here: {listed}.")
    return names


def _shown_nodes(document: _Json) -> set[int]:
    """Removes all scenes but the default one, and returns the numbers of its visible nodes."""
    nodes = document.get("nodes", [])
    if not document.get("scenes"):
        return set(range(len(nodes)))
    scene = document["scenes"][document.get("scene", 0)]
    document |= {"scene": 0, "scenes": [scene]}
    shown, waiting = set(), list(scene.get("nodes", []))
    for number in waiting:
        visibility = nodes[number].get("extensions", {}).get("KHR_node_visibility", {})
        if number not in shown and visibility.get("visible", True):
            shown.add(number)
            waiting += nodes[number].get("children", [])
    return shown


def _resolve_files(path: Path, document: _Json) -> None:
    folder, missing = path.parent.resolve(), set()
    for kind, find in (("buffers", find_path), ("images", find_texture)):
        for number, entry in enumerate(document.get(kind, [])):
            if (uri := entry.get("uri", "data:")).startswith("data:"):
                continue
            problem = f"{path}: names {uri[:300]!r}, which is missing"
            if file := find(uri, folder):
                entry["uri"] = quote(file.as_posix())
            elif kind == "buffers":
                raise InputError(f"{problem}. Put it beside the model.")
            else:
                missing.add(number)
                warn(f"{problem}, so that texture is left out. Put the picture beside the model.")
    textures = enumerate(document.get("textures", []))
    if lost := {number for number, texture in textures if texture.get("source") in missing}:
        for material in document.get("materials", []):
            _remove_textures(material, lost)


def _remove_textures(settings: _Json, lost: set[int]) -> None:
    """Leaves a material its plain colour, where Blender would show magenta."""
    for key, value in list(settings.items()):
        if isinstance(value, dict):
            if key.endswith("Texture") and value.get("index") in lost:
                del settings[key]
            else:
                _remove_textures(value, lost)
