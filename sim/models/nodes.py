"""A model as any file format holds it: a tree of nodes, with shapes and their looks."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ..base.files import content_digest
from ..geometry.bounds import bounds_of
from ..geometry.poses import transform_points
from ..mesh.textured import TexturedMesh

MAX_NODES = 200_000
MAX_PLACED_TRIANGLES = 200_000_000
# From each up axis to z. With x up, COLLADA has y to the left.
Z_UP_FROM = {
    "x": np.array([[0, -1, 0, 0], [0, 0, -1, 0], [1, 0, 0, 0], [0, 0, 0, 1]], float),
    "y": np.array([[1, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]], float),
    "z": np.eye(4),
}

Color = tuple[float, ...]  # linear red, green and blue


@dataclass(frozen=True)
class Texture:
    path: Path
    uv_set: int = 0  # among the mesh's
    repeats: bool = True


@dataclass(frozen=True)
class Look:
    name: str = "Material"
    color: Color = (0.8, 0.8, 0.8)
    texture: Texture | None = None  # in place of the colour
    cutout: Texture | None = None  # by its alpha
    relief: Texture | None = None  # normals, or heights
    emission: Color = (0.0, 0.0, 0.0)
    opacity: float = 1.0
    roughness: float = 1.0

    @property
    def textures(self) -> list[Texture]:
        return [texture for texture in (self.texture, self.cutout, self.relief) if texture]


@dataclass(frozen=True, eq=False)
class Weights:
    """A row for each joint that pulls at a vertex."""

    joint_names: tuple[str, ...]
    vertices: np.ndarray
    joints: np.ndarray
    shares: np.ndarray

    def deformation(self, vertex_count: int) -> np.ndarray:
        """Three numbers a vertex, which differ as much as the weights do."""
        marks = np.random.default_rng(0).random((self.joints.max(initial=0) + 1, 3))
        pulls = marks[self.joints].T * self.shares
        return np.column_stack([np.bincount(self.vertices, pull, vertex_count) for pull in pulls])


@dataclass(frozen=True, eq=False)
class Shape:
    name: str
    mesh: TexturedMesh
    lines: np.ndarray = field(default_factory=lambda: np.zeros((0, 2), np.int64))


@dataclass(frozen=True, eq=False)
class Node:
    """A node may be the child of several others."""

    name: str
    parent_from_node: np.ndarray = field(default_factory=lambda: np.eye(4))
    children: tuple["Node", ...] = ()
    shape: Shape | None = None
    looks: tuple[Look | None, ...] = ()  # for the slots of its mesh
    weights: Weights | None = None
    file: Path | None = None  # of a format that only Blender reads

    @cached_property
    def count(self) -> int:
        return 1 + sum(child.count for child in self.children)

    @cached_property
    def triangles(self) -> int:
        count = len(self.shape.mesh.triangles) if self.shape else 0
        return count + sum(child.triangles for child in self.children)

    @cached_property
    def depth(self) -> int:
        return 1 + max((child.depth for child in self.children), default=0)

    def walk(self) -> Iterator[tuple["Node", np.ndarray]]:
        """Itself and all below it, each with its matrix in this node's parent."""
        waiting = [(self, self.parent_from_node)]
        while waiting:
            yield (placed := waiting.pop())
            node, matrix = placed
            waiting += [(child, matrix @ child.parent_from_node) for child in node.children[::-1]]

    def placed_shapes(self) -> Iterator[tuple[Shape, "Node", np.ndarray]]:
        return ((node.shape, node, matrix) for node, matrix in self.walk() if node.shape)

    def bounds(self) -> np.ndarray | None:
        """Of the triangles, if it has any."""
        used: dict[Shape, np.ndarray] = {}
        boxes = []
        for shape, _, matrix in self.placed_shapes():
            if shape not in used:
                used[shape] = shape.mesh.vertices[np.unique(shape.mesh.triangles)]
            if len(used[shape]):
                boxes.append(bounds_of(transform_points(matrix, used[shape])))
        return bounds_of(np.array(boxes)) if boxes else None

    def digest(self) -> str:
        """Identifies what it shows, wherever its files lie."""
        digest, seen = hashlib.sha256(), set[Shape]()
        for node, matrix in self.walk():
            digest.update(
                f"{node.name} {node.file and content_digest(node.file)}".encode(errors="replace")
            )
            digest.update(matrix.tobytes())
            if node.shape and node.shape not in seen:
                seen.add(node.shape)
                mesh = node.shape.mesh
                for array in (
                    mesh.vertices,
                    mesh.triangles,
                    *(channel.values for channel in mesh.channels),
                ):
                    digest.update(array.tobytes())
        for look in self.all_looks():
            pictures = [content_digest(texture.path) for texture in look.textures]
            digest.update(
                repr((replace(look, texture=None, cutout=None, relief=None), pictures)).encode()
            )
        return digest.hexdigest()

    def all_looks(self) -> list[Look]:
        return list(dict.fromkeys(look for node, _ in self.walk() for look in node.looks if look))


def scaling(factors: float | np.ndarray) -> np.ndarray:
    return np.diag([*np.broadcast_to(factors, 3), 1.0])
