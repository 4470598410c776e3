"""The ray interface. Sensors use it without knowing which back end answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

import numpy as np

from ..geometry.lenses import Lens
from ..geometry.poses import TimedPoses
from .scratch import unwritten_words
from .snapshot import Snapshot


@dataclass(frozen=True)
class PixelGrid:
    """A pinhole view in the optical frame, with square pixels and a centred principal point.

    Attributes:
        size_px: The width and height of the image.
        focal_px: The focal length, in pixels.
    """

    size_px: tuple[int, int]
    focal_px: float

    @property
    def lens(self) -> Lens:
        """The same view as a `Lens` without distortion."""
        intrinsics = np.diag([self.focal_px, self.focal_px, 1.0])
        intrinsics[:2, 2] = np.subtract(self.size_px, 1) / 2
        return Lens(self.size_px, intrinsics)


@dataclass(frozen=True, eq=False)
class RayTable:
    """Rays in the sensor's frame. `len` gives their number, N.

    Back ends may keep a copy of a table, so its arrays must not change once it has been traced.

    Attributes:
        directions: (N, 3) float32 unit vectors.
        origins_m: The (N, 3) points where the rays start. By default, the sensor's origin.
        pose_index: For each ray, the index of its pose among the timed poses. By default, 0.
        order: A permutation of the rays that puts similar rays together. It speeds up tracing, and
            does not change the order of the hits.
        grid: The pinhole view, if the rays go through its pixels row by row.
    """

    directions: np.ndarray
    origins_m: np.ndarray | None = None
    pose_index: np.ndarray | None = None
    order: np.ndarray | None = None
    grid: PixelGrid | None = None

    def __len__(self) -> int:
        return len(self.directions)

    def part(self, start: int, stop: int) -> "RayTable":
        """Returns a range of the rays as a new table.

        Args:
            start: The index of the first ray.
            stop: The index after the last ray.

        Returns:
            A table of those rays, without a `grid`.
        """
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
    """What N rays hit, with one entry per ray. For a miss, floats are NaN and ids are 0.

    `RayBackend.trace` returns these, in the order of the rays. `np.isnan(hits.range_m)` tells which
    rays missed.

    Attributes:
        range_m: (N,) float32 distances from the rays' origins.
        normal: (N, 3) float32 unit normals of the triangles in the world, facing the rays.
        cos_incidence: (N,) float32 cosines of the angle between ray and normal, from 0 to 1.
        instance: (N,) uint32 instance ids.
        semantic: (N,) uint32 class ids.
        material: (N,) uint32 indices into `Snapshot.materials`.
    """

    range_m: np.ndarray
    normal: np.ndarray
    cos_incidence: np.ndarray
    instance: np.ndarray
    semantic: np.ndarray
    material: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence["Hits"]) -> "Hits":
        """Concatenates hits.

        Args:
            parts: One or more sets of hits.

        Returns:
            The hits of all parts in order. A single part is returned without a copy.

        Raises:
            TypeError: There are no parts.
        """
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, columns))

    @classmethod
    def unwritten(cls, count: int) -> "Hits":
        """Allocates hits without initialising them, for a back end to fill.

        Args:
            count: The number of rays.

        Returns:
            Hits whose arrays hold arbitrary values.
        """
        words, normals = unwritten_words(5, count), unwritten_words(1, 3 * count)
        range_m, cos_incidence = words[:2].view(np.float32)
        return cls(range_m, normals.view(np.float32).reshape(-1, 3), cos_incidence, *words[2:])

    @classmethod
    def misses(cls, count: int) -> "Hits":
        """Makes the hits of rays that hit nothing.

        Args:
            count: The number of rays.

        Returns:
            Hits whose floats are all NaN and whose ids are all 0.
        """
        hits = cls.unwritten(count)
        for values in vars(hits).values():
            values.fill(np.nan if values.dtype.kind == "f" else 0)
        return hits

    def take(self, rays: np.ndarray) -> "Hits":
        """Selects the hits of some rays.

        Args:
            rays: The rays' indices, or a boolean mask.

        Returns:
            A copy of those hits.

        Raises:
            IndexError: An index is out of range, or the mask has the wrong length.
        """
        return Hits(*(values[rays] for values in vars(self).values()))

    def put(self, rays: np.ndarray, others: "Hits") -> None:
        """Overwrites the hits of some rays, in place.

        Args:
            rays: The rays' indices, or a boolean mask.
            others: One hit for each of those rays, or a single hit for all of them.

        Raises:
            IndexError: An index is out of range, or the mask has the wrong length.
            ValueError: `others` has the wrong number of hits.
        """
        for target, source in zip(vars(self).values(), vars(others).values(), strict=True):
            target[rays] = source

    def forget(self, rays: np.ndarray) -> None:
        """Turns the hits of some rays into misses, in place.

        Args:
            rays: The rays' indices, or a boolean mask.

        Raises:
            IndexError: An index is out of range, or the mask has the wrong length.
        """
        self.put(rays, Hits.misses(1))


class RayBackend(Protocol):
    """Traces rays against a scene. `open_backend` returns one.

    Attributes:
        name: The back end's name: "embree", "gpu", "cycles" or "eevee".
        device: A description of the hardware that it runs on.
    """

    name: str
    device: str

    def load(self, snapshot: Snapshot, time_s: float = 0.0) -> None:
        """Makes a snapshot the scene, and reuses what it shares with the previous snapshot.

        Args:
            snapshot: The scene to trace.
            time_s: Used only by Cycles and Eevee. They render their Blender scene at this time, and
                take the labels from the snapshot.

        Raises:
            InputError: The alpha textures or the material slots exceed the GPU back end's limits.
            SensorscapeError: The scene does not fit in memory.
        """

    def trace(self, rays: RayTable, poses: TimedPoses, near_m: float, far_m: float) -> Hits:
        """Finds the first surface along each ray, between two ranges.

        Args:
            rays: The rays, in the sensor's frame.
            poses: The sensor's poses in the world, which `rays.pose_index` refers to.
            near_m: The range before which surfaces are ignored.
            far_m: The range beyond which surfaces are ignored. It may be infinite.

        Returns:
            One hit or miss per ray, in the order of `rays.directions`.

        Raises:
            ValueError: The arrays have the wrong shape, are not finite or hold a bad index, or the
                ranges do not satisfy 0 <= near_m <= far_m.
            InputError: Eevee would need too many renders, because the rays start far apart.
            SensorscapeError: The GPU ran out of memory, or Blender could not render.
        """

    def close(self) -> None:
        """Frees the scene."""


@lru_cache(maxsize=16)
def neighbour_order(rows: int, columns: int, tile: tuple[int, int] = (4, 4)) -> np.ndarray:
    """Returns a `RayTable.order` that visits a row-by-row grid of rays in small tiles."""
    row, column = np.divmod(np.arange(rows * columns), columns)
    return np.lexsort((column // tile[1], row // tile[0])).astype(np.uint32)
