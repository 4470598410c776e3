"""What the sidebar's buttons do: read settings, call one function, report.

Operators import the heavy modules when they run, so that enabling the extension is quick.
"""

import bpy

from . import cfd, farms, gas, landscape, lists, models, plans, recording, rigs, serving

_CLASSES = [
    own
    for part in (lists, landscape, models, cfd, gas, rigs, plans, recording, farms, serving)
    for own in part.CLASSES
]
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
    for menu, entry in _MENU_ENTRIES:
        getattr(bpy.types, menu).remove(entry)
    for operator in reversed(_CLASSES):
        if operator.is_registered:
            bpy.utils.unregister_class(operator)
