"""Reads and writes grids of numbers as text: the occupancy, and old wind files."""

import math
import re
from pathlib import Path

import numpy as np

from ...base.errors import InputError
from ...base.files import read_text
from ...formats.number_tables import parse_numbers
from ..concentration.grid import FREE, OBSTACLE, OUTLET, Grid

OCCUPANCY = "OccupancyGrid3D.csv"
MAX_TEXT_BYTES = 512 << 20

_LABELS = ("#env_min(m)", "#env_max(m)", "#num_cells", "#cell_size(m)")


def read_occupancy(path: Path) -> tuple[Grid, np.ndarray]:
    """Returns the grid, and `FREE`, `OBSTACLE` or `OUTLET` for each cell."""
    *header, body = re.split(r"\n\s*", read_text(path, MAX_TEXT_BYTES).lstrip(), maxsplit=4)
    header += [""] * (4 - len(header))
    try:
        labels = (label.strip("#(m)") for label in _LABELS)
        low_m, high_m, cells, (cell_m,) = map(labelled_numbers, header, labels, (3, 3, 3, 1))
        grid = Grid(low_m, high_m, tuple(map(int, cells)), cell_m)
        states = cells_in(body, grid)
        if not np.isin(states, (FREE, OBSTACLE, OUTLET)).all():
            raise ValueError("it has a cell that is not 0, 1 or 2")
    except ValueError as error:
        raise InputError(
            f"{path}: is no usable occupancy grid, as {error}. Restore GADEN's own file, or run "
            "its preprocessing again."
        ) from None
    return grid, states.astype(np.uint8)


def occupancy_text(grid: Grid, states: np.ndarray) -> bytes:
    """Returns the contents of an occupancy file."""
    values = (grid.low_m, grid.high_m, grid.cells, (grid.cell_m,))
    header = "".join(
        f"{label} {' '.join(f'{number:.9g}' for number in numbers)}\n"
        for label, numbers in zip(_LABELS, values, strict=True)
    )
    letters = np.full((len(states), grid.cells[0], 2 * grid.cells[1]), ord(" "), np.uint8)
    letters[..., ::2], letters[..., -1] = states.transpose(0, 2, 1) + ord("0"), ord("\n")
    return header.encode() + b"".join(layer.tobytes() + b";\n" for layer in letters)


def cells_in(text: str, grid: Grid) -> np.ndarray:
    """Returns the (nz, ny, nx) values of a text with a line for each x and ";" after each layer."""
    numbers = parse_numbers(text.replace(";", " "))
    if len(numbers) != grid.size:
        raise ValueError(f"it has {len(numbers):,} values for {grid.size:,} cells")
    nx, ny, nz = grid.cells
    return np.ascontiguousarray(numbers.reshape(nz, nx, ny).transpose(0, 2, 1))


def labelled_numbers(line: str, label: str, count: int = 3) -> tuple[float, ...]:
    """Returns the `count` numbers of a header line that starts with `label`."""
    first_word, *words = line.split() or [""]
    numbers = tuple(parse_numbers(" ".join(words)).tolist())
    if label not in first_word.lower() or len(numbers) != count or not math.isfinite(sum(numbers)):
        raise ValueError(f"its header has {line[:40]!r} where {label} is expected")
    return numbers
