"""Objects' cells, run-length encoded: a run is its first flat index and the one after its last."""

import math

import numpy as np

from ...base.kernels import kernel, no_alloc_kernel
from .grid import Grid
from .objects import bounding_boxes_m

NO_RUNS = np.zeros((0, 2), np.int32)
_GRAZE = 1e-6  # of a cell; a box that reaches no further into one does not count


def box_runs(grid: Grid, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the runs that the rows' boxes cover, and the row of each run."""
    low_m, high_m = bounding_boxes_m(rows)
    diagonals = np.linalg.norm((high_m - low_m)[:, :2], axis=1) / grid.cell_m
    columns = np.minimum(diagonals + 2, grid.shape[0])
    runs = np.empty((int(np.ceil(columns).sum()), 3), np.int32)
    halves = np.maximum(rows["size_m"][:, :2] / grid.cell_m / 2 - _GRAZE, _GRAZE / 4)
    centres = grid.in_cells(rows["position_m"][:, :2])
    yaws = np.radians(rows["yaw_deg"] - grid.yaw_deg)
    count = _box_runs(centres + _GRAZE / 2, halves, yaws, (grid.shape[0], grid.shape[1]), runs)
    return runs[:count, :2].copy(), runs[:count, 2].copy()


def runs_of(owners: np.ndarray, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Encodes cells that are sorted by owner and index. Returns the runs, and each run's owner."""
    is_first = (np.diff(owners, prepend=-1) != 0) | (np.diff(numbers, prepend=-2) != 1)
    runs = np.column_stack([numbers[is_first], numbers[np.roll(is_first, -1)] + 1])
    return runs.astype(np.int32), owners[is_first]


def spans(firsts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Returns the ranges with these starts and lengths, concatenated."""
    offsets = np.repeat(firsts - counts.cumsum() + counts, counts)
    return np.asarray(offsets + np.arange(counts.sum()))


@no_alloc_kernel
def paint(cells: np.ndarray, runs: np.ndarray) -> None:
    """Sets the cells of the runs to True."""
    for run in range(len(runs)):
        for cell in range(runs[run, 0], runs[run, 1]):
            cells[cell] = True


@kernel
def _box_runs(
    centres: np.ndarray,
    halves: np.ndarray,
    yaws: np.ndarray,
    shape: tuple[int, int],
    runs: np.ndarray,
) -> int:
    count = 0
    for box in range(len(yaws)):
        cos, sin = math.cos(yaws[box]), math.sin(yaws[box])
        x, y = centres[box]
        length, width = halves[box]
        wide, tall = abs(cos) * length + abs(sin) * width, abs(sin) * length + abs(cos) * width
        cell = (abs(cos) + abs(sin)) / 2  # half a cell's width along either of the box's axes
        end_column = min(math.floor(x + wide + 0.5) + 1, shape[0])
        for column in range(max(math.ceil(x - wide - 0.5), 0), end_column):
            low, high = -tall - 0.5, tall + 0.5
            for across, up, reach in ((cos, sin, length + cell), (-sin, cos, width + cell)):
                if abs(up) > 1e-12:
                    middle = -across * (column - x) / up
                    low = max(low, middle - reach / abs(up))
                    high = min(high, middle + reach / abs(up))
            first, end = max(math.ceil(y + low), 0), min(math.floor(y + high) + 1, shape[1])
            if first < end:
                runs[count] = column * shape[1] + first, column * shape[1] + end, box
                count += 1
    return count
