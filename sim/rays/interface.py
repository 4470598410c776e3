"""The ray interface. Sensors use it without knowing which back end answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

import numpy as np

from ..geometry.lenses import Lens
from ..geometry.poses import TimedPoses
from .snapshot import Snapshot


@dataclass(frozen=True)
class PixelGrid:
    """A pinhole view in the optical frame, with square pixels and a centred principal point."""

    size_px: tuple[int, int]
    focal_px: float

    @property
    def lens(self) -> Lens:
        intrinsics = np.diag([self.focal_px, self.focal_px, 1.0])
        intrinsics[:2, 2] = np.subtract(self.size_px, 1) / 2
        return Lens(self.size_px, intrinsics)


@dataclass(frozen=True, eq=False)
class RayTable:
    """Rays in the sensor's frame. Back ends may keep a copy, so the arrays must not change."""

    directions: np.ndarray  # (N, 3) float32 unit vectors
    origins_m: np.ndarray | None = None  # (N, 3); by default the sensor's origin
    pose_index: np.ndarray | None = None  # (N,) into the timed poses; by default the first
    order: np.ndarray | None = None  # (N,) a permutation with similar rays together, for speed
    grid: PixelGrid | None = None  # if the rays go through its pixels, row by row

    def __len__(self) -> int:
        return len(self.directions)

    def part(self, start: int, stop: int) -> "RayTable":
        origins_m, pose_index = (
            None if values is None else values[start:stop]
            for values in (self.origins_m, self.pose_index)
        )
        order = self.order
        if order is not None:
            order = order[(order >= start) & (order < stop)] - start
        return RayTable(self.directions[start:stop], origins_m, pose_index, order)


@dataclass(frozen=True, eq=False)
class Hits:
    """One entry a ray. Where nothing is hit, floats are NaN and ids are 0."""

    range_m: np.ndarray  # (N,) float32
    normal: np.ndarray  # (N, 3) float32, of the triangle, in the world, facing the ray
    cos_incidence: np.ndarray  # (N,) float32
    instance: np.ndarray  # (N,) uint32
    semantic: np.ndarray  # (N,) uint32
    material: np.ndarray  # (N,) uint32, into Snapshot.materials

    @classmethod
    def joined(cls, parts: Sequence["Hits"]) -> "Hits":
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, columns))

    @classmethod
    def unwritten(cls, count: int) -> "Hits":
        """For kernels, which fill it on all cores."""
        floats = (np.empty(shape, np.float32) for shape in (count, (count, 3), count))
        return cls(*floats, *(np.empty(count, np.uint32) for _ in range(3)))

    @classmethod
    def misses(cls, count: int) -> "Hits":
        hits = cls.unwritten(count)
        for values in vars(hits).values():
            values.fill(np.nan if values.dtype.kind == "f" else 0)
        return hits

    def take(self, rays: np.ndarray) -> "Hits":
        return Hits(*(values[rays] for values in vars(self).values()))

    def put(self, rays: np.ndarray, others: "Hits") -> None:
        for ours, theirs in zip(vars(self).values(), vars(others).values(), strict=True):
            ours[rays] = theirs

    def forget(self, rays: np.ndarray) -> None:
        """Turns hits into misses."""
        self.put(rays, Hits.misses(1))


class RayBackend(Protocol):
    name: str
    device: str

    def load(self, snapshot: Snapshot, time_s: float = 0.0) -> None:
        """Makes this the scene, keeping whatever it shares with the one before.

        A renderer shows its own scene at `time_s`, and takes only the labels from the snapshot.
        """

    def trace(self, rays: RayTable, poses: TimedPoses, near_m: float, far_m: float) -> Hits:
        """The first surface along each ray between the two ranges."""

    def close(self) -> None:
        """Frees the scene."""


@lru_cache(maxsize=16)
def neighbour_order(rows: int, columns: int, tile: tuple[int, int] = (4, 4)) -> np.ndarray:
    """An `order` for rays that form a grid row by row: it visits the grid in small tiles."""
    row, column = np.divmod(np.arange(rows * columns), columns)
    return np.lexsort((column // tile[1], row // tile[0])).astype(np.uint32)
