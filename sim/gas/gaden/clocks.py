"""Works out the times of logs from the simulator's settings, because no log holds its time."""

import math
from dataclasses import dataclass

import numpy as np

from ...base.errors import InputError, warn
from ...base.kernels import kernel
from ...formats.documents import DocumentNode
from .documents import flattened, launch_parameters, read_settings, substituted
from .folders import Run

_MAX_STEPS = 200_000_000
_DEFAULT_STEP_S, _DEFAULT_SAVE_S, _OLD_DEFAULT_SAVE_S = 0.1, 0.5, 1.0
_TIMING_KEYS = ("time_step", "results_time_step", "restuls_time_step", "results_min_time")


@dataclass(frozen=True)
class Clock:
    """The times of a source's logs, with the interval as it was set and where that came from."""

    times_s: np.ndarray
    interval_s: float
    source: str  # a file's name, "given" or "assumed"


def clock_of(run: Run, generation: str, iterations: np.ndarray, interval_s: float | None) -> Clock:
    """Returns the times of ascending iterations. `interval_s` overrides the run's settings."""
    is_text = generation.startswith("text")
    if interval_s:
        return Clock((iterations + is_text) * interval_s, interval_s, "given")
    no_settings = DocumentNode(run.results, 1, "", [])
    if generation.startswith("3"):
        settings = read_settings(run.settings) if run.settings else no_settings
        step_s = settings.number_at("deltaTime", _DEFAULT_STEP_S, low=1e-6)
        interval_s = settings.number_at("saveDeltaTime", _DEFAULT_SAVE_S)
        count = max(int(iterations[-1]) + 1, 1)
        times_s = drifting_saves(step_s, interval_s, count, math.inf)[1]
        if len(times_s) < count:
            raise InputError(
                f"{settings.path}: its steps never reach iteration {count - 1:,}. "
                "Check deltaTime and saveDeltaTime, or give the interval."
            )
        times_s = times_s[np.maximum(iterations, 0)]
    else:
        # Later simulators ignore the misspelt key, which many launch files have kept.
        key = "restuls_time_step" if generation == "text 2017" else "results_time_step"
        settings = _old_settings(run) or no_settings
        interval_s = settings.number_at(key, _OLD_DEFAULT_SAVE_S, low=1e-6)
        times_s = _old_times(settings, interval_s, iterations, is_text)
    if not settings.content:
        warn(
            f"{run.results}: no settings say when its logs were saved, so GADEN's default of one "
            f"every {interval_s:g} s is assumed. If that is wrong, give the interval."
        )
    return Clock(times_s, interval_s, settings.path.name if settings.content else "assumed")


@kernel
def drifting_saves(
    step_s: float, interval_s: float, max_count: int, end_s: float
) -> tuple[np.ndarray, np.ndarray]:
    """Returns the steps that version 3 saves and their times, as its float32 clock decides them."""
    steps, times_s = [0], [0.0]
    clock_s = saved_s = np.float32(0)
    for step in range(1, _MAX_STEPS):
        clock_s, before_s = clock_s + np.float32(step_s), clock_s
        if len(steps) >= max_count or clock_s > end_s or clock_s == before_s:
            break
        if clock_s > saved_s + np.float32(interval_s):
            saved_s = clock_s
            steps.append(step)
            times_s.append(float(clock_s))
    return np.array(steps), np.array(times_s)


def _old_times(
    settings: DocumentNode, interval_s: float, iterations: np.ndarray, is_text: bool
) -> np.ndarray:
    """Returns the times of logs from before version 3."""
    if is_text:
        return np.asarray((iterations + 1) * interval_s)
    step_s = settings.number_at("time_step", _DEFAULT_STEP_S, low=1e-6)
    first_s = settings.number_at("results_min_time", 0)
    if settings.path.suffix == ".yaml":  # ROS 2 waits for whole steps
        return first_s + iterations * max(math.ceil((interval_s - 0.01) / step_s), 1) * step_s
    # ROS 1 saves every step until its count has caught up with the time.
    return np.asarray(np.maximum(iterations * interval_s, first_s + iterations * step_s))


def _old_settings(run: Run) -> DocumentNode | None:
    """Returns the timing parameters of a run from before version 3, if they are unambiguous."""
    if not (scenario := run.scenario):
        return None
    simulation = scenario / "simulations" / f"{run.name}.yaml"
    variables = flattened(read_settings(simulation)) if simulation.is_file() else {}
    if (shared := scenario / "params" / "gaden_params.yaml").is_file():
        found = {shared: substituted(flattened(read_settings(shared)), variables)}
    elif variables:
        found = {simulation: variables}
    else:
        found = {path: launch_parameters(path) for path in sorted(scenario.glob("launch/*.launch"))}
    choices: dict[object, DocumentNode] = {}
    for path, parameters in found.items():
        timing = [parameters[key] for key in _TIMING_KEYS if key in parameters]
        if timing and not any("$(" in node.text for node in timing):
            values = tuple((node.name, node.text) for node in timing)
            choices.setdefault(values, DocumentNode(path, 1, "", timing))
    return choices.popitem()[1] if len(choices) == 1 else None
