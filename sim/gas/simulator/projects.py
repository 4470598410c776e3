"""Simulates a leak, and writes the result as a GADEN 3 project."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from ...base.errors import warn
from ...base.files import StrPath, free_bytes, whole_folder, write_whole
from ...base.steps import checkpoint
from ...mesh.stl import binary_stl, read_stl
from ..concentration.gases import GASES
from ..concentration.grid import Grid
from ..gaden.clocks import drifting_saves
from ..gaden.log_files import write_log
from ..gaden.text_grids import OCCUPANCY, occupancy_text
from ..gaden.wind_files import wind_file, write_wind
from ..plumes import COLORS
from .estimates import check_estimates
from .filaments import simulate
from .leaks import MAX_STEPS, LeakSettings
from .sites import Site

_CONFIGURATIONS = "environment_configurations"
CONFIGURATION = f"{_CONFIGURATIONS}/config1"
_SIMULATION = "sim1"
_SIMULATION_FOLDER = f"{CONFIGURATION}/simulations/{_SIMULATION}"


@dataclass(frozen=True)
class LeakResult:
    """The outcome of `simulate_leak`. Released gas is either present or has left.

    Attributes:
        logs: The number of logs written.
        released_mol: The gas that the source released up to the last log.
        present_mol: The gas within the site at the last log.
        left_mol: The gas that left through outlets and open sides.
    """

    logs: int
    released_mol: float
    present_mol: float
    left_mol: float


def simulate_leak(
    leak: LeakSettings,
    folder: StrPath,
    progress: Callable[[int, int], None] | None = None,
    *,
    step_progress: Callable[[int, int], None] | None = None,
) -> LeakResult:
    """Simulates a leak with the filament model, and writes it as a GADEN 3 project.

    Args:
        leak: The source, the wind and the site.
        folder: A new or empty folder. Files appear in it only once the simulation has succeeded.
        progress: Called after each log, with the number of logs written and their total.
        step_progress: Called for each time step, with the number of steps done and their total.

    Returns:
        The number of logs, and the amounts of gas released, present and gone.

    Raises:
        InputError: The folder is not empty, a file of walls or wind is unusable, the source lies
            outside the site or in a wall, or the run would not fit in memory or on the disk.
        OutputError: The project could not be written.
    """
    if leak.step_s > leak.duration_s:
        warn(f"step_s: is longer than duration_s, so a step of {leak.duration_s:g} s is used.")
        leak = replace(leak, step_s=leak.duration_s)
    # The steps that GADEN 3 would save, so that its times apply.
    saves, times_s = drifting_saves(leak.step_s, leak.save_interval_s, MAX_STEPS, leak.duration_s)
    with whole_folder(Path(folder)) as draft:
        site = Site.of(leak)
        check_estimates(leak, site, saves, times_s, free_bytes(draft))
        _write_site(site, leak, draft)
        write_simulation(draft, leak, max(len(site.winds), 1), len(saves))
        for saved in simulate(leak, site, saves, step_progress or checkpoint):
            path = draft / _SIMULATION_FOLDER / "result" / f"iteration_{saved.number}"
            write_log(path, saved.frame, leak.source_size_m)
            if progress:
                progress(saved.number + 1, saved.count)
    assert saved.frame.filaments is not None
    counts = (saved.released, len(saved.frame.filaments), saved.left)
    return LeakResult(saved.count, *(count * saved.frame.filament_mol for count in counts))


def write_environment(
    project: Path,
    grid: Grid,
    states: np.ndarray,
    walls: Mapping[str, bytes],
    outlets: Mapping[str, bytes],
    empty_m: Sequence[float],
) -> None:
    """Writes a project without a simulation: its occupancy grid, and its STL files by name."""
    versions = {"versionMajor": 3, "versionMinor": 0}
    _write_yaml(project / "gaden.gproj", {**versions, "configurationsDirectory": _CONFIGURATIONS})
    write_whole(project / CONFIGURATION / OCCUPANCY, occupancy_text(grid, states))
    table: dict[str, Any] = {}
    for key, models in (("models", walls), ("outlets_models", outlets)):
        table[key] = [f"../../cad_models/{name}.stl" for name in models]
        for name, data in models.items():
            write_whole(project / "cad_models" / f"{name}.stl", data)
    table |= {"empty_point": list(empty_m), "cell_size": grid.cell_m}
    _write_yaml(project / CONFIGURATION / "config.yaml", table)


def write_simulation(project: Path, leak: LeakSettings, winds: int = 1, logs: int = 1) -> None:
    """Writes a simulation's settings, and the scene file through which GADEN's player finds it."""
    _write_yaml(project / _SIMULATION_FOLDER / "sim.yaml", _simulation_table(leak, winds))
    scene = {
        "playback_initial_iteration": 0,
        "playback_loop": {"loop": False, "from": 0, "to": logs - 1},
        "simulations": [{"sim": _SIMULATION, "gas_color": list(COLORS[0])}],
    }
    _write_yaml(project / CONFIGURATION / "scenes" / "scene1.yaml", scene)


def _write_site(site: Site, leak: LeakSettings, project: Path) -> None:
    for index in range(max(len(site.winds), 1)):
        checkpoint(index, len(site.winds))
        write_wind(wind_file(project / CONFIGURATION / "wind", index), site.wind_m_s(index))
    walls, outlets, names = dict[str, bytes](), dict[str, bytes](), set[str]()
    for models, paths in ((walls, site.walls), (outlets, site.outlets)):
        for path in paths:
            name = f"{path.stem}_{len(names)}" if path.stem.casefold() in names else path.stem
            names.add(name.casefold())
            # GADEN reads only a file's first solid, and takes any header with "solid" for text.
            models[name] = binary_stl(read_stl(path))
    write_environment(project, site.grid, site.states, walls, outlets, leak.source_m)


def _simulation_table(leak: LeakSettings, winds: int) -> dict[str, Any]:
    """Returns the contents of sim.yaml, with GADEN's keys and in its units."""
    gas = GASES.index(leak.gas)
    source = {"sourceType": "point", "position": list(leak.source_m), "gasType": gas}
    if any(leak.source_size_m):
        source |= {"sourceType": "box", "size": list(leak.source_size_m)}
    return {
        "source": source,
        "deltaTime": leak.step_s,
        "windIterationDeltaTime": leak.wind_interval_s,
        "temperature": leak.temperature_k,
        "pressure": leak.pressure_atm,
        "filamentPPMcenter": leak.peak_ppm,
        "filamentInitialSigma": 100 * leak.sigma_m,
        "filamentGrowthGamma": 1e4 * leak.growth_m2_s,
        "filamentNoise_std": math.sqrt(2 * leak.diffusivity_m2_s / leak.step_s) / 10,
        "numFilaments_sec": leak.filaments_per_s,
        "expectedNumIterations": math.ceil(leak.duration_s / leak.step_s),
        "saveResults": True,
        "saveDeltaTime": leak.save_interval_s,
        "preCalculateConcentrations": False,
        "windLooping": {"loop": leak.wind_loop, "from": 0, "to": winds - 1},
    }


def _write_yaml(path: Path, table: dict[str, Any]) -> None:
    write_whole(path, yaml.safe_dump(table, sort_keys=False, allow_unicode=True))
