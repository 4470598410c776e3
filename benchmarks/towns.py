"""The processor time of a sweep among separate and moving objects, against one joined mesh."""

import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from artist_scenes import Town, save_town
from measuring import Figures, in_new_process

import sensorscape
from sensorscape.sim.simulation.simulation import Simulation

_ROUNDS, _SWEEPS_PER_ROUND = 9, 5
_MOVERS = {"nothing moves": (0, 0), "one car": (1, 0), "50 cars and 20 walkers": (50, 20)}
_left_open = ExitStack()  # a process keeps its simulation until it ends


def measure(seed: int, houses: int) -> Figures:
    figures = {}
    with tempfile.TemporaryDirectory() as scratch:
        reference, path = Path(scratch, "joined.blend"), Path(scratch, "town.blend")
        in_new_process(save_town, reference, Town(houses, "joined"))
        with _process() as joined:
            for layout in ("separate", "linked"):
                for name, movers in _MOVERS.items():
                    in_new_process(save_town, path, Town(houses, layout, *movers))
                    joined_s, ratio = compare(joined, reference, path)
                    figures["A sweep in the joined town, in ms"] = 1e3 * joined_s
                    figures[f"  over that: {layout}, {name}"] = ratio
    return figures


def compare(joined: Executor, reference: Path, path: Path) -> tuple[float, float]:
    """Returns the reference's time and the ratio. The two alternate, each in its own process."""
    with _process() as other:
        jobs = (joined, reference), (other, path)
        times_s = np.array(
            [
                [process.submit(_sweep_time_s, file, number).result() for process, file in jobs]
                for number in range(1 + _ROUNDS)
            ]
        )[1:]
    return float(np.median(times_s[:, 0])), float(np.median(times_s[:, 1] / times_s[:, 0]))


@contextmanager
def _process() -> Iterator[Executor]:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        yield process
        process.submit(_close).result()


def _sweep_time_s(path: Path, round_number: int) -> float:
    lidar, started_s = _simulation(path)["rig/top"], time.process_time()
    for index in range(_SWEEPS_PER_ROUND):
        lidar.sample(round_number * _SWEEPS_PER_ROUND + index)
    return (time.process_time() - started_s) / _SWEEPS_PER_ROUND


@cache
def _simulation(path: Path) -> Simulation:
    return _left_open.enter_context(sensorscape.open_simulation(sensorscape.open_blend(path)))


def _close() -> None:
    _left_open.close()
