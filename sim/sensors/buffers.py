"""Holds samples for a program that steps the simulation."""

import math
from collections import deque
from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np

from ..base.errors import InputError
from ..samples.types import Frame, Sample, Sweep


class Buffer(Mapping[str, np.ndarray]):
    """The sample that `Sensor.latest` returns, as a mapping from names to H×W×C arrays.

    A sweep's points form one row of pixels. The arrays are views of the sample's, and Sensorscape
    never writes to them again. An empty buffer means that nothing new was due.

    Args:
        sample: The sample, or None for an empty buffer.
        index: The sample's number.
        end_s: When the collection of the sample ended.

    Attributes:
        index: The sample's number, or -1 if the buffer is empty.
        time_s: When the sample started, or NaN.
        end_s: When its collection ended, or NaN.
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
        """Whether the buffer holds a sample."""
        return self._sample is not None

    @property
    def sample(self) -> Sample:
        """The sample itself, with its arrays in their usual shapes.

        Raises:
            InputError: The buffer is empty.
        """
        if self._sample is None:
            raise InputError("This buffer is empty, as nothing new was due. Test has_data first.")
        return self._sample

    @cached_property
    def data(self) -> np.ndarray:
        """The main array: a camera's first pass, a lidar's points, or a row of readings.

        The readings leave out the columns that start with `true_`.

        Raises:
            InputError: The buffer is empty.
        """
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
    """Holds one sensor's samples from when they are collected until they are taken."""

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
