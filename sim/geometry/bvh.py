"""A binary bounding volume hierarchy, split by the surface area heuristic in bins.

A node is four 16-byte rows, two for each child: its lowest corner with its link, and its highest
corner. A link is the child node's first row. For a leaf, it packs `LEAF`, the number of items less
one, and the first item.
"""

import math
from typing import Any

import numpy as np

from ..base.kernels import no_alloc_kernel

LEAF, COUNT_SHIFT = 0x80000000, 28
ROWS_PER_NODE = 4
MAX_DEPTH = 40  # the shader's stack holds two trees of this depth
_BINS = 16


def build_bvh(
    low: np.ndarray, high: np.ndarray, max_per_leaf: int, max_halved: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Builds a tree over one or more finite boxes. Returns (R, 4) uint32 nodes and the item order.

    Nodes of up to `max_halved` items are cut in the middle: quick to build, slower to search.
    """
    boxes = np.empty((len(low), 6), np.float32)
    _widen(np.ascontiguousarray(low, float), np.ascontiguousarray(high, float), boxes)
    order = np.arange(len(boxes))
    nodes = np.zeros((len(boxes), 2, 8), np.float32)
    tasks, bins = np.zeros((MAX_DEPTH + 2, 4), np.int64), np.zeros((_BINS + 2, 8))
    links = nodes.view(np.uint32)
    count = _build(boxes, order, max_per_leaf, max_halved, nodes, links, tasks, bins)
    return links[:count].reshape(-1, 4).copy(), order


def new_stack() -> np.ndarray:
    """Returns room for the links that are pending during one traversal."""
    return np.zeros(MAX_DEPTH + 2, np.int64)


@no_alloc_kernel
def leaf_span(link: int) -> tuple[int, int]:
    """Returns the range of a leaf's items."""
    first = link & ((1 << COUNT_SHIFT) - 1)
    return first, first + 1 + ((link ^ LEAF) >> COUNT_SHIFT)


@no_alloc_kernel
def push_children(
    boxes: np.ndarray, links: np.ndarray, stack: np.ndarray, top: int, low: Any, high: Any
) -> int:
    """Replaces the node at `stack[top]` by its children that overlap a box. Returns the size."""
    link = stack[top]
    for side in (link, link + 2):
        is_near = True
        for axis in range(len(low)):
            is_near &= (boxes[side, axis] <= high[axis]) & (boxes[side + 1, axis] >= low[axis])
        stack[top] = links[side, 3]
        top += is_near
    return top


@no_alloc_kernel
def _widen(low: np.ndarray, high: np.ndarray, boxes: np.ndarray) -> None:
    """Fills `boxes`, with a margin for the rounding of a ray that runs exactly along a face."""
    for item in range(len(boxes)):
        farthest = 0.0
        for axis in range(3):
            farthest = max(farthest, -low[item, axis], high[item, axis])
        margin = 3e-7 * farthest + 1e-12
        for axis in range(3):
            boxes[item, axis] = low[item, axis] - margin
            boxes[item, 3 + axis] = high[item, axis] + margin


@no_alloc_kernel
def _build(
    boxes: np.ndarray,
    order: np.ndarray,
    max_per_leaf: int,
    max_halved: int,
    nodes: np.ndarray,
    links: np.ndarray,
    tasks: np.ndarray,
    bins: np.ndarray,
) -> int:
    """Returns the node count. `boxes` move with `order`, to keep a node's items close in memory."""
    tasks[0, 1] = len(boxes)
    pending = count = 1
    while pending:
        pending -= 1
        start, stop, node, depth = tasks[pending]
        middle = (start + stop) // 2
        if stop - start > 2 and depth + math.log2(stop - start) < MAX_DEPTH - 1:
            if stop - start > max_halved:
                middle = _split(boxes, order, start, stop, bins)
            else:
                middle = _halve(boxes, order, start, stop)
        for side in range(2):
            # A lone item is both children of the root.
            first, last = (middle, stop) if side else (start, max(middle, start + 1))
            _clear(bins, 0)
            for item in range(first, last):
                _grow(bins, 0, boxes, item)
            for axis in range(3):
                nodes[node, side, axis] = bins[0, axis]
                nodes[node, side, 4 + axis] = bins[0, 3 + axis]
            if last - first <= max_per_leaf:
                links[node, side, 3] = LEAF | (last - first - 1) << COUNT_SHIFT | first
            else:
                links[node, side, 3] = count * ROWS_PER_NODE
                tasks[pending, 0], tasks[pending, 1] = first, last
                tasks[pending, 2], tasks[pending, 3] = count, depth + 1
                pending, count = pending + 1, count + 1
    return count


@no_alloc_kernel
def _split(boxes: np.ndarray, order: np.ndarray, start: int, stop: int, bins: np.ndarray) -> int:
    """Partitions at the cheapest plane. A bin is a box, a count and the cost beyond it."""
    best_cost, best_axis, best_plane = math.inf, 0, -math.inf
    for axis in range(3):
        low_end, high_end = _span(boxes, start, stop, axis)
        if high_end <= low_end:
            continue
        scale = 0.9999 * _BINS / (high_end - low_end)
        for row in range(len(bins)):
            _clear(bins, row)
        for item in range(start, stop):
            row = int((boxes[item, axis] + boxes[item, 3 + axis] - low_end) * scale)
            _grow(bins, row, boxes, item)
            bins[row, 6] += 1
        for row in range(_BINS - 1, 0, -1):
            bins[row - 1, 7] = _cost_with(bins, _BINS, row)
        for row in range(_BINS - 1):
            cost = _cost_with(bins, _BINS + 1, row) + bins[row, 7]
            if cost < best_cost:
                best_cost, best_axis, best_plane = cost, axis, low_end + (row + 1) / scale
    return _partition(boxes, order, start, stop, best_axis, best_plane)


@no_alloc_kernel
def _halve(boxes: np.ndarray, order: np.ndarray, start: int, stop: int) -> int:
    """Partitions in the middle of the longest axis."""
    longest, best_axis, plane = 0.0, 0, -math.inf
    for axis in range(3):
        low_end, high_end = _span(boxes, start, stop, axis)
        if high_end - low_end > longest:
            longest, best_axis, plane = high_end - low_end, axis, (low_end + high_end) / 2
    return _partition(boxes, order, start, stop, best_axis, plane)


@no_alloc_kernel
def _span(boxes: np.ndarray, start: int, stop: int, axis: int) -> tuple[float, float]:
    """Returns the range of the boxes' centres, which are doubled throughout this module."""
    low_end, high_end = math.inf, -math.inf
    for item in range(start, stop):
        centre = boxes[item, axis] + boxes[item, 3 + axis]
        low_end, high_end = min(low_end, centre), max(high_end, centre)
    return low_end, high_end


@no_alloc_kernel
def _partition(
    boxes: np.ndarray, order: np.ndarray, start: int, stop: int, axis: int, plane: float
) -> int:
    """Returns where the second side starts. Neither side is empty."""
    middle = start
    for item in range(start, stop):
        if boxes[item, axis] + boxes[item, 3 + axis] < plane:
            order[item], order[middle] = order[middle], order[item]
            for k in range(6):
                boxes[item, k], boxes[middle, k] = boxes[middle, k], boxes[item, k]
            middle += 1
    return middle if start < middle < stop else (start + stop) // 2


@no_alloc_kernel
def _cost_with(bins: np.ndarray, total: int, row: int) -> float:
    """Adds a bin to the running total, and returns that total's area times its count."""
    _grow(bins, total, bins, row)
    bins[total, 6] += bins[row, 6]
    x, y = bins[total, 3] - bins[total, 0], bins[total, 4] - bins[total, 1]
    z = bins[total, 5] - bins[total, 2]
    return float((x * y + y * z + z * x) * bins[total, 6])


@no_alloc_kernel
def _clear(bins: np.ndarray, row: int) -> None:
    for axis in range(3):
        bins[row, axis], bins[row, 3 + axis] = math.inf, -math.inf
    bins[row, 6] = 0


@no_alloc_kernel
def _grow(bins: np.ndarray, row: int, boxes: np.ndarray, item: int) -> None:
    for axis in range(3):
        bins[row, axis] = min(bins[row, axis], boxes[item, axis])
        bins[row, 3 + axis] = max(bins[row, 3 + axis], boxes[item, 3 + axis])
