"""Keeping undo safe after data has been added outside an undo step.

Blender's quick undo keeps each data-block that the two steps agree on, and frees those in neither.
It then crashes on a kept one that refers to a freed one. Without Global Undo, it reads all anew.
"""

import bpy

_state = {"is_unsafe": False, "is_paused": False}


def note_added_data() -> None:
    """For timers, handlers and failures, which no undo step follows."""
    _state["is_unsafe"] = True


def before_undo() -> None:
    if _state["is_unsafe"] and bpy.context.preferences.edit.use_global_undo:
        _pause_global_undo(True)
    _state["is_unsafe"] = False


def after_undo() -> None:
    if _state["is_paused"]:
        _pause_global_undo(False)


def _pause_global_undo(is_paused: bool) -> None:
    preferences = bpy.context.preferences
    was_dirty, _state["is_paused"] = preferences.is_dirty, is_paused
    preferences.edit.use_global_undo = not is_paused
    preferences.is_dirty = was_dirty
