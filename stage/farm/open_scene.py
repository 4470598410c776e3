"""The inputs of a recording that is made from the open scene, which may differ from its file.

Such a scene has no digest. So the last recording's inputs are used again until something is edited.
"""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Depsgraph, Scene

from ...sim.settings.tables import to_table
from ..reading.edits import ID_TYPES
from ..scenes.scenes import read_scenario
from .inputs import input_parts, inputs_digest

# Selecting, or ticking Overwrite, edits the scene's block too. So its settings are compared.
_WATCHED_TYPES = set(ID_TYPES) - {"SCENE", "SCREEN", "WINDOWMANAGER", "WORKSPACE"}
_SETTING_GROUPS = ("render", "unit_settings", "view_settings", "cycles", "eevee")

_last_parts: dict[str, dict[str, str]] = {}  # by the digest of the settings and files


@contextmanager
def inputs_of_open_scene(scene: Scene) -> Iterator[dict[str, str]]:
    """Yields the scene's `input_parts`. The block may change the scene, but not what it records."""
    bpy.context.view_layer.update()  # so that a script's last edits are noticed
    parts = input_parts(scene, Path("scene.blend"), {}, None)
    own_file = f"the file {Path(bpy.data.filepath).name}"  # which saving again changes
    others = {name: digest for name, digest in parts.items() if name != own_file}
    state = inputs_digest([others, _settings_of(scene)])
    if _forget_on_edit in bpy.app.handlers.depsgraph_update_post and state in _last_parts:
        parts = _last_parts[state]
    elif bpy.app.background or bpy.data.is_dirty or not bpy.data.filepath:  # scripts set no flag
        parts |= {"the open scene": secrets.token_hex(8)}
    forget()
    try:
        yield parts
    finally:
        bpy.context.view_layer.update()
        _last_parts[state] = parts
        bpy.app.handlers.depsgraph_update_post.append(_forget_on_edit)  # until a file is opened


def forget() -> None:
    _last_parts.clear()
    if _forget_on_edit in bpy.app.handlers.depsgraph_update_post:
        bpy.app.handlers.depsgraph_update_post.remove(_forget_on_edit)


def _forget_on_edit(_scene: Scene, depsgraph: Depsgraph) -> None:
    if not _last_parts:
        return
    types = set(filter(depsgraph.id_type_updated, _WATCHED_TYPES))
    if types == {"OBJECT"} and {type(update.id) for update in depsgraph.updates} == {Scene}:
        return  # only the selection has changed
    if types:
        _last_parts.clear()


def _settings_of(scene: Scene) -> list[Any]:
    """Returns the values whose changes Blender does not report, or not apart from selecting."""
    objects = list(bpy.context.view_layer.objects)
    groups = [getattr(scene, name, None) for name in _SETTING_GROUPS]
    groups += [obj.sensorscape.label for obj in objects]
    groups += [material.sensorscape for material in bpy.data.materials]
    values = [
        getattr(group, entry.identifier)
        for group in filter(None, groups)
        for entry in group.bl_rna.properties
        if entry.type not in ("POINTER", "COLLECTION") and not entry.is_readonly
    ]
    blocks = scene, scene.world, scene.background_set, *objects
    return [
        to_table(read_scenario(scene)),
        [value for value in values if isinstance(value, int | float | str)],
        [scene.frame_start, *(block and (block.session_uid, block.name) for block in blocks)],
    ]
