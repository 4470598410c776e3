"""The Rigs and Sensors panel, and the Ground Truth panel."""

from bpy.types import Context, Object, UILayout

from ..sim.sensors import SENSOR_TYPES
from ..stage import rigs
from .widgets import SidebarPanel, draw_settings

_ICONS = {"rig": "EMPTY_ARROWS", "lidar": "LIGHT_POINT", "camera": "CAMERA_DATA"}


class SENSORSCAPE_PT_rigs(SidebarPanel):
    bl_label = "Rigs and Sensors"

    def draw(self, context: Context) -> None:
        layout = self.layout
        row = layout.row(align=True)
        row.operator("sensorscape.add_rig")
        row.operator("sensorscape.add_rig", text="From Object").use_active = True
        row = layout.row(align=True)
        for kind in SENSOR_TYPES:
            row.operator("sensorscape.add_sensor", text=f"Add {kind.title()}").kind = kind

        tree = layout.column(align=True)
        for rig in rigs.rig_objects(context.scene):
            _draw_choice(tree, rig, context)
            for sensor in rigs.sensor_objects(rig):
                line = tree.row()
                line.separator(factor=2)
                _draw_choice(line, sensor, context)

        thing = context.object
        if thing and thing.sensorscape.role == "rig":
            draw_settings(layout, thing.sensorscape.rig, "name", "speed_m_s", "above_ground")
            draw_settings(layout, thing.sensorscape.rig, "waypoints_m")
            column = layout.column(align=True)
            column.operator("sensorscape.add_waypoint", icon="CURSOR")
            column.operator("sensorscape.update_paths", icon="ANIM")
        elif thing and rigs.is_sensor(thing):
            _draw_sensor(layout, thing)


class SENSORSCAPE_PT_ground_truth(SidebarPanel):
    bl_label = "Ground Truth"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, thing = self.layout, context.object
        if thing:
            layout.label(text=thing.name, icon="OBJECT_DATA", translate=False)
            draw_settings(layout, thing.sensorscape.label)
        if thing and (material := thing.active_material):
            layout.label(text=material.name, icon="MATERIAL", translate=False)
            column = layout.column()
            column.use_property_split, column.use_property_decorate = True, False
            column.prop(material.sensorscape, "class_name")
        draw_settings(layout, context.scene.sensorscape, "class_id")


def _draw_choice(layout: UILayout, thing: Object, context: Context) -> None:
    layout.operator(
        "sensorscape.select",
        text=rigs.name_of(thing),
        translate=False,
        icon=_ICONS.get(thing.sensorscape.role, "DOT"),
        depress=thing == context.object,
    ).name = thing.name


def _draw_sensor(layout: UILayout, thing: Object) -> None:
    draw_settings(layout, getattr(thing.sensorscape, thing.sensorscape.role))
    column = layout.column()
    column.use_property_split, column.use_property_decorate = True, False
    if thing.type == "CAMERA":
        column.prop(thing.data, "angle_x", text="Field of View")
    column.prop(thing, "location", text="Offset")
    column.prop(thing, "rotation_euler", text="Rotation")


CLASSES = (SENSORSCAPE_PT_rigs, SENSORSCAPE_PT_ground_truth)
