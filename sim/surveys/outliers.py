"""Finds isolated points far above the canopy, below the ground or away from the survey."""

import itertools

import numpy as np

from .columns import GROUND, parts_of

_VOXEL_M = 5.0  # its height, and its least width
_POINTS_PER_COLUMN = 50  # voxels are wider in a cloud so sparse that they would hold fewer
_MOST_ISOLATED = 5  # points in a voxel and the 26 around it
_MOST_ISOLATED_SHARE = 0.001  # or of the points above and below these, in a dense cloud
_ASTRAY_VOXELS = 20  # from the box around the other points
_BITS = 21  # of each axis in a voxel's key
_EAST, _NORTH = 1 << 2 * _BITS, 1 << _BITS


def find_outliers(xyz_m: np.ndarray, classification: np.ndarray) -> np.ndarray:
    """Returns a mask of the outliers. Lone ground points under a dense canopy are not any."""
    size_m = np.full(3, _VOXEL_M)
    voxels, counts = _counted(xyz_m, size_m)
    per_column = np.median(_summed(voxels >> _BITS, counts)[1])
    if per_column < _POINTS_PER_COLUMN:
        size_m[:2] *= np.sqrt(_POINTS_PER_COLUMN / per_column)
        voxels, counts = _counted(xyz_m, size_m)

    columns, column_counts = _summed(voxels >> _BITS << _BITS, counts)
    sideways = [x * _EAST + y * _NORTH for x, y in itertools.product((-1, 0, 1), repeat=2)]
    around = sum(_at(voxels, counts, voxels + step + z, 0) for step in sideways for z in (-1, 0, 1))
    upright = sum(_at(columns, column_counts, columns + step, 0) for step in sideways)
    upright = _at(columns, np.asarray(upright), voxels >> _BITS << _BITS, 0)
    is_isolated = around <= np.maximum(_MOST_ISOLATED, _MOST_ISOLATED_SHARE * upright)
    is_outlier = np.zeros(len(xyz_m), bool)
    if not is_isolated.any() or 2 * counts[is_isolated].sum() > len(xyz_m):
        return is_outlier  # a cloud of lone points has no surface to lie far from

    lone, dense = voxels[is_isolated], voxels[~is_isolated]
    low, high = _indices(dense).min(axis=0), _indices(dense).max(axis=0)
    beyond = np.maximum(low - _indices(lone), _indices(lone) - high)
    astray = lone[beyond.max(axis=1) > _ASTRAY_VOXELS]
    apart = lone[_is_above_or_below(lone, dense, sideways, beyond[:, 2] > 0)]
    for part in parts_of(len(xyz_m)) if len(astray) or len(apart) else ():
        keys = _keys(xyz_m[part], size_m)
        is_outlier[part] = np.isin(keys, apart) & (classification[part] != GROUND)
        is_outlier[part] |= np.isin(keys, astray)
    return is_outlier


def _is_above_or_below(
    lone: np.ndarray, dense: np.ndarray, sideways: list[int], is_beyond_all: np.ndarray
) -> np.ndarray:
    """Tells which lone voxels lie outside the heights of the dense ones around them."""
    columns, starts = np.unique(dense >> _BITS << _BITS, return_index=True)
    layers = dense % _NORTH
    bottoms, tops = layers[starts], np.maximum.reduceat(layers, starts)
    beside = [(lone >> _BITS << _BITS) + step for step in sideways]
    bottom = np.min([_at(columns, bottoms, keys, _NORTH) for keys in beside], axis=0)
    top = np.max([_at(columns, tops, keys, -1) for keys in beside], axis=0)
    is_outside = (lone % _NORTH < bottom) | (lone % _NORTH > top)
    return np.where(top >= 0, is_outside, is_beyond_all)  # a lake has only a few lone returns


def _keys(xyz_m: np.ndarray, size_m: np.ndarray) -> np.ndarray:
    middle = 1 << _BITS - 1
    keys = np.zeros(len(xyz_m), np.int64)
    for axis, step_m in enumerate(size_m.tolist()):
        keys <<= _BITS
        keys += np.floor(xyz_m[:, axis] / step_m).clip(2 - middle, middle - 2).astype(np.int64)
        keys += middle
    return keys


def _indices(keys: np.ndarray) -> np.ndarray:
    return np.column_stack([keys // _EAST, keys // _NORTH % _NORTH, keys % _NORTH])


def _counted(xyz_m: np.ndarray, size_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the sorted keys of the voxels that hold points, and how many each holds."""
    parts = [np.unique(_keys(xyz_m[p], size_m), return_counts=True) for p in parts_of(len(xyz_m))]
    keys, counts = map(np.concatenate, zip(*parts, strict=True))
    return _summed(keys, counts)


def _summed(keys: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    distinct, which = np.unique(keys, return_inverse=True)
    return distinct, np.bincount(which, counts).astype(np.int64)


def _at(keys: np.ndarray, values: np.ndarray, wanted: np.ndarray, default: int) -> np.ndarray:
    rows = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    return np.where(keys[rows] == wanted, values[rows], default)
