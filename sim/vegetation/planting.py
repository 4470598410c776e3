"""The compiled rule that plants one tile.

The tile's cells are cut along every edge of a model's piece and of a map's cell. So each cell has
one probability and lies wholly inside one piece of each model, and no rounding can leave stripes.
"""

import math
from typing import NamedTuple

import numpy as np

from ..base.kernels import inlined, kernel
from .tiles import TILE_M, advanced, share_of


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
    scale: np.ndarray  # (models, 2) the mean, and its variation


class Planted(NamedTuple):
    """Each model fills these from a start of its own."""

    positions_m: np.ndarray  # z is left to the caller
    headings: np.ndarray
    scales: np.ndarray
    ids: np.ndarray


def plant_tiles(
    rules: Rules, tiles: np.ndarray, seeds: np.ndarray, first_ids: np.ndarray
) -> list[Planted]:
    """The plants of each model in these tiles."""
    *starts, size = np.cumsum([0, *(len(tiles) * rules.pieces**2)]).tolist()
    plants = Planted(*(np.empty(size, dtype) for dtype in ("3f4", "f4", "f4", "u4")))
    ends = np.array(starts, np.int64)
    _plant_each(rules, tiles * TILE_M, seeds, first_ids, plants, ends)
    return [Planted(*(a[slice(*own)] for a in plants)) for own in zip(starts, ends, strict=True)]


@kernel
def _plant_each(
    rules: Rules,
    corners_m: np.ndarray,
    seeds: np.ndarray,
    first_ids: np.ndarray,
    plants: Planted,
    ends: np.ndarray,
) -> None:
    for tile in range(len(seeds)):
        corner_m, state, first_id = corners_m[tile], seeds[tile], first_ids[tile]
        xs, ys = _cell_edges(rules, corner_m, 0), _cell_edges(rules, corner_m, 1)
        # Each cell's area times its layer's probability, and 0 once it is occupied.
        room = np.empty((len(ys) - 1, len(xs) - 1))
        occupied = np.zeros(room.shape, np.bool_)
        for model in range(len(rules.layer)):
            if model == 0 or rules.layer[model] != rules.layer[model - 1]:
                _measure_room(rules, rules.layer[model], corner_m, xs, ys, occupied, room)
            state, ends[model] = _plant_model(
                rules, model, corner_m, xs, ys, occupied, room, state, first_id, plants, ends[model]
            )
            first_id += rules.pieces[model] ** 2


@kernel
def _plant_model(
    rules: Rules,
    model: int,
    corner_m: np.ndarray,
    xs: np.ndarray,
    ys: np.ndarray,
    occupied: np.ndarray,
    room: np.ndarray,
    state: np.uint64,
    first_id: int,
    plants: Planted,
    count: int,
) -> tuple[np.uint64, int]:
    positions_m, headings, scales, ids = plants
    pieces, share, (scale, variation) = rules.pieces[model], rules.share[model], rules.scale[model]
    occludes = rules.occludes[model] and model < len(rules.layer) - 1
    columns, rows = _piece_starts(xs, pieces), _piece_starts(ys, pieces)
    for j in range(pieces):
        for i in range(pieces):
            # Every piece draws alike, so that a change to a map moves no plant elsewhere.
            luck = advanced(state)
            where = advanced(luck)
            along = advanced(where)
            heading = advanced(along)
            state = size = advanced(heading)
            left, right, low, high = columns[i], columns[i + 1], rows[j], rows[j + 1]
            total = 0.0
            for row in range(low, high):
                for column in range(left, right):
                    total += room[row, column]
            chance = share * total / (TILE_M / pieces) ** 2
            stands = share_of(luck) < chance
            if stands:
                mark = share_of(where) * total
                row, column, across = _pick_cell(room, left, right, low, high, mark)
                positions_m[count, 0] = corner_m[0] + _within(xs, column, across)
                positions_m[count, 1] = corner_m[1] + _within(ys, row, share_of(along))
                headings[count] = 2 * math.pi * share_of(heading)
                scales[count] = scale * (1 + variation * (2 * share_of(size) - 1))
                ids[count] = first_id + j * pieces + i
                count += 1
            if occludes and chance > 0:
                # The layer's later models get only the pieces that this one passed over.
                # Raising their odds there keeps the shares at what the weights say.
                odds = 0.0 if stands else 1 / (1 - chance)
                for row in range(low, high):
                    for column in range(left, right):
                        room[row, column] *= odds
                        occupied[row, column] |= stands
    return state, count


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
    column_of = np.empty(room.shape[1], np.int64)
    for i in range(room.shape[1]):
        column_of[i] = math.floor((_within(xs, i, 0.5) - west_m) / rules.map_cell_m[layer, 0])
    probabilities = rules.probabilities[rules.map_start[layer] :]
    for j in range(room.shape[0]):
        row = math.floor((_within(ys, j, 0.5) - south_m) / rules.map_cell_m[layer, 1])
        for i in range(room.shape[1]):
            room[j, i] = 0
            if 0 <= row < rows and 0 <= column_of[i] < columns and not occupied[j, i]:
                probability = probabilities[row * columns + column_of[i]]
                room[j, i] = probability * (xs[i + 1] - xs[i]) * (ys[j + 1] - ys[j])


@inlined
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


@inlined
def _within(edges: np.ndarray, cell: int, share: float) -> float:
    return float(edges[cell] + share * (edges[cell + 1] - edges[cell]))
