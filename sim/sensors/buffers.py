"""Samples on their way to a program that steps the simulation."""

import math
from collections import deque
from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np

from ..base.errors import InputError
from ..samples.types import Frame, Sample, Sweep


class Buffer(Mapping[str, np.ndarray]):
    """A sample's arrays as H×W×C views. A sweep's points are one row of pixels.

    Nothing is copied, and nothing writes to them again.
    """

    def __init__(
        self, sample: Sample | None = None, index: int = -1, end_s: float = math.nan
    ) -> None:
        self._sample = sample
        self.index = index
        self.time_s = math.nan if sample is None else sample.time_s
        self.end_s = end_s

    @property
    def has_data(self) -> bool:
        return self._sample is not None

    @property
    def sample(self) -> Sample:
        if self._sample is None:
            raise InputError("This buffer is empty, as nothing new was due. Test has_data first.")
        return self._sample

    @cached_property
    def data(self) -> np.ndarray:
        """A camera's first pass, a lidar's points, or the readings without their truth in 1-D."""
        sample = self.sample
        if isinstance(sample, Sweep | Frame):
            return self["xyz" if isinstance(sample, Sweep) else sample.main_array]
        return np.array([sample[name] for name in self if not name.startswith("true_")])

    def __getitem__(self, name: str) -> np.ndarray:
        sample = self.sample
        array = sample[name]
        if isinstance(sample, Sweep) and name in sample.columns:
            array = array[None]
        elif name not in sample.measured or name.startswith("box_"):
            return array
        return array[..., None] if array.ndim == 2 else np.atleast_1d(array)

    def __iter__(self) -> Iterator[str]:
        return iter(() if self._sample is None else self._sample.measured)

    def __len__(self) -> int:
        return sum(1 for _ in self)


class Outbox:
    """One sensor's samples between being collected and being taken."""

    def __init__(self) -> None:
        self.next_index = 0
        self.wanted = math.inf
        self._waiting: deque[tuple[float, Buffer]] = deque()
        self._due = Buffer()

    def put(self, due_s: float, buffer: Buffer) -> None:
        self._waiting.append((due_s, buffer))

    def release(self, now_s: float) -> None:
        while self._waiting and self._waiting[0][0] <= now_s:
            _, self._due = self._waiting.popleft()

    def take(self) -> Buffer:
        taken, self._due = self._due, Buffer()
        return taken
