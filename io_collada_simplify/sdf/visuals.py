"""Reads the shape of a <visual> in an SDF file."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...sim.base.errors import suggest, warn
from ...sim.formats.xml_files import Element, XmlFile, child, children, tag_of, text_of
from ...sim.geometry.poses import pose
from ...sim.mesh import solids
from ...sim.mesh.textured import TexturedMesh, normalised
from ...sim.models.nodes import Node, Shape, Submesh, scaling
from .documents import linked_path
from .elements import is_true, values_of
from .materials import read_material, with_material

MeshReader = Callable[[Path], Node]


def read_visual(file: XmlFile, visual: Element, read_mesh: MeshReader) -> Node | None:
    """Returns what a <visual> shows, in the visual's frame, or None if it shows nothing."""
    shapes = [shape for shape in children(visual, "geometry/*") if tag_of(shape) != "empty"]
    if not shapes:
        return None
    geometry = shapes[0]
    for other in shapes[1:]:
        if {tag_of(other), tag_of(geometry)} != {"polyline"}:
            warn(f"{file.place(other)} is a second shape, and is left out. Give it a <visual>.")
    is_mesh = tag_of(geometry) == "mesh"
    node = _mesh(file, geometry, read_mesh) if is_mesh else _primitive(file, geometry)
    material = read_material(file, child(visual, "material"))
    (transparency,) = values_of(file, visual, "transparency", 0)
    if node is None or transparency >= 1:
        return None
    is_restyled = material or transparency > 0
    return with_material(node, material, 1 - transparency) if is_restyled else node


def _mesh(file: XmlFile, mesh: Element, read_mesh: MeshReader) -> Node | None:
    node = read_mesh(linked_path(file, mesh))
    name, is_centred = text_of(mesh, "submesh/name"), is_true(text_of(mesh, "submesh/center"))
    if name and node.file:
        node = replace(node, submesh=Submesh(name, is_centred))
    elif name:
        named = [replace(part, parent_from_node=matrix) for part, matrix in node.walk()]
        chosen = [part for part in named[1:] if name in (part.name, part.shape and part.shape.name)]
        if not chosen:
            advice = suggest(name, [part.name for part in named[1:]])
            warn(f"{file.place(mesh)} has no submesh '{name[:80]}', and is left out. {advice}")
            return None
        node, bounds = chosen[0], chosen[0].bounds()
        if is_centred and bounds is not None:
            centred = pose(-bounds.mean(axis=0)) @ node.parent_from_node
            node = replace(node, parent_from_node=centred)
    size = scaling(values_of(file, mesh, "scale", 1, 1, 1))
    return replace(node, parent_from_node=size @ node.parent_from_node)


def _primitive(file: XmlFile, element: Element) -> Node | None:
    tag, matrix = tag_of(element), np.eye(4)
    (radius,) = values_of(file, element, "radius", 0.5 if tag == "capsule" else 1)
    (length,) = values_of(file, element, "length", 1)
    if radius <= 0 or length < 0 or (length == 0 and tag != "capsule"):
        warn(f"{file.place(element)} has no size, and is left out. Make it larger than 0.")
        return None
    match tag:
        case "box":
            mesh = solids.box(values_of(file, element, "size", 1, 1, 1))
        case "cylinder" | "cone":
            mesh = solids.cylinder(radius, length, radius * (tag == "cylinder"))
        case "sphere" | "capsule":
            mesh = solids.capsule(radius, length * (tag == "capsule"))
        case "ellipsoid":
            mesh, matrix = solids.capsule(1, 0), scaling(values_of(file, element, "radii", 1, 1, 1))
        case "plane":
            mesh = solids.rectangle(values_of(file, element, "size", 1, 1))
            up = normalised(values_of(file, element, "normal", 0, 0, 1))
            across = normalised(np.cross((0, 1, 0) if abs(up[1]) < 0.99 else (0, 0, -1), up))
            matrix[:3, :3] = np.column_stack([across, np.cross(up, across), up])
        case "polyline":
            mesh = _extrusion(file, element)
        case "heightmap":
            warn(f"{file.place(element)} is left out. Use its picture as the scenario's terrain.")
            return None
        case _:
            warn(f"{file.place(element)} is a kind of geometry that is not read. It is left out.")
            return None
    return Node(tag, matrix, shape=Shape(tag, mesh), materials=(None,))


def _extrusion(file: XmlFile, polyline: Element) -> TexturedMesh:
    """Returns the solid of a <polyline>. Those beside it are further outlines, or holes."""
    (height,) = values_of(file, polyline, "height", 1)
    outlines = [
        np.reshape([file.vector(point, 2) for point in children(outline, "point")], (-1, 2))
        for outline in children(polyline.getparent(), "polyline")
    ]
    is_solid = height > 0 and min(map(len, outlines)) >= 3
    if not (is_solid and len((mesh := solids.prism(outlines, height)).triangles)):
        raise file.error(polyline, "encloses nothing", "Give it three points or more, and a height")
    return mesh
