"""The motion of a rig that a program steers while the simulation runs.

Such a motion jumps in pose and in speed, and its future is not known. Sensors therefore must not
take differences of its poses. They ask `continued`, `felt` and `track` instead.
"""

import bisect
import math
from collections import deque
from dataclasses import dataclass, field
from typing import Protocol, cast

import numpy as np
from numpy.typing import ArrayLike

from ..geometry.poses import POSE_RATE_HZ, Motion, TimedPoses, knot_times, quaternions_of

TOLERANCE_S = 1e-9  # allows for rounding in a sum of steps
SMOOTHING_S = 1 / 24

_MAX_LEGS = 4000
_SLOPE_STEP_S = 1e-3
_JUMP_S = 1e-6  # how long a jump takes in a track
_SMALLEST_JUMP = 0.01  # in metres or radians; a track spreads smaller ones between its knots
_LONGEST_GAP_S = 0.2  # between commands that describe one motion
_RAMP_HISTORY_S = 10.0
# An acceleration in m/s², or a turn rate in rad/s, that sets in faster than this is a jump.
_LARGEST_ONSETS = 9.8, 3.0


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


@dataclass(frozen=True, eq=False)
class _Leg:
    """The motion from one command to the next."""

    start_s: float
    motion: Motion  # of the time since the start
    is_placed: bool = False  # whether the command gave a pose, and not only velocities
    gap_s: float = math.inf  # since the command before, if that was of the same kind
    jump: np.ndarray = field(default_factory=lambda: np.zeros(6))  # a shift and a rotation vector
    # The sums of all changes of velocity, and of all jumps' rotations, up to this leg.
    totals: np.ndarray = field(default_factory=lambda: np.zeros(6))

    @property
    def drift_m_s(self) -> np.ndarray:
        """The velocity that jumps like this one add, if they come at this rate."""
        return np.asarray(self.jump[:3] / self.gap_s)


