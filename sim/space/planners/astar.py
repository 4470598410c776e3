"""A* among 8 or 26 neighbours. A diagonal move needs all the cells around it free."""

import itertools
import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ...base.kernels import kernel, lean
from .heaps import pop, push

NO_GOAL = -1
# A cell's state is one of these two, or `_FIRST_MOVE` plus the move that reached it.
BLOCKED, UNSEEN, _FIRST_MOVE, _CLOSED = 0, 1, 2, 128
EXACT = 1 + 1e-9  # as a weight, it only breaks ties, in favour of cells nearer the goal
_SQUARE, _CUBE = math.sqrt(2) - 1, math.sqrt(3) - math.sqrt(2)


class Moves(NamedTuple):
    steps: np.ndarray  # (M, 3)
    lengths: np.ndarray
    needs: np.ndarray  # a bit for each move whose cell must be free


@cache
def moves_in(dimensions: int) -> Moves:
    """In a plane, the first axis is the one that is not used."""
    ways = [(0,) if dimensions == 2 else (-1, 0, 1), (-1, 0, 1), (-1, 0, 1)]
    steps = np.array([step for step in itertools.product(*ways) if any(step)])
    is_part = ((steps[None] == 0) | (steps[None] == steps[:, None])).all(axis=2)
    return Moves(steps, np.linalg.norm(steps, axis=1), is_part @ (1 << np.arange(len(steps))))


def shortest_way(
    is_free: np.ndarray, start: np.ndarray, goal: np.ndarray, weight: float = EXACT
) -> np.ndarray | None:
    """The cells from one free cell to another, at most `weight` times as long as the best way."""
    states = np.pad(is_free, 1).view(np.uint8)
    first, last = (int(np.ravel_multi_index(tuple(end + 1), states.shape)) for end in (start, goal))
    volume, moves = states.reshape(-1, *states.shape[-2:]), moves_in(is_free.ndim)
    search(volume, moves, first, last, weight)
    numbers = way_back(volume, moves, first, last)
    return np.column_stack(np.unravel_index(numbers, states.shape)) - 1 if len(numbers) else None


def reached_from(is_free: np.ndarray, start: np.ndarray) -> np.ndarray:
    """The free cells that can be reached from one."""
    unseen = np.pad(is_free, 1)
    first = int(np.ravel_multi_index(tuple(start + 1), unseen.shape))
    _flood(unseen.reshape(-1), np.array(unseen.strides), first, np.empty(unseen.size, np.int32))
    return np.asarray(is_free & ~unseen[(slice(1, -1),) * is_free.ndim])


@kernel
def search(states: np.ndarray, moves: Moves, start: int, goal: int, weight: float) -> np.ndarray:
    """Marks what it finds in `states`, whose rim is blocked. Gives the marked cells' costs."""
    costs, keys, cells = np.empty(states.size), np.zeros(1024), np.full(1024, start, np.int32)
    flat, offsets, size = states.ravel(), _offsets(states, moves), 1
    costs[start], flat[start] = 0, _FIRST_MOVE
    while size:
        size = _expand(flat, states.shape, costs, moves, offsets, keys, cells, size, goal, weight)
        keys, cells = np.concatenate((keys, keys)), np.concatenate((cells, cells))
    return costs


@kernel
def way_back(states: np.ndarray, moves: Moves, start: int, goal: int) -> np.ndarray:
    """The cells' numbers from the start to the goal, or none, after a `search`."""
    flat, offsets, way = states.ravel(), _offsets(states, moves), [goal]
    if flat[goal] <= UNSEEN:
        return np.zeros(0, np.int64)
    while way[-1] != start:
        way.append(way[-1] - offsets[flat[way[-1]] % _CLOSED - _FIRST_MOVE])
    return np.array(way[::-1])


@lean
def free_length(x: int, y: int, z: int) -> float:
    """Of the shortest way across so many cells, if nothing is in it."""
    x, y, z = abs(x), abs(y), abs(z)
    most, least = max(x, y, z), min(x, y, z)
    return most + _SQUARE * (x + y + z - most - least) + _CUBE * least


@kernel
def _offsets(states: np.ndarray, moves: Moves) -> np.ndarray:
    steps = moves.steps
    return np.asarray((steps[:, 0] * states.shape[1] + steps[:, 1]) * states.shape[2] + steps[:, 2])


@lean
def _expand(
    states: np.ndarray,
    shape: tuple[int, int, int],
    costs: np.ndarray,
    moves: Moves,
    offsets: np.ndarray,
    keys: np.ndarray,
    cells: np.ndarray,
    size: int,
    goal: int,
    weight: float,
) -> int:
    """Until it is done, or the heap is full. Gives the heap's size then."""
    goal_x, goal_y, goal_z = _place(max(goal, 0), shape)
    while 0 < size < len(keys) - len(offsets):
        cell, size = pop(keys, cells, size)
        if cell == goal:
            return 0
        if states[cell] & _CLOSED:
            continue
        states[cell] |= _CLOSED
        (x, y, z), free, waiting = _place(cell, shape), 0, 0
        for move in range(len(offsets)):
            state = states[np.uint64(cell + offsets[move])]
            free |= (state != BLOCKED) << move
            waiting |= (state < _CLOSED) << move
        for move in range(len(offsets)):
            if not waiting >> move & 1 or free & moves.needs[move] != moves.needs[move]:
                continue
            other, cost = np.uint64(cell + offsets[move]), costs[cell] + moves.lengths[move]
            if states[other] == UNSEEN or cost < costs[other] - 1e-9:
                costs[other], states[other] = cost, _FIRST_MOVE + move
                rest = free_length(
                    x + moves.steps[move, 0] - goal_x,
                    y + moves.steps[move, 1] - goal_y,
                    z + moves.steps[move, 2] - goal_z,
                )
                size = push(keys, cells, size, cost + weight * rest, other)
    return size


@lean
def _place(cell: int, shape: tuple[int, int, int]) -> tuple[Any, Any, Any]:
    line = np.uint32(cell) // np.uint32(shape[2])
    x = np.int64(np.uint32(line) // np.uint32(shape[1]))
    return x, np.int64(line) - x * shape[1], cell - np.int64(line) * shape[2]


@lean
def _flood(unseen: np.ndarray, strides: np.ndarray, start: int, queue: np.ndarray) -> None:
    unseen[start], queue[0], done, count = False, start, 0, 1
    while done < count:
        for stride in strides:
            for other in (queue[done] - stride, queue[done] + stride):
                if unseen[other]:
                    unseen[other], queue[count] = False, other
                    count += 1
        done += 1
