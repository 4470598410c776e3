"""The one simulation, which the command line, the sidebar and Python all use."""

import dataclasses
import heapq
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..backends.choosing import RENDERERS, open_backend
from ..base.errors import InputError, suggest, warn
from ..geometry.poses import Motion, pose
from ..plugins.loading import plugin_errors
from ..rigs.motions import Mounted, Steered, rig_motion
from ..samples.types import Sample, Sweep
from ..sensors.base import Sensor, Surroundings
from ..sensors.lidar.sensor import Lidar
from ..sensors.lidar.settings import LidarSettings
from ..sensors.registry import sensor_type_of
from ..sensors.settings import SensorSettings
from ..space.planning import Plan
from ..space.scenes.ground_maps import LiveSpaceMap
from ..space.scenes.planning import live_map, plan_in_scene
from ..space.settings import PlanSettings
from ..world.protocols import World
from .scenario import Scenario
from .stepping import Clock

if TYPE_CHECKING:
    from ..gas.plumes import Atmosphere


class Simulation:
    """The rigs and sensors of a scenario, in a world.

    `simulation["drone/top"].sample(3)` computes one sample, whatever came before.
    """

    def __init__(self, world: World, scenario: Scenario) -> None:
        self.world = world
        self.scenario = scenario
        if scenario.backend in RENDERERS:
            backend = world.open_renderer(scenario.backend, scenario.cycles_device)
        else:
            backend = open_backend(scenario.backend)
        self.surroundings = Surroundings(
            world, backend, scenario.seed, scenario.gas, scenario.ideal
        )
        self.clock = Clock()
        self.sensors: dict[str, Sensor] = {}
        try:
            self.rigs = {r.name: rig_motion(world, r, scenario.duration_s) for r in scenario.rig}
            for rig in scenario.rig:
                for settings in rig.sensors:
                    self._add(rig.name, settings)
        except BaseException:
            self.close()
            raise

    def __getitem__(self, path: str) -> Sensor:
        if path not in self.sensors:
            raise InputError(f"There is no sensor '{path}'. {suggest(path, self.sensors)}")
        return self.sensors[path]

    @property
    def atmosphere(self) -> "Atmosphere":
        """The gas and the wind, at any places and times."""
        return self.surroundings.atmosphere

    @property
    def time_s(self) -> float:
        """How far it has been stepped."""
        return self.clock.time_s

    def step(self, duration_s: float) -> None:
        """Advances the time. `sensor.latest()` then hands over what has become due."""
        if not 0 <= duration_s < math.inf:
            raise InputError(f"A step of {duration_s} s is impossible. Give 0 or more seconds.")
        for rig, motion in self.rigs.items():
            if isinstance(motion, Steered):
                was_moved = motion.was_moved
                motion.advance(self.time_s, self.time_s + duration_s)
                blind = [s.title for s in self._sensors_on(rig) if s.looks_ahead]
                if motion.was_moved > was_moved and blind:
                    warn(
                        f"Rig '{rig}' was moved between steps, which its {blind[0]} "
                        "cannot foresee. Give it waypoints, a trajectory or an animation."
                    )
        self.clock.step(self.sensors.values(), duration_s)

    def hand_over(self, rig: str, motion: Motion) -> None:
        """From now on, the rig's sensors ride on this."""
        self.rigs[rig] = motion
        for sensor in self._sensors_on(rig):
            if isinstance(sensor.motion, Mounted):
                sensor.motion = dataclasses.replace(sensor.motion, carrier=motion)

    def schedule(self) -> Iterator[tuple[Sensor, int]]:
        """Every sample's sensor and index, in the order of time."""

        def ticks(sensor: Sensor) -> Iterator[tuple[Sensor, int]]:
            return ((sensor, index) for index in range(sensor.count(self.scenario.duration_s)))

        clocks = map(ticks, self.sensors.values())
        return heapq.merge(*clocks, key=lambda tick: tick[0].time_s(tick[1]))

    def samples(self) -> Iterator[tuple[str, Sample]]:
        """Every sample with its sensor's path, in the order of time."""
        return ((sensor.path, sensor.sample(index)) for sensor, index in self.schedule())

    def standing_lidar(self, settings: LidarSettings, world_from_sensor: np.ndarray) -> Lidar:
        """A lidar that belongs to no rig and does not move."""

        def motion(times_s: np.ndarray) -> np.ndarray:
            return np.tile(world_from_sensor, (len(times_s), 1, 1))

        return Lidar(settings.name, settings, motion, self.surroundings)

    def scan(
        self, at_m: tuple[float, float, float], model: str = "vlp16", ideal: bool = False
    ) -> Sweep:
        """One sweep at time 0 of a level lidar that faces +x."""
        settings = scanning_lidar(model, ideal)
        return self.standing_lidar(settings, pose(at_m)).sample(0)

    def space_map(self, settings: PlanSettings | None = None) -> LiveSpaceMap:
        """The scene's objects and rigs, as they are whenever it is asked."""

        def rig_poses(time_s: float) -> dict[str, np.ndarray]:
            return {name: motion(np.array([time_s]))[0] for name, motion in self.rigs.items()}

        return live_map(self.world, settings or PlanSettings(), lambda: self.time_s, rig_poses)

    def plan(
        self, goals_m: ArrayLike, settings: PlanSettings | None = None, above_ground: bool = False
    ) -> Plan:
        """From the first goal through the others, in the scene as it is now."""
        return plan_in_scene(
            self.world, goals_m, settings or PlanSettings(), above_ground, self.time_s
        )

    def close(self) -> None:
        try:
            for listener in list(self.clock.listeners):
                listener.close()
        finally:
            self.surroundings.backend.close()

    def _sensors_on(self, rig: str) -> list[Sensor]:
        return [sensor for path, sensor in self.sensors.items() if path.startswith(f"{rig}/")]

    def _add(self, rig: str, settings: SensorSettings) -> None:
        fixed, path = pose(settings.offset_m, settings.rotation_deg), f"{rig}/{settings.name}"
        motion = Mounted(self.rigs[rig], fixed, self.world.mount_motion(rig, settings.name))
        sensor_type = sensor_type_of(settings)
        with plugin_errors(sensor_type, f"Sensor '{path}'"):
            self.sensors[path] = sensor_type(path, settings, motion, self.surroundings)


def scanning_lidar(model: str, ideal: bool = False) -> LidarSettings:
    """A preset or a calibration file, at its own rate."""
    settings = LidarSettings(name="scan", model=model, ideal=ideal)
    return dataclasses.replace(settings, rate_hz=settings.load_model().rate_hz)
