"""Reads the <material> of a visual in an SDF file."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...sim.base.errors import warn
from ...sim.formats.xml_files import Element, XmlFile, child, children, text_of
from ...sim.models.nodes import Material, Node, Texture
from ...sim.models.references import find_path, find_texture
from .elements import values_of
from .ogre_scripts import read_ogre_material

_PNG_TYPES_WITH_ALPHA = (b"\3", b"\4", b"\6")  # palette, grey and alpha, RGBA
_COLORS = ("ambient", "diffuse", "emissive")
_MAPS = (
    ("pbr/*/albedo_map", "texture"),
    ("shader/normal_map", "bump"),
    ("pbr/*/normal_map", "bump"),
)


def read_material(file: XmlFile, element: Element | None) -> Material | None:
    """Returns the material, or None if the mesh keeps its own."""
    if element is None:
        return None
    folder, material, place = file.path.parent.resolve(), None, file.place(element)
    if (name := text_of(element, "script/name")) and name != "__default__":
        uris = (find_path(text_of(uri), folder) for uri in children(element, "script/uri"))
        material = read_ogre_material(name, list(filter(None, uris)), place)
    given: dict[str, Any] = {}
    ambient, diffuse, emissive = (_color(file, element, tag) for tag in _COLORS)
    if diffuse or (any(ambient[:3]) and not material):
        given["color"] = (diffuse or ambient)[:3]
    if diffuse and 0 < diffuse[3] < 1:
        given["opacity"] = diffuse[3]
    if any(emissive[:3]) or (emissive and (material or given)):
        given["emission"] = emissive[:3]
    for tag, field in _MAPS:
        reference = text_of(element, tag)
        if path := reference and find_texture(reference, folder):
            given[field] = Texture(path)
        elif reference not in ("", "__default__"):
            warn(f"{place} names '{reference[:300]}', which is missing, and left out.")
    if "texture" in given and _has_alpha(given["texture"].path):
        given["cutout"] = given["texture"]  # Gazebo cuts holes by an albedo map's alpha
    if (material or given) and text_of(element, "pbr/metal/roughness"):
        (roughness,) = values_of(file, element, "pbr/metal/roughness", 1)
        given["roughness"] = float(roughness.clip(0, 1))
    plain = Material(element.getparent().get("name", "Material"))
    return replace(material or plain, **given) if given else material


def _has_alpha(picture: Path) -> bool:
    """Tells whether a picture is a PNG with alpha. Rays are slower where there may be holes."""
    with suppress(OSError), picture.open("rb") as stream:
        header = stream.read(26)
        return header.startswith(b"\x89PNG") and header[25:] in _PNG_TYPES_WITH_ALPHA
    return False


def _color(file: XmlFile, material: Element, tag: str) -> tuple[float, ...]:
    """Returns red, green, blue and alpha, or nothing if the colour is not given."""
    if not text_of(color := child(material, tag)):
        return ()
    return (*file.vector(color, 3, 4).clip(0, 1).tolist(), 1.0)[:4]


def with_material(node: Node, material: Material | None, opacity: float) -> Node:
    """Returns a copy of a tree with the material, if given, and its opacity multiplied."""
    if node.file and not material:
        return replace(node, opacity=opacity)
    slots = (None,) if node.file else node.materials
    materials = (material or old or Material() for old in slots)
    return replace(
        node,
        materials=tuple(replace(new, opacity=new.opacity * opacity) for new in materials),
        children=tuple(with_material(inner, material, opacity) for inner in node.children),
    )
