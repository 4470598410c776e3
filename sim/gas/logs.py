"""The logs of one source. Files are read when they are asked for, and only the last is kept."""

from functools import cached_property
from pathlib import Path

import numpy as np

from ..base.errors import InputError, warn
from ..base.files import StrPath
from .concentration.fields import CellField, FilamentField, GasField
from .concentration.frames import GasFrame
from .concentration.walls import Walls
from .gaden.clocks import Clock, clock_of
from .gaden.folders import Run, runs_to_play
from .gaden.log_files import read_log
from .gaden.text_grids import OCCUPANCY, read_occupancy
from .gaden.wind_files import read_wind, wind_file


class GasLog:
    """`interval_s` is the time from file to file, in place of what GADEN's settings say."""

    def __init__(self, run: Run, interval_s: float | None = None) -> None:
        self.run = run
        self._interval_s = interval_s
        self._prefix, numbers = run.log_names()
        self.iterations = np.array(numbers)
        self.first = read_log(self.path(numbers[0]))
        self.grid, self.gas = self.first.grid, self.first.gas
        self._field: tuple[int, GasField] | None = None
        self._wind: tuple[int, np.ndarray] | None = None
        self._warn_of_gaps()

    def path(self, iteration: int) -> Path:
        return self.run.results / f"{self._prefix}{iteration}"

    @property
    def times_s(self) -> np.ndarray:
        """Of the `iterations`."""
        return self.clock.times_s[:-1]

    @cached_property
    def clock(self) -> Clock:
        """With one more time, at which the last file ends."""
        numbers = np.append(self.iterations, self.iterations[-1] + 1)
        return clock_of(self.run, self.first.generation, numbers, self._interval_s)

    @cached_property
    def walls(self) -> Walls:
        states, path = None, self.run.occupancy
        if path:
            grid, states = read_occupancy(path)
            if not grid.matches(self.grid):
                raise InputError(
                    f"{path}: has {grid}, but the logs have {self.grid}. Restore the file that "
                    "they were simulated with, or move it away to play them without walls."
                )
        else:
            warn(
                f"{self.run.results}: no {OCCUPANCY} lies in it or above it, so gas is not "
                "stopped by walls. Restore that file."
            )
        return Walls.of(self.grid, states, is_old_rule=not self.first.generation.startswith("3"))

    @property
    def has_wind(self) -> bool:
        """Still air counts. It is false where the wind's folder is missing."""
        return self.first.wind_index in (None, -1) or self.run.wind is not None

    def iteration_at(self, time_s: float) -> int | None:
        """The last that was saved by then, or None before the first."""
        count = np.searchsorted(self.times_s, time_s + 1e-5 * (1 + abs(time_s) / 10), "right")
        return int(self.iterations[count - 1]) if count else None

    def field(self, iteration: int) -> GasField:
        if self._field is None or self._field[0] != iteration:
            frame = self._frame(iteration)
            kind = CellField if frame.filaments is None else FilamentField
            self._field = iteration, kind(frame, self.walls)
        return self._field[1]

    def ppm(self, points_m: np.ndarray, iteration: int) -> np.ndarray:
        return self.field(iteration).ppm(np.reshape(points_m, (-1, 3)))

    def wind_m_s(self, points_m: np.ndarray, iteration: int) -> np.ndarray:
        """That of each point's cell, and 0 outside the grid."""
        return self.grid.look_up(self.wind_cells_m_s(iteration), np.reshape(points_m, (-1, 3)))

    def wind_cells_m_s(self, iteration: int) -> np.ndarray:
        frame = self.field(iteration).frame
        index = frame.wind_index
        if index is None:
            return self._wind_of_text(iteration) if frame.wind_m_s is None else frame.wind_m_s
        if index == -1:
            return np.zeros((*self.grid.shape, 3), np.float32)
        if self._wind is None or self._wind[0] != index:
            path = wind_file(self.run.wind or self.run.results / "wind", index)
            if not path.is_file():
                raise InputError(
                    f"{path}: is missing, though {self.path(iteration).name} has that wind. "
                    "Restore the wind folder that the logs were simulated with."
                )
            self._wind = index, read_wind(path, self.grid)
        return self._wind[1]

    def _frame(self, iteration: int) -> GasFrame:
        path = self.path(iteration)
        if iteration not in self.iterations:
            raise InputError(
                f"{path}: does not exist. The logs go from {self.iterations[0]} to "
                f"{self.iterations[-1]}. Choose one that is there."
            )
        frame = read_log(path)
        if not frame.grid.matches(self.grid) or frame.gas != self.gas:
            raise InputError(
                f"{path}: has {frame.gas} in {frame.grid}, but the first log has {self.gas} in "
                f"{self.grid}. It may be left from an earlier run. Remove it."
            )
        return frame

    def _wind_of_text(self, iteration: int) -> np.ndarray:
        """Text logs of filaments leave the wind out once it has stopped changing."""
        if self._wind is None or self._wind[0] > iteration:
            self._wind = self.iterations[0] - 1, np.zeros((*self.grid.shape, 3), np.float32)
        known, wind_m_s = self._wind
        between = self.iterations[(self.iterations > known) & (self.iterations < iteration)]
        winds = (self._frame(number).wind_m_s for number in between[::-1])
        self._wind = iteration, next((wind for wind in winds if wind is not None), wind_m_s)
        return self._wind[1]

    def _warn_of_gaps(self) -> None:
        if len(gaps := np.flatnonzero(np.diff(self.iterations) > 1)):
            missing = np.ptp(self.iterations) + 1 - len(self.iterations)
            warn(
                f"{self.path(self.iterations[gaps[0]] + 1)}: is missing, the first of {missing:,} "
                "in gaps of the numbering. The log before a gap is held through it."
            )


def open_gas_logs(place: StrPath, interval_s: float | None = None) -> list[GasLog]:
    """The sources that play together in a project, a scene file, a simulation or its results."""
    return [GasLog(run, interval_s) for run in runs_to_play(Path(place))]
