"""The Gas panel."""

from typing import Any

from bpy.types import Context, UILayout

from ...stage.data import caches
from ...stage.gas.objects import gas_objects, gas_of
from .. import widgets
from ..widgets import SidebarPanel, draw_choice, draw_problem, draw_settings, draw_staleness


class SENSORSCAPE_PT_gas(SidebarPanel):
    bl_label = "Gas"

    def draw(self, context: Context) -> None:
        layout, scene = self.layout, context.scene
        row = layout.row(align=True)
        row.operator("sensorscape.import_gas", icon="IMPORT")
        row.operator("sensorscape.remove_gas", text="", icon="X")
        gases, column = gas_objects(scene), layout.column(align=True)
        for gas in gases:
            draw_choice(column, gas, context)
        if gas := gas_of(context.object):
            _draw_gas(layout, gas.sensorscape.gas)
        if gases or caches.collections(scene, caches.GAS_LOOKS):
            _draw_state(layout, context)


class SENSORSCAPE_PT_gas_optics(SidebarPanel):
    bl_label = "Optics"
    bl_parent_id = "SENSORSCAPE_PT_gas"

    def draw(self, context: Context) -> None:
        if not (gas := gas_of(context.object)):
            self.layout.label(text="Select a gas")
            return
        column = widgets.labelled_column(self.layout)
        column.label(text="Coefficients in L/(mol·cm)")
        for key in ("absorption", "scattering", "infrared_absorption", "ultraviolet_absorption"):
            column.prop(gas.sensorscape.gas, key)
        draw_settings(self.layout, gas.sensorscape.gas, "temperature_k")


class SENSORSCAPE_PT_leak(SidebarPanel):
    bl_label = "Simulate a Leak"
    bl_parent_id = "SENSORSCAPE_PT_gas"

    def draw(self, context: Context) -> None:
        leak, unused = context.scene.sensorscape.leak, set()
        if leak.occupancy or (leak.walls and not leak.open_site):
            unused |= {"low_m", "high_m"}
        unused |= {"wind_m_s"} if leak.wind else {"wind_interval_s", "wind_loop"}
        draw_settings(self.layout, leak, *(key for key in leak.entries if key not in unused))
        self.layout.prop(leak, "output", text="")
        self.layout.operator("sensorscape.simulate_leak", icon="PLAY")


def _draw_gas(layout: UILayout, gas: Any) -> None:
    draw_settings(layout, gas, "name", "logs", "interval_s", "start_s", "loop")
    if gas.loop:
        draw_settings(layout, gas, "loop_iterations")
    extra = {"volume": ("voxel_m",), "turbulent": ("turbulence_period_s",)}.get(gas.look, ())
    draw_settings(layout, gas, "look", "color", "opacity", "threshold_ppm", *extra, "wind_arrows")


def _draw_state(layout: UILayout, context: Context) -> None:
    from ...stage.gas.looks import are_looks_stale, looks_in
    from ...stage.gas.playback import problems

    row = layout.row(align=True)
    row.operator("sensorscape.update_gas", icon="FILE_REFRESH")
    row.operator("sensorscape.bake_gas")
    draw_staleness(layout, context.scene, are_looks_stale)
    draw_problem(layout, problems.get(context.scene.name, ""))
    if any(look.is_baked for look in looks_in(context.scene)):
        layout.label(text="Baked", icon="CHECKMARK")
