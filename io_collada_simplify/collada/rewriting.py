"""Changes a document's geometry and the paths of its textures, and nothing else."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...sim.base.errors import warn
from ...sim.formats.xml_files import children, text_of
from ...sim.mesh.simplify.pooling import Part
from ...sim.mesh.simplify.settings import SimplifySettings
from ...sim.mesh.simplify.simplifying import Progress, Simplified, simplify
from ...sim.models.nodes import Node, Shape
from ...sim.models.references import find_texture, reference_to
from .documents import ColladaFile
from .geometries import Geometry
from .materials import reference_in
from .mesh_writing import write_mesh


def simplify_geometries(
    file: ColladaFile, model: Node, settings: SimplifySettings, progress: Progress | None
) -> bool:
    """Simplifies the geometries that the file's `model` shows, and tells whether any changed."""
    parts, settings = _parts(file, model, settings)
    ids = {element.get("id") for element in file.root.iterfind(".//*[@id]")}
    results = zip(parts, simplify(list(parts.values()), settings, progress), strict=True)
    changed = {geometry: new for geometry, new in results if new.mesh is not geometry.shape.mesh}
    sources = {geometry: _rewrite(geometry, new, ids) for geometry, new in changed.items()}
    for geometry, skin in file.skins.values():
        if geometry in sources:
            skin.remap(sources[geometry])
    # Another mesh may share a source.
    used = {file.by_id(link.get("source", ""), "source") for link in file.root.iter("{*}input")}
    for geometry in changed:
        for source in list(children(geometry.element, "source")):
            if source not in used and file.by_id(source.get("id", ""), "source") is source:
                geometry.element.remove(source)
    return bool(changed)


def retarget_images(file: ColladaFile, folder: Path, texture_path: Callable[[Path], Path]) -> bool:
    """Points each image to its `texture_path`, seen from `folder`. Tells whether any changed."""
    has_changed = False
    for image, path in file.materials.image_files.items():
        if not path or (reference := reference_in(image)) is None:
            continue
        if find_texture(text_of(reference), folder) != (target := texture_path(path)):
            reference[:], reference.text, has_changed = [], reference_to(target, folder), True
    return has_changed


def _parts(
    file: ColladaFile, model: Node, settings: SimplifySettings
) -> tuple[dict[Geometry, Part], SimplifySettings]:
    """Returns the geometries to simplify, and settings that allow for those that must stay."""
    copies: Counter[Shape] = Counter()
    units_m: dict[Shape, float] = defaultdict(float)
    for shape, _, matrix in model.placed_shapes():
        copies[shape] += 1
        units_m[shape] = max(units_m[shape], float(np.linalg.norm(matrix[:3, :3], 2)))
    weights = {geometry: skin.weights for geometry, skin in file.skins.values()}
    parts, morphed = {}, {}
    for geometry in file.geometries.values():
        mesh, count = geometry.shape.mesh, copies[geometry.shape]
        if not (count and len(mesh.triangles)):
            continue
        if geometry in file.morphed:
            morphed[geometry.element] = count * len(mesh.triangles)
            continue
        skin = weights.get(geometry)
        deformation = skin.deformation(len(mesh.vertices)) if skin else None
        parts[geometry] = Part(mesh, units_m[geometry.shape] or 1.0, count, deformation)
    if morphed:
        warn(f"{file.place(next(iter(morphed)))} is morphed, so it is not simplified.")
        goal = max(settings.goal(model.triangles) - sum(morphed.values()), 1)
        settings = replace(settings, ratio=None, triangles=goal)
    return parts, settings


def _rewrite(geometry: Geometry, new: Simplified, ids: set[str]) -> np.ndarray:
    """Writes the simplified mesh, and returns each vertex's source. Lines keep their vertices."""
    ends = np.unique(geometry.shape.lines)
    lines = [
        replace(part, vertices=len(new.mesh.vertices) + np.searchsorted(ends, part.vertices))
        for part in geometry.lines
    ]
    positions = np.vstack([new.mesh.vertices, geometry.shape.mesh.vertices[ends]])
    write_mesh(geometry.element, positions, [*geometry.surfaces_of(new.mesh), *lines], ids)
    return np.append(new.source_vertices, ends)