class Piloted:
    """A motion made of commands. Each holds from its time on, and earlier poses do not change.

    `before` is the motion up to the first command. An IMU feels a sudden change of the driving
    speed at no more than `acceleration_m_s2`.
    """

    is_piloted = True

    def __init__(self, before: Motion, acceleration_m_s2: float = 1.0) -> None:
        self.acceleration_m_s2 = acceleration_m_s2
        self._starts_s, self._legs = [-math.inf], [_Leg(0.0, before)]
        self._ramps: deque[tuple[float, float, np.ndarray]] = deque()  # start, end and m/s²

    def __call__(self, times_s: np.ndarray) -> np.ndarray:
        numbers = np.searchsorted(self._starts_s, times_s + TOLERANCE_S, "right") - 1
        poses = np.empty((len(times_s), 4, 4))
        for number in np.unique(numbers):
            is_on_leg, leg = numbers == number, self._legs[number]
            poses[is_on_leg] = leg.motion(times_s[is_on_leg] - leg.start_s)
        return poses

    def pose_at(self, time_s: float) -> np.ndarray:
        return np.asarray(self(np.array([time_s]))[0])

    def follow(self, time_s: float, motion: Motion, is_placed: bool = False) -> None:
        """Follows a motion from `time_s` on, which is that motion's time 0."""
        first_replaced = bisect.bisect_left(self._starts_s, time_s - TOLERANCE_S)
        is_placed |= any(leg.is_placed for leg in self._legs[first_replaced:])
        del self._starts_s[first_replaced:], self._legs[first_replaced:]
        last = self._legs[-1]
        self._legs.append(leg := self._new_leg(time_s, motion, is_placed))
        self._starts_s.append(time_s)
        self._update_ramps(leg, last)
        if len(self._legs) > _MAX_LEGS:  # the oldest pose then stands for all earlier times
            oldest = TimedPoses.single(self.pose_at(self._starts_s[2]))
            self._starts_s[:2], self._legs[:2] = [-math.inf], [_Leg(0.0, oldest.at)]

    def place(
        self,
        time_s: float,
        pose: np.ndarray,
        velocity_m_s: ArrayLike = (0, 0, 0),
        turn_rad_s: ArrayLike = (0, 0, 0),
    ) -> None:
        """Jumps to a pose, and moves on from there with a velocity in the world's frame."""
        twist = ConstantTwist(pose, np.array(velocity_m_s), np.array(turn_rad_s), False)
        self.follow(time_s, twist, is_placed=True)

    def glide(self, time_s: float, start: np.ndarray, end: np.ndarray, duration_s: float) -> None:
        """Moves evenly from one pose to another, and on beyond it."""
        self.place(time_s, start, *np.split(_difference(start, end) / duration_s, 2))

    def drive(
        self, time_s: float, velocity_m_s: ArrayLike, turn_rad_s: ArrayLike, rise_m: float = 0
    ) -> None:
        """Moves on from the present pose, with a velocity in the rig's frame."""
        pose = self.pose_at(time_s)
        pose[2, 3] += rise_m
        self.follow(time_s, ConstantTwist(pose, np.array(velocity_m_s), np.array(turn_rad_s), True))

    def jumps_s(self, start_s: float, end_s: float) -> list[float]:
        first, last = self._number_at(start_s), self._number_at(end_s)
        legs = self._legs[first + 1 : last + 1]
        return [leg.start_s for leg in legs if np.abs(leg.jump).max() > _SMALLEST_JUMP]

    def continued(self, time_s: float) -> Motion:
        leg = self._legs[self._number_at(time_s)]
        return lambda times_s: leg.motion(times_s - leg.start_s)

    def felt(self, time_s: float, smoothing_s: float) -> Motion:
        acceleration_m_s2, turn_rad_s = self._rates_of_placements(time_s, smoothing_s)
        for start_s, end_s, ramp_m_s2 in self._ramps:
            if start_s < time_s - TOLERANCE_S <= end_s:
                acceleration_m_s2 = acceleration_m_s2 + ramp_m_s2
        motion = self.continued(time_s)
        turning = ConstantTwist(np.eye(4), np.zeros(3), turn_rad_s, False)

        def with_commands(times_s: np.ndarray) -> np.ndarray:
            poses = motion(times_s) @ turning(times_s - time_s)
            poses[:, :3, 3] += np.outer((times_s - time_s) ** 2 / 2, acceleration_m_s2)
            return np.asarray(poses)

        return with_commands

    def _number_at(self, time_s: float) -> int:
        return bisect.bisect_right(self._starts_s, time_s + TOLERANCE_S) - 1

    def _new_leg(self, time_s: float, motion: Motion, is_placed: bool) -> _Leg:
        last = self._legs[-1]
        old_pose, old_m_s = _pose_and_velocity(last.motion, time_s - last.start_s)
        new_pose, new_m_s = _pose_and_velocity(motion, 0.0)
        gap_s = time_s - self._starts_s[-1] if is_placed == last.is_placed else math.inf
        jump = _difference(old_pose, new_pose)
        change_m_s = new_m_s - old_m_s
        if math.isfinite(gap_s):
            change_m_s += jump[:3] / gap_s - last.drift_m_s
        totals = last.totals + np.append(change_m_s, jump[3:])
        return _Leg(time_s, motion, is_placed, gap_s, jump, totals)

    def _update_ramps(self, leg: _Leg, last: _Leg) -> None:
        """Spreads a command's change of velocity over time. Placing the rig ends all of that."""
        time_s = leg.start_s
        self._ramps = deque(
            (start_s, min(end_s, time_s) if leg.is_placed else end_s, ramp_m_s2)
            for start_s, end_s, ramp_m_s2 in self._ramps
            if start_s < time_s - TOLERANCE_S and end_s > time_s - _RAMP_HISTORY_S
        )
        change_m_s = (leg.totals - last.totals)[:3]
        if leg.is_placed or (size_m_s := float(np.linalg.norm(change_m_s))) < 1e-5:
            return
        duration_s = max(size_m_s / self.acceleration_m_s2, SMOOTHING_S)
        if leg.gap_s <= _LONGEST_GAP_S + TOLERANCE_S:  # so that the ramps of a series leave no gaps
            duration_s = math.ceil(duration_s / leg.gap_s - 1e-3) * leg.gap_s
        self._ramps.append((time_s, time_s + duration_s, change_m_s / duration_s))

    def _rates_of_placements(self, time_s: float, smoothing_s: float) -> list[np.ndarray]:
        """Returns the acceleration and the turn rate that a steady series of poses implies."""
        longest_s, marks = max(_LONGEST_GAP_S, smoothing_s) + TOLERANCE_S, list[_Leg]()
        for number in range(self._number_at(time_s), 0, -1):
            leg = self._legs[number]
            if not leg.is_placed or leg.gap_s > longest_s or len(marks) == 3:
                break
            if not marks or leg.start_s <= marks[-1].start_s - smoothing_s + 1e-6:
                marks.append(leg)
        if len(marks) < 2 or time_s - marks[0].start_s > 2 * marks[0].gap_s:
            return [np.zeros(3), np.zeros(3)]
        spans_s = np.diff([leg.start_s for leg in marks])[:, None]
        rates = np.diff([leg.totals for leg in marks], axis=0) / spans_s
        return [
            now * (np.linalg.norm(now - [np.zeros(3), *earlier], axis=1).min() <= limit)
            for (now, *earlier), limit in zip(np.hsplit(rates, 2), _LARGEST_ONSETS, strict=True)
        ]


