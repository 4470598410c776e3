"""What a sensor gives at one tick of its clock, fresh from a simulation or read from disk."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np

from ..base.errors import InputError
from ..geometry.lenses import Lens
from ..geometry.poses import TimedPoses, transform_points

_STAMPS = ("time_s", "world_from_sensor", "pose_time_s", "pose_world_from_sensor", "K", "D")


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

    @property
    def measured(self) -> list[str]:
        """The names of all but the times, poses and intrinsics."""
        return [name for name in self if name not in _STAMPS]

    @property
    def main_array(self) -> str:
        return self.measured[0]

    def fault(self) -> str:
        """Why its arrays do not fit together, if they do not."""
        return ""

    def replace(self, **arrays: np.ndarray) -> Self:
        """A copy with these arrays added or exchanged."""
        return type(self)(self._arrays | arrays)

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._arrays:
            raise KeyError(f"This sample has no '{name}', only: {', '.join(self)}.")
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

    @property
    def main_array(self) -> str:
        return "range"

    @property
    def columns(self) -> list[str]:
        """The arrays that have a row a point."""
        own = (name for name in self.measured if not name.endswith("_image"))
        return [name for name in own if self[name].shape[:1] == self["range"].shape]

    def fault(self) -> str:
        if odd := {"xyz", "intensity", "ring", "time", "instance", "semantic"} - {*self.columns}:
            return f"{min(odd)} has not a row for each range"
        return "the times do not ascend" if (np.diff(self["time"]) < 0).any() else ""

    def select(self, rows: np.ndarray) -> "Sweep":
        """Only some points, by a mask or by their numbers. Range images are left out."""
        stamps = {name: self[name] for name in self if name in _STAMPS}
        return Sweep(stamps | {name: self[name][rows] for name in self.columns})

    def xyz_world(self) -> np.ndarray:
        """The (N, 3) float64 points in the scene, each placed by the pose at its own firing."""
        track = TimedPoses(self["pose_time_s"], self["pose_world_from_sensor"])
        times_s, firing = np.unique(self["time"], return_inverse=True)
        return transform_points(track.at(self.time_s + times_s.astype(float))[firing], self["xyz"])

    def deskewed(self) -> np.ndarray:
        """The (N, 3) float32 points in the sensor's frame at the sweep's start."""
        from_world = np.linalg.inv(self.world_from_sensor)
        return transform_points(from_world, self.xyz_world()).astype(np.float32)


class Frame(Sample):
    """One picture of a camera, with an array a pass. Its pose is that of the optical frame."""

    @property
    def pictures(self) -> list[str]:
        """The arrays that have an entry a pixel."""
        return [n for n in self.measured if not n.startswith("box_") and self[n].ndim > 1]

    @property
    def main_array(self) -> str:
        return "color" if "color" in self else self.measured[0]

    @property
    def size_px(self) -> tuple[int, int]:
        height, width = self[self.pictures[0]].shape[:2]
        return width, height

    @property
    def lens(self) -> Lens:
        return Lens(self.size_px, self["K"], tuple(self.get("D", ())))

    def fault(self) -> str:
        sizes = {self[name].shape[:2] for name in self.pictures}
        return "" if len(sizes) == 1 else "the passes differ in size"

    def xyz_optical(self) -> np.ndarray:
        """The (H, W, 3) float64 points in the optical frame, NaN where none."""
        if "depth" not in self:
            raise InputError("This frame has no depth. Add 'depth' to the camera's passes.")
        return np.asarray(self.lens.pixel_rays() * self["depth"][..., None])

    def xyz_world(self) -> np.ndarray:
        """The same in the scene."""
        return transform_points(self.world_from_sensor, self.xyz_optical())


class Reading(Sample):
    """A few numbers, as from an IMU or a gas sensor."""


SAMPLE_TYPES: dict[str, type[Sample]] = {"lidar": Sweep, "camera": Frame}


def sensor_title(kind: str) -> str:
    return kind.upper() if kind in ("mox", "pid", "tdlas", "imu", "gnss") else kind.title()
