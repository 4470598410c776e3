"""Simplifying in rounds: all changed edges are costed in parallel, and the cheapest few collapse.

A heap would give the same order, but on one thread, and with a cache miss at each of its levels.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from ...base.threads import parallel_map, thread_count
from .collapses import MOVED, QUIET, RoundState, collapse_edges, update_costs
from .fans import DEAD, WorkMesh, find_rings, new_fan
from .lines import mark_all_lines
from .tolerance import new_tolerance

_FRACTION_PER_ROUND = 0.05
_MIN_PER_ROUND = 4
_TRIANGLES_PER_SLOT = 8
_EDGES_PER_THREAD = 5000


class Collapser:
    """Collapses the edges of a mesh. `sources` has each remaining triangle's original index."""

    def __init__(self, work: WorkMesh, copies: np.ndarray, distance_m: float | None) -> None:
        vertices, edges = len(work.points), len(work.corners)
        self.work, self.sources = work, np.arange(edges // 3)
        self.left = int(copies[work.slots].sum())
        self._state = RoundState(
            np.full(edges, np.inf),
            np.zeros(edges, bool),
            np.full(vertices, MOVED, np.int8),
            np.arange(vertices),
            copies.astype(np.int64),
            np.bincount(work.slots, minlength=len(copies)),
        )
        self._tolerance = new_tolerance(work, distance_m)
        self._has_distance = bool(distance_m)
        self._fans = [new_fan(work) for _ in range(thread_count())]
        find_rings(work)
        mark_all_lines(work)

    def down_to(self, goal: int) -> Iterator[int]:
        """Collapses edges until `goal` triangles are left, and yields the count after each round.

        No material of any mesh vanishes, unless keeping them all would take much of the budget.
        """
        spare, copies = self._state.spare, self._state.copies
        if self._has_distance or goal >= _TRIANGLES_PER_SLOT * copies[spare > 0].sum():
            spare -= 1
        while self.left > goal and len(edges := self._cheapest(self.left - goal)):
            work, state, fan = self.work, self._state, self._fans[0]
            self.left = collapse_edges(work, state, fan, self._tolerance, edges, self.left, goal)
            if np.mean(work.corners[::3] == DEAD) > 0.3:
                self._drop_dead()
            find_rings(self.work)
            yield self.left
        self._drop_dead()

    def survivors(self) -> np.ndarray:
        """Returns for each vertex the vertex that it has finally been merged into."""
        survivors = self._state.survivors
        while not np.array_equal(later := survivors[survivors], survivors):
            survivors = later
        return survivors

    def _cheapest(self, excess: int) -> np.ndarray:
        work, state = self.work, self._state
        fans = self._fans[: 1 + len(work.corners) // _EDGES_PER_THREAD]
        spans = itertools.pairwise(np.linspace(0, len(work.corners), len(fans) + 1).astype(int))
        jobs = zip(fans, spans, strict=True)
        parallel_map(lambda job: update_costs(work, state, job[0], *job[1]), jobs)
        state.changes[:] = QUIET
        edges = np.flatnonzero(state.costs < np.inf)
        share = min(_FRACTION_PER_ROUND, max(excess / self.left / 2, 1e-3))
        count = int(share * len(edges)) + _MIN_PER_ROUND
        if count < len(edges):
            # By value, since the order that partitioning leaves differs between processors.
            costs = state.costs[edges]
            edges = edges[costs <= np.partition(costs, count)[count]]
        return edges[np.argsort(state.costs[edges], kind="stable")]

    def _drop_dead(self) -> None:
        work, state, tolerance = self.work, self._state, self._tolerance
        corners = work.corners != DEAD
        kept = corners[::3]
        self.work = work._replace(
            corners=work.corners[corners],
            slots=work.slots[kept],
            values=work.values[corners],
            lines=work.lines[corners],
        )
        self._state = state._replace(
            costs=state.costs[corners], was_raised=state.was_raised[corners]
        )
        self._tolerance = tolerance._replace(firsts=tolerance.firsts[kept])
        self.sources = self.sources[kept]
