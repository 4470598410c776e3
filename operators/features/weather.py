"""Showing the weather in Blender's own renders."""

from bpy.types import Context

from ..base.reporting import ReportingOperator


class SENSORSCAPE_OT_show_weather(ReportingOperator):
    """Show the present weather in Blender's own renders. Sensors see it without this"""

    bl_label = "Update for Renders"

    def perform(self, context: Context) -> str:
        from ...stage.weather.weather import show_weather

        show_weather(context.scene)
        return ""
