"""Natural cubic splines: twice differentiable curves through given values."""

import numpy as np

from ..base.kernels import kernel


class Spline:
    """A curve through (N, D) `values` at N ascending `knots`. It goes on straight past its ends."""

    def __init__(self, knots: np.ndarray, values: np.ndarray) -> None:
        self._knots = np.ascontiguousarray(knots, np.float64)
        self._values = np.ascontiguousarray(values, np.float64)
        self._bends = _second_derivatives(self._knots, self._values)

    def __call__(self, at: np.ndarray) -> np.ndarray:
        inside = np.clip(at, self._knots[0], self._knots[-1])
        index, width, after = self._locate(inside)
        before = 1 - after
        line = before * self._values[index] + after * self._values[index + 1]
        bend = (before**3 - before) * self._bends[index]
        bend += (after**3 - after) * self._bends[index + 1]
        return line + bend * width**2 / 6 + (at - inside)[:, None] * self.slope(inside)

    def slope(self, at: np.ndarray) -> np.ndarray:
        index, width, after = self._locate(np.clip(at, self._knots[0], self._knots[-1]))
        bend = (3 * after**2 - 1) * self._bends[index + 1]
        bend -= (3 * (1 - after) ** 2 - 1) * self._bends[index]
        return (self._values[index + 1] - self._values[index]) / width + bend * width / 6

    def _locate(self, at: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Returns each parameter's interval, the interval's width, and the fraction covered."""
        index = np.clip(np.searchsorted(self._knots, at, "right") - 1, 0, len(self._knots) - 2)
        width = self._knots[index + 1] - self._knots[index]
        return index, width[:, None], ((at - self._knots[index]) / width)[:, None]


@kernel
def _second_derivatives(knots: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Solves the spline's tridiagonal system by elimination and back substitution."""
    count, dimensions = values.shape
    bends = np.zeros((count, dimensions))
    coupling = np.zeros(count)
    for i in range(1, count - 1):
        left, right = knots[i] - knots[i - 1], knots[i + 1] - knots[i]
        pivot = 2 * (left + right) - left * coupling[i - 1]
        coupling[i] = right / pivot
        for d in range(dimensions):
            slope_after = (values[i + 1, d] - values[i, d]) / right
            slope_before = (values[i, d] - values[i - 1, d]) / left
            bends[i, d] = (6 * (slope_after - slope_before) - left * bends[i - 1, d]) / pivot
    for i in range(count - 2, 0, -1):
        for d in range(dimensions):
            bends[i, d] -= coupling[i] * bends[i + 1, d]
    return bends
