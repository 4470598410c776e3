"""Exports gas logs as a folder of grids, or as a table of their values at given points."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from ..base.errors import InputError, warn
from ..base.files import whole_folder, write_whole
from ..formats.number_tables import read_table
from .logs import GasLog

FORMAT, FORMAT_VERSION = "sensorscape-gas-grids", 1
_PROBE_COLUMNS = ("iteration", "x", "y", "z")

Writer = Callable[[Path, GasLog, int, float | None], None]


def write_npy(path: Path, log: GasLog, iteration: int, voxel_m: float | None) -> None:
    """Writes one log's concentrations as a .npy file, and its wind as another."""
    np.save(path, log.field(iteration).voxels_ppm(voxel_m))
    if log.has_wind:
        np.save(path.with_name(f"wind_{path.name}"), log.wind_cells_m_s(iteration))


def export_grids(
    logs: Sequence[GasLog],
    folder: Path,
    suffix: str,
    write: Writer,
    span: tuple[int, int | None],
    voxel_m: float | None,
    progress: Callable[[int, int], None],
) -> int:
    """Writes the iterations within `span` and an index, `grids.json`. Returns how many it wrote."""
    first, last = span[0], np.inf if span[1] is None else span[1]
    chosen = [(log.iterations >= first) & (log.iterations <= last) for log in logs]
    total, done, sources = int(sum(map(np.sum, chosen))), 0, []
    if not total:
        raise InputError(
            f"{logs[0].run.results}: has the logs {logs[0].iterations[0]} to "
            f"{logs[0].iterations[-1]}, and none of those asked for. Change --first or --last."
        )
    with whole_folder(folder) as draft:
        for number, (log, is_chosen) in enumerate(zip(logs, chosen, strict=True), 1):
            stem = log.gas if len(logs) == 1 else f"{log.gas}{number}"
            files = {f"{stem}_{n:06d}.{suffix}": n for n in log.iterations[is_chosen].tolist()}
            for name, iteration in files.items():
                write(draft / name, log, iteration, voxel_m)
                progress(done := done + 1, total)
            sources.append(
                {
                    "gas": log.gas,
                    "corner_m": log.grid.low_m,
                    "voxel_m": voxel_m or log.grid.cell_m,
                    "wind_cell_m": log.grid.cell_m,
                    "files": list(files),
                    "times_s": log.times_s[is_chosen].round(6).tolist(),
                }
            )
        index = {"format": FORMAT, "format_version": FORMAT_VERSION, "sources": sources}
        write_whole(draft / "grids.json", json.dumps(index, indent=2) + "\n")
    return total


def probe_table(logs: Sequence[GasLog], points: Path) -> str:
    """Returns CSV text with the summed concentration of all sources, and the first one's wind."""
    rows = read_table(points, [(title,) for title in _PROBE_COLUMNS]).values
    if len(fractional := rows[rows[:, 0] % 1 != 0, 0]):
        raise InputError(
            f"{points}: has the iteration {fractional[0]:g}. Give whole numbers, not times."
        )
    results = np.full((len(rows), 4), np.nan)
    if not logs[0].has_wind:
        warn(f"{logs[0].run.results}: its wind folder is missing, so the wind is given as nan.")
    order = np.argsort(rows[:, 0], kind="stable")
    iterations, starts = np.unique(rows[order, 0], return_index=True)
    for iteration, group in zip(map(int, iterations), np.split(order, starts[1:]), strict=False):
        results[group, 0] = sum(log.ppm(rows[group, 1:], iteration) for log in logs)
        if logs[0].has_wind:
            results[group, 1:] = logs[0].wind_m_s(rows[group, 1:], iteration)
    line = "{:.0f},{!r},{!r},{!r},{:.9g},{:.9g},{:.9g},{:.9g}\n"
    lines = (line.format(*row) for row in np.hstack([rows, results]).tolist())
    return ",".join(_PROBE_COLUMNS) + ",ppm,wind_u,wind_v,wind_w\n" + "".join(lines)
