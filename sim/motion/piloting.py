"""A rig that a program steers while the simulation runs."""

import bisect
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..geometry.poses import Motion, TimedPoses, knot_times

_MOST_LEGS = 4000
_KEPT_S = 1.0  # of the motion before, which outlasts a sweep that is under way


@dataclass(frozen=True, eq=False)
class Coasting:
    """From a pose at time 0, turning steadily about the rig's own axes."""

    start: np.ndarray
    velocity_m_s: np.ndarray
    turn_rad_s: np.ndarray
    turns_velocity: bool  # whether that is in the rig's frame, or else in the world's

    def __call__(self, times_s: np.ndarray) -> np.ndarray:
        spin, t = np.cross(np.eye(3), self.turn_rad_s), times_s[:, None, None]
        angles = np.maximum(np.linalg.norm(self.turn_rad_s) * np.abs(t), 1e-4)
        first, second = np.sinc(angles / np.pi), np.sinc(angles / 2 / np.pi) ** 2 / 2
        turns = np.eye(3) + t * first * spin + t**2 * second * (spin @ spin)
        sweeps = t * (
            np.eye(3) + t * second * spin + t**2 * (1 - first) / angles**2 * (spin @ spin)
        )
        poses, turned = np.tile(self.start, (len(times_s), 1, 1)), self.start[:3, :3]
        poses[:, :3, :3] = turned @ turns
        poses[:, :3, 3] += (
            turned @ sweeps if self.turns_velocity else t * np.eye(3)
        ) @ self.velocity_m_s
        return poses


class Piloted:
    """Each order holds from its time on, and the past stays as it was."""

    def __init__(self, before: Motion, time_s: float) -> None:
        knots_s = knot_times(max(time_s - _KEPT_S, 0), time_s)
        self._starts_s: list[float] = [0.0]
        self._legs: list[Motion] = [TimedPoses(knots_s, before(knots_s)).at]
        self.place(time_s, before(np.array([time_s]))[0])

    def __call__(self, times_s: np.ndarray) -> np.ndarray:
        numbers = (np.searchsorted(self._starts_s, times_s + 1e-9, "right") - 1).clip(0)
        poses = np.empty((len(times_s), 4, 4))
        for number in np.unique(numbers):
            is_own = numbers == number
            poses[is_own] = self._legs[number]((times_s[is_own] - self._starts_s[number]).clip(0))
        return poses

    def pose_at(self, time_s: float) -> np.ndarray:
        return np.asarray(self(np.array([time_s]))[0])

    def follow(self, time_s: float, motion: Motion) -> None:
        """The motion's own time starts then."""
        replaced = slice(bisect.bisect_left(self._starts_s, time_s), None)
        self._starts_s[replaced], self._legs[replaced] = [time_s], [motion]
        del self._starts_s[:-_MOST_LEGS], self._legs[:-_MOST_LEGS]

    def place(
        self,
        time_s: float,
        pose: np.ndarray,
        velocity_m_s: ArrayLike = (0, 0, 0),
        turn_rad_s: ArrayLike = (0, 0, 0),
    ) -> None:
        """With a velocity in the world's frame."""
        self.follow(time_s, Coasting(pose, np.array(velocity_m_s), np.array(turn_rad_s), False))

    def drive(
        self, time_s: float, velocity_m_s: ArrayLike, turn_rad_s: ArrayLike, rise_m: float = 0
    ) -> None:
        """From where it is, with a velocity in its own frame."""
        pose = self.pose_at(time_s)
        pose[2, 3] += rise_m
        self.follow(time_s, Coasting(pose, np.array(velocity_m_s), np.array(turn_rad_s), True))
