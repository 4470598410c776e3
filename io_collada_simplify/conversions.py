"""Simplifies one mesh file, and measures how far the result deviates."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..sim.base.files import read_bytes
from ..sim.formats.xml_files import xml_bytes
from ..sim.geometry.poses import transform_points
from ..sim.mesh.distances import Deviation, deviation
from ..sim.mesh.simplify.pooling import Part
from ..sim.mesh.simplify.settings import SimplifySettings
from ..sim.mesh.simplify.simplifying import Progress, simplify
from ..sim.mesh.stl import MAX_STL_BYTES, Solids, binary_stl
from ..sim.mesh.text_formats import ascii_stl
from ..sim.models.nodes import Node, Shape
from ..sim.models.settings import ModelSource
from .collada.documents import ColladaFile
from .collada.rewriting import retarget_images, simplify_geometries
from .collada.scenes import scene_of
from .model_files import read_mesh

_MAX_MEASURED = 5_000_000  # above this many triangles, only one instance of a mesh is measured


@dataclass(frozen=True, eq=False)
class Conversion:
    """The bytes of a simplified file, with the model before and after."""

    data: bytes
    before: Node
    after: Node  # as read back from the data
    deviation_m: Deviation


def convert(
    path: Path,
    folder: Path,
    settings: SimplifySettings,
    source: ModelSource,
    texture_path: Callable[[Path], Path],
    progress: Progress | None,
) -> Conversion:
    """Simplifies a file for a copy in `folder`. `texture_path` says where each texture will lie."""
    if path.suffix.lower() == ".stl":
        return _convert_stl(path, settings, source, progress)
    file = ColladaFile(path)
    before = scene_of(file, source.up_axis, source.unit_m)
    is_simplified = simplify_geometries(file, before, settings, progress)
    is_retargeted = retarget_images(file, folder, texture_path)
    if not is_simplified:
        data = xml_bytes(file.root) if is_retargeted else file.data
        return Conversion(data, before, before, Deviation(0, 0))
    written = ColladaFile(path, data := xml_bytes(file.root))
    images = (file.materials.image_files[image] for image in file.root.iter("{*}image"))
    written.materials.image_files = dict(zip(written.root.iter("{*}image"), images, strict=True))
    after = scene_of(written, source.up_axis, source.unit_m)
    return Conversion(data, before, after, _deviation(before, after))


def _convert_stl(
    path: Path, settings: SimplifySettings, source: ModelSource, progress: Progress | None
) -> Conversion:
    before = read_mesh(path, source.up_axis, source.unit_m)
    ((shape, node, matrix),) = before.placed_shapes()
    (new,) = simplify([Part(shape.mesh, source.unit_m or 1.0)], settings, progress)
    if new.mesh is shape.mesh:
        return Conversion(read_bytes(path, MAX_STL_BYTES), before, before, Deviation(0, 0))
    after = Node(before.name, matrix, shape=Shape(shape.name, new.mesh), materials=node.materials)
    names = tuple(material.name if material else "" for material in node.materials)
    solids = Solids(new.mesh.corners, new.mesh.slots, names)
    data = ascii_stl(solids.groups()).encode() if names[1:] else binary_stl(solids.corners)
    return Conversion(data, before, after, _deviation(before, after))


def _deviation(before: Node, after: Node) -> Deviation:
    if not (before.triangles and after.triangles):
        return Deviation(0, 0)
    with_copies = before.triangles <= _MAX_MEASURED
    return deviation(_corners_m(before, with_copies), _corners_m(after, with_copies))


def _corners_m(model: Node, with_copies: bool) -> np.ndarray:
    placed = [(shape, matrix) for shape, _, matrix in model.placed_shapes()]
    chosen = placed if with_copies else dict(placed).items()
    parts = [transform_points(matrix, s.mesh.vertices)[s.mesh.triangles] for s, matrix in chosen]
    return np.concatenate(parts)
