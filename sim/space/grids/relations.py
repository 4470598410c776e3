"""Spatial relations between objects, judged by their boxes."""

import numpy as np

from .objects import SpaceObject, to_local

_SLACK_M = 1e-6
_RESTING = 0.05  # of the lower box's height, by which the upper may sink into it
_SIDES = ("in_front_of", "left_of", "behind", "right_of")
_CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2


def relations(
    obj: SpaceObject, other: SpaceObject, near_m: float, next_to_m: float, eye_m: np.ndarray | None
) -> set[str]:
    """Returns the relations that hold in the sentence "`obj` is ... `other`"."""
    gap_m, rise_m = _horizontal_gap_m(obj, other), obj.position_m[2] - other.position_m[2]
    vertical_m = abs(rise_m) - (obj.size_m[2] + other.size_m[2]) / 2
    sinking_m = _RESTING * min(obj.size_m[2], other.size_m[2])
    is_apart = vertical_m >= -sinking_m - _SLACK_M and rise_m != 0
    is_inside, holds_other = _is_inside(obj, other), _is_inside(other, obj)
    is_stacked = gap_m <= 0 and is_apart and not (is_inside or holds_other)
    truths = {
        "near": np.hypot(max(gap_m, 0), max(vertical_m, 0)) <= near_m,
        "next_to": gap_m <= next_to_m and not (is_apart or is_inside or holds_other),
        "above": is_stacked and rise_m > 0,
        "below": is_stacked and rise_m < 0,
        "inside": is_inside,
    }
    if _outside_m(other, np.array([obj.position_m[:2]]))[0] > 0:
        truths[_side(obj, other, eye_m)] = True
    return {name for name, is_true in truths.items() if is_true}


def is_between(obj: SpaceObject, first: SpaceObject, second: SpaceObject) -> bool:
    """Returns whether, from above, `obj` is centred between two boxes and touches their band."""
    start_m = np.array(first.position_m[:2])
    line_m = second.position_m[:2] - start_m
    yaw_deg, length_m = np.degrees(np.arctan2(line_m[1], line_m[0])), np.linalg.norm(line_m)
    at_obj, at_first, at_second = (
        to_local(_corners_m(box) - start_m, yaw_deg) for box in (obj, first, second)
    )
    along_m = at_obj[:, 0].mean()
    half_width_m = np.interp(along_m, (0, length_m), (at_first[:, 1].max(), at_second[:, 1].max()))
    is_in_band = at_obj[:, 1].min() <= half_width_m and at_obj[:, 1].max() >= -half_width_m
    return bool(_SLACK_M < along_m < length_m - _SLACK_M and is_in_band)


def _side(obj: SpaceObject, other: SpaceObject, eye_m: np.ndarray | None) -> str:
    offset_m = np.subtract(obj.position_m, other.position_m)[:2]
    if eye_m is None:  # the side that it is furthest beyond
        x, y = to_local(offset_m, other.yaw_deg)
        length, width = np.array(other.size_m[:2]) / 2
    else:  # the front faces the eye, and left is the eye's
        to_eye_m = eye_m[:2] - other.position_m[:2]
        x, y = to_local(offset_m, np.degrees(np.arctan2(to_eye_m[1], to_eye_m[0]))) * (1, -1)
        length = width = 0
    return _SIDES[int(np.argmax([x - length, y - width, -x - length, -y - width]))]


def _corners_m(box: SpaceObject) -> np.ndarray:
    return np.asarray(to_local(_CORNERS * box.size_m[:2], -box.yaw_deg) + box.position_m[:2])


def _in_frame_of(box: SpaceObject, places_m: np.ndarray) -> np.ndarray:
    return to_local(places_m - box.position_m[:2], box.yaw_deg)


def _outside_m(box: SpaceObject, places_m: np.ndarray) -> np.ndarray:
    beyond_m = np.abs(_in_frame_of(box, places_m)) - np.divide(box.size_m[:2], 2)
    return np.asarray(np.linalg.norm(beyond_m.clip(0), axis=1))


def _horizontal_gap_m(first: SpaceObject, second: SpaceObject) -> float:
    """Returns the horizontal distance between two boxes, which is 0 if they overlap from above."""
    gaps_m, are_apart = [], False
    for box, other in ((first, second), (second, first)):
        corners_m, half_m = _in_frame_of(box, _corners_m(other)), np.divide(box.size_m[:2], 2)
        are_apart |= any(corners_m.min(axis=0) > half_m) or any(corners_m.max(axis=0) < -half_m)
        gaps_m.append(_outside_m(box, _corners_m(other)).min())
    return float(min(gaps_m) * are_apart)


def _is_inside(obj: SpaceObject, other: SpaceObject) -> bool:
    room_m = (other.size_m[2] - obj.size_m[2]) / 2 - abs(obj.position_m[2] - other.position_m[2])
    return bool(room_m >= -_SLACK_M and _outside_m(other, _corners_m(obj)).max() <= _SLACK_M)
