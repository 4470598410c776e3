"""What Blender calls around frames and renders, and when a file is opened or saved."""

import sys
from collections.abc import Iterator
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

import bpy
from bpy.app import handlers
from bpy.types import Depsgraph, Scene

from ...sim.base import network
from ...sim.base.threads import end_threads
from ..data import caches, undo
from ..data.model_objects import is_model
from ..data.property_groups import path_rows, relative_path
from ..gas.scratch import retire_names
from ..reading.render_scene import COPY_NAME, RenderScene
from ..rigs.sensor_groups import settings_group
from ..viewport import overlays
from ..viewport.views import largest_view

_IDLE_S, _BUSY_S = 0.4, 0.1

_paths_while_saving: list[tuple[Any, str]] = []


def register() -> None:
    for event, handler in _HANDLERS.items():
        getattr(handlers, event).append(handlers.persistent(handler))
    network.vetoes.append(_offline_reason)
    if not bpy.app.background:
        bpy.app.timers.register(_follow_viewport, persistent=True)
        overlays.register()


def unregister() -> None:
    for event, handler in _HANDLERS.items():
        if handler in getattr(handlers, event):
            getattr(handlers, event).remove(handler)
    if bpy.app.timers.is_registered(_follow_viewport):
        bpy.app.timers.unregister(_follow_viewport)
    network.vetoes.remove(_offline_reason)
    overlays.unregister()
    _forget_landscape()
    end_threads()


def all_path_rows() -> Iterator[Any]:
    # Our copies may go at any moment, and Blender crashes on a row that has gone.
    scenes = [own.sensorscape for own in bpy.data.scenes if not own.name.startswith(COPY_NAME)]
    groups = scenes + [own.leak for own in scenes]
    groups += filter(None, map(settings_group, bpy.data.objects))
    groups += [obj.sensorscape.model for obj in bpy.data.objects if is_model(obj)]
    return (row for group in groups if not group.id_data.library for row in path_rows(group))


def _offline_reason() -> str:
    """The Python module has no preferences of a user's, and is always said to be offline."""
    if bpy.app.online_access or not bpy.app.binary_path:
        return ""
    return (
        "Blender is offline. Turn on Allow Online Access in its preferences, under System, "
        "or start it with --online-mode"
    )


def _play_gas(scene: Scene, *_: Any) -> None:
    if not RenderScene.is_rendering and caches.collections(scene, caches.GAS_LOOKS):
        from ..gas.playback import follow_timeline  # late, as it loads Numba

        follow_timeline(scene)


def _follow_viewport() -> float:
    """A timer, since nothing tells of a view that moves."""
    view = largest_view(bpy.context.window_manager.windows)
    if (
        not view
        or not caches.collections(view.scene, caches.SCENERY)
        or bpy.app.is_job_running("RENDER")
    ):
        return _IDLE_S
    from ..landscape.following import follow_viewport  # late, as it loads Numba

    return _BUSY_S if follow_viewport(*view) else _IDLE_S


def _follow_render(scene: Scene, depsgraph: Depsgraph) -> None:
    is_plain = depsgraph.mode == "RENDER" and not RenderScene.is_rendering
    if is_plain and caches.collections(scene, caches.SCENERY):
        from ..landscape.following import follow_render

        follow_render(scene, depsgraph)


def _forget_landscape(*_: Any) -> None:
    if following := sys.modules.get(resolve_name("..landscape.following", __package__)):
        following.forget()


def _before_undo(*_: Any) -> None:
    retire_names()
    undo.before_undo()


def _after_undo(*_: Any) -> None:
    undo.after_undo()
    _forget_landscape()
    RenderScene.remove_leftovers()


def _after_opening(*_: Any) -> None:
    RenderScene.remove_leftovers()  # of an autosave
    for scene in bpy.data.scenes:
        _play_gas(scene)


def _before_saving(target: str, *_: Any) -> None:
    """As with Blender's own paths: relative ones stay right, and a first save makes all so."""
    rows = [r for r in all_path_rows() if r.path.startswith("//") or not bpy.data.filepath]
    _paths_while_saving[:] = [(row, bpy.path.abspath(row.path)) for row in rows if target]
    _point_paths_from(target)


def _after_saving(*_: Any) -> None:
    """After a copy or a failure, the open file is still the old one."""
    _point_paths_from(bpy.data.filepath)
    _paths_while_saving.clear()


def _point_paths_from(blend: str) -> None:
    for row, path in _paths_while_saving:
        row.path = relative_path(path, str(Path(blend).parent)) if blend else path


_HANDLERS: dict[str, Any] = {
    "frame_change_pre": _play_gas,
    "frame_change_post": _follow_render,
    "load_pre": _forget_landscape,
    **dict.fromkeys(("undo_post", "redo_post"), _after_undo),
    "load_post": _after_opening,
    **dict.fromkeys(("render_init", "render_complete", "render_cancel"), retire_names),
    **dict.fromkeys(("undo_pre", "redo_pre"), _before_undo),
    "save_pre": _before_saving,
    "save_post": _after_saving,
    "save_post_fail": _after_saving,
}
