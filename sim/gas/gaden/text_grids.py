"""Reads and writes grids of numbers as text: the occupancy, and old wind files."""

import math
import re
from pathlib import Path

import numpy as np

from ...base.errors import InputError
from ...base.files import read_text
from ..concentration.grid import FREE, OBSTACLE, OUTLET, Grid

OCCUPANCY = "OccupancyGrid3D.csv"
MAX_TEXT_BYTES = 512 << 20

_LABELS = ("#env_min(m)", "#env_max(m)", "#num_cells", "#cell_size(m)")
_CHARACTERS_AT_ONCE = 1 << 22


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
    numbers = numbers_in(text.replace(";", " "))
    if len(numbers) != grid.size:
        raise ValueError(f"it has {len(numbers):,} values for {grid.size:,} cells")
    nx, ny, nz = grid.cells
    return np.ascontiguousarray(numbers.reshape(nz, nx, ny).transpose(0, 2, 1))


def labelled_numbers(line: str, label: str, count: int = 3) -> tuple[float, ...]:
    """Returns the `count` numbers of a header line that starts with `label`."""
    first_word, *words = line.split() or [""]
    numbers = tuple(numbers_in(" ".join(words)).tolist())
    if label not in first_word.lower() or len(numbers) != count or not math.isfinite(sum(numbers)):
        raise ValueError(f"its header has {line[:40]!r} where {label} is expected")
    return numbers


def numbers_in(text: str) -> np.ndarray:
    """Returns a text's numbers. It works in chunks, since a list of all words would be huge."""
    parts, start = [np.zeros(0)], 0
    while start < len(text):
        stop = text.find("\n", start + _CHARACTERS_AT_ONCE) + 1 or len(text)
        try:
            parts.append(np.array(text[start:stop].split(), float))
        except ValueError as error:
            raise ValueError(f"it has{str(error).partition(':')[2][:40]} for a number") from None
        start = stop
    return np.concatenate(parts)
