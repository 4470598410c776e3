"""Operators that start and stop the live server. It runs from a timer, so the window stays free."""

import bpy
from bpy.types import Context

from ..sim.base.errors import noted_warnings
from ..sim.live.settings import ServerSettings
from ..stage.data import property_groups
from ..stage.live import serving
from ..stage.viewport import overlays
from .base.reporting import ReportingOperator

_POLL_S = 0.005


class SENSORSCAPE_OT_start_server(ReportingOperator):
    """Let Python clients and ROS that have the token control this scene"""

    bl_label = "Start Server"
    bl_options: set[str] = set()

    @classmethod
    def disabled_reason(cls, context: Context) -> str:
        return "The server runs already" if serving.running else ""

    def perform(self, context: Context) -> str:
        from ..remote.server.server import Server

        group = context.window_manager.sensorscape
        folder = bpy.path.abspath(group.folder_path) or ()
        settings = property_groups.read(group, ServerSettings, "Server", folder=folder)
        serving.running.append(server := Server(settings))
        bpy.app.timers.register(_frame, persistent=True)
        return f"Serving at {server.url}"


class ServerOperator(ReportingOperator):
    bl_options: set[str] = set()

    @classmethod
    def disabled_reason(cls, context: Context) -> str:
        return "" if serving.running else "Start the server first"


class SENSORSCAPE_OT_stop_server(ServerOperator):
    """Disconnect all clients"""

    bl_label = "Stop Server"

    def perform(self, context: Context) -> str:
        stop()
        return "The server has stopped"


class SENSORSCAPE_OT_play_server(ServerOperator):
    """Play or pause the simulation's time"""

    bl_label = "Play or Pause"

    def perform(self, context: Context) -> str:
        engine = serving.running[0].engine
        engine.play(0.0 if engine.speed else 1.0)
        return ""


class SENSORSCAPE_OT_copy_address(ServerOperator):
    """Copy the URL with its token, for sensorscape.connect"""

    bl_label = "Copy Address"

    def perform(self, context: Context) -> str:
        server = serving.running[0]
        context.window_manager.clipboard = f"{server.url}?token={server.token}"
        return "Copied. Whoever has it controls this scene"


def stop() -> None:
    if bpy.app.timers.is_registered(_frame):
        bpy.app.timers.unregister(_frame)
    while serving.running:
        serving.running.pop().close()
    serving.last_warning.clear()


def _frame() -> float:
    """Serves clients for one frame, and returns the seconds until the timer calls it again."""
    if overlays.running_operators:
        return _POLL_S
    server, engine = serving.running[0], serving.running[0].engine
    with noted_warnings(show=print) as noted:
        wait_s = server.frame()
    serving.last_warning[:] = noted[-1:] or serving.last_warning
    shown = len(engine.peers), engine.speed, int(engine.session.time_s), *serving.last_warning
    serving.redraw_if_changed(*shown)
    return float(min(wait_s, _POLL_S))
