"""Triangles with values at their corners: texture coordinates, normals and colours."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ..geometry.bounds import bounds_of

# A tangent is carried along, and has no say in how a mesh is simplified.
ChannelKind = Literal["uv", "normal", "color", "tangent"]


@dataclass(frozen=True, eq=False)
class Channel:
    kind: ChannelKind
    name: str
    values: np.ndarray  # (T, 3, width)


@dataclass(frozen=True, eq=False)
class TexturedMesh:
    vertices: np.ndarray  # (V, 3) float64, in any unit
    triangles: np.ndarray  # (T, 3)
    slots: np.ndarray  # (T,) each triangle's material
    channels: tuple[Channel, ...] = ()

    @classmethod
    def of_corners(cls, corners: np.ndarray) -> "TexturedMesh":
        """From the (T, 3, 3) corners of loose triangles."""
        vertices, numbers = distinct_rows(corners.reshape(-1, 3).astype(np.float64))
        return cls(vertices, numbers.reshape(-1, 3), np.zeros(len(corners), np.int32))

    @property
    def corners(self) -> np.ndarray:
        return np.asarray(self.vertices[self.triangles])

    def of_kind(self, kind: ChannelKind) -> list[Channel]:
        return [channel for channel in self.channels if channel.kind == kind]

    def take(self, chosen: np.ndarray) -> "TexturedMesh":
        """Some of the triangles, with all the vertices."""
        channels = tuple(replace(own, values=own.values[chosen]) for own in self.channels)
        return TexturedMesh(self.vertices, self.triangles[chosen], self.slots[chosen], channels)


def area_vectors(corners: np.ndarray) -> np.ndarray:
    """Along each triangle's normal, and as long as its area."""
    return np.asarray(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2)


def triangle_boxes(corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Their lowest and highest corners. NumPy's own reduction over so short an axis is slow."""
    a, b, c = corners.transpose(1, 0, 2)
    return np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)


def have_area(corners: np.ndarray) -> np.ndarray:
    """More than rounding could give them."""
    sides = ((corners - np.roll(corners, 1, axis=1)) ** 2).sum(axis=(1, 2))
    return np.asarray(np.linalg.norm(area_vectors(corners), axis=1) > 1e-9 * sides)


def normalised(vectors: np.ndarray) -> np.ndarray:
    """Those of no length stay as they are."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1))


def diagonal(point_sets: Sequence[np.ndarray]) -> float:
    boxes = [bounds_of(points) for points in point_sets if points.size]
    return float(np.linalg.norm(np.ptp(bounds_of(np.array(boxes)), axis=0))) if boxes else 0.0


def distinct_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Them, in the order of their first use, and each row's number among them."""
    first = first_equal_rows(rows)
    is_first = first == np.arange(len(rows))
    return rows[is_first], (np.cumsum(is_first) - 1)[first]


def first_equal_rows(rows: np.ndarray) -> np.ndarray:
    """For each row, the number of the first that equals it."""
    order = np.lexsort(rows.T)
    ordered = rows[order]
    is_new = np.append(True, (ordered[1:] != ordered[:-1]).any(axis=1))[: len(rows)]
    first = np.empty(len(rows), np.int64)
    first[order] = order[is_new][np.cumsum(is_new) - 1]
    return first
