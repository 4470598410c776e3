"""TangentBug (Kamon, Rimon and Rivlin, 1998), which decides by what it can see within a range.

It heads for the goal, or for the better end of the obstacle in front. Where neither leads nearer,
it follows that obstacle's boundary until it sees a nearer cell. Each such round ends nearer to the
goal than the last, and a boundary that closes without a nearer cell proves that no path exists.
"""

import math
from collections.abc import Iterator
from itertools import takewhile

import numpy as np

from ..grids.clearance import is_clear

Cell = tuple[int, int]


def tangent_bug(
    is_free: np.ndarray, start: np.ndarray, goal: np.ndarray, sensing: float
) -> np.ndarray | None:
    """Returns the cells at which the agent turns, or None. `sensing` is its range in cells."""
    bug = _Bug(is_free, (int(start[0]), int(start[1])), (int(goal[0]), int(goal[1])), sensing)
    while bug.here != bug.goal:
        ahead, wall = bug.look_to_goal()
        if wall is None:
            bug.track.append(ahead)
        elif not bug.get_past(ahead, wall):
            return None
    return np.array(bug.track)


class _Bug:
    def __init__(self, is_free: np.ndarray, start: Cell, goal: Cell, sensing: float) -> None:
        self.track, self.goal = [start], goal
        self._is_free, self._sensing = is_free[..., None], max(sensing, 1)

    @property
    def here(self) -> Cell:
        return self.track[-1]

    def look_to_goal(self) -> tuple[Cell, Cell | None]:
        """Returns the last visible cell towards the goal, and the step into an obstacle, if any."""
        (x, y), last = self.here, self.here
        across, up = self.goal[0] - x, self.goal[1] - y
        if self._sees(self.goal):
            return self.goal, None
        while last != self.goal:
            lags_in_x = (abs(last[0] - x) + 0.5) * abs(up) < (abs(last[1] - y) + 0.5) * abs(across)
            step = (int(np.sign(across)), 0) if lags_in_x else (0, int(np.sign(up)))
            if not self._is_free_cell(cell := _moved(last, step)):
                return last, step
            if not self._sees(cell):
                break
            last = cell
        return last, None

    def get_past(self, hit: Cell, wall: Cell) -> bool:
        """Moves to a cell that is nearer to the goal. Returns False if none can be reached."""
        ends = {turn: self._end_in_sight(hit, wall, turn) for turn in (1, -1)}
        left, right = (math.dist(self.here, e) + math.dist(e, self.goal) for e in ends.values())
        turn = 1 if left <= right else -1
        if self._gap(ends[turn]) < self._gap(self.here):
            self.track.append(ends[turn])
            return True
        last, nearest = hit, hit
        for cell in self._boundary(hit, wall, turn):
            if not self._sees(cell):
                if nearest != hit:
                    break
                self.track.append(last)
                ahead, blocked = self.look_to_goal()
                if blocked is None and self._gap(ahead) < self._gap(hit):
                    nearest = ahead
                    break
            last, nearest = cell, min(nearest, cell, key=self._gap)
        self.track.append(nearest)
        return nearest != hit

    def _end_in_sight(self, hit: Cell, wall: Cell, turn: int) -> Cell:
        return [hit, *takewhile(self._sees, self._boundary(hit, wall, turn))][-1]

    def _boundary(self, hit: Cell, first_wall: Cell, turn: int) -> Iterator[Cell]:
        """Yields the free cells once around the obstacle, in the direction of `turn`."""
        cell, wall = hit, first_wall
        while True:
            ahead = -turn * wall[1], turn * wall[0]
            if not self._is_free_cell(_moved(cell, ahead)):
                wall = ahead
            else:
                yield (cell := _moved(cell, ahead))
                if self._is_free_cell(_moved(cell, wall)):
                    yield (cell := _moved(cell, wall))
                    wall = -ahead[0], -ahead[1]
            if (cell, wall) == (hit, first_wall):
                return

    def _is_free_cell(self, cell: Cell) -> bool:
        (x, y), (columns, rows, _) = cell, self._is_free.shape
        return 0 <= x < columns and 0 <= y < rows and bool(self._is_free[x, y, 0])

    def _sees(self, cell: Cell) -> bool:
        return math.dist(self.here, cell) <= self._sensing and is_clear(
            self._is_free, np.array([*self.here, 0.0]), np.array([*cell, 0.0])
        )

    def _gap(self, cell: Cell) -> int:
        """Returns the distance to the goal, squared so that it is exact."""
        return (cell[0] - self.goal[0]) ** 2 + (cell[1] - self.goal[1]) ** 2


def _moved(cell: Cell, step: Cell) -> Cell:
    return cell[0] + step[0], cell[1] + step[1]
