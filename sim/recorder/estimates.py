"""Estimates what a recording will cost, and refuses one that cannot be made."""

import statistics
import tempfile
import time
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from ..base.errors import InputError, warn
from ..base.files import free_bytes
from ..base.progress import duration_text, stage
from ..geometry.poses import POSE_RATE_HZ
from ..recording import layout
from ..recording.reading_tables import table_line
from ..recording.trajectories import write_trajectory
from ..recording.writing import SampleWriter
from ..samples.types import Reading
from ..sensors.base import Sensor
from ..simulation.simulation import Simulation

MAX_SAMPLES = 100_000_000

# Below these, trial samples would slow a run down, and its progress soon tells the time left.
_LEAST_SAMPLES_TO_TRY, _LEAST_DURATION_TO_TRY_S = 1000, 600
_MOST_TRIALS, _ENOUGH_S = 5, 0.05  # the time of one quick sample is mostly noise
_LONG_S, _LARGE_BYTES = 3600, 10e9
_MARGIN = 2  # by which an estimate of the size may be too high


class Cost(NamedTuple):
    seconds: float  # in one process
    bytes: int

    def __str__(self) -> str:
        return f"about {duration_text(self.seconds)} in one process, and {size_text(self.bytes)}"


def size_text(count: float) -> str:
    return f"{count / 1e9:,.0f} GB" if count >= 1e10 else f"{count / 1e6:,.0f} MB"


def sample_counts(simulation: Simulation) -> dict[str, int]:
    """Returns the samples of each sensor. Raises `InputError` if there are none or too many."""
    if not simulation.sensors:
        raise InputError("There is no sensor to record. Add a rig with a sensor.")
    duration_s = simulation.scenario.duration_s
    counts = {path: sensor.count(duration_s) for path, sensor in simulation.sensors.items()}
    if (total := sum(counts.values())) > MAX_SAMPLES:
        most = max(counts, key=counts.__getitem__)
        raise InputError(
            f"duration_s = {duration_s:,.10g} makes {total:,} samples, and a recording holds at "
            f"most {MAX_SAMPLES:,}. Shorten it, or lower the rate_hz of '{most}'."
        )
    return counts


def check_cost(simulation: Simulation, folder: Path) -> None:
    """Refuses a new recording that is far too large for its disk, and warns of a costly one."""
    counts, duration_s = sample_counts(simulation), simulation.scenario.duration_s
    tried = [path for path, count in counts.items() if count >= _LEAST_SAMPLES_TO_TRY]
    with stage("Estimating the size of the recording"):
        costs = [sensor_cost(simulation[path], counts[path], [0]) for path in tried]
        if duration_s >= _LEAST_DURATION_TO_TRY_S:
            costs.append(trajectories_cost(simulation))
    cost = Cost(sum(cost.seconds for cost in costs), sum(cost.bytes for cost in costs))
    facts = f"duration_s = {duration_s:,.10g} makes {sum(counts.values()):,} samples, which take"
    if cost.bytes > (free := free_bytes(folder)):
        free += _bytes_in(folder)  # which overwriting frees
    if cost.bytes > free:
        problem = (
            f"{facts} {cost}. The disk of {folder} has only {size_text(free)} free. "
            "Shorten the duration, lower the sensors' rates or sizes, or choose a larger disk."
        )
        if cost.bytes > _MARGIN * free:
            raise InputError(problem)
        warn(problem)
    elif cost.seconds > _LONG_S or cost.bytes > _LARGE_BYTES:
        warn(f"{facts} {cost}. If that is too much, stop the run and shorten the duration.")


def warn_of_full_disk(folder: Path, variations: Sequence[str]) -> None:
    """Warns if a dataset's first finished recording shows that the others will not fit."""
    paths = [folder / name for name in variations]
    first = next((path for path in paths if (path / layout.CHECKSUMS).exists()), None)
    count = sum(not path.exists() for path in paths)
    if first and (size := count * _bytes_in(first)) > (free := free_bytes(folder)):
        warn(
            f"{folder}: its other {count:,} variations take about {size_text(size)}, and the disk "
            f"has only {size_text(free)} free. Lower variations.count, or choose a larger disk."
        )


def sensor_cost(sensor: Sensor, count: int, firsts: Iterable[int]) -> Cost:
    """Estimates the cost of `count` samples from those that follow the samples `firsts`."""
    trials = []
    for first in firsts:
        sensor.sample(first)  # untimed, as it loads what is around the sensor
        times_s: list[float] = []
        while len(times_s) < _MOST_TRIALS and sum(times_s) < _ENOUGH_S:
            started = time.perf_counter()
            sample = sensor.sample(min(first + 1 + len(times_s), count - 1))
            times_s.append(time.perf_counter() - started)
        trials.append(Cost(statistics.median(times_s), _stored_bytes(sensor, sample)))
    seconds, size = (count * sum(column) / len(trials) for column in zip(*trials, strict=True))
    return Cost(seconds, round(size))


def trajectories_cost(simulation: Simulation) -> Cost:
    """Estimates the cost of the rigs' trajectories from their first second."""
    seconds, size = 0.0, 0
    with tempfile.TemporaryDirectory(prefix="sensorscape-") as folder:
        for motion in simulation.rigs.values():
            write_trajectory(path := Path(folder, "trajectory"), motion, 1 / POSE_RATE_HZ)
            started = time.perf_counter()
            write_trajectory(path, motion, 1)
            seconds, size = seconds + time.perf_counter() - started, size + path.stat().st_size
    return Cost(seconds * (factor := simulation.scenario.duration_s), round(size * factor))


def _stored_bytes(sensor: Sensor, sample: Any) -> int:
    with tempfile.TemporaryDirectory(prefix="sensorscape-") as folder:
        with closing(SampleWriter(Path(folder))) as writer:
            writer.write(sensor.path, 0, sample)
        if isinstance(sample, Reading):
            return len(table_line(sample, with_titles=False))
        return _bytes_in(Path(folder))


def _bytes_in(folder: Path) -> int:
    total = 0
    for path in folder.rglob("*"):
        with suppress(OSError):  # another process is at work there
            total += path.stat().st_size if path.is_file() else 0
    return total
