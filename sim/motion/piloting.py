"""The motion of a rig that a program steers while the simulation runs."""

import bisect
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..geometry.poses import Motion, TimedPoses, knot_times

_MAX_LEGS = 4000
_HISTORY_S = 1.0  # this much of the earlier motion is kept, for a sweep that is under way


@dataclass(frozen=True, eq=False)
class ConstantTwist:
    """A motion from a pose at time 0, with constant linear and angular velocity."""

    start: np.ndarray
    velocity_m_s: np.ndarray
    turn_rad_s: np.ndarray
    is_body_velocity: bool  # whether the velocity is in the rig's frame, not the world's

    def __call__(self, times_s: np.ndarray) -> np.ndarray:
        skew, t = np.cross(np.eye(3), self.turn_rad_s), times_s[:, None, None]
        angles = np.maximum(np.linalg.norm(self.turn_rad_s) * np.abs(t), 1e-4)
        first, second = np.sinc(angles / np.pi), np.sinc(angles / 2 / np.pi) ** 2 / 2
        turns = np.eye(3) + t * first * skew + t**2 * second * (skew @ skew)
        integral = np.eye(3) + t * second * skew + t**2 * (1 - first) / angles**2 * (skew @ skew)
        poses, turned = np.tile(self.start, (len(times_s), 1, 1)), self.start[:3, :3]
        poses[:, :3, :3] = turned @ turns
        travel = turned @ (t * integral) if self.is_body_velocity else t * np.eye(3)
        poses[:, :3, 3] += travel @ self.velocity_m_s
        return poses


class Piloted:
    """A motion made of commands. Each holds from its time on, and earlier poses do not change."""

    def __init__(self, before: Motion, time_s: float) -> None:
        knots_s = knot_times(max(time_s - _HISTORY_S, 0), time_s)
        self._starts_s: list[float] = [0.0]
        self._legs: list[Motion] = [TimedPoses(knots_s, before(knots_s)).at]
        self.place(time_s, before(np.array([time_s]))[0])

    def __call__(self, times_s: np.ndarray) -> np.ndarray:
        numbers = (np.searchsorted(self._starts_s, times_s + 1e-9, "right") - 1).clip(0)
        poses = np.empty((len(times_s), 4, 4))
        for number in np.unique(numbers):
            is_on_leg = numbers == number
            elapsed_s = (times_s[is_on_leg] - self._starts_s[number]).clip(0)
            poses[is_on_leg] = self._legs[number](elapsed_s)
        return poses

    def pose_at(self, time_s: float) -> np.ndarray:
        return np.asarray(self(np.array([time_s]))[0])

    def follow(self, time_s: float, motion: Motion) -> None:
        """Follows a motion from `time_s` on, which is that motion's time 0."""
        replaced = slice(bisect.bisect_left(self._starts_s, time_s), None)
        self._starts_s[replaced], self._legs[replaced] = [time_s], [motion]
        del self._starts_s[:-_MAX_LEGS], self._legs[:-_MAX_LEGS]

    def place(
        self,
        time_s: float,
        pose: np.ndarray,
        velocity_m_s: ArrayLike = (0, 0, 0),
        turn_rad_s: ArrayLike = (0, 0, 0),
    ) -> None:
        """Jumps to a pose, and moves on from there with a velocity in the world's frame."""
        twist = ConstantTwist(pose, np.array(velocity_m_s), np.array(turn_rad_s), False)
        self.follow(time_s, twist)

    def drive(
        self, time_s: float, velocity_m_s: ArrayLike, turn_rad_s: ArrayLike, rise_m: float = 0
    ) -> None:
        """Moves on from the present pose, with a velocity in the rig's frame."""
        pose = self.pose_at(time_s)
        pose[2, 3] += rise_m
        self.follow(time_s, ConstantTwist(pose, np.array(velocity_m_s), np.array(turn_rad_s), True))
