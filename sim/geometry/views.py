"""The region of a streamed landscape that a sample needs, given only the sensor's pose."""

import math
from dataclasses import dataclass

import numpy as np

from .bounds import bounds_of, touch
from .poses import transform_points

_NEAR_M = 0.01
_DISTANCE_PER_CELL = 200  # at this distance, a camera's pixel is about one map cell wide
# Three corners of each face of a hull. A corner's number has a bit for each axis.
_FACES = np.array([[0, 1, 2], [4, 5, 6], [0, 1, 4], [2, 3, 6], [0, 2, 4], [1, 3, 5]])
_CORNERS = np.indices((2, 2, 2)).reshape(3, 8).T


@dataclass(frozen=True)
class Area:
    """A rectangle of a streamed landscape that a sensor needs.

    Attributes:
        low_m: The x and y of the south-west corner.
        high_m: The x and y of the north-east corner.
        cell_m: The cell size of a map whose level of detail is enough, or 0 for full detail.
    """

    low_m: tuple[float, float]
    high_m: tuple[float, float]
    cell_m: float = 0.0

    @classmethod
    def around(cls, places_m: np.ndarray, reach_m: float) -> "Area":
        """Makes a square around some points.

        It moves in large steps, because each step makes the back end rebuild its tree.

        Args:
            places_m: (N, 2) or (N, 3) points, such as a sensor's positions during a sample.
            reach_m: How far the square must reach beyond them.

        Returns:
            The square, in full detail.
        """
        step_m, places_m = max(0.6 * reach_m, 10.0), places_m[:, :2]
        centre_m = np.round(places_m[0] / step_m) * step_m
        eighths = 5 + math.floor(8 * np.abs(places_m - places_m[0]).max() / step_m)
        half_m = reach_m + step_m * eighths / 8
        return cls(tuple(centre_m - half_m), tuple(centre_m + half_m))

    @property
    def bounds_m(self) -> np.ndarray:
        """The south-west and the north-east corner, as a 2 × 2 array."""
        return np.array([self.low_m, self.high_m])

    def sees(self, boxes_m: np.ndarray) -> np.ndarray:
        """Tests which boxes may reach into the rectangle.

        Args:
            boxes_m: The (N, 2, 3) lowest and highest corners of the boxes.

        Returns:
            One boolean for each box.
        """
        return touch(boxes_m[..., :2], self.bounds_m)

    def distances_m(self, low_m: np.ndarray, high_m: np.ndarray) -> np.ndarray:
        """Computes the viewing distance that gives the level of detail of `cell_m`.

        Args:
            low_m: The (..., 3) lowest corners of some boxes.
            high_m: Their highest corners.

        Returns:
            One distance for each box. They are all the same.
        """
        return np.full(low_m.shape[:-1], _DISTANCE_PER_CELL * self.cell_m)


@dataclass(frozen=True, eq=False)
class Viewpoint:
    """The whole ground, finest near the eye, and the plants inside some frustums or boxes."""

    eye_m: np.ndarray
    hulls_m: np.ndarray  # (N, 8, 3) corners

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Viewpoint)
            and np.array_equal(self.eye_m, other.eye_m)
            and np.array_equal(self.hulls_m, other.hulls_m)
        )

    @classmethod
    def of_camera(
        cls, world_from_optical: np.ndarray, tangents: np.ndarray, far_m: float
    ) -> "Viewpoint":
        """Returns the frustums of (N, 4, 4) poses. `tangents` are the bounds of x / z and y / z."""
        through = np.column_stack([np.take_along_axis(tangents, _CORNERS[:, :2], 0), np.ones(8)])
        corners_m = through * np.where(_CORNERS[:, 2:], far_m + _NEAR_M, _NEAR_M)
        hulls_m = np.array([transform_points(pose, corners_m) for pose in world_from_optical])
        return cls(world_from_optical[0, :3, 3], hulls_m)

    @classmethod
    def all_round(cls, eye_m: np.ndarray, centres_m: np.ndarray, reach_m: float) -> "Viewpoint":
        """Returns a view in all directions, with plants within `reach_m` of each centre."""
        half_m = np.array([reach_m, reach_m, 1e6]) + _NEAR_M
        return cls(eye_m, centres_m[:, None] + (2 * _CORNERS - 1) * half_m)

    @property
    def bounds_m(self) -> np.ndarray:
        return bounds_of(self.hulls_m[..., :2])

    def sees(self, boxes_m: np.ndarray) -> np.ndarray:
        """Returns whether each of the (N, 2, 3) boxes may reach into a hull."""
        centres_m, halves_m = boxes_m.mean(axis=1), np.ptp(boxes_m, axis=1) / 2
        is_seen = np.zeros(len(boxes_m), bool)
        for corners_m in self.hulls_m:
            a, b, c = corners_m[_FACES].transpose(1, 0, 2)
            inward = np.cross(b - a, c - a)
            inward *= np.sign((inward * (corners_m.mean(axis=0) - a)).sum(axis=1, keepdims=True))
            deepest = centres_m @ inward.T + halves_m @ np.abs(inward).T
            is_seen |= (deepest >= (inward * a).sum(axis=1)).all(axis=1)
        return is_seen

    def distances_m(self, low_m: np.ndarray, high_m: np.ndarray) -> np.ndarray:
        """Returns the distances from the eye to boxes."""
        return np.asarray(np.linalg.norm(np.clip(self.eye_m, low_m, high_m) - self.eye_m, axis=-1))


View = Area | Viewpoint
