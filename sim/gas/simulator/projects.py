"""Simulates a leak, and writes the result as a GADEN 3 project."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from ...base.files import StrPath, whole_folder, write_whole
from ..concentration.gases import GASES
from ..concentration.grid import Grid
from ..gaden.log_files import write_log
from ..gaden.text_grids import OCCUPANCY, occupancy_text
from ..gaden.wind_files import wind_file, write_wind
from .filaments import simulate
from .leaks import LeakSettings
from .sites import Site

_CONFIGURATIONS = "environment_configurations"
CONFIGURATION = f"{_CONFIGURATIONS}/config1"


@dataclass(frozen=True)
class LeakResult:
    """The outcome of `simulate_leak`. Released gas is either present or has left.

    Attributes:
        logs: The number of logs written.
        released_mol: The gas that the source released.
        present_mol: The gas within the site at the last log.
        left_mol: The gas that left through outlets and open sides.
    """

    logs: int
    released_mol: float
    present_mol: float
    left_mol: float


def simulate_leak(
    leak: LeakSettings, folder: StrPath, progress: Callable[[int, int], None] | None = None
) -> LeakResult:
    """Simulates a leak with the filament model, and writes it as a GADEN 3 project.

    Args:
        leak: The source, the wind and the site.
        folder: A new or empty folder. Files appear in it only once the simulation has succeeded.
        progress: Called after each log, with the number of logs written and their total.

    Returns:
        The number of logs, and the amounts of gas released, present and gone.

    Raises:
        InputError: The folder is not empty, a file of walls or wind is unusable, or the source
            lies outside the site or in a wall.
        OutputError: The project could not be written.
    """
    with whole_folder(Path(folder)) as draft:
        site, simulation = Site.of(leak), draft / CONFIGURATION / "simulations" / "sim1"
        _write_site(site, leak, draft)
        _write_yaml(simulation / "sim.yaml", _simulation_table(leak, site))
        for saved in simulate(leak, site):
            path = simulation / "result" / f"iteration_{saved.number}"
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


def _write_site(site: Site, leak: LeakSettings, project: Path) -> None:
    for index in range(max(len(site.winds), 1)):
        write_wind(wind_file(project / CONFIGURATION / "wind", index), site.wind_m_s(index))
    walls, outlets, names = dict[str, bytes](), dict[str, bytes](), set[str]()
    for models, paths in ((walls, site.walls), (outlets, site.outlets)):
        for path in paths:
            name = f"{path.stem}_{len(names)}" if path.stem.casefold() in names else path.stem
            names.add(name.casefold())
            models[name] = path.read_bytes()
    write_environment(project, site.grid, site.states, walls, outlets, leak.source_m)


def _simulation_table(leak: LeakSettings, site: Site) -> dict[str, Any]:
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
        "windLooping": {"loop": leak.wind_loop, "from": 0, "to": max(len(site.winds) - 1, 0)},
    }


def _write_yaml(path: Path, table: dict[str, Any]) -> None:
    write_whole(path, yaml.safe_dump(table, sort_keys=False, allow_unicode=True))
