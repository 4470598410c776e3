"""What an evaluated object shows: its meshes and where they stand, through any nesting."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from bpy.types import Collection, Object

from ...sim.base.errors import InputError
from ...sim.rays import Mesh
from ..data.meshes import MeshReader, read_attribute
from .cutouts import CutoutReader
from .textures import TextureReader

PLANT_NUMBER = "sensorscape_plant"  # an instance attribute: the plant's id less 2³¹
INHERITED_ID = -1  # the key index of an instance that takes the id of whatever contains it

MAX_PLACEMENTS = 100_000_000
MAX_NESTING = 8  # Blender draws nothing deeper
# A forest of trees with instanced leaves would multiply out. Each tree then becomes one mesh.
_MAX_NESTED_PLACEMENTS = 1_000_000
_MAX_MERGED_TRIANGLES = 10_000_000

GEOMETRY_TYPES = {"MESH", "CURVE", "SURFACE", "FONT", "META", "CURVES", "POINTCLOUD", "VOLUME"}
_IDENTITY = np.eye(4, dtype=np.float32)[None]


@dataclass(frozen=True, eq=False)
class Part:
    """One mesh and its instances within an object. `key_indices` index `ObjectContents.keys`."""

    mesh: Mesh
    materials: tuple[Any, ...]  # for each slot, an original material or None
    class_name: str = ""  # of the innermost object that has one
    transforms: np.ndarray = field(default_factory=lambda: _IDENTITY)  # (N, 4, 4)
    key_indices: np.ndarray = field(default_factory=lambda: np.array([INHERITED_ID]))  # (N,)
    source: str = ""  # the innermost object


@dataclass(frozen=True, eq=False)
class ObjectContents:
    """The meshes that an object shows, and the keys from which its instances get their ids."""

    parts: tuple[Part, ...] = ()
    # One number for each instance that deserves an id, as steady in time as the source allows.
    keys: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    are_plants: bool = False

    def as_one_instance(self, class_name: str = "") -> "ObjectContents":
        """Returns the contents without keys, so that all parts take their container's id."""
        parts = []
        for part in self.parts:
            inherited = np.full(len(part.key_indices), INHERITED_ID)
            name = part.class_name or class_name
            parts.append(replace(part, key_indices=inherited, class_name=name))
        return ObjectContents(tuple(parts))


