"""Building a town from OpenStreetMap."""

from bpy.types import Context

from ...sim.base.steps import Steps
from ...stage.viewport.views import show_terrain
from ..base.long_work import LongOperator


class SENSORSCAPE_OT_build_town(LongOperator):
    """Build the map's town, in place of the earlier one. Scatter the plants after this"""

    bl_label = "Build Town"

    def steps(self, context: Context) -> Steps[str]:
        from ...stage.terrain.terrain import terrain_object
        from ...stage.towns.buildings import building_objects
        from ...stage.towns.town import build_town

        scene = context.scene
        had_terrain = terrain_object(scene) is not None
        yield from build_town.steps(scene)
        if context.screen and (terrain := terrain_object(scene)):
            show_terrain([context.screen], terrain, frame_it=not had_terrain)
        return f"Buildings: {len(building_objects(scene)):,}"
