"""Hierarchical A* (Botea, Müller and Schaeffer, 2004): from portal to portal, then cell by cell."""

from typing import Any, NamedTuple

import numpy as np

from ...base.kernels import kernel, no_alloc_kernel
from ...base.threads import parallel_map
from ..grids.grid import leg_lengths, window
from .astar import Moves, free_length, moves_in, shortest_path
from .clusters import Cell, lengths_from, path_within, portal_graph, straight_path
from .heaps import pop, push

_NONE = -1
_LOOK_AHEAD = 6  # portals that a straight line may leave out


class _Graph(NamedTuple):
    side: int
    columns: int  # clusters along y
    portals: np.ndarray  # (P, 2) cells, cluster by cluster
    starts: np.ndarray  # of each cluster's portals
    lengths: np.ndarray  # a square for each cluster
    length_starts: np.ndarray
    twins: np.ndarray  # (P, 4) the portals across the border


class Hierarchy:
    """A planner that keeps its graph of portals between queries. Call `update` before planning."""

    def __init__(self, side: int = 64) -> None:
        self._side, self._is_free = side, np.zeros((0, 0), bool)
        self._clusters: dict[Cell, tuple[np.ndarray, np.ndarray]] = {}

    def update(self, is_free: np.ndarray) -> int:
        """Takes the free cells, which must not change. Returns how many clusters were rebuilt."""
        if is_free is self._is_free:
            return 0
        side, moves = self._side, moves_in(2)
        is_stale = np.zeros(-(-np.array(is_free.shape) // side), bool)
        if is_free.shape == self._is_free.shape:
            changed = np.divmod(np.flatnonzero(is_free != self._is_free), is_free.shape[1])
            around = np.column_stack(changed) + moves.steps[:, None, 1:]
            around = around.clip(0, np.subtract(is_free.shape, 1)) // side
            is_stale[around[..., 0], around[..., 1]] = True
        else:
            is_stale[:], self._clusters = True, {}
        corners = [(x, y) for x, y in (side * np.argwhere(is_stale)).tolist()]
        graphs = parallel_map(lambda corner: portal_graph(is_free, moves, side, corner), corners)
        self._clusters.update(zip(corners, graphs, strict=True))
        portals, lengths = zip(*self._clusters.values(), strict=True)
        counts, cells = np.array([0, *map(len, portals)]), np.concatenate(portals)
        self._is_free, self._graph = is_free, _Graph(
            side, is_stale.shape[1], cells, counts.cumsum(), np.concatenate(lengths),
            (counts**2).cumsum(), np.full((len(cells), 4), _NONE),
        )  # fmt: skip
        _find_twins(self._graph)
        return len(corners)

    def path(self, start: np.ndarray, goal: np.ndarray) -> np.ndarray | None:
        """Returns the cells of a path from one free cell to another, or None."""
        is_free, moves = self._is_free, moves_in(2)
        ends = (int(start[0]), int(start[1])), (int(goal[0]), int(goal[1]))
        stops = _stops(self._graph, is_free, moves, *ends)
        paths = [np.concatenate(_refined(is_free, moves, self._side, stops))] if len(stops) else []
        if np.abs(goal - start).max() <= self._side:  # portals may be a long detour on a short path
            low = (np.minimum(start, goal) - self._side).clip(0)
            around = window(low, np.maximum(start, goal) + self._side - 1)
            near = shortest_path(is_free[around], start - low, goal - low)
            paths += [] if near is None else [near + low]
        return min(paths, key=lambda path: leg_lengths(path).sum(), default=None)


@no_alloc_kernel
def _cluster(graph: _Graph, x: int, y: int) -> int:
    return x // graph.side * graph.columns + y // graph.side


@no_alloc_kernel
def _find_twins(graph: _Graph) -> None:
    for portal in range(len(graph.portals)):
        x, y = graph.portals[portal, 0], graph.portals[portal, 1]
        for side, (u, v) in enumerate(((x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1))):
            cluster = _cluster(graph, u, v)
            if cluster != _cluster(graph, x, y) and 0 <= cluster < len(graph.starts) - 1:
                for other in range(graph.starts[cluster], graph.starts[cluster + 1]):
                    if graph.portals[other, 0] == u and graph.portals[other, 1] == v:
                        graph.twins[portal, side] = other


@kernel
def _stops(graph: _Graph, is_free: np.ndarray, moves: Moves, start: Cell, goal: Cell) -> np.ndarray:
    """Returns the start, the portals on the best path and the goal, or an empty array."""
    count = len(graph.portals)
    first, last = _cluster(graph, *start), _cluster(graph, *goal)
    costs, parents, to_goal = np.full(count, np.inf), np.full(count, _NONE), np.full(count, np.inf)
    for cluster, end, lengths in ((first, start, costs), (last, goal, to_goal)):
        members = slice(graph.starts[cluster], graph.starts[cluster + 1])
        lengths[members] = lengths_from(is_free, moves, graph.side, end, graph.portals[members])
    capacity = len(graph.lengths) + 5 * count  # each edge lowers a cost at most once
    keys, items, size = np.empty(capacity), np.empty(capacity, np.int32), 0
    for portal in range(graph.starts[first], graph.starts[first + 1]):
        if costs[portal] < np.inf:
            size = push(keys, items, size, costs[portal] + _estimate(graph, portal, goal), portal)
    is_closed = np.zeros(count, np.bool_)
    portal = _best_exit(graph, costs, parents, to_goal, is_closed, keys, items, size, goal)
    stops = [goal]
    while portal != _NONE:
        stops.append((graph.portals[portal, 0], graph.portals[portal, 1]))
        portal = parents[portal]
    stops.append(start)
    return np.array(stops[::-1]) if len(stops) > 2 else np.zeros((0, 2), np.int64)


@no_alloc_kernel
def _best_exit(
    graph: _Graph,
    costs: np.ndarray,
    parents: np.ndarray,
    to_goal: np.ndarray,
    is_closed: np.ndarray,
    keys: np.ndarray,
    items: np.ndarray,
    size: int,
    goal: Cell,
) -> int:
    """Runs A*, and returns the last portal. `to_goal` are the lengths from portals to the goal."""
    best, lowest = _NONE, np.inf
    while size and keys[0] < lowest:
        portal, size = pop(keys, items, size)
        if is_closed[portal]:
            continue
        is_closed[portal], cost = True, costs[portal]
        if cost + to_goal[portal] < lowest:
            best, lowest = portal, cost + to_goal[portal]
        for side in range(4):
            other = graph.twins[portal, side]
            if other != _NONE and cost + 1 < costs[other]:
                costs[other], parents[other] = cost + 1, portal
                size = push(keys, items, size, cost + 1 + _estimate(graph, other, goal), other)
        cluster = _cluster(graph, graph.portals[portal, 0], graph.portals[portal, 1])
        first, end = graph.starts[cluster], graph.starts[cluster + 1]
        if first <= parents[portal] < end:  # the parent reached these at no higher cost
            continue
        row = graph.length_starts[cluster] + (portal - first) * (end - first) - first
        for other in range(first, end):
            total = cost + graph.lengths[row + other]
            if total < costs[other]:
                costs[other], parents[other] = total, portal
                size = push(keys, items, size, total + _estimate(graph, other, goal), other)
    return best


@no_alloc_kernel
def _estimate(graph: _Graph, portal: int, goal: Cell) -> float:
    return free_length(graph.portals[portal, 0] - goal[0], graph.portals[portal, 1] - goal[1], 0)


@kernel
def _refined(is_free: np.ndarray, moves: Moves, side: int, stops: np.ndarray) -> list[Any]:
    """Returns the cells of each leg, skipping portals where a straight line is free."""
    legs, here, line = [stops[:1].copy()], 0, np.zeros((_LOOK_AHEAD * side, 2), np.int64)
    while here < len(stops) - 1:
        start = stops[here, 0], stops[here, 1]
        for there in range(min(here + _LOOK_AHEAD, len(stops) - 1), here, -1):
            end = stops[there, 0], stops[there, 1]
            if straight_path(is_free, start, end, line):
                legs.append(line[: max(abs(end[0] - start[0]), abs(end[1] - start[1]))].copy())
                break
        else:
            legs.append(path_within(is_free, moves, side, start, end))
        here = there
    return legs
