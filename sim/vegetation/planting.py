"""The compiled rule that plants one tile.

The tile's cells are cut along every edge of a model's piece and of a map's cell. So each cell has
one probability and lies wholly inside one piece of each model, and no rounding can leave stripes.
"""

import math
from typing import NamedTuple

import numpy as np

from ..kernels import kernel
from .tiles import TILE_M, draw

# The columns of a planted row.
X, Y, HEADING, SIZE, MODEL, SLOT = range(6)
COLUMNS = 6


class Rules(NamedTuple):
    """Layers and models as arrays. Models are listed layer by layer."""

    probabilities: np.ndarray  # all the layers' maps, flat, each with row 0 in the south
    map_start: np.ndarray  # (layers,) into probabilities
    map_cells: np.ndarray  # (layers, 2) columns and rows
    map_corner_m: np.ndarray  # (layers, 2) in the south-west
    map_cell_m: np.ndarray  # (layers, 2)
    layer: np.ndarray  # (models,)
    pieces: np.ndarray  # (models,) along a tile's side
    share: np.ndarray  # (models,) of the layer, times the piece's area over the footprint's
    occludes: np.ndarray  # (models,)


def plant_tiles(
    rules: Rules, tiles: np.ndarray, seeds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of all plants in these tiles, and how many each tile has."""
    plants = np.empty((len(tiles) * np.sum(rules.pieces**2), COLUMNS))
    counts = np.zeros(len(tiles), np.int64)
    _plant_each(rules, tiles * TILE_M, seeds.copy(), plants, counts)
    return plants[: counts.sum()].copy(), counts


@kernel
def _plant_each(
    rules: Rules, corners_m: np.ndarray, states: np.ndarray, plants: np.ndarray, counts: np.ndarray
) -> None:
    total = 0
    for i in range(len(counts)):
        counts[i] = _plant_tile(rules, corners_m[i], states[i : i + 1], plants[total:])
        total += counts[i]


@kernel
def _plant_tile(rules: Rules, corner_m: np.ndarray, state: np.ndarray, plants: np.ndarray) -> int:
    xs, ys = [_cell_edges(rules, corner_m, axis) for axis in range(2)]
    # Each cell's area times its layer's probability, and 0 once it is occupied.
    room = np.empty((len(ys) - 1, len(xs) - 1))
    occupied = np.zeros(room.shape, np.bool_)
    count = slot = 0
    for model in range(len(rules.layer)):
        if model == 0 or rules.layer[model] != rules.layer[model - 1]:
            _measure_room(rules, rules.layer[model], corner_m, xs, ys, occupied, room)
        pieces = rules.pieces[model]
        columns, rows = _piece_starts(xs, pieces), _piece_starts(ys, pieces)
        for j in range(pieces):
            for i in range(pieces):
                # Every piece draws alike, so that a change to a map moves no plant elsewhere.
                luck, where, along = draw(state), draw(state), draw(state)
                heading, size = draw(state), draw(state)
                left, right, low, high = columns[i], columns[i + 1], rows[j], rows[j + 1]
                total = 0.0
                for row in range(low, high):
                    for column in range(left, right):
                        total += room[row, column]
                chance = rules.share[model] * total / (TILE_M / pieces) ** 2
                stands = luck < chance
                if stands:
                    row, column, across = _pick_cell(room, left, right, low, high, where * total)
                    plants[count, X] = corner_m[0] + _within(xs, column, across)
                    plants[count, Y] = corner_m[1] + _within(ys, row, along)
                    plants[count, HEADING] = 2 * math.pi * heading
                    plants[count, SIZE] = 2 * size - 1
                    plants[count, MODEL] = model
                    plants[count, SLOT] = slot
                    count += 1
                if rules.occludes[model] and chance > 0:
                    # The layer's later models get only the pieces that this one passed over.
                    # Raising their odds there keeps the shares at what the weights say.
                    odds = 0.0 if stands else 1 / (1 - chance)
                    for row in range(low, high):
                        for column in range(left, right):
                            room[row, column] *= odds
                            occupied[row, column] |= stands
                slot += 1
    return count


@kernel
def _cell_edges(rules: Rules, corner_m: np.ndarray, axis: int) -> np.ndarray:
    """Ascending places along one axis, from 0 to the tile's side."""
    edges = [0.0]  # found in order, because Numba takes seconds to compile a sort
    while edges[-1] < TILE_M - 1e-7:
        after_m, next_m = edges[-1] + 1e-7, TILE_M
        for pieces in rules.pieces:
            next_m = min(next_m, TILE_M * (math.floor(after_m * pieces / TILE_M) + 1) / pieces)
        for layer in range(len(rules.map_start)):
            start_m = rules.map_corner_m[layer, axis] - corner_m[axis]
            cell_m = rules.map_cell_m[layer, axis]
            cell = max(0, math.floor((after_m - start_m) / cell_m) + 1)
            if cell <= rules.map_cells[layer, axis]:
                next_m = min(next_m, start_m + cell * cell_m)
        edges.append(next_m)
    return np.array(edges)


@kernel
def _piece_starts(edges: np.ndarray, pieces: int) -> np.ndarray:
    starts = np.empty(pieces + 1, np.int64)
    cell = 0
    for piece in range(pieces + 1):
        while edges[cell] < TILE_M * piece / pieces - 2e-7:
            cell += 1
        starts[piece] = cell
    return starts


@kernel
def _measure_room(
    rules: Rules,
    layer: int,
    corner_m: np.ndarray,
    xs: np.ndarray,
    ys: np.ndarray,
    occupied: np.ndarray,
    room: np.ndarray,
) -> None:
    columns, rows = rules.map_cells[layer, 0], rules.map_cells[layer, 1]
    west_m = rules.map_corner_m[layer, 0] - corner_m[0]
    south_m = rules.map_corner_m[layer, 1] - corner_m[1]
    for j in range(room.shape[0]):
        row = math.floor((_within(ys, j, 0.5) - south_m) / rules.map_cell_m[layer, 1])
        for i in range(room.shape[1]):
            column = math.floor((_within(xs, i, 0.5) - west_m) / rules.map_cell_m[layer, 0])
            room[j, i] = 0
            if 0 <= row < rows and 0 <= column < columns and not occupied[j, i]:
                probability = rules.probabilities[rules.map_start[layer] + row * columns + column]
                room[j, i] = probability * (xs[i + 1] - xs[i]) * (ys[j + 1] - ys[j])


@kernel
def _pick_cell(
    room: np.ndarray, left: int, right: int, low: int, high: int, mark: float
) -> tuple[int, int, float]:
    """The cell in which the running sum of room passes `mark`, and how far into it that is."""
    last_row, last_column = low, left
    for row in range(low, high):
        for column in range(left, right):
            if room[row, column] > 0:
                if mark < room[row, column]:
                    return row, column, mark / room[row, column]
                mark -= room[row, column]
                last_row, last_column = row, column
    return last_row, last_column, 0.5


@kernel
def _within(edges: np.ndarray, cell: int, share: float) -> float:
    return float(edges[cell] + share * (edges[cell + 1] - edges[cell]))
