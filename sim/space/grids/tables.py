"""An immutable table of objects, which are found by key or by position."""

from collections.abc import Sequence

import numpy as np

from ...base.kernels import kernel
from ...geometry.bvh import LEAF, build_bvh, leaf_span, new_stack, push_children
from .footprints import NO_RUNS, box_runs, spans
from .grid import Grid
from .objects import BOX, ROW, bounding_boxes_m

_MIN_ROWS_FOR_TREE = 200


class Table:
    """Rows of objects, sorted by key. A row with a positive `run_count` has its cells in `runs`."""

    __slots__ = ("_keys", "_tree", "rows", "runs")

    def __init__(self, rows: np.ndarray, runs: np.ndarray = NO_RUNS) -> None:
        self.rows, self.runs = rows, runs if len(runs) else NO_RUNS
        self._keys: np.ndarray | None = None
        self._tree: tuple[np.ndarray, np.ndarray] | None = None

    def __len__(self) -> int:
        return len(self.rows)

    @classmethod
    def of(cls, rows: np.ndarray, runs: np.ndarray = NO_RUNS) -> "Table":
        """Returns a table of rows in any order. Among rows with the same key, the first wins."""
        return cls(rows, runs).taken(np.unique(rows["key"], return_index=True)[1])

    @classmethod
    def joined(cls, tables: Sequence["Table"]) -> "Table":
        """Returns the union of tables. Among rows with the same key, the earliest table's wins."""
        counts = [len(table) for table in tables]
        rows = np.empty(sum(counts), ROW)
        for table, end in zip(tables, np.cumsum(counts).tolist(), strict=True):
            rows[end - len(table) : end] = table.rows
        rows["first_run"] += np.repeat(np.cumsum([0] + [len(t.runs) for t in tables])[:-1], counts)
        return cls.of(rows, np.concatenate([table.runs for table in tables]))

    def taken(self, chosen: np.ndarray) -> "Table":
        rows = self.rows[chosen]
        counts = rows["run_count"].clip(0)
        runs = self.runs[spans(rows["first_run"], counts)]
        rows["first_run"] = counts.cumsum() - counts
        return Table(rows, runs)

    def find(self, keys: np.ndarray) -> np.ndarray:
        """Returns the indices of the rows that have any of the keys."""
        column = self.rows["key"] if self._keys is None else self._keys
        if self._keys is None and len(column) >= _MIN_ROWS_FOR_TREE:
            column = self._keys = column.copy()  # else each search would copy the column
        numbers = np.searchsorted(column, keys)
        is_found = numbers < len(column)
        is_found[is_found] = column[numbers[is_found]] == keys[is_found]
        return np.asarray(numbers[is_found])

    def around(self, place_m: np.ndarray, reach_m: float) -> np.ndarray:
        """Returns the indices of all rows within reach of a point, and possibly of others."""
        if len(self) < _MIN_ROWS_FOR_TREE:
            return np.arange(len(self))
        if self._tree is None:
            self._tree = build_bvh(*bounding_boxes_m(self.rows), max_per_leaf=4)
        nodes, order = self._tree
        low_m, high_m = place_m - reach_m, place_m + reach_m
        return np.asarray(order[_in_box(nodes.view(np.float32), nodes, new_stack(), low_m, high_m)])

    def runs_on(self, grid: Grid) -> np.ndarray:
        """Returns the runs of cells that all the rows cover together."""
        boxes = self.rows[self.rows["run_count"] == BOX]
        return np.concatenate([self.runs, box_runs(grid, boxes)[0]])


@kernel
def _in_box(
    boxes: np.ndarray, links: np.ndarray, stack: np.ndarray, low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    found, pending = [0][:0], 1
    while pending:
        pending -= 1
        if stack[pending] & LEAF:
            found.extend(range(*leaf_span(stack[pending])))
        else:
            pending = push_children(boxes, links, stack, pending, low, high)
    return np.array(found)
