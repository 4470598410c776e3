"""What a <visual> of an SDF file shows."""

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
from ...sim.models.nodes import Look, Node, Shape, Texture, scaling
from ...sim.models.references import find_path, find_texture
from .ogre_scripts import scripted_look

MeshReader = Callable[[Path], Node]


def read_visual(file: XmlFile, visual: Element, read_mesh: MeshReader) -> Node | None:
    """In the visual's own frame."""
    geometry = child(visual, "geometry/*")
    if geometry is None or tag_of(geometry) == "empty":
        return None
    node = (
        _mesh(file, geometry, read_mesh) if tag_of(geometry) == "mesh" else _solid(file, geometry)
    )
    look, (clearness,) = (
        _look(file, child(visual, "material")),
        _values(file, visual, "transparency", 0),
    )
    if node is None or clearness >= 1:
        return None
    return _filled(node, look, 1 - clearness) if look or clearness > 0 else node


def linked_path(file: XmlFile, element: Element) -> Path:
    """Of the element's <uri>."""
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
            node = replace(
                node, parent_from_node=pose(-bounds.mean(axis=0)) @ node.parent_from_node
            )
    size = scaling(_values(file, mesh, "scale", 1, 1, 1))
    return replace(node, parent_from_node=size @ node.parent_from_node)


def _solid(file: XmlFile, element: Element) -> Node | None:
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
    return Node(tag, matrix, shape=Shape(tag, mesh), looks=(None,))


def _look(file: XmlFile, material: Element | None) -> Look | None:
    if material is None:
        return None
    folder, look, place = file.path.parent.resolve(), None, file.place(material)
    if (name := text_of(material, "script/name")) and name != "__default__":
        uris = (find_path(text_of(uri), folder) for uri in children(material, "script/uri"))
        look = scripted_look(name, list(filter(None, uris)), place)
    given: dict[str, Any] = {}
    for tag, field in (("diffuse", "color"), ("emissive", "emission")):
        if text_of(element := child(material, tag)):
            given[field] = tuple(file.vector(element, 3, 4)[:3].clip(0, 1).tolist())
    for tag, field in (("albedo_map", "texture"), ("normal_map", "relief")):
        reference = text_of(material, f"pbr/*/{tag}")
        if path := reference and find_texture(reference, folder):
            given[field] = Texture(path)
        elif reference:
            warn(f"{place} names '{reference[:300]}', which is missing, and left out.")
    plain = Look(material.getparent().get("name", "Material"))
    return replace(look or plain, **given) if given else look


def _filled(node: Node, look: Look | None, opacity: float) -> Node:
    looks = (look or old or Look() for old in node.looks)
    return replace(
        node,
        looks=tuple(replace(new, opacity=new.opacity * opacity) for new in looks),
        children=tuple(_filled(inner, look, opacity) for inner in node.children),
    )
