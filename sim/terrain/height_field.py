"""Heights on the triangles of `triangulate_nodes`, found from the nodes without building them."""

import math

import numpy as np

from ..base.kernels import inlined, kernel
from .surface import TWIST_TOLERANCE, is_mirrored

_MAX_STEPS = 12
_TOLERANCE = 2e-3  # of a quad, for the rounding of its corners


class HeightField:
    """Samples a lattice of (rows, columns, 3) float32 nodes. A quad with a NaN node is a hole."""

    def __init__(self, nodes_m: np.ndarray) -> None:
        self._nodes_m = np.ascontiguousarray(nodes_m[:: -1 if is_mirrored(nodes_m) else 1])
        first, last_column, last_row = self._nodes_m[[0, 0, -1], [0, -1, 0], :2].astype(np.float64)
        quads = np.array(nodes_m.shape[1::-1]) - 1
        scene_from_cells = np.transpose([last_column, last_row] - first) / quads
        self._cells_from_scene = np.linalg.inv(scene_from_cells)

    def height_m(self, places_m: np.ndarray) -> np.ndarray:
        return self._sample(places_m, with_slopes=False)[0]

    def slope_deg(self, places_m: np.ndarray) -> np.ndarray:
        return np.degrees(np.arctan(self._sample(places_m, with_slopes=True)[1]))

    def _sample(self, places_m: np.ndarray, with_slopes: bool) -> tuple[np.ndarray, np.ndarray]:
        x, y = (places_m[:, axis].astype(np.float64) for axis in (0, 1))
        return _sample(self._nodes_m, self._cells_from_scene, x, y, with_slopes)


@kernel
def _sample(
    nodes: np.ndarray, guess: np.ndarray, xs: np.ndarray, ys: np.ndarray, with_slopes: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Returns the heights and slopes at places. `guess` maps an offset to a number of quads."""
    last_row, last_column = nodes.shape[0] - 2, nodes.shape[1] - 2
    heights, slopes = np.full(len(xs), np.nan), np.full(len(xs) * with_slopes, np.nan)
    for n in range(len(xs)):
        # The lattice may be curved and has a narrow rim, so we walk from quad to quad.
        x, y = xs[n] - nodes[0, 0, 0], ys[n] - nodes[0, 0, 1]
        u, v = guess[0, 0] * x + guess[0, 1] * y, guess[1, 0] * x + guess[1, 1] * y
        row = column = 0
        for step in range(_MAX_STEPS):
            next_column = _next_quad(column, u, last_column, step)
            next_row = _next_quad(row, v, last_row, step)
            if step and (next_row, next_column) == (row, column):
                break
            row, column = next_row, next_column
            west, south = nodes[row, column, 0], nodes[row, column, 1]
            ux, uy = nodes[row, column + 1, 0] - west, nodes[row, column + 1, 1] - south
            vx, vy = nodes[row + 1, column, 0] - west, nodes[row + 1, column, 1] - south
            x, y, per_area = xs[n] - west, ys[n] - south, 1 / np.float64(ux * vy - uy * vx)
            u, v = (x * vy - y * vx) * per_area, (y * ux - x * uy) * per_area
        if not (-_TOLERANCE <= u <= 1 + _TOLERANCE and -_TOLERANCE <= v <= 1 + _TOLERANCE):
            continue

        a, b = nodes[row, column, 2], nodes[row, column + 1, 2]
        c, d = nodes[row + 1, column + 1, 2], nodes[row + 1, column, 2]
        twist = a - b + c - d
        if twist**2 > 8 * TWIST_TOLERANCE**2 * ((ux + vx) ** 2 + (uy + vy) ** 2):
            # Four triangles, each between the middle and one edge.
            if abs(v - 0.5) > abs(u - 0.5):
                by_u, by_v = (b - a if v < 0.5 else c - d), (c + d - a - b) / 2
            else:
                by_u, by_v = (b + c - a - d) / 2, (d - a if u < 0.5 else c - b)
            heights[n] = (a + b + c + d) / 4 + by_u * (u - 0.5) + by_v * (v - 0.5)
        else:
            by_u, by_v = b - a + twist * (u < v), c - b - twist * (u < v)
            heights[n] = a + by_u * u + by_v * v
        if with_slopes:
            slopes[n] = math.hypot(by_u * vy - by_v * uy, by_v * ux - by_u * vx) * per_area
    return heights, slopes


@inlined
def _next_quad(quad: int, ahead: float, last: int, step: int) -> int:
    if step and (quad == 0 or quad == last):  # the narrow rim would exaggerate the distance
        ahead = min(max(ahead, -1.0), 1.0)
    return int(min(max(quad + ahead, 0), last))
