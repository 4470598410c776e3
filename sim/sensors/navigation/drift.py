"""An error that is white noise plus a drifting bias."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ..base import Sensor

_BLOCK = 1024


class Errors:
    """Any sample's error, whatever was asked before. Each argument has an entry an axis.

    The bias starts with the deviation `start`, and walks by `walk` in a second. With `memory_s` it
    also fades towards 0.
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
        self._kept = math.exp(-step_s / memory_s)
        spread_s = step_s if memory_s == math.inf else memory_s / 2 * (1 - self._kept**2)
        self._step = np.array(walk) * math.sqrt(spread_s)
        self._starts = [
            sensor.random(0, "bias").normal(0, np.array(start, float))
        ]  # of the blocks so far
        self._block: tuple[int, np.ndarray] = -1, np.zeros(0)

    def __getitem__(self, index: int) -> np.ndarray:
        if self._sensor.surroundings.is_ideal:
            return np.zeros(len(self._white))
        number, row = divmod(index, _BLOCK)
        if self._block[0] != number:
            for earlier in range(len(self._starts) - 1, number):
                self._errors(earlier)
            self._block = number, self._errors(number)
        return np.asarray(self._block[1][row])

    def _errors(self, number: int) -> np.ndarray:
        white, steps = self._sensor.random(number, "drift").normal(
            size=(2, _BLOCK, len(self._step))
        )
        biases = np.vstack([self._starts[number], self._step * steps])
        for shift in 2 ** np.arange(_BLOCK.bit_length()):  # a running sum that fades
            biases[shift:] += self._kept**shift * biases[:-shift]
        self._starts[number + 1 : number + 2] = [biases[-1].copy()]
        return np.asarray(biases[:-1] + self._white * white)
