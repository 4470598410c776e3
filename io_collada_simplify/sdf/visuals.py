"""Reads the geometry and material of a <visual> in an SDF file."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...sim.base.errors import suggest, warn
from ...sim.formats.xml_files import Element, XmlFile, child, children, tag_of, text_of
from ...sim.geometry.poses import pose
from ...sim.mesh import solids
from ...sim.mesh.textured import TexturedMesh, normalised
from ...sim.models.nodes import Material, Node, Shape, Texture, scaling
from ...sim.models.references import find_path, find_texture
from .ogre_scripts import read_ogre_material

MeshReader = Callable[[Path], Node]


def read_visual(file: XmlFile, visual: Element, read_mesh: MeshReader) -> Node | None:
    """Returns what a <visual> shows, in the visual's frame, or None if it shows nothing."""
    geometry = child(visual, "geometry/*")
    if geometry is None or tag_of(geometry) == "empty":
        return None
    is_mesh = tag_of(geometry) == "mesh"
    node = _mesh(file, geometry, read_mesh) if is_mesh else _primitive(file, geometry)
    material = _material(file, child(visual, "material"))
    (transparency,) = _values(file, visual, "transparency", 0)
    if node is None or transparency >= 1:
        return None
    is_restyled = material or transparency > 0
    return _with_material(node, material, 1 - transparency) if is_restyled else node


def linked_path(file: XmlFile, element: Element) -> Path:
    """Returns the local path that an element's <uri> means."""
    uri = text_of(element, "uri")
    if not (path := find_path(uri, file.path.parent.resolve())):
        remedy = "Put that model beside this one, or name its parent folder in GZ_SIM_RESOURCE_PATH"
        raise file.error(element, f"names '{uri[:300]}', which is not on this machine", remedy)
    return path


def _values(file: XmlFile, owner: Element, path: str, *default: float) -> np.ndarray:
    element = child(owner, path)
    return file.vector(element, len(default)) if text_of(element) else np.array(default, float)


def _mesh(file: XmlFile, mesh: Element, read_mesh: MeshReader) -> Node | None:
    node = read_mesh(linked_path(file, mesh))
    if (name := text_of(mesh, "submesh/name")) and not node.file:
        named = [replace(part, parent_from_node=matrix) for part, matrix in node.walk()]
        chosen = [part for part in named[1:] if name in (part.name, part.shape and part.shape.name)]
        if not chosen:
            advice = suggest(name, [part.name for part in named[1:]])
            warn(f"{file.place(mesh)} has no submesh '{name[:80]}', and is left out. {advice}")
            return None
        node, bounds = chosen[0], chosen[0].bounds()
        if text_of(mesh, "submesh/center").lower() in ("true", "1") and bounds is not None:
            centred = pose(-bounds.mean(axis=0)) @ node.parent_from_node
            node = replace(node, parent_from_node=centred)
    size = scaling(_values(file, mesh, "scale", 1, 1, 1))
    return replace(node, parent_from_node=size @ node.parent_from_node)


def _primitive(file: XmlFile, element: Element) -> Node | None:
    (radius,), (length,) = (_values(file, element, name, 1) for name in ("radius", "length"))
    matrix, mesh = np.eye(4), TexturedMesh.of_corners(np.zeros((0, 3, 3)))
    if min(radius, length) <= 0:
        return None
    match tag := tag_of(element):
        case "box":
            mesh = solids.box(_values(file, element, "size", 1, 1, 1))
        case "cylinder" | "cone":
            mesh = solids.cylinder(radius, length, radius * (tag == "cylinder"))
        case "sphere" | "capsule":
            mesh = solids.capsule(radius, length * (tag == "capsule"))
        case "ellipsoid":
            mesh, matrix = solids.capsule(1, 0), scaling(_values(file, element, "radii", 1, 1, 1))
        case "plane":
            mesh = solids.rectangle(_values(file, element, "size", 1, 1))
            up = normalised(_values(file, element, "normal", 0, 0, 1))
            across = normalised(np.cross((0, 1, 0) if abs(up[1]) < 0.99 else (0, 0, -1), up))
            matrix[:3, :3] = np.column_stack([across, np.cross(up, across), up])
        case _:
            warn(f"{file.place(element)} is a kind of geometry that is not read. It is left out.")
            return None
    return Node(tag, matrix, shape=Shape(tag, mesh), materials=(None,))


def _material(file: XmlFile, element: Element | None) -> Material | None:
    if element is None:
        return None
    folder, material, place = file.path.parent.resolve(), None, file.place(element)
    if (name := text_of(element, "script/name")) and name != "__default__":
        uris = (find_path(text_of(uri), folder) for uri in children(element, "script/uri"))
        material = read_ogre_material(name, list(filter(None, uris)), place)
    given: dict[str, Any] = {}
    for tag, field in (("diffuse", "color"), ("emissive", "emission")):
        if text_of(color := child(element, tag)):
            given[field] = tuple(file.vector(color, 3, 4)[:3].clip(0, 1).tolist())
    for tag, field in (("albedo_map", "texture"), ("normal_map", "bump")):
        reference = text_of(element, f"pbr/*/{tag}")
        if path := reference and find_texture(reference, folder):
            given[field] = Texture(path)
        elif reference:
            warn(f"{place} names '{reference[:300]}', which is missing, and left out.")
    plain = Material(element.getparent().get("name", "Material"))
    return replace(material or plain, **given) if given else material


def _with_material(node: Node, material: Material | None, opacity: float) -> Node:
    """Returns a copy of a tree with the material, if given, and its opacity multiplied."""
    materials = (material or old or Material() for old in node.materials)
    return replace(
        node,
        materials=tuple(replace(new, opacity=new.opacity * opacity) for new in materials),
        children=tuple(_with_material(inner, material, opacity) for inner in node.children),
    )
