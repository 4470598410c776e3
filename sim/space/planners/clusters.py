"""A cluster is a square of cells. Portals join it to its neighbours, and paths run within it."""

import numpy as np

from ...base.kernels import kernel, no_alloc_kernel
from .astar import EXACT, NO_GOAL, UNSEEN, Moves, free_length, search, trace_back

Cell = tuple[int, int]

_PORTAL_SPACING = 21
_NARROW = 6  # an opening up to this wide has a single portal


@kernel
def portal_graph(
    is_free: np.ndarray, moves: Moves, side: int, corner: Cell
) -> tuple[np.ndarray, np.ndarray]:
    """Returns the (K, 2) portals of the cluster at a corner, and the K × K lengths between them."""
    portals = _portals(is_free, side, corner)
    lengths = np.zeros((len(portals), len(portals)), np.float32)
    scratch = np.zeros((side, 2), np.int64)
    for first in range(len(portals)):
        start, searched = (portals[first, 0], portals[first, 1]), np.zeros(0)
        for second in range(first + 1, len(portals)):
            end = portals[second, 0], portals[second, 1]
            if straight_path(is_free, start, end, scratch):
                length = free_length(end[0] - start[0], end[1] - start[1], 0)
            else:
                if not len(searched):
                    searched = lengths_from(is_free, moves, side, start, portals)
                length = searched[second]
            lengths[first, second] = lengths[second, first] = length
    return portals, lengths.ravel()


@kernel
def lengths_from(
    is_free: np.ndarray, moves: Moves, side: int, start: Cell, ends: np.ndarray
) -> np.ndarray:
    """Returns the path lengths within the start's cluster, or infinity where there is no path."""
    states, lengths = _states(is_free, side, start), np.full(len(ends), np.inf)
    costs = search(states, moves, _number(side, start), NO_GOAL, 0.0)
    for end in range(len(ends)):
        number = _number(side, (ends[end, 0], ends[end, 1]))
        if states.ravel()[number] > UNSEEN:
            lengths[end] = costs[number]
    return lengths


@kernel
def path_within(is_free: np.ndarray, moves: Moves, side: int, start: Cell, end: Cell) -> np.ndarray:
    """Returns the cells of the shortest path within a cluster, without the start."""
    states, first, last = _states(is_free, side, start), _number(side, start), _number(side, end)
    search(states, moves, first, last, EXACT)
    numbers = trace_back(states, moves, first, last)[1:]
    x, y = start[0] // side * side - 1, start[1] // side * side - 1
    return np.column_stack((x + numbers // (side + 2), y + numbers % (side + 2)))


@no_alloc_kernel
def straight_path(is_free: np.ndarray, start: Cell, end: Cell, cells: np.ndarray) -> bool:
    """Returns whether the moves along a straight line are free, and writes them to `cells`."""
    (x, y), across, up = start, end[0] - start[0], end[1] - start[1]
    count = max(abs(across), abs(up))
    for step in range(1, count + 1):
        u, v = start[0] + round(across * step / count), start[1] + round(up * step / count)
        if not (is_free[u, v] and is_free[x, v] and is_free[u, y]):
            return False
        cells[step - 1, 0], cells[step - 1, 1] = x, y = u, v
    return True


@kernel
def _portals(is_free: np.ndarray, side: int, corner: Cell) -> np.ndarray:
    """Returns a cluster's portals. Both clusters at a border choose the same points along it."""
    is_portal = np.zeros((side, side), np.bool_)
    for outside, inside in ((-1, 0), (side, side - 1)):
        _mark_portals(is_free, corner, outside, inside, is_portal[inside])
        _mark_portals(is_free.T, (corner[1], corner[0]), outside, inside, is_portal[:, inside])
    x, y = np.nonzero(is_portal)
    return np.column_stack((x + corner[0], y + corner[1]))


@no_alloc_kernel
def _mark_portals(
    is_free: np.ndarray, corner: Cell, outside: int, inside: int, marks: np.ndarray
) -> None:
    (x, y), first = corner, 0
    if not 0 <= x + outside < len(is_free):
        return
    count = min(len(marks), is_free.shape[1] - y)
    for along in range(count + 1):
        if along < count and is_free[x + inside, y + along] and is_free[x + outside, y + along]:
            continue
        if along - first > _NARROW:
            gaps = 1 + (along - first - 2) // _PORTAL_SPACING
            for portal in range(gaps + 1):
                marks[first + (along - 1 - first) * portal // gaps] = True
        elif along > first:
            marks[(first + along - 1) // 2] = True
        first = along + 1


@kernel
def _states(is_free: np.ndarray, side: int, cell: Cell) -> np.ndarray:
    states = np.zeros((1, side + 2, side + 2), np.uint8)
    x, y = cell[0] // side * side, cell[1] // side * side
    for i in range(min(side, is_free.shape[0] - x)):
        for j in range(min(side, is_free.shape[1] - y)):
            states[0, i + 1, j + 1] = is_free[x + i, y + j]
    return states


@no_alloc_kernel
def _number(side: int, cell: Cell) -> int:
    return (cell[0] % side + 1) * (side + 2) + cell[1] % side + 1
