"""The calls that are the same for every client. Each public method is one."""

import dataclasses
import glob
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ...sim.base.errors import AccessError, InputError, suggest
from ...sim.base.network import is_url
from ...sim.base.version import VERSION
from ...sim.geometry.poses import matrices_of, pose
from ...sim.live.references import Reference
from ...sim.maps.map_files import find_files
from ...sim.rigs.settings import RigSettings
from ...sim.samples.types import Sample
from ...sim.sensors.registry import SENSOR_TYPES
from ...sim.settings import Choice, Number, Vector
from ...sim.settings.declaration import checked
from ...sim.settings.kinds import POSITION
from ...sim.settings.tables import from_table, paths_in
from ...sim.simulation.scenario import load_scenario
from ...sim.space.grids.grid import as_places
from ...sim.space.maps import SpaceMap
from ...sim.space.planning import Plan
from ...sim.space.settings import PlanSettings
from ...stage.live.reflection import Reflection
from ...stage.rigs import rigs
from ...stage.scenes.blend_files import open_blend
from ...stage.scenes.scenes import build_scene
from .engine import Engine

RATES = Vector(Number(-1e4, 1e4), ("x", "y", "z"))
_MOST_READ_KEYS = 32
_QUERIES = (
    "is_legal",
    "nearest_free",
    "cells_of",
    "within",
    "nearest",
    "relations",
    "is_between",
    "object",
    "grid",
)


def offered(calls: object) -> dict[str, Callable[..., Any]]:
    return {
        name: getattr(calls, name)
        for name, own in vars(type(calls)).items()
        if callable(own) and name[0] != "_"
    }


def pose_of(position_m: Any, rotation_deg: Any = (0, 0, 0), quaternion: Any = None) -> np.ndarray:
    position_m = checked("position_m", POSITION, position_m)
    if quaternion is None:
        return pose(position_m, checked("rotation_deg", RATES, rotation_deg))
    parts = checked("quaternion", Vector(Number(-1e3, 1e3), tuple("xyzw")), quaternion)
    if np.linalg.norm(parts) < 1e-6:
        raise InputError("quaternion: is zero. For no rotation, give (0, 0, 0, 1).")
    return np.asarray(matrices_of(np.array(position_m)[:, None], np.array(parts)[:, None])[0])


