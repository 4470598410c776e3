"""The mesh while it is simplified, and the fan of triangles around one of its edges.

Corner 3 t + k belongs to triangle t, and also stands for the edge that leaves it.
"""

from typing import NamedTuple

import numpy as np

from ...base.kernels import no_alloc_kernel
from ...geometry.vectors import Triangle, row

DEAD = -1
MAX_FAN = 512  # an edge among more triangles waits until other collapses have thinned them out


class WorkMesh(NamedTuple):
    """A corner table that edge collapses change in place."""

    points: np.ndarray  # (V, 3), in metres
    corners: np.ndarray  # (3 T,) their vertices, or DEAD
    slots: np.ndarray  # (T,)
    values: np.ndarray  # (3 T, columns) of all channels, side by side
    lines: np.ndarray  # (3 T,) how firmly an edge is held, if it is an outline, a seam or the like
    columns: np.ndarray  # (channels + 1,) where each channel starts
    weights: np.ndarray  # (slots, channels, 2): a unit's cost in m², and in edge lengths squared
    ring_starts: np.ndarray  # (V + 1,)
    rings: np.ndarray  # the corners at each vertex, as they were when the round began


class Fan(NamedTuple):
    """Scratch space in which one thread examines one edge."""

    corners: np.ndarray  # at the edge's start, and then at its end
    dies: np.ndarray  # whether the collapse removes a corner's triangle
    wedges: np.ndarray  # (channels, corners): the first corner that will have the same value
    sums: np.ndarray  # (wedges, columns, 7): area times the value's plane; area; least; most


def new_fan(work: WorkMesh) -> Fan:
    return Fan(
        np.zeros(MAX_FAN, np.int64),
        np.zeros(MAX_FAN, bool),
        np.zeros((len(work.columns) - 1, MAX_FAN), np.int64),
        np.zeros((MAX_FAN, work.values.shape[1], 7)),
    )


@no_alloc_kernel
def following(corner: int) -> int:
    return corner - 2 if corner % 3 == 2 else corner + 1


@no_alloc_kernel
def preceding(corner: int) -> int:
    return corner + 2 if corner % 3 == 0 else corner - 1


@no_alloc_kernel
def triangle_at(work: WorkMesh, corner: int) -> Triangle:
    """Returns the points of a corner's triangle, starting at that corner."""
    b, c = far_vertices(work, corner)
    return row(work.points, work.corners[corner]), row(work.points, b), row(work.points, c)


@no_alloc_kernel
def far_vertices(work: WorkMesh, corner: int) -> tuple[int, int]:
    return work.corners[following(corner)], work.corners[preceding(corner)]


@no_alloc_kernel
def touches(work: WorkMesh, corner: int, vertex: int) -> bool:
    """Returns whether the vertex is at one of the triangle's two other corners."""
    first, second = far_vertices(work, corner)
    return (vertex == first) | (vertex == second)


@no_alloc_kernel
def find_rings(work: WorkMesh) -> None:
    """Rebuilds the lists of the corners at each vertex."""
    starts, corners = work.ring_starts, work.corners
    for vertex in range(len(starts)):
        starts[vertex] = 0
    for corner in range(len(corners)):
        if corners[corner] != DEAD:
            starts[corners[corner]] += 1
    for vertex in range(1, len(starts)):
        starts[vertex] += starts[vertex - 1]
    for corner in range(len(corners) - 1, -1, -1):
        if corners[corner] != DEAD:
            starts[corners[corner]] -= 1
            work.rings[starts[corners[corner]]] = corner


@no_alloc_kernel
def gather_fan(work: WorkMesh, fan: Fan, edge: int) -> int:
    """Fills the fan around an edge. Returns its number of corners, or 0 if there are too many."""
    start, end, count = work.corners[edge], work.corners[following(edge)], 0
    for vertex, other in ((start, end), (end, start)):
        for index in range(work.ring_starts[vertex], work.ring_starts[vertex + 1]):
            corner = work.rings[index]
            if work.corners[corner] != DEAD:
                if count == MAX_FAN:
                    return 0
                fan.corners[count], fan.dies[count] = corner, touches(work, corner, other)
                count += 1
    return count
