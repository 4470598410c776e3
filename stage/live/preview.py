"""A lidar's points, kept in step with the timeline and with edits. The scene does not hold them."""

from typing import Any

import bpy
import numpy as np
from bpy.app import handlers

from ...sim.base.errors import SensorscapeError, noted_warnings
from ...sim.report.pictures import sweep_colors
from ..data.units import current_time_s, frames_per_second, metres_per_unit
from ..rigs import rigs
from ..viewport import overlays
from .session import Session

_POLL_S = 0.03
_LIFT = 0.003  # of their range, towards the sensor, so that surfaces do not hide the points


class Preview:
    """`points` are in the scene's units. `problem` says why there are none."""

    def __init__(self) -> None:
        self.points, self.colors = np.empty((0, 3), "f4"), np.empty((0, 4), "f4")
        self.batch: Any = None  # whoever draws them keeps it here
        scene = bpy.context.scene
        timeline_s = (scene.frame_end - scene.frame_start) / frames_per_second(scene)
        self.problem, self._session = "", Session(timeline_s)
        self._shown: object = None
        self._was_edited = False
        self._timer = self._tick  # Blender knows it by its identity
        self._handler = handlers.persistent(lambda *_: setattr(self, "_was_edited", True))
        handlers.depsgraph_update_post.append(self._handler)
        bpy.app.timers.register(self._timer, persistent=True)

    def update(self) -> None:
        context, session = bpy.context, self._session
        if overlays.running_operators or session.is_busy or context.mode != "OBJECT":
            session.invalidate()
            return
        scene = context.scene
        lidar = rigs.chosen_lidar(scene, context.view_layer.objects.active)
        path, time_s = lidar and rigs.path_of(lidar), max(current_time_s(scene), 0)
        wanted = session.epoch, scene.session_uid, path, time_s, scene.sensorscape.scan_color
        if wanted == self._shown and not self._was_edited:
            return
        self.points, self.batch, self.problem = self.points[:0], None, ""
        try:
            with noted_warnings():  # Scan and Record give them
                if path:
                    self._sweep(path, time_s)
        except SensorscapeError as error:
            self.problem = str(error)
        except ReferenceError:
            session.invalidate()
            return
        context.view_layer.update()  # what the sweep itself has touched is no edit
        self._shown, self._was_edited = wanted, False
        overlays.redraw()

    def close(self) -> None:
        if bpy.app.timers.is_registered(self._timer):
            bpy.app.timers.unregister(self._timer)
        handlers.depsgraph_update_post.remove(self._handler)
        self._session.close()

    def _tick(self) -> float:
        self.update()
        return _POLL_S

    def _sweep(self, path: str, time_s: float) -> None:
        scene = self._session.scene
        if self._was_edited:
            self._session.notice_users_edits()
        simulation = self._session.simulation
        sweep = simulation[path].sample_at(time_s)
        points_m = sweep.xyz_world()
        points_m += _LIFT * (sweep["world_from_sensor"][:3, 3] - points_m)
        colors = sweep_colors(sweep, scene.sensorscape.scan_color, simulation.world.classes)
        self.colors = np.column_stack([colors / 255, np.ones(len(colors))]).astype("f4")
        self.points = (points_m / metres_per_unit(scene)).astype("f4")
