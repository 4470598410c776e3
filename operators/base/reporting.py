"""Turning our errors and warnings into Blender's reports."""

from collections.abc import Callable
from typing import Any

import bpy
from bpy.props import StringProperty
from bpy.types import Context, Event, Operator

from ...sim.base.errors import SensorscapeError, noted_warnings
from ...stage.data.property_types import PATH_OPTIONS
from ...stage.data.undo import note_added_data

FAILURES = SensorscapeError, MemoryError


class ReportingOperator(Operator):
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        in_object_mode = context.mode == "OBJECT"
        if reason := cls.disabled_reason(context) if in_object_mode else "Switch to Object Mode":
            cls.poll_message_set(reason)
        return not reason

    @classmethod
    def disabled_reason(cls, context: Context) -> str:
        """Why the button is disabled, if it is."""
        return ""

    def perform(self, context: Context) -> str:
        """Does the work, and gives a line for the status bar."""
        raise NotImplementedError

    def execute(self, context: Context) -> set[str]:
        return {"FINISHED" if self.attempt(lambda: self.perform(context)) else "CANCELLED"}

    def attempt(self, work: Callable[[], str]) -> bool:
        with noted_warnings() as notes:
            try:
                self.report_success(work(), notes)
            except FAILURES as error:
                self.report_failure(error)
                return False
        return True

    def report_success(self, message: str, warnings: list[str]) -> None:
        if message:
            self.report({"INFO"}, message)
        for warning in dict.fromkeys(warnings):  # last, as the status bar shows the latest report
            self.report({"WARNING"}, warning)

    def report_failure(self, error: Exception) -> None:
        note_added_data()  # a failed repair shows where the air leaks
        lack = "Out of memory. Crop the maps, or ask for less detail."
        self.report({"ERROR"}, lack if isinstance(error, MemoryError) else str(error))


class ChoosesFiles:
    """For an operator that starts in the file browser."""

    def invoke(self, context: Context, event: Event) -> set[str]:
        if getattr(self, "filepath", None) == "":  # or the browser offers the .blend file's name
            self.filepath = bpy.path.abspath("//")
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}


def path_property(subtype: str, *options: str, **texts: str) -> Any:
    """An operator's argument that may start with //."""
    return StringProperty(subtype=subtype, options={*options, *PATH_OPTIONS}, **texts)
