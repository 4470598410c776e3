"""How objects lie to each other, judged by their boxes."""

import numpy as np

from .objects import SpaceObject, in_own_frames

_SLACK_M = 1e-6
_RESTING = 0.05  # of the lower box's height, by which the upper may sink into it
_SIDES = ("in_front_of", "left_of", "behind", "right_of")
_CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2


def relations(
    thing: SpaceObject,
    other: SpaceObject,
    near_m: float,
    next_to_m: float,
    eye_m: np.ndarray | None,
) -> set[str]:
    """All that are true of "`thing` is … `other`"."""
    level_m, rise_m = _level_gap_m(thing, other), thing.position_m[2] - other.position_m[2]
    upright_m = abs(rise_m) - (thing.size_m[2] + other.size_m[2]) / 2
    is_apart = (
        upright_m >= -_RESTING * min(thing.size_m[2], other.size_m[2]) - _SLACK_M and rise_m != 0
    )
    is_inside, holds_other = _is_inside(thing, other), _is_inside(other, thing)
    is_stacked = level_m <= 0 and is_apart and not (is_inside or holds_other)
    truths = {
        "near": np.hypot(max(level_m, 0), max(upright_m, 0)) <= near_m,
        "next_to": level_m <= next_to_m and not (is_apart or is_inside or holds_other),
        "above": is_stacked and rise_m > 0,
        "below": is_stacked and rise_m < 0,
        "inside": is_inside,
    }
    if _outside_m(other, np.array([thing.position_m[:2]]))[0] > 0:
        truths[_side(thing, other, eye_m)] = True
    return {name for name, is_true in truths.items() if is_true}


def is_between(thing: SpaceObject, first: SpaceObject, second: SpaceObject) -> bool:
    """From above: its middle is between theirs, and it reaches into the band that joins them."""
    start_m = np.array(first.position_m[:2])
    way_m = second.position_m[:2] - start_m
    yaw_deg, length_m = np.degrees(np.arctan2(way_m[1], way_m[0])), np.linalg.norm(way_m)
    own, at_first, at_second = (
        in_own_frames(_corners_m(box) - start_m, yaw_deg) for box in (thing, first, second)
    )
    along_m = own[:, 0].mean()
    half_width_m = np.interp(along_m, (0, length_m), (at_first[:, 1].max(), at_second[:, 1].max()))
    is_in_band = own[:, 1].min() <= half_width_m and own[:, 1].max() >= -half_width_m
    return bool(_SLACK_M < along_m < length_m - _SLACK_M and is_in_band)


def _side(thing: SpaceObject, other: SpaceObject, eye_m: np.ndarray | None) -> str:
    offset_m = np.subtract(thing.position_m, other.position_m)[:2]
    if eye_m is None:  # the side that it is furthest beyond
        x, y = in_own_frames(offset_m, other.yaw_deg)
        length, width = np.array(other.size_m[:2]) / 2
    else:  # the front faces the eye, and left is the eye's
        to_eye_m = eye_m[:2] - other.position_m[:2]
        x, y = in_own_frames(offset_m, np.degrees(np.arctan2(to_eye_m[1], to_eye_m[0]))) * (1, -1)
        length = width = 0
    return _SIDES[int(np.argmax([x - length, y - width, -x - length, -y - width]))]


def _corners_m(box: SpaceObject) -> np.ndarray:
    return np.asarray(in_own_frames(_CORNERS * box.size_m[:2], -box.yaw_deg) + box.position_m[:2])


def _in_frame_of(box: SpaceObject, places_m: np.ndarray) -> np.ndarray:
    return in_own_frames(places_m - box.position_m[:2], box.yaw_deg)


def _outside_m(box: SpaceObject, places_m: np.ndarray) -> np.ndarray:
    beyond_m = np.abs(_in_frame_of(box, places_m)) - np.divide(box.size_m[:2], 2)
    return np.asarray(np.linalg.norm(beyond_m.clip(0), axis=1))


def _level_gap_m(first: SpaceObject, second: SpaceObject) -> float:
    """Seen from above."""
    gaps_m, are_apart = [], False
    for box, other in ((first, second), (second, first)):
        corners_m, half_m = _in_frame_of(box, _corners_m(other)), np.divide(box.size_m[:2], 2)
        are_apart |= any(corners_m.min(axis=0) > half_m) or any(corners_m.max(axis=0) < -half_m)
        gaps_m.append(_outside_m(box, _corners_m(other)).min())
    return float(min(gaps_m) * are_apart)


def _is_inside(thing: SpaceObject, other: SpaceObject) -> bool:
    room_m = (other.size_m[2] - thing.size_m[2]) / 2 - abs(
        thing.position_m[2] - other.position_m[2]
    )
    return bool(room_m >= -_SLACK_M and _outside_m(other, _corners_m(thing)).max() <= _SLACK_M)