class Calls:
    def __init__(self, engine: Engine, folder: Path | None) -> None:
        self.session, self.engine, self._folder = engine.session, engine, folder
        self._data = Reflection(self.session)
        self._space: tuple[Any, PlanSettings, SpaceMap] | None = None

    def describe(self) -> dict[str, Any]:
        return {"release": VERSION, "types": self._data.describe()}

    def status(self) -> dict[str, Any]:
        engine, session = self.engine, self.session
        return {
            "time_s": session.time_s, "frame_s": session.frame_s, "speed": engine.speed,
            "problem": engine.problem, "clients": len(engine.peers),
        }  # fmt: skip

    def play(self, speed: float = 1.0) -> None:
        self.engine.play(checked("speed", Number(0, 1e6), speed))

    def load(self, path: str) -> None:
        file = self._within_folder(path)
        if file.suffix.lower() == ".blend":
            open_blend(file, may_run_scripts=False)
            return
        scenario = load_scenario(file)
        if scenario.terrain and scenario.terrain.provider:
            raise AccessError(
                f"{path}: has a provider, which is code. Start the server with it instead."
            )
        for pattern in paths_in(scenario):
            for own in (pattern, *glob.glob(pattern, recursive=True)):  # noqa: PTH207
                self._within_folder(own)
        find_files(paths_in(scenario))  # before the open scene goes
        try:
            build_scene(scenario)
        except InputError as error:
            raise InputError(f"{path}: {error} The scene is now half built.") from None

    def members(self, kind: str, keys: list[str] | None = None) -> dict[str, Any]:
        """Their names and references, or else these properties of them all."""
        members = self._data.members(kind)
        if keys is None:
            return {
                "names": list(members),
                "references": self._data.exported(list(members.values())),
            }
        owners = list(members.values())
        return {key: _stacked(self._data.get(owners, key)) for key in keys[:_MOST_READ_KEYS]}

    def member(self, kind: str, name: str) -> Reference:
        return self._reference(self._data.member(kind, name))

    def get(self, owner: Reference, key: str) -> Any:
        return self._data.get([self._data.resolved(owner)], key)[0]

    def set(self, owner: Reference, key: str, value: Any) -> None:
        self._data.set(self._data.resolved(owner), key, value)

    def new_object(self, name: str, **shape: Any) -> Reference:
        return self._reference(self._data.new_object(name, **shape))

    def new_copy(self, source: Reference, name: str) -> Reference:
        return self._reference(self._data.new_copy(self._data.resolved(source), name))

    def new_material(self, name: str, color: Any) -> Reference:
        return self._reference(self._data.new_material(name, color))

    def new_rig(self, settings: dict[str, Any]) -> None:
        rigs.add_rig(self.session.scene, _without_files(from_table(RigSettings, settings)))
        self.session.invalidate()

    def new_sensor(self, rig: str, kind: str, settings: dict[str, Any]) -> None:
        sensor_type = SENSOR_TYPES[checked("kind", Choice(tuple(SENSOR_TYPES)), kind)]
        own = _without_files(from_table(sensor_type.settings_type, settings))
        if f"{rig}/{own.name}".casefold() in map(str.casefold, self._data.members("sensors")):
            raise InputError(f"Rig '{rig}' has a sensor '{own.name}' already. Choose another name.")
        rigs.add_sensor(self.session.scene, self.session.rig_object(rig), own)
        self.session.invalidate()

    def delete(self, owner: Reference) -> None:
        self._data.delete(self._data.resolved(owner))

    def capture(self, sensors: list[str]) -> dict[str, Sample]:
        simulation = self.session.simulation
        self.session.pilots.adopt_moves()
        chosen = [simulation[path] for path in dict.fromkeys(sensors)]
        return {sensor.path: sensor.sample_at(simulation.time_s) for sensor in chosen}

    def labels(self) -> dict[str, Any]:
        world = self.session.simulation.world
        ids = [[name, number] for number, name in world.inventory().names.items()]
        return {"classes": list(world.classes.items()), "objects": ids}

    def pose(self, rig: str) -> np.ndarray:
        simulation = self.session.simulation
        self.session.rig_object(rig)
        self.session.pilots.adopt_moves()
        return np.asarray(simulation.rigs[rig](np.array([simulation.time_s]))[0])

    def set_pose(
        self, rig: str, velocity_m_s: Any = (0, 0, 0), turn_rad_s: Any = (0, 0, 0), **place: Any
    ) -> None:
        rates = (
            checked("velocity_m_s", RATES, velocity_m_s),
            checked("turn_rad_s", RATES, turn_rad_s),
        )
        self.session.pilots.place(rig, pose_of(**place), *rates)

    def drive(self, rig: str, velocity_m_s: Any, turn_rad_s: Any) -> None:
        rates = (
            checked("velocity_m_s", RATES, velocity_m_s),
            checked("turn_rad_s", RATES, turn_rad_s),
        )
        self.session.pilots.drive(rig, *rates)

    def go_to(self, rig: str, goal_m: Any) -> dict[str, Any]:
        plan, duration_s = self.session.pilots.go_to(rig, as_places(goal_m, "goal_m"))
        return _plan_facts(plan) | {"duration_s": duration_s}

    def plan(self, goals_m: Any, above_ground: bool = False, **settings: Any) -> dict[str, Any]:
        chosen = from_table(PlanSettings, settings)
        return _plan_facts(self.session.simulation.plan(goals_m, chosen, bool(above_ground)))

    def gas_ppm(self, places_m: Any) -> dict[str, np.ndarray]:
        return self.session.simulation.atmosphere.ppm(_points(places_m), self.session.time_s)

    def wind_m_s(self, places_m: Any) -> np.ndarray:
        return self.session.simulation.atmosphere.wind_m_s(_points(places_m), self.session.time_s)

    def space(self, query: str, settings: dict[str, Any], arguments: list[Any]) -> Any:
        if query not in _QUERIES:
            raise AccessError(f"A space map has no query '{query}'. {suggest(query, _QUERIES)}")
        simulation, chosen = self.session.simulation, from_table(PlanSettings, settings)
        if not self._space or self._space[:2] != (simulation, chosen):
            self._space = simulation, chosen, simulation.space_map(chosen)
        return _answer(self._space[2].copy(), query, *arguments)

    def _reference(self, owner: Any) -> Reference:
        reference: Reference = self._data.exported(owner)
        return reference

    def _within_folder(self, path: str) -> Path:
        if not self._folder:
            raise AccessError("This server loads no files. Start it with a folder that it may use.")
        file = (self._folder / path).resolve()
        if is_url(path) or not file.is_relative_to(self._folder):
            raise AccessError(f"{path}: lies outside the server's folder. Move it there.")
        return file


def _without_files(settings: Any) -> Any:
    if list(paths_in(settings)):
        raise AccessError("A client cannot name a file in settings. Load a scenario that has it.")
    return settings


def _stacked(values: list[Any]) -> Any:
    return np.array(values) if values and isinstance(values[0], np.ndarray) else values


def _points(places_m: Any) -> np.ndarray:
    points_m = as_places(np.atleast_2d(places_m), "places_m", rank=2)
    if points_m.shape[1] != 3:
        raise InputError("places_m: give x, y and z for each place.")
    return points_m


def _plan_facts(plan: Plan) -> dict[str, Any]:
    return {"waypoints_m": plan.waypoints_m, "length_m": plan.length_m}


def _answer(space: SpaceMap, query: str, *arguments: Any) -> Any:
    match query:
        case "grid":
            return dataclasses.asdict(space.grid) | {"is_free": space.free_space.is_free}
        case "object":
            return vars(space[arguments[0]])
        case "within":
            return [vars(own) for own in space.within(*arguments)]
        case "nearest":
            place_m, class_name = arguments
            found = space.nearest(place_m, lambda own: class_name in (None, own.class_name))
            return found and vars(found)
    return getattr(space, query)(*arguments)
