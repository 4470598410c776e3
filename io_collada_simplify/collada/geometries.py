"""Reads a <geometry> as one mesh, with a material slot for each of its lists of triangles."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...sim.formats.xml_files import Element, tag_of
from ...sim.mesh.textured import Channel, ChannelKind, TexturedMesh, area_vectors, normalised
from ...sim.models.nodes import Shape
from .primitives import PRIMITIVE_TAGS, Input, Primitive, PrimitiveReader

_TITLES = {"uv": "UVMap", "normal": "Normal", "color": "Color", "tangent": "Tangent"}

Key = tuple[ChannelKind, int]


@dataclass(frozen=True, eq=False)
class Geometry:
    """A mesh, with the elements that it was read from, so that they can be rewritten."""

    element: Element  # the <mesh>
    shape: Shape
    surfaces: tuple[Primitive, ...]  # one for each material slot
    lines: tuple[Primitive, ...]

    def surfaces_of(self, mesh: TexturedMesh) -> list[Primitive]:
        """Returns the surfaces with the triangles of a mesh of the same slots and channels."""
        channels = dict(zip(_widths(self.surfaces), mesh.channels, strict=True))
        surfaces = []
        for slot, surface in enumerate(self.surfaces):
            rows = np.flatnonzero(mesh.slots == slot)
            inputs = tuple(
                replace(old, values=channels[key].values[rows, :, : len(old.names)])
                for key, old in _keyed(surface).items()
            )
            surfaces.append(Primitive(surface.element, mesh.triangles[rows], inputs))
        return surfaces


def read_geometry(reader: PrimitiveReader, mesh: Element) -> Geometry:
    elements = [element for element in mesh if tag_of(element) in PRIMITIVE_TAGS]
    positions = reader.positions(mesh) if elements else np.zeros((0, 3))
    primitives = [reader.read(element, positions) for element in elements]
    surfaces = tuple(primitive for primitive in primitives if not primitive.is_lines)
    lines = tuple(primitive for primitive in primitives if primitive.is_lines)
    channels = []
    for (kind, number), width in _widths(surfaces).items():
        values = [_values(surface, (kind, number), width, positions) for surface in surfaces]
        title = _TITLES[kind] + (f" {number + 1}" if number else "")
        channels.append(Channel(kind, title, np.concatenate(values)))
    slots = np.repeat(np.arange(len(surfaces)), [len(surface.vertices) for surface in surfaces])
    textured = TexturedMesh(positions, _joined(surfaces, 3), slots, tuple(channels))
    name = mesh.getparent().get("name") or mesh.getparent().get("id", "Mesh")
    return Geometry(mesh, Shape(name, textured, _joined(lines, 2)), surfaces, lines)


def _joined(primitives: Sequence[Primitive], corners: int) -> np.ndarray:
    return np.concatenate([np.zeros((0, corners), int), *(part.vertices for part in primitives)])


def _keyed(primitive: Primitive) -> dict[Key, Input]:
    """Returns a primitive's inputs by their kind and their number within that kind."""
    kinds = [link.kind for link in primitive.inputs]
    return {(kind, kinds[:n].count(kind)): primitive.inputs[n] for n, kind in enumerate(kinds)}


def _widths(surfaces: Sequence[Primitive]) -> dict[Key, int]:
    """Returns how many numbers each channel needs to hold the inputs of all surfaces."""
    widths: dict[Key, int] = {}
    for surface in surfaces:
        for key, link in _keyed(surface).items():
            widths[key] = max(len(link.names), widths.get(key, 0))
    return widths


def _values(surface: Primitive, key: Key, width: int, positions: np.ndarray) -> np.ndarray:
    """Returns a surface's values for a channel. A missing channel is flat, white or zero."""
    values = np.full((len(surface.vertices), 3, width), key[0] == "color", np.float32)
    if link := _keyed(surface).get(key):
        values[..., : len(link.names)] = link.values
    elif key[0] == "normal":
        values[..., :3] = normalised(area_vectors(positions[surface.vertices]))[:, None]
    return values
