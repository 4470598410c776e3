"""The Live Server panel."""

from bpy.types import Context

from ..stage.live import serving
from .widgets import SidebarPanel, draw_problem, draw_settings


class SENSORSCAPE_PT_server(SidebarPanel):
    bl_label = "Live Server"

    def draw(self, context: Context) -> None:
        layout, group = self.layout, context.window_manager.sensorscape
        if not serving.running:
            draw_settings(layout, group, "port", "paused", "rosbridge")
            layout.operator("sensorscape.start_server", icon="PLAY")
            return
        server, engine = serving.running[0], serving.running[0].engine
        layout.label(text=server.url, icon="URL")
        layout.label(text=f"{len(engine.peers)} connected, at {engine.session.time_s:,.0f} s")
        if engine.problem:
            draw_problem(layout, engine.problem)
        elif serving.last_warning:
            draw_problem(layout, f"Last warning: {serving.last_warning[0]}")
        layout.operator("sensorscape.copy_address", icon="COPYDOWN")
        row, text = layout.row(align=True), "Pause" if engine.speed else "Play"
        row.operator("sensorscape.play_server", text=text, icon=text.upper())
        row.operator("sensorscape.stop_server", text="Stop", icon="CANCEL")


class SENSORSCAPE_PT_server_access(SidebarPanel):
    bl_label = "Access"
    bl_parent_id = "SENSORSCAPE_PT_server"

    def draw(self, context: Context) -> None:
        layout, group = self.layout, context.window_manager.sensorscape
        layout.enabled = not serving.running
        keys = "host", "origins", "max_clients", "max_lock_s", "ros_topics", "ros_version"
        layout.prop(group, "folder_path")
        draw_settings(layout, group, *keys, "ros_cmd_vel")
