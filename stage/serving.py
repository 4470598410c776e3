"""The server that the sidebar has started, as its operators and its panel share it."""

from typing import Any

import bpy

running: list[Any] = []  # none, or one
_shown: list[object] = []


def redraw_if_changed(*facts: object) -> None:
    if _shown != list(facts):
        _shown[:] = facts
        for window in bpy.context.window_manager.windows:
            for area in window.screen.areas:
                if area.type == "VIEW_3D":
                    area.tag_redraw()