class PilotedMotion(Protocol):
    """What a motion offers while its `is_piloted` is true."""

    def jumps_s(self, start_s: float, end_s: float) -> list[float]:
        """Returns the times at which the pose jumps, after the start and up to the end."""

    def continued(self, time_s: float) -> Motion:
        """Returns the motion of that moment, as if no command came before or after it."""

    def felt(self, time_s: float, smoothing_s: float) -> Motion:
        """Returns `continued`, plus the accelerations and turns that recent commands imply."""


def as_piloted(motion: Motion) -> PilotedMotion | None:
    return cast(PilotedMotion, motion) if getattr(motion, "is_piloted", False) else None


def continued(motion: Motion, time_s: float) -> Motion:
    """Returns a motion from whose poses around that time velocities may be taken."""
    return piloted.continued(time_s) if (piloted := as_piloted(motion)) else motion


def track(motion: Motion, start_s: float, end_s: float) -> TimedPoses:
    """Returns poses from which those within an interval can be interpolated."""
    if not (piloted := as_piloted(motion)):
        knots_s = knot_times(start_s, end_s)
        return TimedPoses(knots_s, motion(knots_s))
    # The usual knots reach beyond the interval, where the rig may be somewhere else.
    knots_s = np.linspace(start_s, end_s, math.ceil((end_s - start_s) * POSE_RATE_HZ - 1e-6) + 1)
    times_s = np.append(start_s, knots_s[1:] - 10 * TOLERANCE_S)
    for jump_s in piloted.jumps_s(start_s + 2 * _JUMP_S, times_s[-1]):
        is_kept = np.abs(knots_s - (jump_s - 1.5 * _JUMP_S)) > _JUMP_S
        knots_s = np.append(knots_s[is_kept], (jump_s - 2 * _JUMP_S, jump_s - _JUMP_S))
        times_s = np.append(times_s[is_kept], (jump_s - 2 * _JUMP_S, jump_s))
    order = np.argsort(knots_s)
    return TimedPoses(knots_s[order], motion(times_s[order]))


def _pose_and_velocity(motion: Motion, time_s: float) -> tuple[np.ndarray, np.ndarray]:
    before, now, after = motion(time_s + _SLOPE_STEP_S * np.array([-1, 0, 1]))
    return now, (after - before)[:3, 3] / (2 * _SLOPE_STEP_S)


def _difference(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Returns the shift along the world's axes, and the rotation vector in the start's frame."""
    (quaternion,) = quaternions_of((start[:3, :3].T @ end[:3, :3])[None])
    axis, cosine = np.split(quaternion * math.copysign(1, quaternion[3]), [3])
    sine = float(np.linalg.norm(axis))
    turn_rad = axis * 2 * math.atan2(sine, cosine[0]) / (sine or 1)
    return np.append((end - start)[:3, 3], turn_rad)
