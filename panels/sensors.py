"""A sensor's settings: the usual ones at once, and the rest in closed panels below them."""

from collections.abc import Callable, Iterator
from typing import Any

from bl_ui.utils import PresetPanel
from bpy.types import Context, Object, Panel, UILayout

from ..sim.samples.types import sensor_title
from ..sim.sensors.camera.gas import GAS_PASSES, GasImagingSettings
from ..sim.settings import declared
from ..stage.rigs import rigs
from .widgets import SidebarPanel, draw_settings

_TIMING = ("window_s", "lag_s", "time_slices", "filter")
_ON_THE_EARTH = ("gnss", "magnetometer")
_DETAILED = (*rigs.LOOKING, *_ON_THE_EARTH)
_USUAL = {
    "lidar": (
        "name",
        "rate_hz",
        "model",
        "calibration",
        "columns",
        "beams",
        "sector_deg",
        "elevation_deg",
        "ideal",
    ),
    "camera": ("name", "rate_hz", "size_px", "camera_info", "passes", "renderer", "samples"),
}


class SensorPanel(SidebarPanel):
    bl_parent_id = "SENSORSCAPE_PT_rigs"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return bool(context.object and rigs.is_sensor(context.object))


class SENSORSCAPE_PT_sensor_details(SensorPanel):
    bl_label = "Details"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return SensorPanel.poll(context) and context.object.sensorscape.role in _DETAILED

    def draw(self, context: Context) -> None:
        usual = (*_usual(context.object), *_TIMING)
        _draw(self.layout, context.object, lambda key: key not in usual)
        if context.object.sensorscape.role in _ON_THE_EARTH:
            draw_settings(
                self.layout, context.scene.sensorscape, "origin_lonlat", "origin_height_m"
            )


class SENSORSCAPE_PT_sensor_timing(SensorPanel):
    bl_label = "Timing and Filters"

    def draw(self, context: Context) -> None:
        _draw(self.layout, context.object, lambda key: key in _TIMING)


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
    header = layout.row()
    header.label(text=sensor_title(obj.sensorscape.role))
    SENSORSCAPE_PT_presets.draw_menu(header, text="Presets")
    _draw(layout, obj, lambda key: key in _usual(obj))
    column = layout.column()
    column.use_property_split, column.use_property_decorate = True, False
    if obj.type == "CAMERA" and not obj.sensorscape.camera.camera_info:
        column.prop(obj.data, "angle_x", text="Field of View")
    column.prop(obj, "location", text="Offset")
    column.prop(obj, "rotation_euler", text="Rotation")


def _usual(obj: Object) -> tuple[str, ...]:
    role = obj.sensorscape.role
    own = tuple(k for k in getattr(obj.sensorscape, role).entries if k not in (*_TIMING, "housing"))
    return _USUAL.get(role, own)


def _draw(layout: UILayout, obj: Object, is_shown: Callable[[str], bool]) -> None:
    role = obj.sensorscape.role
    group = getattr(obj.sensorscape, role)
    unused = set(_unused(role, group))
    if keys := [key for key in group.entries if is_shown(key) and key not in unused]:
        draw_settings(layout, group, *keys)


def _unused(role: str, group: Any) -> Iterator[str]:
    """The keys that other settings leave without effect."""
    yield from ("housing",) if role not in rigs.LOOKING else ()
    if role == "lidar":
        yield from ("model",) if group.calibration else ()
        yield from (
            ("beams", "sector_deg", "elevation_deg")
            if group.calibration or group.model != "grid"
            else ()
        )
        yield from (
            ("divergence_mrad", "returns", "echo_separation_m") if group.sub_rays == 1 else ()
        )
    elif role == "camera":
        yield from (
            ("size_px", "pixel_aspect", "intrinsics_px", "distortion") if group.camera_info else ()
        )
        yield from ("denoise", "device") if group.renderer != "cycles" else ()
        yield from ("samples",) if group.renderer == "preview" else ()
        if not group.passes & set(GAS_PASSES):
            yield from (entry.key for entry in declared(GasImagingSettings))


CLASSES = (SENSORSCAPE_PT_presets, SENSORSCAPE_PT_sensor_details, SENSORSCAPE_PT_sensor_timing)
