"""A simulation that outlasts changes to its settings, undo, saving and the loading of files."""

import math
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import Any

import bpy
from bpy.app import handlers

from ...sim.base.errors import InputError, SensorscapeError, suggest
from ...sim.simulation.scenario import Scenario
from ...sim.simulation.simulation import Simulation
from ...sim.simulation.stepping import Listener
from ..addon.properties import ensure_registered
from ..data.units import frame_at, frames_per_second
from ..rigs import rigs
from ..scenes.scenes import open_simulation, read_scenario
from .pilots import Pilots

_PATHS_FOR_S = 600.0  # at least; a recording's duration is mostly far shorter than its paths
_CHECK_EVERY_S = 1.0


class Session:
    """`epoch` counts the files that it has been through. Close it after use."""

    def __init__(self, paths_for_s: float = _PATHS_FOR_S) -> None:
        ensure_registered()
        self._paths_for_s = paths_for_s
        self.time_s, self.epoch = 0.0, 0
        self.pilots = Pilots(self)
        self._open = ExitStack()
        self._simulation: Simulation | None = None
        self._read: tuple[int, Scenario] | None = None
        self._checked = 0.0
        self._rigs: dict[str, Any] = {}
        self._handlers: dict[str, Callable[..., None]] = {
            **dict.fromkeys(("undo_pre", "redo_pre", "save_pre"), lambda *_: self.invalidate()),
            "load_pre": lambda *_: self.restart(),
        }
        for event, handler in self._handlers.items():
            getattr(handlers, event).append(handlers.persistent(handler))

    @property
    def scene(self) -> Any:
        return bpy.context.scene

    @property
    def frame_s(self) -> float:
        return 1 / frames_per_second(self.scene)

    @property
    def is_busy(self) -> bool:
        """With a render of the user's, during which nothing may touch the scene."""
        return bool(bpy.app.is_job_running("RENDER"))

    @property
    def simulation(self) -> Simulation:
        if not bpy.app.background and time.monotonic() > self._checked + _CHECK_EVERY_S:
            self.notice_users_edits()
        if self._simulation is None:
            self._simulation = self._opened()
        return self._simulation

    def rig_object(self, name: str) -> Any:
        with suppress(KeyError, ReferenceError):
            if rigs.name_of(obj := self._rigs[name]) == name and obj.users:
                return obj
        self._rigs = {rigs.name_of(own): own for own in rigs.rig_objects(self.scene)}
        if name not in self._rigs:
            raise InputError(f"There is no rig '{name}'. {suggest(name, self._rigs)}")
        return self._rigs[name]

    def step(self, duration_s: float, listeners: Sequence[Listener]) -> None:
        simulation = self.simulation
        self.pilots.adopt_moves()
        simulation.clock.listeners[:] = listeners
        try:
            simulation.step(duration_s)
        finally:
            simulation.clock.listeners.clear()
        self.time_s = simulation.time_s
        self.pilots.stepped(duration_s)
        frame, subframe = frame_at(self.scene, self.time_s)
        self.scene.frame_set(min(frame, 1_048_574), subframe=subframe)

    def notice_users_edits(self) -> None:
        self._checked = time.monotonic()
        with suppress(SensorscapeError):
            if self._read == (self.scene.session_uid, read_scenario(self.scene)):
                return
        self.invalidate()

    def invalidate(self) -> None:
        """The simulation is opened anew when it is next needed, at the same time."""
        self._simulation, self._rigs = None, {}
        with suppress(ReferenceError):
            self._open.close()

    def restart(self) -> None:
        self.invalidate()
        self.time_s, self.epoch, self.pilots = 0.0, self.epoch + 1, Pilots(self)

    def close(self) -> None:
        self.invalidate()
        for event, handler in self._handlers.items():
            if handler in getattr(handlers, event):
                getattr(handlers, event).remove(handler)

    def _opened(self) -> Simulation:
        self._read = self.scene.session_uid, read_scenario(self.scene)
        duration_s = max(self._read[1].duration_s, self._paths_for_s)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*Shorten duration_s")
            simulation = self._open.enter_context(
                open_simulation(self.scene, duration_s=duration_s)
            )
        simulation.clock.time_s = self.time_s
        for sensor in simulation.sensors.values():
            passed = (self.time_s - sensor.window_s) * sensor.settings.rate_hz
            sensor.outbox.next_index = max(math.floor(passed + 1e-6) + 1, 0) if self.time_s else 0
            # A MOX sensor remembers where it has been, which a steered rig soon forgets.
            sensor.request(None if sensor.has_memory else 0)
        self.pilots.board(simulation)
        return simulation
