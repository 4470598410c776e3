"""Exports gas logs as a folder of grids, one for each source and iteration."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from ..base.errors import InputError
from ..base.files import whole_folder, write_whole
from .logs import GasLog

FORMAT, FORMAT_VERSION = "sensorscape-gas-grids", 1

Writer = Callable[[Path, GasLog, int, float | None], None]


def write_npy(path: Path, log: GasLog, iteration: int, voxel_m: float | None) -> None:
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
            stem, times_s = (
                log.gas if len(logs) == 1 else f"{log.gas}{number}",
                log.times_s[is_chosen],
            )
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
                    "times_s": times_s.round(6).tolist(),
                }
            )
        index = {"format": FORMAT, "format_version": FORMAT_VERSION, "sources": sources}
        write_whole(draft / "grids.json", json.dumps(index, indent=2) + "\n")
    return total
