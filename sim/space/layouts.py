"""The states of a map. Each holds only the rows that differ from the state before it."""

import math
from typing import NamedTuple

import numpy as np

from .grids.clearance import too_near
from .grids.footprints import paint
from .grids.free_space import FreeSpace
from .grids.grid import Grid, window
from .grids.objects import REMOVED, ROW, distances_m
from .grids.tables import Table
from .planners.hierarchy import Hierarchy

_EMPTY = Table(np.zeros(0, ROW))
_MAX_CHANGED, _MAX_STEPS = 4000, 2000
_TILE = 128  # the width in cells of the squares whose clearance is recomputed together


class Layout:
    """An immutable state of a map, for internal use. A root has no parent and holds all rows."""

    __slots__ = ("base", "parent", "root", "steps", "table")

    def __init__(
        self, base: "BaseMap", table: Table = _EMPTY, parent: "Layout | None" = None
    ) -> None:
        self.base, self.table, self.parent = base, table, parent
        self.root: Table = parent.root if parent else table
        self.steps: int = parent.steps + 1 if parent else 0

    def changed(self, table: Table, replaces_self: bool = False) -> "Layout":
        """Makes a layout with some rows added or replaced.

        Args:
            table: The rows.
            replaces_self: Whether nothing else refers to this layout, so that the new one need not
                keep it alive.

        Returns:
            The new layout.
        """
        changes = self.base.changes_of(self).table
        limit = min(200 + len(self.root) // 2, _MAX_CHANGED)
        if len(changes) + len(table) > limit or self.steps > _MAX_STEPS:
            whole = Table.joined([table, changes, self.root])
            return Layout(self.base, whole.taken(whole.rows["run_count"] != REMOVED))
        if replaces_self and self.parent:
            layout = Layout(self.base, Table.joined([table, self.table]), self.parent)
        else:
            layout = Layout(self.base, table, self)
        self.base.remember(layout, Table.joined([table, changes]))
        return layout

    def row(self, key: int) -> Table | None:
        """Looks up one object.

        Args:
            key: The object's key.

        Returns:
            A table with its one row, or None.
        """
        for table in (self.base.changes_of(self).table, self.root):
            if len(found := table.find(np.array([key]))):
                return None if table.rows["run_count"][found[0]] == REMOVED else table.taken(found)
        return None

    def rows(self) -> np.ndarray:
        """Lists the objects.

        Returns:
            A structured array with one row for each.
        """
        changes = self.base.changes_of(self)
        return np.concatenate([np.delete(self.root.rows, changes.hidden), changes.shown.rows])

    def count(self) -> int:
        """Counts the objects.

        Returns:
            Their number.
        """
        changes = self.base.changes_of(self)
        return len(self.root) - len(changes.hidden) + len(changes.shown)

    def within(self, place_m: np.ndarray, reach_m: float) -> tuple[np.ndarray, np.ndarray]:
        """Finds the objects near a point.

        Args:
            place_m: The point.
            reach_m: The greatest distance.

        Returns:
            The objects' rows and their distances, nearest first.
        """
        changes, numbers = self.base.changes_of(self), self.root.around(place_m, reach_m)
        rows = self.root.rows[numbers]
        if len(changes.table):
            near = changes.shown.rows[changes.shown.around(place_m, reach_m)]
            rows = np.concatenate([rows[~np.isin(numbers, changes.hidden)], near])
        gaps_m = distances_m(rows, place_m)
        order = np.lexsort((rows["key"], gaps_m))[: np.count_nonzero(gaps_m <= reach_m)]
        return rows[order], gaps_m[order]


class _Changes(NamedTuple):
    """The differences between a layout and its root."""

    layout: Layout
    table: Table
    shown: Table  # without the removed rows
    hidden: np.ndarray  # the root's rows that are replaced or removed


class BaseMap:
    """The grid, radius and fixed cells that all layouts of a map share.

    It also caches the changes and the free space of the layout that was last queried.
    """

    def __init__(self, grid: Grid, radius_m: float, is_fixed: np.ndarray) -> None:
        self.grid, self.radius_m, self.is_fixed = grid, radius_m, is_fixed
        self.hierarchy = Hierarchy()
        self._changes: _Changes | None = None
        self._space: tuple[Layout, FreeSpace] | None = None

    def changes_of(self, layout: Layout) -> _Changes:
        known = self._changes
        if known and known.layout is layout:
            return known
        tables, step = [], layout
        while step.parent and not (known and step is known.layout):
            tables.append(step.table)
            step = step.parent
        tables.append(known.table if known and step.parent else _EMPTY)
        return self.remember(layout, Table.joined(tables))

    def remember(self, layout: Layout, changes: Table) -> _Changes:
        shown = changes.taken(changes.rows["run_count"] != REMOVED)
        self._changes = _Changes(layout, changes, shown, layout.root.find(changes.rows["key"]))
        return self._changes

    def free_space(self, layout: Layout) -> FreeSpace:
        if not self._space or self._space[0] is not layout:
            changes, is_occupied = self.changes_of(layout), self.is_fixed.copy()
            for table, hidden in ((layout.root, changes.hidden), (changes.shown, [])):
                is_obstacle = table.rows["is_obstacle"].copy()
                is_obstacle[hidden] = False
                paint(is_occupied.reshape(-1), table.taken(is_obstacle).runs_on(self.grid))
            is_free = self._free_cells(is_occupied)
            self._space = layout, FreeSpace(self.grid, self.radius_m, is_occupied, is_free)
        return self._space[1]

    def _free_cells(self, is_occupied: np.ndarray) -> np.ndarray:
        """Computes the free cells. After a small change, only the tiles around it are redone."""
        radius, last = self.radius_m / self.grid.cell_m, self._space and self._space[1]
        reach = math.ceil(radius) + 1
        differs = is_occupied != last.is_occupied if last else is_occupied
        if not last or np.count_nonzero(differs) > differs.size / 100 or reach > _TILE:
            return ~too_near(is_occupied, radius)
        changed = self.grid.cells_numbered(np.flatnonzero(differs))
        is_free = last.is_free.copy()
        for low in _TILE * np.unique(changed // _TILE, axis=0):
            first = np.maximum(low - 2 * reach, 0)
            around = ~too_near(is_occupied[window(first, low + _TILE + 2 * reach)], radius)
            start, end = low - reach, low + _TILE + reach
            is_free[window(start, end)] = around[window(start - first, end - first)]
        return is_free
