"""The Models panel."""

from bpy.types import Context

from ...stage.data.model_objects import model_of
from ..widgets import SidebarPanel, draw_settings


class SENSORSCAPE_PT_models(SidebarPanel):
    bl_label = "Models"

    def draw(self, context: Context) -> None:
        layout = self.layout
        row = layout.row(align=True)
        row.operator("sensorscape.import_model", text="Import", icon="IMPORT")
        row.operator("sensorscape.export_dae", text="Export", icon="EXPORT")
        layout.operator("sensorscape.simplify", icon="MOD_DECIM")
        if not (model := model_of(context.object)):
            return
        settings = model.sensorscape.model
        layout.operator(
            "sensorscape.select", text=model.name, translate=False, depress=model == context.object
        ).name = model.name
        draw_settings(layout, settings, "one_id")
        if model.sensorscape.role != "rig" or settings.waypoints_m:
            draw_settings(layout, settings, "waypoints_m")
            layout.operator("sensorscape.add_waypoint", icon="CURSOR")
        if settings.waypoints_m:
            draw_settings(layout, settings, "speed_m_s", "above_ground", "rotation_deg")
            layout.operator("sensorscape.update_paths", icon="ANIM")
