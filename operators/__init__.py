"""What the sidebar's buttons do: read settings, call one function, report.

Operators import the heavy modules when they run, so that enabling the extension is quick.
"""

import bpy

from . import (
    cfd,
    farms,
    files,
    gas,
    landscape,
    lists,
    long_work,
    models,
    plans,
    presets,
    recording,
    rigs,
    serving,
)

_PARTS = lists, files, landscape, models, cfd, gas, rigs, presets, plans, recording, farms, serving
_CLASSES = [own for part in _PARTS for own in part.CLASSES]
_MENU_ENTRIES = (
    ("TOPBAR_MT_file_import", gas.draw_import_entry),
    ("TOPBAR_MT_file_import", models.draw_import_entry),
    ("TOPBAR_MT_file_export", models.draw_export_entry),
)


def register() -> None:
    for menu, entry in _MENU_ENTRIES:
        getattr(bpy.types, menu).remove(entry)
        getattr(bpy.types, menu).append(entry)
    for operator in _CLASSES:
        if not operator.is_registered:
            bpy.utils.register_class(operator)


def unregister() -> None:
    serving.stop()
    long_work.stop_all()
    for menu, entry in _MENU_ENTRIES:
        getattr(bpy.types, menu).remove(entry)
    for operator in reversed(_CLASSES):
        if operator.is_registered:
            bpy.utils.unregister_class(operator)
