"""Terrain, daylight and vegetation."""

import numpy as np
from bpy.props import FloatVectorProperty, IntProperty
from bpy.types import Context, Event

from ..sim.base.steps import Steps
from ..sim.geometry.bounds import OUTWARD
from ..sim.vegetation.settings import PlantModel, VegetationLayer
from ..stage.data import caches, property_groups
from ..stage.data.units import metres_per_unit
from ..stage.viewport.views import show_terrain
from .base import ReportingOperator
from .long_work import LongOperator
from .names import unused_name


class SENSORSCAPE_OT_build_terrain(LongOperator):
    """Build the terrain from its maps, in place of the earlier one"""

    bl_idname = "sensorscape.build_terrain"
    bl_label = "Build Terrain"
    bl_options = {"UNDO"}

    @classmethod
    def obstacle(cls, context: Context) -> str:
        group = context.scene.sensorscape.terrain
        is_chosen = any(row.path for row in (*group.elevation, *group.provider))
        return "" if is_chosen else "Choose an elevation map"

    def steps(self, context: Context) -> Steps[str]:
        from ..stage.terrain.terrain import build_terrain, terrain_object

        is_first = terrain_object(context.scene) is None
        terrain = yield from build_terrain.steps(context.scene)
        show_terrain([context.screen] if context.screen else [], terrain, frame_it=is_first)
        triangles = len(terrain.data.polygons)
        return (
            f"Built a terrain of {triangles:,} triangles" if triangles else "Streaming the terrain"
        )


class SENSORSCAPE_OT_add_daylight(ReportingOperator):
    """Add a sun, and give the scene a clear sky and the Standard view transform"""

    bl_idname = "sensorscape.add_daylight"
    bl_label = "Add Sun and Sky"

    def perform(self, context: Context) -> str:
        from ..stage.daylight.daylight import add_daylight

        add_daylight(context.scene)
        return ""


class SENSORSCAPE_OT_add_layer(ReportingOperator):
    """Add a layer of plants, which takes ground that the earlier ones leave"""

    bl_idname = "sensorscape.add_layer"
    bl_label = "Add Layer"

    def perform(self, context: Context) -> str:
        settings = context.scene.sensorscape
        name = unused_name("forest", (row.name for row in settings.vegetation))
        layer = VegetationLayer(name=name, models=(PlantModel(asset="pine"),))
        property_groups.write(settings.vegetation.add(), layer)
        settings.active_layer = len(settings.vegetation) - 1
        return ""


class LayerOperator(ReportingOperator):
    @classmethod
    def obstacle(cls, context: Context) -> str:
        settings = context.scene.sensorscape
        return "" if settings.active_layer < len(settings.vegetation) else "Select a layer"


class SENSORSCAPE_OT_remove_layer(LayerOperator):
    """Remove the selected layer. Its plants go at the next scatter"""

    bl_idname = "sensorscape.remove_layer"
    bl_label = "Remove Layer"

    def perform(self, context: Context) -> str:
        settings = context.scene.sensorscape
        settings.vegetation.remove(settings.active_layer)
        settings.active_layer = max(settings.active_layer - 1, 0)
        return ""


class SENSORSCAPE_OT_move_layer(LayerOperator):
    """Move the selected layer. Earlier layers take their ground first"""

    bl_idname = "sensorscape.move_layer"
    bl_label = "Move Layer"
    bl_options = {"UNDO"}

    step: IntProperty(name="Step", default=-1)

    def perform(self, context: Context) -> str:
        settings = context.scene.sensorscape
        target = min(max(settings.active_layer + self.step, 0), len(settings.vegetation) - 1)
        settings.vegetation.move(settings.active_layer, target)
        settings.active_layer = target
        return ""


class SENSORSCAPE_OT_scatter_plants(LongOperator):
    """Scatter the plants of all layers, in place of the earlier ones"""

    bl_idname = "sensorscape.scatter_plants"
    bl_label = "Scatter Plants"
    bl_options = {"UNDO"}

    def steps(self, context: Context) -> Steps[str]:
        from ..stage.vegetation.vegetation import scatter_plants

        count = yield from scatter_plants.steps(context.scene)
        is_streamed = caches.find(context.scene, caches.STREAMED)
        return "Streaming the plants" if is_streamed else f"Scattered {count:,} plants"


class SENSORSCAPE_OT_bake_plants(LongOperator):
    """Store the streamed plants around the 3D cursor in the file, where they can be edited"""

    bl_idname = "sensorscape.bake_plants"
    bl_label = "Bake Plants"
    bl_options = {"UNDO"}

    size_m: FloatVectorProperty(
        name="Size (m)",
        description="Of the region. All tiles of 120 m that reach into it are baked",
        size=2,
        default=(240, 240),
        min=1,
        max=1e6,
    )

    @classmethod
    def obstacle(cls, context: Context) -> str:
        is_streamed = caches.find(context.scene, caches.STREAMED)
        return "" if is_streamed else "Scatter plants on a streamed terrain"

    def invoke(self, context: Context, event: Event) -> set[str]:
        return set(context.window_manager.invoke_props_dialog(self))

    def steps(self, context: Context) -> Steps[str]:
        from ..stage.landscape.baking import bake_plants

        centre_m = np.array(context.scene.cursor.location[:2]) * metres_per_unit(context.scene)
        bounds_m = centre_m + OUTWARD * self.size_m[:] / 2
        count = yield from bake_plants.steps(context.scene, bounds_m.tolist())
        return f"Baked {count:,} plants"


class SENSORSCAPE_OT_build_power_lines(LongOperator):
    """Build the masts and wires of the map anew. Scatter the plants after this"""

    bl_idname = "sensorscape.build_power_lines"
    bl_label = "Build Power Lines"
    bl_options = {"UNDO"}

    def steps(self, context: Context) -> Steps[str]:
        from ..stage.power.power_lines import build_power_lines, power_line_counts

        yield from build_power_lines.steps(context.scene)
        return "Lines: {lines:,}, masts: {masts:,}".format(**power_line_counts(context.scene))


CLASSES = (
    SENSORSCAPE_OT_build_power_lines,
    SENSORSCAPE_OT_build_terrain,
    SENSORSCAPE_OT_add_daylight,
    SENSORSCAPE_OT_add_layer,
    SENSORSCAPE_OT_remove_layer,
    SENSORSCAPE_OT_move_layer,
    SENSORSCAPE_OT_scatter_plants,
    SENSORSCAPE_OT_bake_plants,
)
