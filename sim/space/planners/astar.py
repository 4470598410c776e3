"""A* among 8 or 26 neighbours. A diagonal move needs all the cells around it free."""

import itertools
import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ...base.kernels import kernel, no_alloc_kernel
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
    """Returns the moves in 2 or 3 dimensions. In 2, the first axis is unused."""
    choices = [(0,) if dimensions == 2 else (-1, 0, 1), (-1, 0, 1), (-1, 0, 1)]
    steps = np.array([step for step in itertools.product(*choices) if any(step)])
    is_part = ((steps[None] == 0) | (steps[None] == steps[:, None])).all(axis=2)
    return Moves(steps, np.linalg.norm(steps, axis=1), is_part @ (1 << np.arange(len(steps))))


def shortest_path(
    is_free: np.ndarray, start: np.ndarray, goal: np.ndarray, weight: float = EXACT
) -> np.ndarray | None:
    """Returns the cells of a path that is at most `weight` times the shortest, or None."""
    states = np.pad(is_free, 1).view(np.uint8)
    first, last = (int(np.ravel_multi_index(tuple(end + 1), states.shape)) for end in (start, goal))
    volume, moves = states.reshape(-1, *states.shape[-2:]), moves_in(is_free.ndim)
    search(volume, moves, first, last, weight)
    numbers = trace_back(volume, moves, first, last)
    return np.column_stack(np.unravel_index(numbers, states.shape)) - 1 if len(numbers) else None


@kernel
def search(states: np.ndarray, moves: Moves, start: int, goal: int, weight: float) -> np.ndarray:
    """Runs A* on `states`, whose border is blocked. Returns the costs of the cells it marks."""
    costs, keys, cells = np.empty(states.size), np.zeros(1024), np.full(1024, start, np.int32)
    flat, offsets, size = states.ravel(), _offsets(states, moves), 1
    costs[start], flat[start] = 0, _FIRST_MOVE
    while size:
        size = _expand(flat, states.shape, costs, moves, offsets, keys, cells, size, goal, weight)
        keys, cells = np.concatenate((keys, keys)), np.concatenate((cells, cells))
    return costs


@kernel
def trace_back(states: np.ndarray, moves: Moves, start: int, goal: int) -> np.ndarray:
    """Returns the flat indices from the start to the goal after a `search`, or an empty array."""
    flat, offsets, path = states.ravel(), _offsets(states, moves), [goal]
    if flat[goal] <= UNSEEN:
        return np.zeros(0, np.int64)
    while path[-1] != start:
        path.append(path[-1] - offsets[flat[path[-1]] % _CLOSED - _FIRST_MOVE])
    return np.array(path[::-1])


@no_alloc_kernel
def free_length(x: int, y: int, z: int) -> float:
    """Returns the length of the shortest path across so many cells, if nothing blocks it."""
    x, y, z = abs(x), abs(y), abs(z)
    most, least = max(x, y, z), min(x, y, z)
    return most + _SQUARE * (x + y + z - most - least) + _CUBE * least


@kernel
def _offsets(states: np.ndarray, moves: Moves) -> np.ndarray:
    steps = moves.steps
    return np.asarray((steps[:, 0] * states.shape[1] + steps[:, 1]) * states.shape[2] + steps[:, 2])


@no_alloc_kernel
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
    """Expands cells until the search ends or the heap is full. Returns the heap's size then."""
    goal_x, goal_y, goal_z = _coordinates(max(goal, 0), shape)
    while 0 < size < len(keys) - len(offsets):
        cell, size = pop(keys, cells, size)
        if cell == goal:
            return 0
        if states[cell] & _CLOSED:
            continue
        states[cell] |= _CLOSED
        (x, y, z), free, is_open = _coordinates(cell, shape), 0, 0
        for move in range(len(offsets)):
            state = states[np.uint64(cell + offsets[move])]
            free |= (state != BLOCKED) << move
            is_open |= (state < _CLOSED) << move
        for move in range(len(offsets)):
            if not is_open >> move & 1 or free & moves.needs[move] != moves.needs[move]:
                continue
            other, cost = np.uint64(cell + offsets[move]), costs[cell] + moves.lengths[move]
            if states[other] == UNSEEN or cost < costs[other] - 1e-9:
                costs[other], states[other] = cost, _FIRST_MOVE + move
                dx, dy, dz = moves.steps[move, 0], moves.steps[move, 1], moves.steps[move, 2]
                heuristic = free_length(x + dx - goal_x, y + dy - goal_y, z + dz - goal_z)
                size = push(keys, cells, size, cost + weight * heuristic, other)
    return size


@no_alloc_kernel
def _coordinates(cell: int, shape: tuple[int, int, int]) -> tuple[Any, Any, Any]:
    line = np.uint32(cell) // np.uint32(shape[2])
    x = np.int64(np.uint32(line) // np.uint32(shape[1]))
    return x, np.int64(line) - x * shape[1], cell - np.int64(line) * shape[2]