class ContentReader:
    """Reads the objects of one evaluated dependency graph, which it must not outlive."""

    def __init__(
        self,
        meshes: MeshReader,
        cutouts: CutoutReader,
        textures: TextureReader,
        unsupported: set[str],
    ) -> None:
        self.sources: set[int] = set()  # `session_uid`s of what the last object instanced
        self.unsupported = unsupported  # gains the names of objects with hair or points
        self.material_indices: dict[tuple[Any, ...], np.ndarray] = {}  # of those labelled so far
        self._meshes = meshes
        self._cutouts, self._textures = cutouts, textures
        self._cut_meshes: dict[tuple[Any, ...], Mesh] = {}
        self._plain_meshes: dict[int, Mesh | None] = {}
        self._geometries: list[Any] = []  # kept, so that no other mesh takes their addresses
        self._name = ""

    def read(self, obj: Object) -> ObjectContents:
        self.sources, self._name = set(), obj.name
        return self._of_object(obj, depth=0)

    def _of_object(self, obj: Object, depth: int) -> ObjectContents:
        contents = self._read_object(obj, depth)
        if all(part.source for part in contents.parts):
            return contents
        parts = (replace(p, source=p.source or obj.name) for p in contents.parts)
        return replace(contents, parts=tuple(parts))

    def _read_object(self, obj: Object, depth: int) -> ObjectContents:
        if obj.type == "EMPTY":
            if obj.instance_type == "COLLECTION" and obj.instance_collection:
                return self._of_collection(obj.instance_collection, depth + 1)
            return ObjectContents()
        if obj.type not in GEOMETRY_TYPES or not obj.visible_camera:
            return ObjectContents()
        if is_single_mesh(obj):
            pointer = obj.data.as_pointer()  # which linked duplicates share
            if pointer not in self._plain_meshes:
                self._plain_meshes[pointer] = self._meshes.read(obj.data)
            return ObjectContents(self._mesh_parts(self._plain_meshes[pointer], obj.data, obj))

        contents = self._of_geometry(obj.evaluated_geometry(), depth, obj)
        particles = (system.settings for system in obj.particle_systems)
        if any((kind.type, kind.render_type) == ("HAIR", "PATH") for kind in particles):
            hair = self._bounding_part(obj.data, obj)
            return replace(contents, parts=(*contents.parts, hair))
        return contents

    def _of_geometry(self, geometry: Any, depth: int, owner: Object | None) -> ObjectContents:
        is_bare_curve = owner is not None and owner.type in ("CURVE", "FONT")  # never rendered
        faceless = (geometry.pointcloud, None if is_bare_curve else geometry.curves)
        boxes = tuple(self._bounding_part(source, owner) for source in faceless if source)
        instances = geometry.instances_pointcloud()
        has_instances = instances is not None and len(instances.points) > 0
        inner = ObjectContents()
        if has_instances and depth < MAX_NESTING:
            inner = self._of_instances(instances, geometry.instance_references(), depth + 1)
        emits = owner and (has_instances or owner.is_instancer or owner.particle_systems)
        if owner and emits and not owner.show_instancer_for_render:
            return inner
        self._geometries.append(geometry)
        mesh = geometry.mesh
        direct = self._mesh_parts(self._meshes.read(mesh), mesh, owner)
        return replace(inner, parts=direct + inner.parts + boxes)

    def _bounding_part(self, source: Any, owner: Object | None) -> Part:
        """Returns hair or points as two box corners without faces, to label a renderer's hits."""
        self.unsupported.add(self._name)
        points = read_attribute(source, "position")
        if points is None or not len(points):
            points = np.zeros((1, 3))
        corners = Mesh.of(np.array([points.min(axis=0), points.max(axis=0)]), np.zeros((0, 3)))
        return Part(self._meshes.shared(corners), _materials(source, owner) or (None,))

    def _mesh_parts(self, mesh: Mesh | None, source: Any, owner: Object | None) -> tuple[Part, ...]:
        if mesh is None:
            return ()
        originals = _materials(source, owner)
        key = (mesh, source.as_pointer(), *originals)
        if key not in self._cut_meshes:
            cutouts = self._cutouts.of_mesh(source, mesh.material_slots, originals)
            uvs = self._textures.uvs_of_mesh(source, mesh.material_slots, originals)
            if cutouts or uvs is not None:
                mesh = self._meshes.shared(replace(mesh, cutouts=cutouts, uvs=uvs))
            self._cut_meshes[key] = mesh
        return (
            Part(self._cut_meshes[key], originals or (None,), source=owner.name if owner else ""),
        )

    def _of_collection(self, collection: Collection, depth: int) -> ObjectContents:
        parts: list[Part] = []
        offset = np.eye(4)
        offset[:3, 3] = -np.array(collection.instance_offset)
        for member in dict.fromkeys(self._members(collection)) if depth <= MAX_NESTING else ():
            placement = (offset @ np.array(member.matrix_world)).astype(np.float32)
            for part in self._of_reference(member, depth).parts:
                parts.append(replace(part, transforms=placement @ part.transforms))
        return ObjectContents(tuple(parts))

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

    def _of_reference(self, reference: Any, depth: int) -> ObjectContents:
        """Reads what is instanced. An object or collection gets one id; bare geometry, many."""
        if reference is None:
            return ObjectContents()
        if isinstance(reference, Collection):
            return self._of_collection(reference, depth)
        if isinstance(reference, Object):
            self.sources.add(reference.original.session_uid)
            class_name = reference.original.sensorscape.label.class_name
            return self._of_object(reference, depth).as_one_instance(class_name)
        return self._of_geometry(reference, depth, owner=None)

    def _of_instances(self, instances: Any, references: list[Any], depth: int) -> ObjectContents:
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
            inner = [contents.as_one_instance() for contents in inner]

        # Each instance takes one key for itself, followed by one for each instance inside it.
        key_counts = np.array([1 + len(contents.keys) for contents in inner])
        widths = key_counts[np.searchsorted(used, choice)]
        first_keys = np.cumsum(widths) - widths
        parts = [
            self._repeated(part, transforms[chosen], first_keys[chosen])
            for contents, chosen in zip(inner, np.split(order, starts[1:]), strict=True)
            for part in contents.parts
        ]
        given = ids if plant_numbers is None else plant_numbers
        keys = given if given is not None and widths.max() == 1 else np.arange(widths.sum())
        return ObjectContents(tuple(parts), keys.astype(np.int64), plant_numbers is not None)

    def _repeated(self, part: Part, transforms: np.ndarray, first_keys: np.ndarray) -> Part:
        copies = len(part.transforms)
        if (
            min(copies, len(transforms)) > 1
            and copies * len(transforms) > _MAX_NESTED_PLACEMENTS
            and copies * len(part.mesh.triangles) <= _MAX_MERGED_TRIANGLES
            and (part.key_indices == INHERITED_ID).all()
        ):
            mesh = self._meshes.shared(part.mesh.copied_to(part.transforms))
            part = Part(mesh, part.materials, part.class_name, source=part.source)
        if len(part.transforms) * len(transforms) > MAX_PLACEMENTS:
            raise InputError(
                f"Object '{self._name}' nests instances to more than {MAX_PLACEMENTS:,} copies "
                "of one mesh. Realize the innermost instances."
            )
        if part.transforms is not _IDENTITY:
            transforms = (transforms[:, None] @ part.transforms).reshape(-1, 4, 4)
        key_indices = (first_keys[:, None] + 1 + part.key_indices).ravel()
        return replace(part, transforms=transforms, key_indices=key_indices)


def _materials(source: Any, owner: Object | None) -> tuple[Any, ...]:
    materials = list(source.materials)
    for index, slot in enumerate(owner.material_slots if owner else ()):
        if slot.link == "OBJECT":
            materials[index : index + 1] = [slot.material]
    return tuple(material and material.original for material in materials)


def is_only_a_template(obj: Object) -> bool:
    """Returns whether the object is hidden because its parent instances it on vertices or faces."""
    return obj.parent is not None and obj.parent.instance_type in ("VERTS", "FACES")


def is_single_mesh(obj: Object) -> bool:
    """Returns whether the object's evaluated `data` is all that it shows."""
    if obj.type != "MESH" or obj.is_instancer:
        return False
    return not any(m.type in ("NODES", "PARTICLE_SYSTEM", "FLUID") for m in obj.modifiers)
