"""The sidebar, in the order of the work."""

import bpy

from . import cfd, files, gas, landscape, models, plans, recording, rigs, serving

_CLASSES = (
    *files.CLASSES,
    *landscape.CLASSES,
    *models.CLASSES,
    *cfd.CLASSES,
    *gas.CLASSES,
    *rigs.CLASSES,
    *plans.CLASSES,
    *recording.CLASSES,
    *serving.CLASSES,
)


def register() -> None:
    for panel in _CLASSES:
        if not panel.is_registered:
            bpy.utils.register_class(panel)


def unregister() -> None:
    for panel in reversed(_CLASSES):
        if panel.is_registered:
            bpy.utils.unregister_class(panel)
