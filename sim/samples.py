"""What a sensor gives at one tick of its clock, fresh from a simulation or read from disk."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np

from .errors import InputError
from .poses import TimedPoses, transform_points


class Sample(Mapping[str, np.ndarray]):
    """Named arrays, as `sample["range"]` or `sample.range`."""

    def __init__(self, arrays: Mapping[str, Any]) -> None:
        self._arrays = {name: np.asarray(array) for name, array in arrays.items()}

    @property
    def time_s(self) -> float:
        return float(self["time_s"])

    @property
    def world_from_sensor(self) -> np.ndarray:
        return self["world_from_sensor"]

    def replace(self, **arrays: np.ndarray) -> Self:
        """A copy with these arrays added or exchanged."""
        return type(self)(self._arrays | arrays)

    def __getitem__(self, name: str) -> np.ndarray:
        return self._arrays[name]

    def __getattr__(self, name: str) -> np.ndarray:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in self._arrays:
            raise AttributeError(f"This sample has no '{name}', only: {', '.join(self)}.")
        return self._arrays[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]

    def __repr__(self) -> str:
        return f"<{type(self).__name__} at {self.time_s:g} s with {', '.join(self)}>"


class Sweep(Sample):
    """One turn of a lidar. Its stamp and pose are those of its start."""

    def xyz_world(self) -> np.ndarray:
        """The (N, 3) float64 points in the scene, each placed by the pose at its own firing."""
        track = TimedPoses(self["pose_time_s"], self["pose_world_from_sensor"])
        times_s, firing = np.unique(self["time"], return_inverse=True)
        return transform_points(track.at(self.time_s + times_s.astype(float))[firing], self["xyz"])


class Frame(Sample):
    """One picture of a camera, with an array a pass. Its pose is that of the optical frame."""

    def xyz_world(self) -> np.ndarray:
        """The (H, W, 3) float64 points in the scene that the pixels see, NaN where none."""
        if "depth" not in self:
            raise InputError("This frame has no depth. Add 'depth' to the camera's passes.")
        height, width = self["depth"].shape
        points = pixel_rays(self["K"], width, height) * self["depth"][..., None]
        return transform_points(self.world_from_sensor, points)


class Reading(Sample):
    """A few numbers, as from a gas sensor."""


def pixel_rays(intrinsics: np.ndarray, width: int, height: int) -> np.ndarray:
    """The (H, W, 3) vectors through the pixels' centres in the optical frame, with z = 1."""
    rays = np.ones((height, width, 3))
    rays[..., 0] = (np.arange(width) - intrinsics[0, 2]) / intrinsics[0, 0]
    rays[..., 1] = (np.arange(height)[:, None] - intrinsics[1, 2]) / intrinsics[1, 1]
    return rays


SAMPLE_TYPES: dict[str, type[Sample]] = {"lidar": Sweep, "camera": Frame}


def sensor_title(kind: str) -> str:
    return kind.upper() if kind in ("mox", "pid", "tdlas") else kind.title()
