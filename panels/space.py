"""The Planning panel of the selected rig."""

from bpy.types import Context

from .widgets import SidebarPanel, draw_settings


class RigPanel(SidebarPanel):
    @classmethod
    def poll(cls, context: Context) -> bool:
        return bool(context.object and context.object.sensorscape.role == "rig")


class SENSORSCAPE_PT_planning(RigPanel):
    bl_label = "Planning"
    bl_parent_id = "SENSORSCAPE_PT_rigs"

    def draw(self, context: Context) -> None:
        layout, rig = self.layout, context.object.sensorscape.rig
        draw_settings(layout, rig.planning, "flies", "radius_m")
        if not rig.planning.flies:
            draw_settings(layout, rig.planning, "height_m")
        if not rig.curve:
            draw_settings(layout, rig.planning, "survey")
            if rig.planning.survey != "none":
                draw_settings(layout, rig.planning, "spacing_m")
            draw_settings(layout, rig, "goals_m")
            layout.operator("sensorscape.add_goal", icon="CURSOR")
        draw_settings(layout, rig, "curve", "acceleration_m_s2", "turn_deg_s")
        row = layout.row(align=True)
        row.operator("sensorscape.plan_path", icon="TRACKING")
        if not rig.curve:
            row.operator("sensorscape.edit_plan")


class SENSORSCAPE_PT_planning_details(RigPanel):
    bl_label = "Map and Planner"
    bl_parent_id = "SENSORSCAPE_PT_planning"

    def draw(self, context: Context) -> None:
        layout, group = self.layout, context.object.sensorscape.rig.planning
        limits = ["max_height_m"] if group.flies else ["step_m", "max_slope_deg"]
        draw_settings(layout, group, *limits, "floor_m", "passable", "cell_m", "bounds_m", "method")
        if group.method == "tangentbug":
            draw_settings(layout, group, "sensing_m")
        draw_settings(layout, group, "smooth")
        layout.operator("sensorscape.export_ros_map", icon="EXPORT")
