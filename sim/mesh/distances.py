"""How far points lie from a surface, and two surfaces from each other."""

import math
from typing import NamedTuple

import numpy as np

from ..kernels import lean, parallel_map, thread_count
from ..rays.bvh import COUNT_SHIFT, LEAF, MAX_DEPTH, build_bvh
from .textured import area_vectors, have_area
from .vectors import Vector, cross, dot, minus, row, squared, times

_SAMPLES = 30_000
_MOST_CORNERS = 200_000


class TriangleTree(NamedTuple):
    boxes: np.ndarray
    links: np.ndarray
    corners: np.ndarray  # (3 T, 3), in the tree's order


class Deviation(NamedTuple):
    mean: float
    largest: float


def triangle_tree(corners: np.ndarray) -> TriangleTree:
    """Of one or more (T, 3, 3) triangles."""
    nodes, order = build_bvh(corners.min(axis=1), corners.max(axis=1), most_per_leaf=4)
    return TriangleTree(nodes.view(np.float32), nodes, corners[order].reshape(-1, 3).astype(float))


def new_stack() -> np.ndarray:
    return np.zeros(MAX_DEPTH + 2, np.int64)


def distances(tree: TriangleTree, points: np.ndarray) -> np.ndarray:
    points, found = np.ascontiguousarray(points, np.float64), np.zeros(len(points))
    shares = zip(*(np.array_split(own, thread_count()) for own in (points, found)), strict=True)
    parallel_map(lambda share: _fill_distances(tree, new_stack(), *share), shares)
    return found


def deviation(first: np.ndarray, second: np.ndarray) -> Deviation:
    """Between two sets of (T, 3, 3) triangles, both ways, at random points and at corners."""
    random, means, largest = np.random.default_rng(0), [], 0.0
    centre = first[0, 0]
    for ours, theirs in ((first - centre, second - centre), (second - centre, first - centre)):
        tree, areas = triangle_tree(theirs), np.linalg.norm(area_vectors(ours), axis=1) + 1e-300
        chosen = ours[random.choice(len(ours), _SAMPLES, p=areas / areas.sum())]
        shares = random.dirichlet(np.ones(3), _SAMPLES)
        inner = distances(tree, (chosen * shares[..., None]).sum(axis=1))
        corners = ours[have_area(ours)].reshape(-1, 3)
        outer = distances(tree, corners[:: 1 + len(corners) // _MOST_CORNERS])
        means.append(inner.mean())
        largest = max(largest, inner.max(), outer.max())
    return Deviation(float(np.mean(means)), float(largest))


@lean
def squared_to_tree(
    tree: TriangleTree, stack: np.ndarray, point: Vector, near: float, far: float
) -> float:
    """The squared distance, or `far` if it is greater. Any below `near` ends the search."""
    stack[0], waiting = 0, 1
    while waiting and far > near:
        waiting -= 1
        link = stack[waiting]
        if link & LEAF:
            first = link & ((1 << COUNT_SHIFT) - 1)
            for triangle in range(first, first + 1 + ((link ^ LEAF) >> COUNT_SHIFT)):
                a, b = row(tree.corners, 3 * triangle), row(tree.corners, 3 * triangle + 1)
                c = row(tree.corners, 3 * triangle + 2)
                far = min(far, squared_to_triangle(point, a, b, c))
            continue
        gaps = (
            _squared_to_box(tree.boxes, link, point),
            _squared_to_box(tree.boxes, link + 2, point),
        )
        nearer = int(gaps[1] < gaps[0])
        for side in (1 - nearer, nearer):
            if gaps[side] < far:
                stack[waiting] = tree.links[link + 2 * side, 3]
                waiting += 1
    return far


@lean
def squared_to_triangle(point: Vector, a: Vector, b: Vector, c: Vector) -> float:
    normal, least = cross(minus(b, a), minus(c, a)), math.inf
    for start, end in ((a, b), (b, c), (c, a)):
        edge, offset = minus(end, start), minus(point, start)
        if dot(cross(edge, offset), normal) <= 0:  # outside this edge
            share = min(max(dot(offset, edge) / (squared(edge) + 1e-300), 0.0), 1.0)
            least = min(least, squared(minus(offset, times(edge, share))))
    return least if least < math.inf else dot(minus(point, a), normal) ** 2 / squared(normal)


@lean
def _squared_to_box(boxes: np.ndarray, low: int, point: Vector) -> float:
    total = 0.0
    for axis in range(3):
        total += max(boxes[low, axis] - point[axis], point[axis] - boxes[low + 1, axis], 0.0) ** 2
    return total


@lean
def _fill_distances(
    tree: TriangleTree, stack: np.ndarray, points: np.ndarray, found: np.ndarray
) -> None:
    for number in range(len(points)):
        found[number] = math.sqrt(squared_to_tree(tree, stack, row(points, number), 0.0, math.inf))
