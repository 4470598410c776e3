"""The Terrain and Vegetation panels."""

from bpy.types import Context

from .widgets import SidebarPanel, draw_settings, draw_staleness


class SENSORSCAPE_PT_terrain(SidebarPanel):
    bl_label = "Terrain"

    def draw(self, context: Context) -> None:
        from ..stage.terrain import is_terrain_stale, terrain_facts

        layout, group = self.layout, context.scene.sensorscape.terrain
        draw_settings(layout, group, "elevation", "imagery", "height_unit", "holes")
        layout.operator("sensorscape.build_terrain", icon="MESH_GRID")
        draw_staleness(layout, context.scene, is_terrain_stale)
        if facts := terrain_facts(context.scene):
            column = layout.column(align=True)
            column.label(text="{:,.0f} × {:,.0f} m".format(*facts["size_m"]))
            column.label(text="{:,.1f} to {:,.1f} m high".format(*facts["elevation_m"]))
        layout.operator("sensorscape.add_daylight", icon="LIGHT_SUN")


class SENSORSCAPE_PT_crop(SidebarPanel):
    bl_label = "Crop and Detail"
    bl_parent_id = "SENSORSCAPE_PT_terrain"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        group = context.scene.sensorscape.terrain
        draw_settings(
            self.layout, group, "size_m", "centre_lonlat", "cell_size_m", "band", "nodata"
        )


class SENSORSCAPE_PT_vegetation(SidebarPanel):
    bl_label = "Vegetation"

    def draw(self, context: Context) -> None:
        from ..stage.vegetation import are_plants_stale, plant_counts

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
        if settings.active_layer < len(settings.vegetation):
            layer = settings.vegetation[settings.active_layer]
            draw_settings(layout, layer, "map")
            if layer.map or layer.classes:
                draw_settings(layout, layer, "classes")
            if layer.use_full_value or (layer.map and not layer.classes):
                draw_settings(layout, layer, "full_value")
            draw_settings(layout, layer, "density", "models")
        draw_settings(layout, settings, "ground", "seed")
        layout.operator("sensorscape.scatter_plants", icon="OUTLINER_OB_POINTCLOUD")
        draw_staleness(layout, context.scene, are_plants_stale)
        if counts := plant_counts(context.scene):
            layout.label(text=f"{sum(counts.values()):,} plants")


CLASSES = (SENSORSCAPE_PT_terrain, SENSORSCAPE_PT_crop, SENSORSCAPE_PT_vegetation)
