"""Reads the text logs of 2017 to 2021. Damage raises a `ValueError`."""

from typing import Any

import numpy as np

from ...formats.number_tables import parse_numbers
from ..concentration.frames import GasFrame
from ..concentration.gases import air_mol_cm3, gas_of_label
from ..concentration.grid import Grid
from .text_grids import labelled_numbers

_LABELS = ("env_min", "env_max", "numcells", "cellsizes", "gassourcelocation")
_THOUSANDTHS = 1e-3


def parse_text(payload: bytes, was_compressed: bool) -> GasFrame:
    text = payload.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    if text.count("\n") < 7 or not text.endswith("\n"):
        raise ValueError("it is truncated")
    *lines, gas, titles, body = text.split("\n", 7)
    low_m, high_m, cells, sizes_m, source_m = map(labelled_numbers, lines, _LABELS)
    grid = Grid(low_m, high_m, tuple(map(int, cells)), sizes_m[0])
    header: dict[str, Any] = {
        "generation": "text 2019" if was_compressed else "text 2017",
        "grid": grid,
        "gas": gas_of_label(gas.partition(" ")[2]),
        "source_m": source_m,
    }
    if body.startswith("Filaments"):
        return _filaments(body.removeprefix("Filaments").lstrip(), header)

    scale = _THOUSANDTHS if "10^" in titles else 1.0
    rows = _rows(body, 7)
    if scale == 1 and len(rows) != grid.size:
        raise ValueError(f"it is truncated, with {len(rows):,} of {grid.size:,} cells")
    values = _in_cells(rows, grid) * np.float32(scale)
    air = air_mol_cm3()
    per_unit = 1e6 / (air * (100 * grid.cell_m) ** 3) if "moles" in titles else 1.0
    cells_ppm = values[..., 0] * np.float32(per_unit)
    return GasFrame(air_mol_cm3=air, cells_ppm=cells_ppm, wind_m_s=values[..., 1:], **header)


def _filaments(body: str, header: dict[str, Any]) -> GasFrame:
    amounts, _, body = body.partition("\n")
    ((filament_mol, air),) = _rows(amounts, 2, at_least=1)[:1]
    wind_m_s = None
    if body.startswith("Wind"):
        block, end, body = body.removeprefix("Wind").partition("EndWind")
        if not end:
            raise ValueError("it is truncated within its wind")
        wind_m_s = _in_cells(_rows(block, 6), header["grid"]) * np.float32(_THOUSANDTHS)
    filaments = _rows(body, 5)[:, 1:] * _THOUSANDTHS * (1, 1, 1, 0.01)
    return GasFrame(
        filament_mol=filament_mol, air_mol_cm3=air, filaments=filaments, wind_m_s=wind_m_s, **header
    )


def _rows(text: str, width: int, at_least: int = 0) -> np.ndarray:
    numbers = parse_numbers(text)
    if len(numbers) % width or len(numbers) < width * at_least:
        raise ValueError(f"it is truncated, or has a row without {width} numbers")
    return numbers.reshape(-1, width)


def _in_cells(rows: np.ndarray, grid: Grid) -> np.ndarray:
    """Returns rows of i, j, k and values as an array over the grid. Missing cells are 0."""
    if not ((rows[:, :3] >= 0) & (rows[:, :3] < grid.cells)).all():
        raise ValueError("it has a row for a cell outside its grid")
    values = np.zeros((*grid.shape, rows.shape[1] - 3), np.float32)
    i, j, k = rows[:, :3].astype(int).T
    values[k, j, i] = rows[:, 3:]
    return values
