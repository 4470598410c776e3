"""Feature edges, which resist moving: outlines, material borders, seams and creases."""

import math

import numpy as np

from ...base.kernels import no_alloc_kernel
from ...geometry.vectors import dot, minus, normal_of, squared
from .fans import DEAD, WorkMesh, following, preceding, triangle_at

# The cost of moving a feature edge sideways, relative to moving the surface along its normal.
OUTLINE = 4.0
_MATERIAL_BORDER = 2.0
_SEAM = 0.5
_FOLDED = -0.999  # the cosine between the two sides of a sheet


@no_alloc_kernel
def mark_all_lines(work: WorkMesh) -> None:
    starts = work.ring_starts
    for edge in range(len(work.corners)):
        a, b = work.corners[edge], work.corners[following(edge)]
        end = a if starts[a + 1] - starts[a] <= starts[b + 1] - starts[b] else b
        mark_line(work, edge, work.rings[starts[end] : starts[end + 1]])


@no_alloc_kernel
def mark_line(work: WorkMesh, edge: int, ring: np.ndarray) -> None:
    """Sets an edge's feature weight. `ring` holds the corners at one of the edge's ends."""
    start, end, weight = work.corners[edge], work.corners[following(edge)], OUTLINE
    for corner in ring:
        twin = preceding(corner) if work.corners[corner] == start else corner
        if work.corners[twin] == end != DEAD and work.corners[following(twin)] == start:
            weight = min(weight, _weight_between(work, edge, twin))
    work.lines[edge] = weight


@no_alloc_kernel
def _weight_between(work: WorkMesh, edge: int, twin: int) -> float:
    (a, b, c), (_, _, d) = triangle_at(work, edge), triangle_at(work, twin)
    front, back = normal_of(a, b, c), normal_of(a, d, b)
    if dot(front, back) < _FOLDED * math.sqrt(squared(front) * squared(back)):
        return OUTLINE
    slot, length2, jump = work.slots[edge // 3], squared(minus(b, a)) + 1e-300, 0.0
    if slot != work.slots[twin // 3]:
        return _MATERIAL_BORDER
    for channel in range(len(work.columns) - 1):
        weight = work.weights[slot, channel, 0] / length2 + work.weights[slot, channel, 1]
        for column in range(work.columns[channel], work.columns[channel + 1]):
            for corner, other in ((edge, following(twin)), (following(edge), twin)):
                jump += weight * (work.values[corner, column] - work.values[other, column]) ** 2
    return min(jump, _SEAM)
