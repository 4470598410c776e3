"""Samples concentration and wind at the points of a CSV file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..base.errors import InputError, warn
from ..formats.number_tables import read_columns
from .logs import GasLog

_COLUMNS = ("iteration", "x", "y", "z")


def probe_table(logs: Sequence[GasLog], points: Path) -> str:
    """Returns CSV text with the summed concentration of all sources, and the first one's wind."""
    rows = read_columns(points, [(title,) for title in _COLUMNS])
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
    return ",".join(_COLUMNS) + ",ppm,wind_u,wind_v,wind_w\n" + "".join(lines)
