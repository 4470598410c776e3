"""Which squares of the ground a view needs, and at which levels."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..base.errors import InputError
from ..base.threads import parallel_map
from ..geometry.bounds import bounds_of
from ..geometry.views import Area, View, Viewpoint
from .providers import Provider
from .pyramid import Pyramid, doubled
from .store import Store

SIDE = 64  # quads along a square, at every level
MAX_SQUARES = 5000
STEPS = [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1) if down or right]


class Square(NamedTuple):
    level: int
    row: int
    column: int

    @property
    def first(self) -> tuple[int, int]:
        """Among the nodes of its level."""
        return self.row * SIDE, self.column * SIDE

    @property
    def last(self) -> tuple[int, int]:
        return (self.row + 1) * SIDE, (self.column + 1) * SIDE

    @property
    def parent(self) -> "Square":
        return Square(self.level + 1, self.row >> 1, self.column >> 1)

    def beside(self, down: int, right: int) -> "Square":
        return Square(self.level, self.row + down, self.column + right)


class Leaf(NamedTuple):
    square: Square
    coarser: tuple[tuple[int, int], ...] = ()  # the `STEPS` that lead to a leaf of the next level


@dataclass(frozen=True, eq=False)
class _Relief:
    box_m: np.ndarray
    error_m: float
    nbytes: int = 64


class Quadtree:
    """`height_error_m` is allowed for each 100 m from the eye."""

    def __init__(
        self, provider: Provider, pyramid: Pyramid, store: Store, height_error_m: float
    ) -> None:
        self._provider, self._pyramid, self._store = provider, pyramid, store
        self._error_per_m = height_error_m / 100
        self._root = Square(pyramid.first_level_within(SIDE + 1), 0, 0)

    def leaves(self, view: View) -> list[Leaf]:
        """Where two of them touch, their levels differ by at most one."""
        if isinstance(view, Area):
            return [Leaf(square) for square in self._covering(view)]
        split = self._balanced(self._too_coarse(view))
        squares = {self._root, *(child for own in split for child in self._children(own))} - split
        return [
            Leaf(own, tuple(step for step in STEPS if own.beside(*step).parent in squares))
            for own in sorted(squares)
        ]

    def _covering(self, area: Area) -> list[Square]:
        level = min(int(math.log2(max(area.cell_m / self._provider.cell_m, 1))), self._root.level)
        least, greatest = self._provider.nodes_over(area.bounds_m) / (SIDE << level)
        (top, left), (bottom, right) = least.astype(int), np.ceil(greatest).astype(int)
        if (bottom - top) * (right - left) > MAX_SQUARES:
            raise self._excess("Lower the sensor's range")
        return [Square(level, r, c) for r in range(top, bottom) for c in range(left, right)]

    def _too_coarse(self, view: Viewpoint) -> set[Square]:
        split: set[Square] = set()
        front = [self._root] if self._root.level else []
        while front:
            verdicts = parallel_map(lambda own: self._must_split(own, view), front)
            front = [own for own, verdict in zip(front, verdicts, strict=True) if verdict]
            split.update(front)
            if 3 * len(split) > MAX_SQUARES:
                raise self._excess("Raise streaming.height_error_m")
            front = [child for own in front if own.level > 1 for child in self._children(own)]
        return split

    def _must_split(self, square: Square, view: Viewpoint) -> bool:
        relief = self._store.get(("relief", square), lambda: self._relief(square))
        distance_m = view.distances_m(*relief.box_m)
        # The first rule keeps imagery sharp, and small bumps from hiding between the nodes.
        side_m = (SIDE << square.level) * self._provider.cell_m
        return bool(distance_m < side_m or relief.error_m >= self._error_per_m * distance_m)

    def _relief(self, square: Square) -> _Relief:
        """All finer levels together are taken to add as much as the next one does."""
        own_m = self._pyramid.nodes(square.level, square.first, square.last).positions_m
        first, last = ((2 * row, 2 * column) for row, column in (square.first, square.last))
        fine_m = self._pyramid.nodes(square.level - 1, first, last).positions_m
        heights_m = own_m[..., 2]
        twist_m = np.abs(np.diff(np.diff(heights_m, axis=0), axis=1)).max()
        detail_m = np.abs(doubled(heights_m, fine_m.shape[:2]) - fine_m[..., 2]).max()
        error_m = (2 if square.level > 1 else 1) * detail_m + twist_m / 4
        return _Relief(bounds_of(fine_m), float(error_m))

    def _balanced(self, split: set[Square]) -> set[Square]:
        for level in range(1, self._root.level):
            around = [own.beside(*step) for own in split if own.level == level for step in STEPS]
            split |= {own.parent for own in around if self._exists(own)}
        return split

    def _children(self, square: Square) -> Iterator[Square]:
        first = Square(square.level - 1, 2 * square.row, 2 * square.column)
        return filter(self._exists, (first.beside(*divmod(n, 2)) for n in range(4)))

    def _exists(self, square: Square) -> bool:
        (row, column), (rows, columns) = square.first, self._pyramid.shape(square.level)
        return 0 <= row < rows - 1 and 0 <= column < columns - 1

    def _excess(self, remedy: str) -> InputError:
        return InputError(
            f"{self._provider.name}: one view needs more than {MAX_SQUARES * SIDE**2:,} of its "
            f"cells. {remedy}, or set a larger cell_size_m."
        )
