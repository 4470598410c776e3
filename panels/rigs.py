"""The Rigs and Sensors panel, and the Ground Truth panel."""

from bpy.types import Context, Object, Scene, UILayout

from ..stage.rigs import rigs
from ..stage.rigs.sensor_groups import kind_of
from . import sensors
from .widgets import SidebarPanel, draw_choice, draw_settings


class SENSORSCAPE_PT_rigs(SidebarPanel):
    bl_label = "Rigs and Sensors"
    bl_options: set[str] = set()

    def draw(self, context: Context) -> None:
        layout = self.layout
        row = layout.row(align=True)
        row.operator("sensorscape.add_rig")
        row.operator("sensorscape.add_rig", text="From Object").use_active = True
        row = layout.row()
        row.enabled = bool(rigs.rig_of(context.object))
        text = "Add Sensor" if row.enabled else "Select a rig to add sensors"
        row.operator_menu_enum("sensorscape.add_sensor", "kind", text=text, icon="ADD")

        tree = layout.column(align=True)
        for rig in rigs.rig_objects(context.scene):
            draw_choice(tree, rig, context)
            for sensor in rigs.sensor_objects(rig):
                line = tree.row()
                line.separator(factor=2)
                draw_choice(line, sensor, context)

        obj = context.object
        if obj and obj.sensorscape.role == "rig":
            _draw_rig(layout, context.scene, obj)
        elif obj and rigs.is_sensor(obj):
            sensors.draw_sensor(layout, obj)


class SENSORSCAPE_PT_ground_truth(SidebarPanel):
    bl_label = "Ground Truth"

    def draw(self, context: Context) -> None:
        layout, obj = self.layout, context.object
        if obj:
            layout.label(text=obj.name, icon="OBJECT_DATA", translate=False)
            draw_settings(layout, obj.sensorscape.label)
        if obj and (material := obj.active_material):
            layout.label(text=material.name, icon="MATERIAL", translate=False)
            draw_settings(layout, material.sensorscape)
        draw_settings(layout, context.scene.sensorscape, "class_id")


def _draw_rig(layout: UILayout, scene: Scene, obj: Object) -> None:
    rig = obj.sensorscape.rig
    draw_settings(layout, rig, "name")
    column = layout.column()
    if rig.strips.pulses_per_m2 or "scanner" in map(kind_of, rigs.sensor_objects(obj)):
        column.label(text="Survey Strips")
        draw_settings(column, rig.strips, *(() if rig.strips.pulses_per_m2 else ("pulses_per_m2",)))
    if rig.strips.pulses_per_m2 and not (rig.waypoints_m or rig.trajectory or rig.follow_line):
        column.operator("sensorscape.update_paths", icon="ANIM")
        return
    if (rig.goals_m or rig.curve) and not (rig.waypoints_m or rig.trajectory or rig.follow_line):
        draw_settings(column, rig, "speed_m_s", *(("above_ground",) if rig.planning.flies else ()))
        return
    if not rig.trajectory:
        draw_settings(column, rig, "speed_m_s", "above_ground", "waypoints_m")
        column.operator("sensorscape.add_waypoint", icon="CURSOR")
    if rig.trajectory or not rig.waypoints_m:
        draw_settings(column, rig, "trajectory")
    if rig.follow_line or scene.sensorscape.power_lines.map:
        draw_settings(column, rig, "follow_line", *(("line_offset_m",) if rig.follow_line else ()))
    if rig.trajectory:
        draw_settings(column, rig, "trajectory_frame", "trajectory_offset_m")
    column.operator("sensorscape.update_paths", icon="ANIM")
