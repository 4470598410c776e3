"""What a sensor gives at one tick of its clock, fresh from a simulation or read from disk."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Self

import numpy as np

from ..base.errors import InputError
from ..geometry.lenses import Lens
from ..geometry.poses import SENSOR_FROM_OPTICAL, TimedPoses, transform_points

_STAMPS = ("time_s", "world_from_sensor", "pose_time_s", "pose_world_from_sensor", "K", "D")
SWEEP_COLUMNS = {
    "xyz": np.float32, "range": np.float32, "intensity": np.float32, "ring": np.uint16,
    "time": np.float32, "instance": np.uint32, "semantic": np.uint32,
}  # fmt: skip


class Sample(Mapping[str, np.ndarray]):
    """Named arrays, as `sample["range"]` or `sample.range`."""

    sensor_from_frame: ClassVar[np.ndarray] = np.eye(4)  # the frame that its pose is given for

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
        odd = [name for name, array in self.items() if array.dtype.hasobject]
        return f"{odd[0]} is not an array of numbers" if odd else ""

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
        if "range" not in self:
            return "xyz is missing, or is not an (N, 3) array"
        if odd := SWEEP_COLUMNS.keys() - self.columns:
            return f"{min(odd)} has not a row for each range"
        return "the times do not ascend" if (np.diff(self["time"]) < 0).any() else ""

    def with_defaults(self) -> Self:
        """Returns a copy with every usual column, where those that were left out are zero."""
        if np.shape(self.get("xyz", ()))[1:] != (3,):
            return self
        given = {"range": np.linalg.norm(self["xyz"], axis=1)} | self._arrays
        zeros = np.zeros(len(self["xyz"]))
        return self.replace(
            **{key: np.asarray(given.get(key, zeros), kind) for key, kind in SWEEP_COLUMNS.items()}
        )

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

    sensor_from_frame = SENSOR_FROM_OPTICAL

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
        if np.shape(self.get("K", ())) != (3, 3):
            return "the 3×3 intrinsics K are missing"
        sizes = {self[name].shape[:2] for name in self.pictures}
        return "" if len(sizes) == 1 else "the passes differ in size, or there is none"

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


SAMPLE_TYPES: dict[str, type[Sample]] = {
    sample_type.__name__: sample_type for sample_type in (Sweep, Frame, Reading, Sample)
}


def type_name(sample_type: type[Sample]) -> str:
    """Returns the name under which a type is stored and sent, which is that of its base here."""
    return next(name for name, known in SAMPLE_TYPES.items() if issubclass(sample_type, known))
