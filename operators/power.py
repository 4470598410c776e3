"""Building power lines."""

from bpy.types import Context

from ..sim.base.steps import Steps
from .base.long_work import LongOperator


class SENSORSCAPE_OT_build_power_lines(LongOperator):
    """Build the masts and wires of the map anew. Scatter the plants after this"""

    bl_idname = "sensorscape.build_power_lines"
    bl_label = "Build Power Lines"
    bl_options = {"UNDO"}

    def steps(self, context: Context) -> Steps[str]:
        from ..stage.power.power_lines import build_power_lines, power_line_counts

        yield from build_power_lines.steps(context.scene)
        return "Lines: {lines:,}, masts: {masts:,}".format(**power_line_counts(context.scene))
