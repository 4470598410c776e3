"""The Rigs and Sensors panel, and the Ground Truth panel."""

from bpy.types import Context, Object, UILayout

from ..sim.samples import sensor_title
from ..sim.sensors import SENSOR_TYPES
from ..sim.sensors.gas_imaging import GAS_PASSES, GasImagingSettings
from ..sim.settings import declared
from ..stage import rigs
from .widgets import SidebarPanel, draw_choice, draw_settings


class SENSORSCAPE_PT_rigs(SidebarPanel):
    bl_label = "Rigs and Sensors"

    def draw(self, context: Context) -> None:
        layout = self.layout
        row = layout.row(align=True)
        row.operator("sensorscape.add_rig")
        row.operator("sensorscape.add_rig", text="From Object").use_active = True
        row = layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
        for kind in SENSOR_TYPES:
            row.operator("sensorscape.add_sensor", text=f"Add {sensor_title(kind)}").kind = kind

        tree = layout.column(align=True)
        for rig in rigs.rig_objects(context.scene):
            draw_choice(tree, rig, context)
            for sensor in rigs.sensor_objects(rig):
                line = tree.row()
                line.separator(factor=2)
                draw_choice(line, sensor, context)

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


def _draw_sensor(layout: UILayout, thing: Object) -> None:
    kind = thing.sensorscape.role
    group = getattr(thing.sensorscape, kind)
    for_gas = [entry.key for entry in declared(GasImagingSettings) if kind == "camera"]
    draw_settings(layout, group, *(key for key in group.entries if key not in for_gas))
    if for_gas and group.passes & set(GAS_PASSES):
        draw_settings(layout, group, *for_gas)
    column = layout.column()
    column.use_property_split, column.use_property_decorate = True, False
    if thing.type == "CAMERA":
        column.prop(thing.data, "angle_x", text="Field of View")
    column.prop(thing, "location", text="Offset")
    column.prop(thing, "rotation_euler", text="Rotation")


CLASSES = (SENSORSCAPE_PT_rigs, SENSORSCAPE_PT_ground_truth)
