"""The covariances of the navigation sensors' ROS messages."""

import numpy as np
from numpy.typing import ArrayLike

# ROS reads a covariance of 0 as "unknown", and a filter cannot invert it.
_EXACT_SIGMA = 1e-6


def covariance(sigmas: ArrayLike, unit: float = 1.0) -> np.ndarray:
    """Returns the covariance of independent axes, whose standard deviations are in `unit`."""
    return np.diag(np.square(unit * np.where(sigmas, sigmas, _EXACT_SIGMA)))
