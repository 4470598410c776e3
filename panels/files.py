"""The panel for the scene as a whole."""

import re
import time
from functools import lru_cache

from bpy.types import Context

from ..stage.files.relinking import missing_files
from .widgets import SidebarPanel

_MOST_LISTED = 3
_CHECK_EVERY_S = 2  # a disk on the network may be slow


class SENSORSCAPE_PT_files(SidebarPanel):
    bl_label = "Scene"
    bl_options: set[str] = set()

    def draw(self, context: Context) -> None:
        row = self.layout.row(align=True)
        row.operator("sensorscape.load_demo")
        row.operator("sensorscape.save_scenario")
        moment = time.monotonic() // _CHECK_EVERY_S
        if _missing_at(moment) and (missing := missing_files()):
            column = self.layout.column(align=True)
            column.alert = True
            for path in missing[:_MOST_LISTED]:
                name = re.split(r"[/\\]", path.rstrip("/\\"))[-1]
                column.label(text=name, icon="LIBRARY_DATA_BROKEN", translate=False)
            self.layout.operator("sensorscape.relink", icon="VIEWZOOM")


@lru_cache(maxsize=1)
def _missing_at(_moment: float) -> bool:
    """Tells whether files are missing. The answer is cached while `_moment` stays the same."""
    return bool(missing_files())
