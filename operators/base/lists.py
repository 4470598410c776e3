"""Operators that add, remove and fill the rows of any list in the settings."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, CollectionProperty, IntProperty, StringProperty
from bpy.types import Context, OperatorFileListElement

from ...sim.base.errors import InputError
from .paths import as_preferred
from .reporting import ChoosesFiles, ReportingOperator, path_property

_HIDDEN = {"HIDDEN", "SKIP_SAVE"}


class ListOperator(ReportingOperator):
    bl_options = {"UNDO", "INTERNAL"}

    owner: StringProperty(description="An object's name, or empty for the scene", options=_HIDDEN)
    path: StringProperty(description="The list's data path in its owner", options=_HIDDEN)

    def rows(self, context: Context) -> Any:
        try:
            owner = bpy.data.objects[self.owner] if self.owner else context.scene
            rows = owner.path_resolve(self.path)
        except (KeyError, ValueError):
            rows = None
        if not self.path.startswith("sensorscape.") or not hasattr(rows, "add"):
            raise InputError(f"'{self.path}' is not a list of Sensorscape's settings.")
        return rows


class SENSORSCAPE_OT_add_row(ListOperator):
    """Add an entry"""

    bl_label = "Add"

    def perform(self, context: Context) -> str:
        row = (rows := self.rows(context)).add()
        if hasattr(row, "from_m") and len(rows) > 1:
            row.from_m = 3 * rows[-2].from_m
        if hasattr(row, "footprint_m"):
            row.asset = "pine"
        return ""


class SENSORSCAPE_OT_remove_row(ListOperator):
    """Remove this entry"""

    bl_label = "Remove"

    index: IntProperty(min=0, options=_HIDDEN)

    def perform(self, context: Context) -> str:
        if self.index < len(rows := self.rows(context)):
            rows.remove(self.index)
        return ""


class SENSORSCAPE_OT_choose_files(ChoosesFiles, ListOperator):
    """Choose a file, or several, such as a map's tiles"""

    bl_label = "Choose Files"

    directory: path_property("DIR_PATH", "HIDDEN")
    files: CollectionProperty(type=OperatorFileListElement, options=_HIDDEN)
    filename: StringProperty(subtype="FILE_NAME", options=_HIDDEN)  # in place of the .blend's
    hide_props_region: BoolProperty(default=True, options=_HIDDEN)

    def perform(self, context: Context) -> str:
        names = [file.name for file in self.files if file.name]
        if not names:
            raise InputError("No file is selected. Select one, or several.")
        rows = self.rows(context)
        rows.clear()
        for name in names:
            rows.add().path = as_preferred(str(Path(bpy.path.abspath(self.directory), name)))
        return ""
