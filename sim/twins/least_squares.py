"""Steps of Levenberg and Marquardt's method, for errors that each take a whole scan to find.

SciPy's solvers measure the slopes anew for every step, and cannot follow a problem that changes
between steps. Here the slopes are measured once.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import lsq_linear


class Parameter(NamedTuple):
    usual: float
    spread: float  # being this far from `usual` is as bad as an error of 1
    step: float  # large enough to show its effect above the noise
    low: float
    high: float


class LeastSquares:
    """Measures how the errors depend on each parameter, around the usual values."""

    def __init__(
        self, parameters: Sequence[Parameter], errors_at: Callable[[np.ndarray], np.ndarray]
    ) -> None:
        self._usual, self._spreads, self._steps, self._low, self._high = np.transpose(parameters)
        self.first_errors = errors_at(self._usual)
        others = [errors_at(self._usual + step) for step in np.diag(self._steps)]
        self._slopes = (others - self.first_errors).T / self._steps

    def cost(self, values: np.ndarray, errors: np.ndarray) -> float:
        return float(np.sum(errors**2) + np.sum(((values - self._usual) / self._spreads) ** 2))

    def improved(self, values: np.ndarray, errors: np.ndarray, damping: float = 0.1) -> np.ndarray:
        """Returns the values at which the slopes promise the least cost."""
        brakes = np.diag(damping**0.5 / self._steps)
        rows = np.vstack([self._slopes, np.diag(1 / self._spreads), brakes])
        wanted = np.concatenate([-errors, (self._usual - values) / self._spreads, 0 * values])
        return np.asarray(
            values + lsq_linear(rows, wanted, (self._low - values, self._high - values)).x
        )

    def learn(self, move: np.ndarray, change: np.ndarray) -> None:
        """Makes the slopes agree with the change that a move has caused, by Broyden's update."""
        steps = move / self._steps
        self._slopes += np.outer(change - self._slopes @ move, steps / self._steps) / (
            steps @ steps + 1e-9
        )
