"""Computing the cost of edge collapses, and performing the cheapest."""

import math
from typing import NamedTuple

import numpy as np

from ...base.kernels import lean
from ...geometry.vectors import Vector, midway, minus, plus
from .costs import Cost, cheapest_place, cost_of, near_tie, price_at
from .fans import DEAD, Fan, Work, far_vertices, following, gather_fan, preceding, triangle_at
from .lines import mark_line
from .soundness import changes_topology, keeps_facing
from .tolerance import Tolerance, move_home, stays_near
from .wedges import settle_values

QUIET, TOUCHED, MOVED = 0, 1, 2  # what a round has done to a vertex
_TOPOLOGY_PENALTY = 10.0


class Ledger(NamedTuple):
    prices: np.ndarray  # (3 T,) for one direction of each edge; infinite for the other
    was_raised: np.ndarray  # (3 T,) whether a check raised the cost; it may pass again later
    changes: np.ndarray  # (V,) QUIET, TOUCHED or MOVED
    heirs: np.ndarray  # (V,) the vertex that each was merged into, or itself
    copies: np.ndarray  # (slots,) how often a triangle counts
    spare: np.ndarray  # (slots,) how many triangles may still be removed


@lean
def price_edges(work: Work, ledger: Ledger, fan: Fan, first: int, last: int) -> None:
    """Updates the costs of edges at moved vertices. Others are checked when they collapse."""
    for edge in range(first, last):
        start, end = work.corners[edge], work.corners[following(edge)]
        if start == DEAD:
            continue
        change = max(ledger.changes[start], ledger.changes[end])
        if change == MOVED or (change == TOUCHED and ledger.was_raised[edge]):
            price, is_listed = math.inf, start < end or work.lines[edge] > 0
            count = gather_fan(work, fan, edge) if is_listed else 0
            if count:
                cost = cost_of(work, fan, count, edge)
                price = price_at(cost, cheapest_place(cost))
            ledger.prices[edge], ledger.was_raised[edge] = price, is_listed and price == math.inf


@lean
def collapse_edges(
    work: Work,
    ledger: Ledger,
    fan: Fan,
    tolerance: Tolerance,
    edges: np.ndarray,
    left: int,
    goal: int,
) -> int:
    """Collapses the edges that still cost no more than the last one. Returns the triangles left."""
    limit = ledger.prices[edges[-1]]
    for edge in edges:
        start, end = work.corners[edge], work.corners[following(edge)]
        if start == DEAD or max(ledger.changes[start], ledger.changes[end]) == MOVED:
            continue
        count = gather_fan(work, fan, edge)
        cost = cost_of(work, fan, count, edge)
        penalty = _TOPOLOGY_PENALTY if changes_topology(work, fan, count) else 1.0
        price, place = _valid_target(work, fan, count, edge, cost, tolerance)
        lost, is_allowed = _spend(work, ledger, fan, count, 1)
        price = price * penalty if is_allowed and lost < left else math.inf
        if not price <= limit:
            _spend(work, ledger, fan, count, -1)
            ledger.prices[edge], ledger.was_raised[edge] = price, True
            continue
        if tolerance.squared_m < math.inf:
            move_home(fan, count, tolerance)
        _collapse(work, ledger, fan, count, edge, place)
        left -= lost
        if left <= goal:
            break
    return left


@lean
def _valid_target(
    work: Work, fan: Fan, count: int, edge: int, cost: Cost, tolerance: Tolerance
) -> tuple[float, Vector]:
    """Returns the cost and position of the best valid target: the optimum, the middle or an end.

    An end wins if it is nearly as cheap as the optimum.
    """
    start, end, _ = triangle_at(work, edge)
    is_end_better = price_at(cost, minus(end, start)) < price_at(cost, minus(start, start))
    better, worse = (end, start) if is_end_better else (start, end)
    best = plus(start, cheapest_place(cost))
    tie = near_tie(cost, price_at(cost, cheapest_place(cost)))
    for attempt, place in enumerate((better, best, midway(start, end), better, worse)):
        price = price_at(cost, minus(place, start))
        if not count or price > tolerance.squared_m * cost[1] or (not attempt and price > tie):
            continue
        if keeps_facing(work, fan, count, place) and (
            tolerance.squared_m == math.inf or stays_near(work, fan, count, place, tolerance)
        ):
            return price, place
    return math.inf, start


@lean
def _spend(work: Work, ledger: Ledger, fan: Fan, count: int, sign: int) -> tuple[int, bool]:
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
            lost += ledger.copies[slot]
            ledger.spare[slot] -= sign
            is_allowed &= ledger.spare[slot] >= 0
    return lost, is_allowed


@lean
def _collapse(work: Work, ledger: Ledger, fan: Fan, count: int, edge: int, place: Vector) -> None:
    start, end = work.corners[edge], work.corners[following(edge)]
    settle_values(work, fan, count, minus(place, triangle_at(work, edge)[0]))
    for entry in range(count):
        for vertex in far_vertices(work, fan.corners[entry]):
            ledger.changes[vertex] = max(ledger.changes[vertex], TOUCHED)
    ledger.changes[start], ledger.heirs[end] = MOVED, start
    work.points[start, 0], work.points[start, 1], work.points[start, 2] = place
    for entry in range(count):
        corner = fan.corners[entry]
        work.corners[corner] = start
        if fan.dies[entry]:
            for dead in (corner, following(corner), preceding(corner)):
                work.corners[dead], ledger.prices[dead] = DEAD, math.inf
    for entry in range(count):
        if not fan.dies[entry]:
            mark_line(work, fan.corners[entry], fan.corners[:count])
            mark_line(work, preceding(fan.corners[entry]), fan.corners[:count])
