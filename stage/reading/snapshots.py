"""The scene as it renders, as snapshots in which only what changed is new."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from bpy.types import Depsgraph, Material, Object, RenderEngine, Scene

from ...sim.base.errors import warn
from ...sim.rays import Batch, Snapshot
from ..data.meshes import MeshReader
from ..data.units import metres_per_unit
from .contents import GEOMETRY_TYPES, ContentReader, ObjectContents, is_only_a_template
from .cutouts import CutoutReader
from .labelling import Labelling
from .render_scene import RenderScene


@dataclass
class _Entry:
    contents: ObjectContents
    sources: set[int]
    is_visible: bool
    batches: tuple[Batch, ...] = ()


class _Changes:
    """The data-blocks that Blender evaluated anew. The two sets hold their `session_uid`s."""

    def __init__(self, depsgraph: Depsgraph) -> None:
        updates = [update for update in depsgraph.updates if not isinstance(update.id, Scene)]
        self.touched = {update.id.original.session_uid for update in updates}
        self.reshaped = {u.id.original.session_uid for u in updates if u.is_updated_geometry}
        self.materials = [u.id.original for u in updates if isinstance(u.id, Material)]


class SnapshotReader:
    """Reads the whole scene, or just the objects in `only`. Close it after use."""

    def __init__(
        self, scene: Scene, labelling: Labelling, only: Iterable[Object] | None = None
    ) -> None:
        self.serves_renderer = False  # Cycles or Eevee trace, and see what snapshots leave out
        self.housings: set[int] = set()  # uids of sensor housings, which count as animated
        self._labelling = labelling
        self._to_metres = np.diag([metres_per_unit(scene)] * 3 + [1])[:3]
        self._meshes = MeshReader()
        self._cutouts = CutoutReader()
        self._entries: dict[int, _Entry] = {}
        self._snapshot: Snapshot | None = None
        self._object_count = 0
        self._animated: set[int] = set()
        self._may_change = False
        self._warned_of: set[str] = set()
        self._copy = RenderScene(scene, only)

    def at(self, time_s: float) -> Snapshot:
        """Returns the scene at `time_s`, and warns once of anything that rays cannot see."""
        if self._snapshot is None:
            # After a first evaluation, a second one touches exactly what depends on time.
            self._copy.inspect(time_s, lambda _engine, _depsgraph: None)
        try:
            self._snapshot, unsupported = self._copy.inspect(time_s, self._read)
        except BaseException:
            self._entries.clear()  # Blender will not report these changes again
            self._object_count = -1
            raise
        warnings = [
            f"Object '{name}' has hair, bare curves or points, which show in colour but not "
            "to rays. Choose the back end 'cycles', or turn them into a mesh."
            for name in unsupported
        ]
        warnings = [] if self.serves_renderer else [*warnings, *self._cutouts.warnings.values()]
        for message in sorted({*warnings, *self._labelling.clashes} - self._warned_of):
            self._warned_of.add(message)
            warn(message)
        return self._snapshot

    def close(self) -> None:
        self._copy.close()

    def _read(self, _engine: RenderEngine, depsgraph: Depsgraph) -> tuple[Snapshot, set[str]]:
        changes = _Changes(depsgraph)
        object_count = len(depsgraph.view_layer_eval.objects)
        if self._snapshot is None:
            self._animated = changes.touched
            self._may_change = _shows_animation(depsgraph)
            self._may_change |= self.serves_renderer and bool(changes.materials)
        elif not changes.touched and object_count == self._object_count:
            return self._snapshot, set()

        if self._cutouts.refresh(changes.materials):
            self._entries.clear()
        reader = ContentReader(self._meshes, self._cutouts)
        self._entries = {
            obj.original.session_uid: self._entry(obj, changes, reader)
            for obj in _rendered_objects(depsgraph)
        }
        self._object_count = object_count
        batches = tuple(batch for entry in self._entries.values() for batch in entry.batches)
        snapshot = Snapshot(batches, tuple(self._labelling.materials), self._may_change)
        if self._snapshot is not None and vars(snapshot) == vars(self._snapshot):
            snapshot = self._snapshot
        return snapshot, reader.unsupported

    def _entry(self, obj: Object, changes: _Changes, reader: ContentReader) -> _Entry:
        uid = obj.original.session_uid
        entry = self._entries.get(uid)
        moved = uid in changes.touched
        # Particles stay behind when their emitter moves, so that changes its contents too.
        reshaped = uid in changes.reshaped or (moved and obj.is_instancer)
        reshaped |= entry is not None and entry.is_visible != obj.visible_camera
        if entry is None or reshaped or entry.sources & changes.touched:
            contents = reader.read(obj)
            earlier = entry.batches if entry else ()
            entry = _Entry(contents, reader.sources, obj.visible_camera, earlier)
        elif not moved and not changes.materials:
            return entry
        animated = uid in self.housings or not self._animated.isdisjoint({uid, *entry.sources})
        batches = self._batches(obj, entry.contents, animated)
        if len(batches) == len(entry.batches):
            batches = tuple(map(_older_if_equal, entry.batches, batches))
        entry.batches = batches
        return entry

    def _batches(self, obj: Object, contents: ObjectContents, animated: bool) -> tuple[Batch, ...]:
        world_from_object = self._to_metres @ np.array(obj.matrix_world)
        ids = self._labelling.instance_ids(obj.original, contents)
        return tuple(
            Batch(
                part.mesh,
                np.ascontiguousarray(world_from_object @ part.transforms, np.float32),
                ids[part.key_indices],
                self._labelling.slot_classes(obj.original, part),
                self._labelling.slot_materials(part),
                animated,
                part.source,
            )
            for part in contents.parts
        )


def _rendered_objects(depsgraph: Depsgraph) -> list[Object]:
    """Returns the objects in name order, with the hidden instancers that Blender leaves out."""
    hidden_instancers = (
        obj
        for obj in depsgraph.view_layer_eval.objects
        if not obj.show_instancer_for_render and not obj.hide_render and not is_only_a_template(obj)
    )
    objects = {obj.name_full: obj for obj in (*depsgraph.objects, *hidden_instancers)}
    layer = depsgraph.view_layer
    in_order = (objects[name] for name in sorted(objects))
    return [obj for obj in in_order if not obj.original.indirect_only_get(view_layer=layer)]


def _shows_animation(depsgraph: Depsgraph) -> bool:
    """Returns whether a change of time touched any object that may have faces, even if hidden."""
    objects = (update.id for update in depsgraph.updates if isinstance(update.id, Object))
    return any(obj.type in GEOMETRY_TYPES or obj.instance_collection for obj in objects)


def _older_if_equal(old: Batch, new: Batch) -> Batch:
    same = old.mesh is new.mesh and (old.animated, old.source) == (new.animated, new.source)
    arrays = ("world_from_mesh", "instance_ids", "slot_classes", "slot_materials")
    return old if same and all(np.array_equal(vars(old)[a], vars(new)[a]) for a in arrays) else new
