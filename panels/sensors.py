"""A sensor's settings. The usual ones show at once, and the rest are in closed panels below."""

from bl_ui.utils import PresetPanel
from bpy.types import Context, Object, Panel, UILayout

from ..sim.sensors.registry import SENSOR_TYPES
from ..stage.rigs import rigs
from ..stage.rigs.sensor_groups import kind_of, missing_plugin, settings_group, type_of
from .widgets import SidebarPanel, draw_problem, draw_settings, labelled_column


class SensorPanel(SidebarPanel):
    bl_parent_id = "SENSORSCAPE_PT_rigs"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return bool(context.object and type_of(context.object))


class SENSORSCAPE_PT_sensor_details(SensorPanel):
    bl_label = "Details"

    @classmethod
    def poll(cls, context: Context) -> bool:
        if not (sensor_type := context.object and type_of(context.object)):
            return False
        return bool(sensor_type.scene_settings or _keys(context.object)["details"])

    def draw(self, context: Context) -> None:
        _draw(self.layout, context.object, "details")
        if keys := SENSOR_TYPES[kind_of(context.object)].scene_settings:
            draw_settings(self.layout, context.scene.sensorscape, *keys)


class SENSORSCAPE_PT_sensor_timing(SensorPanel):
    bl_label = "Timing and Filters"

    def draw(self, context: Context) -> None:
        _draw(self.layout, context.object, "timing")


class SENSORSCAPE_PT_presets(PresetPanel, Panel):
    bl_label = "Sensor Presets"
    preset_operator = "script.execute_preset"
    preset_add_operator = "sensorscape.add_preset"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return SensorPanel.poll(context)

    def draw(self, context: Context) -> None:
        self.preset_subdir = rigs.presets_folder(context.object)
        PresetPanel.draw(self, context)


def draw_sensor(layout: UILayout, obj: Object) -> None:
    if problem := missing_plugin(obj):
        draw_problem(layout, problem)
        return
    header = layout.row()
    header.label(text=SENSOR_TYPES[kind_of(obj)].title)
    SENSORSCAPE_PT_presets.draw_menu(header, text="Presets")
    _draw(layout, obj, "main")
    column = labelled_column(layout)
    if obj.type == "CAMERA" and not getattr(settings_group(obj), "camera_info", ()):
        column.prop(obj.data, "angle_x", text="Field of View")
    column.prop(obj, "location", text="Offset")
    column.prop(obj, "rotation_euler", text="Rotation")


def _keys(obj: Object) -> dict[str, list[str]]:
    """Returns the keys to show in each of the three parts, as the sensor's class sorts them."""
    sensor_type, group = SENSOR_TYPES[kind_of(obj)], settings_group(obj)
    unused = {*sensor_type.unused_settings(group), *["housing"] * (not sensor_type.casts_rays)}
    main = sensor_type.main_settings or group.entries.keys() - {"housing"}
    keys: dict[str, list[str]] = {"main": [], "details": [], "timing": []}
    for key in (key for key in group.entries if key not in unused):
        part = "main" if key in main or key == "name" else "details"
        keys["timing" if key in sensor_type.timing_settings else part].append(key)
    return keys


def _draw(layout: UILayout, obj: Object, part: str) -> None:
    if keys := _keys(obj)[part]:
        draw_settings(layout, settings_group(obj), *keys)
