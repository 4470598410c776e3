"""Tiles of the ground: their ids, their seeds and their random numbers."""

import numpy as np

from ..base.kernels import inlined

# Most round footprints divide this. Ids and places follow from it, so it must never change.
TILE_M = 120.0
Tile = tuple[int, int]  # its column and row

_LCG_MULTIPLIER = np.uint64(6364136223846793005)  # Knuth's, for MMIX
_LCG_INCREMENT = np.uint64(1442695040888963407)


def tiles_over(bounds_m: np.ndarray) -> np.ndarray:
    """Returns the (column, row) of each tile that reaches into the bounds.

    Tile (0, 0) has its south-west corner at the origin.
    """
    first, last = np.floor(bounds_m[0, :2] / TILE_M), np.ceil(bounds_m[1, :2] / TILE_M)
    columns, rows = (np.arange(a, b, dtype=np.int64) for a, b in zip(first, last, strict=True))
    return np.stack(np.meshgrid(columns, rows), axis=-1).reshape(-1, 2)


def tile_ids(tiles: np.ndarray) -> np.ndarray:
    """Numbers tiles ring by ring around the origin, so that an id does not depend on the bounds."""
    a, b = np.where(tiles >= 0, 2 * tiles, -2 * tiles - 1).T
    return np.where(a >= b, a * a + a + b, b * b + a)


def wang_hash(keys: np.ndarray) -> np.ndarray:
    """Returns Thomas Wang's multiplicative hash of each key, which permutes the 32-bit numbers."""
    keys = np.array(keys, np.uint32, ndmin=1)
    keys = (keys ^ np.uint32(61)) ^ (keys >> np.uint32(16))
    keys *= np.uint32(9)
    keys ^= keys >> np.uint32(4)
    keys *= np.uint32(0x27D4EB2D)
    return keys ^ (keys >> np.uint32(15))


def tile_seeds(ids: np.ndarray, seed: int) -> np.ndarray:
    return wang_hash(wang_hash(ids) ^ wang_hash(np.array([seed]))).astype(np.uint64)


@inlined
def next_state(state: np.uint64) -> np.uint64:
    """Returns the next state of the linear congruential generator."""
    return state * _LCG_MULTIPLIER + _LCG_INCREMENT


@inlined
def uniform(state: np.uint64) -> float:
    """Returns a state's number in [0, 1), from its high bits. The low bits have short periods."""
    return float(np.uint32(state >> np.uint64(32))) / 2.0**32
