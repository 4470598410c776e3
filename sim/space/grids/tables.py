"""Many objects, which never change, found by key or by place."""

from collections.abc import Sequence

import numpy as np

from ...base.kernels import kernel
from ...geometry.bvh import LEAF, build_bvh
from ...mesh.distances import leaf_span, new_stack
from .footprints import NO_RUNS, box_runs, spans
from .grid import Grid
from .objects import BOX, ROW, bounding_boxes_m

_FEWEST_FOR_A_TREE = 200


class Table:
    """Rows in the order of their keys. One with a `run_count` has its cells in `runs`."""

    __slots__ = ("_keys", "_tree", "rows", "runs")

    def __init__(self, rows: np.ndarray, runs: np.ndarray = NO_RUNS) -> None:
        self.rows, self.runs = rows, runs if len(runs) else NO_RUNS
        self._keys: np.ndarray | None = None
        self._tree: tuple[np.ndarray, np.ndarray] | None = None

    def __len__(self) -> int:
        return len(self.rows)

    @classmethod
    def of(cls, rows: np.ndarray, runs: np.ndarray = NO_RUNS) -> "Table":
        """From rows in any order. Of those with the same key, the first counts."""
        return cls(rows, runs).taken(np.unique(rows["key"], return_index=True)[1])

    @classmethod
    def joined(cls, tables: Sequence["Table"]) -> "Table":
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
        """The numbers of the rows that have any of the keys."""
        own = self.rows["key"] if self._keys is None else self._keys
        if self._keys is None and len(own) >= _FEWEST_FOR_A_TREE:
            own = self._keys = own.copy()  # a search would otherwise copy the column each time
        numbers = np.searchsorted(own, keys)
        is_found = numbers < len(own)
        is_found[is_found] = own[numbers[is_found]] == keys[is_found]
        return np.asarray(numbers[is_found])

    def around(self, place_m: np.ndarray, reach_m: float) -> np.ndarray:
        """The numbers of all rows within reach, and of some others."""
        if len(self) < _FEWEST_FOR_A_TREE:
            return np.arange(len(self))
        if self._tree is None:
            self._tree = build_bvh(*bounding_boxes_m(self.rows), most_per_leaf=4)
        nodes, order = self._tree
        low_m, high_m = place_m - reach_m, place_m + reach_m
        return np.asarray(order[_in_box(nodes.view(np.float32), nodes, new_stack(), low_m, high_m)])

    def runs_on(self, grid: Grid) -> np.ndarray:
        """Those of all rows together."""
        return np.concatenate(
            [self.runs, box_runs(grid, self.rows[self.rows["run_count"] == BOX])[0]]
        )


@kernel
def _in_box(
    boxes: np.ndarray, links: np.ndarray, stack: np.ndarray, low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    found, waiting = [0][:0], 1
    while waiting:
        waiting -= 1
        link = stack[waiting]
        if link & LEAF:
            found.extend(range(*leaf_span(link)))
            continue
        for side in (link, link + 2):
            is_near = True
            for axis in range(len(low)):
                is_near &= boxes[side, axis] <= high[axis] and boxes[side + 1, axis] >= low[axis]
            stack[waiting] = links[side, 3]
            waiting += is_near
    return np.array(found)
