"""What an evaluated object shows: its meshes and where they stand, through any nesting."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from bpy.types import Collection, Object

from ...sim.base.errors import InputError
from ...sim.rays import Mesh
from ..data.meshes import MeshReader, read_attribute
from .cutouts import CutoutReader

PLANT_NUMBER = "sensorscape_plant"  # an instance attribute: the plant's id less 2³¹
HOLDER = -1  # a placement that has no id of its own, but that of whatever holds it

MAX_PLACEMENTS = 100_000_000
MAX_NESTING = 8  # Blender draws nothing deeper
# A forest of trees with instanced leaves would multiply out. Each tree then becomes one mesh.
_MOST_NESTED_PLACEMENTS = 1_000_000
_MOST_MERGED_TRIANGLES = 10_000_000

GEOMETRY_TYPES = {"MESH", "CURVE", "SURFACE", "FONT", "META", "CURVES", "POINTCLOUD", "VOLUME"}
_IN_PLACE = np.eye(4, dtype=np.float32)[None]


@dataclass(frozen=True, eq=False)
class Part:
    mesh: Mesh
    materials: tuple[Any, ...]  # for each slot, an original material or None
    class_name: str = ""  # of the innermost object that has one
    transforms: np.ndarray = field(default_factory=lambda: _IN_PLACE)  # (N, 4, 4)
    things: np.ndarray = field(default_factory=lambda: np.array([HOLDER]))  # (N,) into keys
    source: str = ""  # the innermost object


@dataclass(frozen=True, eq=False)
class Contents:
    parts: tuple[Part, ...] = ()
    # One number for each instance that deserves an id, as steady in time as the source allows.
    keys: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    are_plants: bool = False

    def as_one_thing(self, class_name: str = "") -> "Contents":
        return Contents(
            tuple(
                dataclasses.replace(
                    part,
                    things=np.full(len(part.things), HOLDER),
                    class_name=part.class_name or class_name,
                )
                for part in self.parts
            )
        )


class ContentReader:
    """Reads objects of one evaluated state. It must not outlive that state."""

    def __init__(self, meshes: MeshReader, cutouts: CutoutReader) -> None:
        self.sources: set[int] = set()  # `session_uid`s of what the last object instanced
        self.unsupported: set[str] = set()  # names of objects with hair or points
        self._meshes = meshes
        self._cutouts = cutouts
        self._cut_meshes: dict[tuple[Any, ...], Mesh] = {}
        self._plain_meshes: dict[int, Mesh | None] = {}
        self._geometries: list[Any] = []  # kept, so that no other mesh takes their addresses
        self._name = ""

    def read(self, thing: Object) -> Contents:
        self.sources, self._name = set(), thing.name
        return self._of_object(thing, depth=0)

    def _of_object(self, thing: Object, depth: int) -> Contents:
        contents = self._unnamed(thing, depth)
        parts = (dataclasses.replace(p, source=p.source or thing.name) for p in contents.parts)
        return dataclasses.replace(contents, parts=tuple(parts))

    def _unnamed(self, thing: Object, depth: int) -> Contents:
        if thing.type == "EMPTY":
            if thing.instance_type == "COLLECTION" and thing.instance_collection:
                return self._of_collection(thing.instance_collection, depth + 1)
            return Contents()
        if thing.type not in GEOMETRY_TYPES or not thing.visible_camera:
            return Contents()
        if thing.type == "MESH" and not thing.modifiers and not thing.is_instancer:
            pointer = thing.data.as_pointer()  # which linked duplicates share
            if pointer not in self._plain_meshes:
                self._plain_meshes[pointer] = self._meshes.read(thing.data)
            return Contents(self._own_parts(self._plain_meshes[pointer], thing.data, thing))

        contents = self._of_geometry(thing.evaluated_geometry(), depth, thing)
        if any(
            s.settings.type == "HAIR" and s.settings.render_type == "PATH"
            for s in thing.particle_systems
        ):
            hair = self._outline(thing.data, thing)
            return dataclasses.replace(contents, parts=(*contents.parts, hair))
        return contents

    def _of_geometry(self, geometry: Any, depth: int, holder: Object | None = None) -> Contents:
        is_bare_curve = holder is not None and holder.type in ("CURVE", "FONT")  # never rendered
        faceless = (geometry.pointcloud, None if is_bare_curve else geometry.curves)
        outlines = tuple(self._outline(source, holder) for source in faceless if source)
        instances = geometry.instances_pointcloud()
        has_instances = instances is not None and len(instances.points) > 0
        inner = Contents()
        if has_instances and depth < MAX_NESTING:
            inner = self._of_instances(instances, geometry.instance_references(), depth + 1)
        emits = holder is not None and (
            has_instances or holder.is_instancer or holder.particle_systems
        )
        if holder is not None and emits and not holder.show_instancer_for_render:
            return inner
        self._geometries.append(geometry)
        mesh = geometry.mesh
        own = self._own_parts(self._meshes.read(mesh), mesh, holder)
        return dataclasses.replace(inner, parts=own + inner.parts + outlines)

    def _outline(self, source: Any, holder: Object | None) -> Part:
        """Hair or points as two corners without a face, which carry the labels for a renderer."""
        self.unsupported.add(self._name)
        points = read_attribute(source, "position")
        if points is None or not len(points):
            points = np.zeros((1, 3))
        corners = Mesh.of(np.array([points.min(axis=0), points.max(axis=0)]), np.zeros((0, 3)))
        return Part(self._meshes.shared(corners), _materials(source, holder) or (None,))

    def _own_parts(self, mesh: Mesh | None, source: Any, holder: Object | None) -> tuple[Part, ...]:
        if mesh is None:
            return ()
        originals = _materials(source, holder)
        key = (mesh, source.as_pointer(), *originals)
        if key not in self._cut_meshes:
            cutouts = self._cutouts.of_mesh(source, mesh.material_slots, originals)
            cut = (
                self._meshes.shared(dataclasses.replace(mesh, cutouts=cutouts)) if cutouts else mesh
            )
            self._cut_meshes[key] = cut
        return (Part(self._cut_meshes[key], originals or (None,)),)

    def _of_collection(self, collection: Collection, depth: int) -> Contents:
        parts: list[Part] = []
        offset = np.eye(4)
        offset[:3, 3] = -np.array(collection.instance_offset)
        for member in dict.fromkeys(self._members(collection)) if depth <= MAX_NESTING else ():
            placement = (offset @ np.array(member.matrix_world)).astype(np.float32)
            for part in self._of_reference(member, depth).parts:
                parts.append(dataclasses.replace(part, transforms=placement @ part.transforms))
        return Contents(tuple(parts))

    def _members(self, collection: Collection) -> Iterator[Object]:
        self.sources.add(collection.original.session_uid)
        if collection.hide_render:
            return
        for member in collection.objects:
            self.sources.add(member.original.session_uid)
            if not member.hide_render and not is_only_a_template(member):
                yield member
        for child in collection.children:
            yield from self._members(child)

    def _of_reference(self, reference: Any, depth: int) -> Contents:
        """An instanced object or collection is one thing; nameless geometry may hold many."""
        if reference is None:
            return Contents()
        if isinstance(reference, Collection):
            return self._of_collection(reference, depth)
        if isinstance(reference, Object):
            self.sources.add(reference.original.session_uid)
            class_name = reference.original.sensorscape.label.class_name
            return self._of_object(reference, depth).as_one_thing(class_name)
        return self._of_geometry(reference, depth)

    def _of_instances(self, instances: Any, references: list[Any], depth: int) -> Contents:
        columns, choice, plant_numbers, ids = (
            read_attribute(instances, name)
            for name in ("instance_transform", ".reference_index", PLANT_NUMBER, "id")
        )
        assert columns is not None and choice is not None
        transforms = columns.reshape(-1, 4, 4).transpose(0, 2, 1)
        order = np.argsort(choice, kind="stable")
        used, starts = np.unique(choice[order], return_index=True)
        inner = [self._of_reference(references[index], depth) for index in used]
        if plant_numbers is not None:
            inner = [contents.as_one_thing() for contents in inner]

        # Each instance takes one key for itself, followed by one for each thing inside it.
        widths = np.array([1 + len(contents.keys) for contents in inner])[
            np.searchsorted(used, choice)
        ]
        first_thing = np.cumsum(widths) - widths
        parts = [
            self._repeated(part, transforms[chosen], first_thing[chosen])
            for contents, chosen in zip(inner, np.split(order, starts[1:]), strict=True)
            for part in contents.parts
        ]
        given = ids if plant_numbers is None else plant_numbers
        keys = given if given is not None and widths.max() == 1 else np.arange(widths.sum())
        return Contents(tuple(parts), keys.astype(np.int64), plant_numbers is not None)

    def _repeated(self, part: Part, transforms: np.ndarray, first_thing: np.ndarray) -> Part:
        copies = len(part.transforms)
        if (
            min(copies, len(transforms)) > 1
            and copies * len(transforms) > _MOST_NESTED_PLACEMENTS
            and copies * len(part.mesh.triangles) <= _MOST_MERGED_TRIANGLES
            and (part.things == HOLDER).all()
        ):
            mesh = self._meshes.shared(part.mesh.copied_to(part.transforms))
            part = Part(mesh, part.materials, part.class_name, source=part.source)
        if len(part.transforms) * len(transforms) > MAX_PLACEMENTS:
            raise InputError(
                f"Object '{self._name}' nests instances to more than {MAX_PLACEMENTS:,} copies "
                "of one mesh. Realize the innermost instances."
            )
        if part.transforms is not _IN_PLACE:
            transforms = (transforms[:, None] @ part.transforms).reshape(-1, 4, 4)
        things = (first_thing[:, None] + 1 + part.things).ravel()
        return dataclasses.replace(part, transforms=transforms, things=things)


def _materials(source: Any, holder: Object | None) -> tuple[Any, ...]:
    materials = list(source.materials)
    for index, slot in enumerate(holder.material_slots if holder else ()):
        if slot.link == "OBJECT":
            materials[index : index + 1] = [slot.material]
    return tuple(material and material.original for material in materials)


def is_only_a_template(thing: Object) -> bool:
    """Whether its parent instances it on vertices or faces, in which case it is itself hidden."""
    return thing.parent is not None and thing.parent.instance_type in ("VERTS", "FACES")
