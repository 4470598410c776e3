"""What the sidebar's buttons do: read settings, call one function, report.

Operators import the heavy modules when they run, so that enabling the extension is quick.
"""

import bpy

from . import gas, landscape, lists, recording, rigs

_CLASSES = (*lists.CLASSES, *landscape.CLASSES, *gas.CLASSES, *rigs.CLASSES, *recording.CLASSES)


def register() -> None:
    bpy.types.TOPBAR_MT_file_import.remove(gas.draw_import_entry)
    bpy.types.TOPBAR_MT_file_import.append(gas.draw_import_entry)
    for operator in _CLASSES:
        if not operator.is_registered:
            bpy.utils.register_class(operator)


def unregister() -> None:
    bpy.types.TOPBAR_MT_file_import.remove(gas.draw_import_entry)
    for operator in reversed(_CLASSES):
        if operator.is_registered:
            bpy.utils.unregister_class(operator)
