"""Computing the cost of edge collapses, and performing the cheapest."""

import math
from typing import NamedTuple

import numpy as np

from ...base.kernels import no_alloc_kernel
from ...geometry.vectors import Vector, midway, minus, plus
from .costs import Metric, cheapest_place, cost_at, edge_metric, near_tie
from .fans import DEAD, Fan, WorkMesh, far_vertices, following, gather_fan, preceding, triangle_at
from .lines import mark_line
from .tolerance import Tolerance, reassign_points, stays_near
from .validity import changes_topology, keeps_facing
from .wedges import settle_values

QUIET, TOUCHED, MOVED = 0, 1, 2  # what a round has done to a vertex
_TOPOLOGY_PENALTY = 10.0


class RoundState(NamedTuple):
    costs: np.ndarray  # (3 T,) for one direction of each edge; infinite for the other
    was_raised: np.ndarray  # (3 T,) whether a check raised the cost; it may pass again later
    changes: np.ndarray  # (V,) QUIET, TOUCHED or MOVED
    survivors: np.ndarray  # (V,) the vertex that each was merged into, or itself
    copies: np.ndarray  # (slots,) how often a triangle counts
    spare: np.ndarray  # (slots,) how many triangles may still be removed


@no_alloc_kernel
def update_costs(work: WorkMesh, state: RoundState, fan: Fan, first: int, last: int) -> None:
    """Updates the costs of edges at moved vertices. Others are checked when they collapse."""
    for edge in range(first, last):
        start, end = work.corners[edge], work.corners[following(edge)]
        if start == DEAD:
            continue
        change = max(state.changes[start], state.changes[end])
        if change == MOVED or (change == TOUCHED and state.was_raised[edge]):
            cost, is_listed = math.inf, start < end or work.lines[edge] > 0
            count = gather_fan(work, fan, edge) if is_listed else 0
            if count:
                metric = edge_metric(work, fan, count, edge)
                cost = cost_at(metric, cheapest_place(metric))
            state.costs[edge], state.was_raised[edge] = cost, is_listed and cost == math.inf


@no_alloc_kernel
def collapse_edges(
    work: WorkMesh,
    state: RoundState,
    fan: Fan,
    tolerance: Tolerance,
    edges: np.ndarray,
    left: int,
    goal: int,
) -> int:
    """Collapses the edges that still cost no more than the last one. Returns the triangles left."""
    limit = state.costs[edges[-1]]
    for edge in edges:
        start, end = work.corners[edge], work.corners[following(edge)]
        if start == DEAD or max(state.changes[start], state.changes[end]) == MOVED:
            continue
        count = gather_fan(work, fan, edge)
        metric = edge_metric(work, fan, count, edge)
        penalty = _TOPOLOGY_PENALTY if changes_topology(work, fan, count) else 1.0
        cost, place = _valid_target(work, fan, count, edge, metric, tolerance)
        lost, is_allowed = _spend(work, state, fan, count, 1)
        cost = cost * penalty if is_allowed and lost < left else math.inf
        if not cost <= limit:
            _spend(work, state, fan, count, -1)
            state.costs[edge], state.was_raised[edge] = cost, True
            continue
        if tolerance.squared_m < math.inf:
            reassign_points(fan, count, tolerance)
        _collapse(work, state, fan, count, edge, place)
        left -= lost
        if left <= goal:
            break
    return left


@no_alloc_kernel
def _valid_target(
    work: WorkMesh, fan: Fan, count: int, edge: int, metric: Metric, tolerance: Tolerance
) -> tuple[float, Vector]:
    """Returns the cost and position of the best valid target: the optimum, the middle or an end.

    An end wins if it is nearly as cheap as the optimum.
    """
    start, end, _ = triangle_at(work, edge)
    is_end_better = cost_at(metric, minus(end, start)) < cost_at(metric, minus(start, start))
    better, worse = (end, start) if is_end_better else (start, end)
    best = plus(start, cheapest_place(metric))
    tie = near_tie(metric, cost_at(metric, cheapest_place(metric)))
    for attempt, place in enumerate((better, best, midway(start, end), better, worse)):
        cost = cost_at(metric, minus(place, start))
        if not count or cost > tolerance.squared_m * metric[1] or (not attempt and cost > tie):
            continue
        if keeps_facing(work, fan, count, place) and (
            tolerance.squared_m == math.inf or stays_near(work, fan, count, place, tolerance)
        ):
            return cost, place
    return math.inf, start


@no_alloc_kernel
def _spend(work: WorkMesh, state: RoundState, fan: Fan, count: int, sign: int) -> tuple[int, bool]:
    """Takes the removed triangles off their slots' budgets, or with `sign` -1 puts them back.

    Returns how many triangles that is with all copies, and whether the budgets allow it.
    """
    lost, is_allowed = 0, True
    for entry in range(count):
        triangle, is_new = fan.corners[entry] // 3, fan.dies[entry]
        for earlier in range(entry if is_new else 0):
            is_new &= fan.corners[earlier] // 3 != triangle
        if is_new:
            slot = work.slots[triangle]
            lost += state.copies[slot]
            state.spare[slot] -= sign
            is_allowed &= state.spare[slot] >= 0
    return lost, is_allowed


@no_alloc_kernel
def _collapse(
    work: WorkMesh, state: RoundState, fan: Fan, count: int, edge: int, place: Vector
) -> None:
    start, end = work.corners[edge], work.corners[following(edge)]
    settle_values(work, fan, count, minus(place, triangle_at(work, edge)[0]))
    for entry in range(count):
        for vertex in far_vertices(work, fan.corners[entry]):
            state.changes[vertex] = max(state.changes[vertex], TOUCHED)
    state.changes[start], state.survivors[end] = MOVED, start
    work.points[start, 0], work.points[start, 1], work.points[start, 2] = place
    for entry in range(count):
        corner = fan.corners[entry]
        work.corners[corner] = start
        if fan.dies[entry]:
            for dead in (corner, following(corner), preceding(corner)):
                work.corners[dead], state.costs[dead] = DEAD, math.inf
    for entry in range(count):
        if not fan.dies[entry]:
            mark_line(work, fan.corners[entry], fan.corners[:count])
            mark_line(work, preceding(fan.corners[entry]), fan.corners[:count])
