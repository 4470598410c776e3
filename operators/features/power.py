"""Building power lines."""

from bpy.types import Context

from ...sim.base.steps import Steps
from ..base.long_work import LongOperator


class SENSORSCAPE_OT_build_power_lines(LongOperator):
    """Build the map's masts and wires, replacing earlier ones. Scatter the plants after this"""

    bl_label = "Build Power Lines"

    def steps(self, context: Context) -> Steps[str]:
        from ...stage.power.power_lines import build_power_lines, power_line_counts

        yield from build_power_lines.steps(context.scene)
        return "Lines: {lines:,}, masts: {masts:,}".format(**power_line_counts(context.scene))
