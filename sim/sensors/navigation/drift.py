"""Models a sensor's error as white noise plus a drifting bias."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ..base import Sensor

_BLOCK_SIZE = 1024


class DriftingNoise:
    """The error of any sample, independent of the order in which samples are asked for.

    `white`, `start` and `walk` have an entry per axis. The bias starts with the standard deviation
    `start`, and its random walk has the deviation `walk` after one second. With `memory_s` it also
    decays towards 0.
    """

    def __init__(
        self,
        sensor: Sensor,
        white: ArrayLike,
        start: ArrayLike,
        walk: ArrayLike,
        memory_s: float = math.inf,
    ) -> None:
        step_s = 1 / sensor.settings.rate_hz
        self._sensor, self._white = sensor, np.array(white)
        self._decay = math.exp(-step_s / memory_s)
        spread_s = step_s if memory_s == math.inf else memory_s / 2 * (1 - self._decay**2)
        self._step = np.array(walk) * math.sqrt(spread_s)
        # The bias at the start of each block of samples so far.
        self._starts = [sensor.random(0, "bias").normal(0, np.array(start, float))]
        self._block: tuple[int, np.ndarray] = -1, np.zeros(0)

    def __getitem__(self, index: int) -> np.ndarray:
        if self._sensor.surroundings.is_ideal:
            return np.zeros(len(self._white))
        number, row = divmod(index, _BLOCK_SIZE)
        if self._block[0] != number:
            for earlier in range(len(self._starts) - 1, number):
                self._errors(earlier)
            self._block = number, self._errors(number)
        return np.asarray(self._block[1][row])

    def _errors(self, number: int) -> np.ndarray:
        random = self._sensor.random(number, "drift")
        white, steps = random.normal(size=(2, _BLOCK_SIZE, len(self._step)))
        biases = np.vstack([self._starts[number], self._step * steps])
        for shift in 2 ** np.arange(_BLOCK_SIZE.bit_length()):  # a decaying running sum
            biases[shift:] += self._decay**shift * biases[:-shift]
        self._starts[number + 1 : number + 2] = [biases[-1].copy()]
        return np.asarray(biases[:-1] + self._white * white)
