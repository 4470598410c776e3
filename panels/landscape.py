"""The Terrain, Vegetation and Power Lines panels."""

from bpy.types import Context, Scene, UILayout

from ..stage.data import caches
from .widgets import SidebarPanel, draw_problem, draw_settings, draw_staleness


class SENSORSCAPE_PT_terrain(SidebarPanel):
    bl_label = "Terrain"

    def draw(self, context: Context) -> None:
        layout, group = self.layout, context.scene.sensorscape.terrain
        draw_settings(layout, group, "elevation", "imagery")
        if group.land_cover or not group.imagery:
            draw_settings(layout, group, "land_cover")
        draw_settings(layout, group, "height_unit", "holes", "streamed")
        layout.operator("sensorscape.build_terrain", icon="MESH_GRID")
        if group.elevation or group.provider:
            _draw_terrains_state(layout, context.scene)


class SENSORSCAPE_PT_crop(SidebarPanel):
    bl_label = "Crop and Detail"
    bl_parent_id = "SENSORSCAPE_PT_terrain"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        group = context.scene.sensorscape.terrain
        draw_settings(
            self.layout, group, "size_m", "centre_lonlat", "cell_size_m", "band", "nodata"
        )


class SENSORSCAPE_PT_streaming(SidebarPanel):
    bl_label = "Streaming"
    bl_parent_id = "SENSORSCAPE_PT_terrain"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        settings = context.scene.sensorscape
        draw_settings(self.layout, settings.streaming)
        draw_settings(self.layout, settings.terrain, "provider")
        if settings.terrain.provider:
            draw_settings(self.layout, settings.terrain, "provider_class")


class SENSORSCAPE_PT_daylight(SidebarPanel):
    bl_label = "Sun and Sky"
    bl_parent_id = "SENSORSCAPE_PT_terrain"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        settings = context.scene.sensorscape
        self.layout.prop(settings, "time", text="", placeholder="2025-06-21T14:30+02:00")
        draw_settings(self.layout, settings, "sun_deg", "cloud_cover")
        self.layout.operator("sensorscape.add_daylight", icon="LIGHT_SUN")


class SENSORSCAPE_PT_vegetation(SidebarPanel):
    bl_label = "Vegetation"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, settings = self.layout, context.scene.sensorscape
        row = layout.row()
        row.template_list(
            "UI_UL_list",
            "sensorscape_layers",
            settings,
            "vegetation",
            settings,
            "active_layer",
            rows=3,
        )
        buttons = row.column(align=True)
        buttons.operator("sensorscape.add_layer", text="", icon="ADD")
        buttons.operator("sensorscape.remove_layer", text="", icon="REMOVE")
        buttons.operator("sensorscape.move_layer", text="", icon="TRIA_UP").step = -1
        buttons.operator("sensorscape.move_layer", text="", icon="TRIA_DOWN").step = 1
        layout.operator("sensorscape.scatter_plants", icon="OUTLINER_OB_POINTCLOUD")
        if settings.vegetation or caches.find(context.scene, *caches.SCATTERED):
            _draw_plants_state(layout, context.scene)
        if settings.active_layer < len(settings.vegetation):
            layer = settings.vegetation[settings.active_layer]
            draw_settings(layout, layer, "map")
            if layer.map or layer.classes or layer.use_table:
                draw_settings(layout, layer, "table", "classes")
            if layer.use_full_value or (layer.map and not layer.classes and not layer.use_table):
                draw_settings(layout, layer, "full_value")
            draw_settings(layout, layer, "density", "models")
        draw_settings(layout, settings, "ground", "seed")


class SENSORSCAPE_PT_layer_limits(SidebarPanel):
    bl_label = "Borders and Limits"
    bl_parent_id = "SENSORSCAPE_PT_vegetation"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        settings = context.scene.sensorscape
        if settings.active_layer >= len(settings.vegetation):
            self.layout.label(text="Add a layer")
            return
        layer = settings.vegetation[settings.active_layer]
        keys = (
            "soften_m",
            "slope_deg",
            "elevation_m",
            "exclude",
            "under_power_lines",
            "canopy_height",
        )
        draw_settings(self.layout, layer, *keys, *(("canopy_unit",) if layer.canopy_height else ()))


class SENSORSCAPE_PT_power_lines(SidebarPanel):
    bl_label = "Power Lines"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        draw_settings(self.layout, context.scene.sensorscape.power_lines)
        self.layout.operator("sensorscape.build_power_lines", icon="OUTLINER_OB_CURVE")
        if context.scene.sensorscape.power_lines.map or caches.find(context.scene, caches.POWER):
            _draw_lines_state(self.layout, context.scene)


# These import late, so that an empty scene's sidebar loads neither Numba nor GDAL.


def _draw_terrains_state(layout: UILayout, scene: Scene) -> None:
    from ..stage.landscape.following import problems
    from ..stage.terrain.terrain import is_terrain_stale, terrain_facts

    draw_staleness(layout, scene, is_terrain_stale)
    draw_problem(layout, problems.get(scene.name, ""))
    if facts := terrain_facts(scene):
        column = layout.column(align=True)
        column.label(text="{:,.0f} × {:,.0f} m".format(*facts["size_m"]))
        column.label(text="{:,.1f} to {:,.1f} m high".format(*facts["elevation_m"]))


def _draw_lines_state(layout: UILayout, scene: Scene) -> None:
    from ..stage.power.power_lines import are_power_lines_stale, power_line_counts

    draw_staleness(layout, scene, are_power_lines_stale)
    if (counts := power_line_counts(scene))["masts"]:
        layout.label(text="Lines: {lines:,}, masts: {masts:,}".format(**counts))


def _draw_plants_state(layout: UILayout, scene: Scene) -> None:
    from ..stage.vegetation.vegetation import are_plants_stale, plant_counts, streamed_layers

    draw_staleness(layout, scene, are_plants_stale)
    count = sum((counts := plant_counts(scene)).values())
    if streamed_layers(scene):
        layout.operator("sensorscape.bake_plants", icon="FREEZE")
        layout.label(text=f"Streamed, with {count:,} baked" if counts else "Streamed")
    elif counts:
        layout.label(text=f"{count:,} plants")


CLASSES = (
    SENSORSCAPE_PT_terrain,
    SENSORSCAPE_PT_crop,
    SENSORSCAPE_PT_streaming,
    SENSORSCAPE_PT_daylight,
    SENSORSCAPE_PT_power_lines,
    SENSORSCAPE_PT_vegetation,
    SENSORSCAPE_PT_layer_limits,
)
