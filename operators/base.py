"""Turning our errors and warnings into Blender's reports."""

import warnings
from collections.abc import Callable

from bpy.types import Context, Operator

from ..sim.errors import SensorscapeError, SensorscapeWarning


class ReportingOperator(Operator):
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        reason = cls.obstacle(context) if context.mode == "OBJECT" else "Switch to Object Mode"
        if reason:
            cls.poll_message_set(reason)
        return not reason

    @classmethod
    def obstacle(cls, context: Context) -> str:
        """Why the button is disabled, if it is."""
        return ""

    def perform(self, context: Context) -> str:
        """Does the work, and gives a line for the status bar."""
        raise NotImplementedError

    def execute(self, context: Context) -> set[str]:
        return {"FINISHED" if self.attempt(lambda: self.perform(context)) else "CANCELLED"}

    def attempt(self, work: Callable[[], str]) -> bool:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", SensorscapeWarning)
            try:
                message = work()
            except SensorscapeError as error:
                self.report({"ERROR"}, str(error))
                return False
        if message:
            self.report({"INFO"}, message)
        for warning in caught:  # last, because the status bar shows the latest report
            if issubclass(warning.category, SensorscapeWarning):
                self.report({"WARNING"}, str(warning.message))
        return True
