"""What the sidebar's buttons do: read settings, call one function, report.

Operators import the heavy modules when they run, so that enabling the extension is quick.
"""

import bpy

from ..stage.addon.classes import blender_classes, register_classes, unregister_classes
from ..stage.features import FEATURE_NAMES
from . import gas, live, models
from .base import long_work

_MODULES = ("base.lists", "files", "cfd", "rigs", "presets", "space", "recording", "farm", "live")
_CLASSES = blender_classes(__name__, (*FEATURE_NAMES, *_MODULES))
_MENU_ENTRIES = (
    ("TOPBAR_MT_file_import", gas.draw_import_entry),
    ("TOPBAR_MT_file_import", models.draw_import_entry),
    ("TOPBAR_MT_file_export", models.draw_export_entry),
)


def register() -> None:
    for menu, entry in _MENU_ENTRIES:
        getattr(bpy.types, menu).remove(entry)
        getattr(bpy.types, menu).append(entry)
    register_classes(_CLASSES)


def unregister() -> None:
    live.stop()
    long_work.stop_all()
    for menu, entry in _MENU_ENTRIES:
        getattr(bpy.types, menu).remove(entry)
    unregister_classes(_CLASSES)
