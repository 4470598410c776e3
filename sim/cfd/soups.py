"""Triangle soups: loose triangles, with the names of their materials and objects."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..base.errors import InputError
from ..geometry.bounds import bounds_of
from ..models.nodes import Node

MAX_TRIANGLES = 20_000_000


@dataclass(frozen=True, eq=False)
class PlacedTriangles:
    """The triangles of one material, with one or more placements in the world."""

    corners: np.ndarray  # (T, 3, 3)
    placements: np.ndarray  # (N, 3, 4) transforms to metres in the world
    names: tuple[str, ...]  # of its material, its object and that object's ancestors
    is_foliage: bool = False
    is_stl_solid: bool = False  # whether the first name is that of one of a file's several solids

    def corners_m(self) -> np.ndarray:
        """Returns the triangles of all placements. Mirrored ones keep facing outward."""
        linear = self.placements[:, :, :3].astype(np.float64)
        rotated = self.corners.reshape(-1, 3) @ linear.transpose(0, 2, 1)
        placed = (rotated + self.placements[:, None, :, 3]).reshape(len(linear), -1, 3, 3)
        is_mirrored = np.linalg.det(linear) < 0
        placed[is_mirrored] = placed[is_mirrored, :, ::-1]
        return np.asarray(placed.reshape(-1, 3, 3))

    def boxes_m(self) -> np.ndarray:
        """Returns the bounding box of each placement."""
        (low, high), linear = bounds_of(self.corners), self.placements[:, :, :3]
        centres = linear @ ((low + high) / 2) + self.placements[:, :, 3]
        reach = abs(linear) @ (high - low) / 2
        return np.stack([centres - reach, centres + reach], axis=1)


@dataclass(frozen=True, eq=False)
class Soup:
    corners_m: np.ndarray  # (T, 3, 3)
    sources: np.ndarray  # (T,) each triangle's index in `names`
    names: Sequence[tuple[str, ...]]
    foliage_m: np.ndarray  # (N, 2, 3) boxes around the foliage that was left out
    stl_solids: Sequence[int] = ()  # the sources that are one of a file's several solids

    @classmethod
    def of(cls, parts: Iterable[PlacedTriangles], keeps_foliage: bool) -> "Soup":
        parts = [part for part in parts if len(part.corners) and len(part.placements)]
        solid = [part for part in parts if keeps_foliage or not part.is_foliage]
        counts = [len(part.corners) * len(part.placements) for part in solid]
        if not solid:
            raise InputError("There are no triangles, apart from foliage. Give a model with some.")
        if sum(counts) > MAX_TRIANGLES:
            raise InputError(
                f"There are {sum(counts):,} triangles, and the limit is {MAX_TRIANGLES:,}. "
                "Simplify the models, or leave the foliage out."
            )
        for part in solid:
            if not (np.abs(part.boxes_m()) < 1e9).all() or np.isnan(part.corners).any():
                raise InputError(f"'{part.names[-1]}' has NaN or huge coordinates. Fix the model.")
        boxes_m = [part.boxes_m() for part in parts if part.is_foliage and not keeps_foliage]
        foliage_m = np.concatenate([np.zeros((0, 2, 3)), *boxes_m])
        corners_m = np.concatenate([part.corners_m() for part in solid])
        sources = np.repeat(np.arange(len(solid)), counts)
        stl_solids = [source for source, part in enumerate(solid) if part.is_stl_solid]
        return cls(corners_m, sources, [part.names for part in solid], foliage_m, stl_solids)


def node_triangles(
    node: Node, matrix: np.ndarray | None = None, above: tuple[str, ...] = ()
) -> Iterator[PlacedTriangles]:
    """Yields the triangles of a model's node and of its descendants, by material."""
    matrix = node.parent_from_node if matrix is None else matrix @ node.parent_from_node
    names = (node.name, *above)
    for slot, look in enumerate(node.materials) if node.shape else ():
        assert node.shape
        mesh = node.shape.mesh
        corners = mesh.vertices[mesh.triangles[mesh.slots == slot]]
        slot_names = (look.name, *names) if look else names
        yield PlacedTriangles(corners, matrix[None, :3], slot_names, bool(look and look.cutout))
    for child in node.children:
        yield from node_triangles(child, matrix, names)


def stl_triangles(model: Node) -> Iterator[PlacedTriangles]:
    """Yields the solids of an STL file's model.

    The file's name comes before that of a lone solid, which is often only its exporter's.
    """
    ((shape, node, _),) = model.placed_shapes()
    for part, material in zip(node_triangles(model), node.materials, strict=True):
        names = tuple(dict.fromkeys((*part.names, shape.name)))
        yield replace(part, names=names, is_stl_solid=bool(material))
