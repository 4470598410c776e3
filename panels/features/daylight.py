"""The Sun and Sky panel."""

from bpy.types import Context

from ..widgets import SidebarPanel, draw_settings


class SENSORSCAPE_PT_daylight(SidebarPanel):
    bl_label = "Sun and Sky"
    bl_parent_id = "SENSORSCAPE_PT_terrain"

    def draw(self, context: Context) -> None:
        settings = context.scene.sensorscape
        self.layout.prop(settings, "time", text="", placeholder="2025-06-21T14:30+02:00")
        draw_settings(self.layout, settings, "sun_deg", "cloud_cover")
        self.layout.operator("sensorscape.add_daylight", icon="LIGHT_SUN")
