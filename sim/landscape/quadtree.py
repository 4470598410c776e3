"""Which squares of the ground a view needs, and at which levels."""

import math
from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np

from ..base.errors import InputError
from ..base.threads import parallel_map
from ..geometry.bounds import bounds_of
from ..geometry.views import Area, View, Viewpoint
from .providers import GroundProvider
from .pyramid import Pyramid, upsampled
from .store import Store

SQUARE_SIDE = 64  # quads along a square, at every level
MAX_SQUARES = 5000
NEIGHBOURS = [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1) if down or right]


class Square(NamedTuple):
    level: int
    row: int
    column: int

    @property
    def first(self) -> tuple[int, int]:
        """The (row, column) of the square's first node, among the nodes of its level."""
        return self.row * SQUARE_SIDE, self.column * SQUARE_SIDE

    @property
    def last(self) -> tuple[int, int]:
        return (self.row + 1) * SQUARE_SIDE, (self.column + 1) * SQUARE_SIDE

    @property
    def parent(self) -> "Square":
        return Square(self.level + 1, self.row >> 1, self.column >> 1)

    def beside(self, down: int, right: int) -> "Square":
        return Square(self.level, self.row + down, self.column + right)


class Leaf(NamedTuple):
    square: Square
    coarser: tuple[tuple[int, int], ...] = ()  # the steps to neighbours that are one level coarser


class Quadtree:
    """Chooses levels of detail. `height_error_m` is the error allowed per 100 m from the eye."""

    def __init__(
        self, provider: GroundProvider, pyramid: Pyramid, store: Store, height_error_m: float
    ) -> None:
        self._provider, self._pyramid, self._store = provider, pyramid, store
        self._error_per_m = height_error_m / 100
        self._root = Square(pyramid.first_level_within(SQUARE_SIDE + 1), 0, 0)

    def leaves(self, view: View) -> list[Leaf]:
        """Returns the leaves that a view needs. Neighbours differ by at most one level."""
        if isinstance(view, Area):
            return [Leaf(square) for square in self._covering(view)]
        split = self._balanced(self._too_coarse(view))
        children = (child for parent in split for child in self._children(parent))
        squares = {self._root, *children} - split
        return [
            Leaf(square, tuple(n for n in NEIGHBOURS if square.beside(*n).parent in squares))
            for square in sorted(squares)
        ]

    def _covering(self, area: Area) -> list[Square]:
        level = min(int(math.log2(max(area.cell_m / self._provider.cell_m, 1))), self._root.level)
        least, greatest = self._provider.nodes_over(area.bounds_m) / (SQUARE_SIDE << level)
        (top, left), (bottom, right) = least.astype(int), np.ceil(greatest).astype(int)
        if (bottom - top) * (right - left) > MAX_SQUARES:
            raise self._too_many_cells("Lower the sensor's range")
        return [Square(level, r, c) for r in range(top, bottom) for c in range(left, right)]

    def _too_coarse(self, view: Viewpoint) -> set[Square]:
        split: set[Square] = set()
        front = [self._root] if self._root.level else []
        while front:
            must_split = parallel_map(lambda square: self._must_split(square, view), front)
            front = list(compress(front, must_split))
            split.update(front)
            if 3 * len(split) > MAX_SQUARES:
                raise self._too_many_cells("Raise streaming.height_error_m")
            parents = [square for square in front if square.level > 1]
            front = [child for parent in parents for child in self._children(parent)]
        return split

    def _must_split(self, square: Square, view: Viewpoint) -> bool:
        box_m, error_m = self._store.get(("relief", square), lambda: self._box_and_error(square))
        distance_m = view.distances_m(*box_m)
        # The first rule keeps imagery sharp, and small bumps from hiding between the nodes.
        side_m = (SQUARE_SIDE << square.level) * self._provider.cell_m
        return bool(distance_m < side_m or error_m >= self._error_per_m * distance_m)

    def _box_and_error(self, square: Square) -> tuple[np.ndarray, float]:
        """Returns a square's bounding box, and an estimate of its error in height.

        All finer levels together are taken to add as much error as the next one does.
        """
        coarse_m = self._pyramid.nodes(square.level, square.first, square.last).positions_m
        first, last = ((2 * row, 2 * column) for row, column in (square.first, square.last))
        fine_m = self._pyramid.nodes(square.level - 1, first, last).positions_m
        heights_m = coarse_m[..., 2]
        twist_m = np.abs(np.diff(np.diff(heights_m, axis=0), axis=1)).max()
        detail_m = np.abs(upsampled(heights_m, fine_m.shape[:2]) - fine_m[..., 2]).max()
        error_m = (2 if square.level > 1 else 1) * detail_m + twist_m / 4
        return bounds_of(fine_m), float(error_m)

    def _balanced(self, split: set[Square]) -> set[Square]:
        """Adds the squares that must be split so that neighbours differ by at most one level."""
        for level in range(1, self._root.level):
            at_level = [square for square in split if square.level == level]
            around = [square.beside(*step) for square in at_level for step in NEIGHBOURS]
            split |= {square.parent for square in around if self._exists(square)}
        return split

    def _children(self, square: Square) -> Iterator[Square]:
        first = Square(square.level - 1, 2 * square.row, 2 * square.column)
        return filter(self._exists, (first.beside(*divmod(n, 2)) for n in range(4)))

    def _exists(self, square: Square) -> bool:
        (row, column), (rows, columns) = square.first, self._pyramid.shape(square.level)
        return 0 <= row < rows - 1 and 0 <= column < columns - 1

    def _too_many_cells(self, remedy: str) -> InputError:
        return InputError(
            f"{self._provider.name}: one view needs more than {MAX_SQUARES * SQUARE_SIDE**2:,} "
            f"of its cells. {remedy}, or set a larger cell_size_m."
        )
