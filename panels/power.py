"""The Power Lines panel."""

from bpy.types import Context, Scene, UILayout

from ..stage.data import caches
from .widgets import SidebarPanel, draw_settings, draw_staleness


class SENSORSCAPE_PT_power_lines(SidebarPanel):
    bl_label = "Power Lines"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        draw_settings(self.layout, context.scene.sensorscape.power_lines)
        self.layout.operator("sensorscape.build_power_lines", icon="OUTLINER_OB_CURVE")
        if context.scene.sensorscape.power_lines.map or caches.find(context.scene, caches.POWER):
            _draw_lines_state(self.layout, context.scene)


def _draw_lines_state(layout: UILayout, scene: Scene) -> None:
    # Imported late, so that an empty scene's sidebar loads neither Numba nor GDAL.
    from ..stage.power.power_lines import are_power_lines_stale, power_line_counts

    draw_staleness(layout, scene, are_power_lines_stale)
    if (counts := power_line_counts(scene))["masts"]:
        layout.label(text="Lines: {lines:,}, masts: {masts:,}".format(**counts))
