"""Whether anything in Blender's data has been edited, at a cost that no scene's size affects.

An edit marks its type of data-block in every dependency graph, also in one that does not hold the
block. So the graph of an empty scene tells of all edits.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar
from weakref import WeakSet

import bpy

from ...sim.plugins.loading import PACKAGE

COPY_NAME = ".Sensorscape"  # of our temporary data-blocks; Blender hides names with a dot

ID_TYPES = bpy.types.Depsgraph.bl_rna.functions["id_type_updated"].parameters[0].enum_items.keys()


class EditWatcher:
    """Notes edits from its creation on. Close it after use."""

    open_watchers: ClassVar[WeakSet["EditWatcher"]] = WeakSet()
    _is_paused: ClassVar[bool] = False

    def __init__(self) -> None:
        self._scene = bpy.data.scenes.new(COPY_NAME)
        with _without_update_handlers():
            self._scene.view_layers[0].update()  # this makes the graph
        self._has_seen_edit = True
        self.open_watchers.add(self)

    def has_edits(self) -> bool:
        """Returns whether anything has been edited since `take_edits`, or that was never called."""
        self._has_seen_edit |= self._poll()
        return self._has_seen_edit

    def take_edits(self) -> bool:
        has_seen_edit, self._has_seen_edit = self.has_edits(), False
        return has_seen_edit

    def close(self) -> None:
        self.open_watchers.discard(self)
        bpy.data.scenes.remove(self._scene)

    @classmethod
    @contextmanager
    def paused(cls) -> Iterator[None]:
        """Overlooks the edits within the block, which must not change what rays see."""
        # A user's handler may edit anything while the block changes the frame.
        if cls._is_paused or has_frame_handlers():
            yield
            return
        watchers = [watcher for watcher in cls.open_watchers if watcher._is_alive()]
        for watcher in watchers:
            watcher.has_edits()
        cls._is_paused = True
        try:
            yield
        finally:
            cls._is_paused = False
            for watcher in watchers:
                watcher._poll()

    def _poll(self) -> bool:
        graph = self._scene.view_layers[0].depsgraph
        if is_marked := any(map(graph.id_type_updated, ID_TYPES)):
            with _without_update_handlers():  # users' handlers expect their own scene
                graph.update()
        return is_marked

    def _is_alive(self) -> bool:
        try:
            return bool(self._scene.name)
        except ReferenceError:  # its file has been closed
            return False


def has_frame_handlers() -> bool:
    """Returns whether a script or another add-on reacts to changes of the frame."""
    handlers = *bpy.app.handlers.frame_change_pre, *bpy.app.handlers.frame_change_post
    modules = (getattr(handler, "__module__", None) or "" for handler in handlers)
    return not all(module.startswith(f"{PACKAGE}.") for module in modules)


@contextmanager
def _without_update_handlers() -> Iterator[None]:
    lists = bpy.app.handlers.depsgraph_update_pre, bpy.app.handlers.depsgraph_update_post
    installed = [handlers.copy() for handlers in lists]
    try:
        for handlers in lists:
            handlers.clear()
        yield
    finally:
        for handlers, earlier in zip(lists, installed, strict=True):
            handlers[:0] = earlier
