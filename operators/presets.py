"""Saving a sensor's settings as one of Blender's presets."""

from bl_operators.presets import AddPresetBase
from bpy.types import Context, Operator

from ..stage.rigs import rigs
from ..stage.rigs.sensor_groups import kind_of, settings_group, type_of

_NOT_IN_PRESETS = ("name", "housing")


class SENSORSCAPE_OT_add_preset(AddPresetBase, Operator):
    """Keep the selected sensor's settings under a name, or remove such a preset"""

    bl_idname = "sensorscape.add_preset"
    bl_label = "Add Sensor Preset"
    preset_menu = "SENSORSCAPE_PT_presets"

    @classmethod
    def poll(cls, context: Context) -> bool:
        cls.poll_message_set("Select a sensor")
        return bool(context.object and type_of(context.object))

    def execute(self, context: Context) -> set[str]:
        kind, group = kind_of(context.object), settings_group(context.object)
        names = (name for key in group.entries for name in (key, f"use_{key}"))
        keys = [name for name in names if hasattr(group, name)]
        self.preset_subdir = rigs.presets_folder(context.object)
        self.preset_defines = [f"sensor = bpy.context.object.sensorscape.{kind}"]
        self.preset_values = [f"sensor.{key}" for key in keys if key not in _NOT_IN_PRESETS]
        if context.object.type == "CAMERA":
            self.preset_defines.append("camera = bpy.context.object.data")
            lens = "sensor_fit", "sensor_width", "sensor_height", "lens", "shift_x", "shift_y"
            self.preset_values += [f"camera.{key}" for key in lens]
        return set(AddPresetBase.execute(self, context))
