"""When a scanner's pulses leave it, and where its mirror sends them."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from .models import ScannerModel


class Pulses(NamedTuple):
    """Pulses in the order of firing."""

    times_s: np.ndarray  # float64, from the start of the run
    directions: np.ndarray  # (N, 3) float32 in the scanner's frame
    goes_right: np.ndarray  # whether the beam is moving from left to right, or upwards on a tripod
    ends_line: np.ndarray

    def take(self, chosen: np.ndarray) -> "Pulses":
        return Pulses(*(values[chosen] for values in self))


def pulses_between(model: ScannerModel, start_s: float, end_s: float) -> Pulses:
    """Returns the pulses from one time up to, but without, another."""
    first, end = (math.ceil(time_s * model.pulse_rate_hz - 1e-6) for time_s in (start_s, end_s))
    numbers = np.arange(first, end + 1)  # the pulse after the last tells whether a line ends
    progress = (numbers + 0.5) * (model.lines_per_cycle * model.scan_rate_hz / model.pulse_rate_hz)
    line = np.floor(progress)
    ends_line, line, progress = np.diff(line) > 0, line[:-1], progress[:-1]
    goes_right = line % model.lines_per_cycle == 0
    times_s, half = numbers[:-1] / model.pulse_rate_hz, math.radians(model.field_of_view_deg) / 2

    if model.pattern == "conical":
        turn = (np.pi * (progress % 2)).astype(np.float32)
        radius, down = math.sin(half), np.full(len(turn), -math.cos(half))
        axes = radius * np.sin(turn), radius * np.cos(turn), down
    else:
        angle = (np.where(goes_right, half, -half) * (2 * (progress - line) - 1)).astype(np.float32)
        sine, cosine = np.sin(angle), np.cos(angle)
        if model.pattern == "tripod":
            heading = -np.radians(model.head_turn_deg_s * times_s)
            axes = cosine * np.cos(heading), cosine * np.sin(heading), sine
        else:
            axes = np.zeros(len(angle)), -sine, -cosine
    return Pulses(times_s, np.stack(axes, axis=1, dtype=np.float32), goes_right, ends_line)


def typical_directions(model: ScannerModel, count: int = 4096) -> np.ndarray:
    """Returns directions that are spread evenly in time over one cycle of the mirror."""
    cycle = dataclasses.replace(model, pulse_rate_hz=count, scan_rate_hz=1, head_turn_deg_s=0)
    return pulses_between(cycle, 0, 1).directions
