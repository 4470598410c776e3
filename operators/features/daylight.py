"""Adding the sun and the sky."""

from bpy.types import Context

from ..base.reporting import ReportingOperator


class SENSORSCAPE_OT_add_daylight(ReportingOperator):
    """Add a sun, and give the scene a clear sky and the Standard view transform"""

    bl_label = "Add Sun and Sky"

    def perform(self, context: Context) -> str:
        from ...stage.daylight.daylight import add_daylight

        add_daylight(context.scene)
        return ""
