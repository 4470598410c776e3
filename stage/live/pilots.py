"""The rigs that clients steer, and their objects, which follow."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ...sim.base.errors import InputError
from ...sim.motion.piloting import Piloted
from ...sim.simulation.simulation import Simulation
from ...sim.space.planning import Plan
from ..data import caches
from ..data.units import metres_per_unit
from ..rigs import rigs
from ..rigs.animation import clear_path_keys
from ..terrain.terrain import terrain_object

if TYPE_CHECKING:
    from .session import Session


@dataclass
class _Pilot:
    motion: Piloted
    uid: int  # of the rig's object, as another may take its name
    shown: Any = None  # the object's matrix, as we last left it
    twist: tuple[Any, Any] | None = None  # while it drives along the ground


class Pilots:
    def __init__(self, session: "Session") -> None:
        self._session = session
        self._pilots: dict[str, _Pilot] = {}

    def board(self, simulation: Simulation) -> None:
        uids = {name: self._object(name).session_uid for name in simulation.rigs}
        self._pilots = {
            name: own for name, own in self._pilots.items() if uids.get(name) == own.uid
        }
        for name, pilot in self._pilots.items():
            simulation.hand_over(name, pilot.motion)
            clear_path_keys(self._object(name))
            self._show(name)

    def take(self, rig: str) -> _Pilot:
        """From now on, it stays where it is until it is told otherwise."""
        simulation, obj = self._session.simulation, self._object(rig)
        if rig not in self._pilots:
            action = obj.animation_data and obj.animation_data.action
            if obj.parent or obj.constraints or (action and not caches.is_generated(action)):
                raise InputError(
                    f"Rig '{rig}' has an animation, a constraint or a parent. Remove that."
                )
            self._pilots[rig] = _Pilot(
                Piloted(simulation.rigs[rig], simulation.time_s), obj.session_uid
            )
            self.board(simulation)
        return self._pilots[rig]

    def place(self, rig: str, pose: np.ndarray, velocity_m_s: Any, turn_rad_s: Any) -> None:
        pilot = self.take(rig)
        pilot.motion.place(self._session.time_s, pose, velocity_m_s, turn_rad_s)
        pilot.twist = None
        self._show(rig)

    def drive(self, rig: str, velocity_m_s: Any, turn_rad_s: Any) -> None:
        pilot, scene = self.take(rig), self._session.scene
        self.adopt_moves()
        pilot.motion.drive(self._session.time_s, velocity_m_s, turn_rad_s)
        has_ground = scene.sensorscape.ground or terrain_object(scene)
        is_on_ground = has_ground and not self._object(rig).sensorscape.rig.planning.flies
        pilot.twist = (velocity_m_s, turn_rad_s) if is_on_ground else None

    def go_to(self, rig: str, goal_m: np.ndarray) -> tuple[Plan, float]:
        """By the rig's own settings. Also gives how long it will take."""
        pilot, simulation = self.take(rig), self._session.simulation
        self.adopt_moves()
        own = next(own for own in simulation.scenario.rig if own.name == rig)
        start = pilot.motion.pose_at(simulation.time_s)
        plan = simulation.plan([start[: len(goal_m), 3], goal_m], own.planning)
        assert plan.ground_height
        rise_m = float(np.nan_to_num(start[2, 3] - plan.ground_height(start[None, :2, 3])[0]))
        path = plan.trajectory(own.speed_m_s, own.acceleration_m_s2, own.turn_deg_s, rise_m)
        path.turn_from(float(np.arctan2(start[1, 0], start[0, 0])), own.turn_deg_s)
        pilot.motion.follow(simulation.time_s, path)
        pilot.twist = None
        return plan, path.duration_s

    def adopt_moves(self) -> None:
        """Of the rigs' objects, by a client or by the user's hand."""
        for name, pilot in self._pilots.items():
            if (obj := self._object(name)).matrix_basis != pilot.shown:
                unit_m = metres_per_unit(self._session.scene)
                pose = rigs.sensor_poses(obj, np.array(obj.matrix_basis), unit_m)
                pilot.motion.place(self._session.time_s, pose)
                pilot.shown, pilot.twist = obj.matrix_basis.copy(), None

    def stepped(self, duration_s: float) -> None:
        time_s = self._session.time_s
        for name, pilot in self._pilots.items():
            if pilot.twist:
                places_m = pilot.motion(np.array([time_s - duration_s, time_s]))[:, :3, 3]
                ground_m = self._session.simulation.world.ground_height_m(places_m[:, :2])
                before_m, now_m = places_m[:, 2] - ground_m
                rise_m = np.nan_to_num(before_m + pilot.twist[0][2] * duration_s - now_m)
                pilot.motion.drive(time_s, *pilot.twist, rise_m=rise_m)
            self._show(name)

    def _show(self, rig: str) -> None:
        pilot, obj = self._pilots[rig], self._object(rig)
        pose = pilot.motion.pose_at(self._session.time_s)
        pose = pose @ rigs.SENSOR_FROM_BLENDER_CAMERA if obj.type == "CAMERA" else pose
        pose[:3, 3] /= metres_per_unit(self._session.scene)
        scale = obj.scale.copy()
        obj.matrix_basis = Matrix(pose.tolist())
        obj.scale = scale
        pilot.shown = obj.matrix_basis.copy()

    def _object(self, rig: str) -> Object:
        return self._session.rig_object(rig)
