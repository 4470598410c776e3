"""The callback through which Embree asks whether a hit lies on a solid part of an alpha mask."""

import math
from functools import cache
from typing import Any

import numba
import numpy as np

from ...base.kernels import callback, inlined, kernel, pointer
from ...rays import cutouts

# The words of an RTCFilterFunctionNArguments, and the rows of an RTCHitN.
_VALID, _USER_DATA, _HIT, _LANES = 0, 1, 4, 5
_U, _V, _TRIANGLE = 3, 4, 5


def user_data(arrays: cutouts.Cutouts) -> np.ndarray:
    """Returns the addresses and lengths of the arrays, for the filter.

    The result and both arrays must outlive the Embree geometry.
    """
    records, masks = arrays.records, arrays.masks
    return np.array([records.ctypes.data, len(records), masks.ctypes.data, len(masks)], np.int64)


@cache
def compiled_filter() -> Any:
    """Returns the compiled callback, whose `address` is an RTCFilterFunctionN."""
    return callback(_drop_transparent_hits, "void(voidptr)")


def _drop_transparent_hits(address: Any) -> None:
    arguments = numba.carray(address, 6, np.int64)
    lanes = arguments[_LANES] & 0xFFFFFFFF
    valid = numba.carray(pointer(arguments[_VALID]), lanes, np.int32)
    hit = numba.carray(pointer(arguments[_HIT]), (6, lanes), np.float32)
    hit_words = numba.carray(pointer(arguments[_HIT]), (6, lanes), np.uint32)
    data = numba.carray(pointer(arguments[_USER_DATA]), 4, np.int64)
    records = numba.carray(pointer(data[0]), (data[1], cutouts.RECORD_WORDS), np.uint32)
    uvs = numba.carray(pointer(data[0]), (data[1], cutouts.RECORD_WORDS), np.float32)
    masks = numba.carray(pointer(data[2]), data[3], np.uint32)
    for lane in range(lanes):
        t = hit_words[_TRIANGLE, lane]
        if valid[lane] and records[t, cutouts.MASK_START] != cutouts.SOLID:
            b, c = hit[_U, lane], hit[_V, lane]
            u = (1 - b - c) * uvs[t, 0] + b * uvs[t, 2] + c * uvs[t, 4]
            v = (1 - b - c) * uvs[t, 1] + b * uvs[t, 3] + c * uvs[t, 5]
            if not _is_solid(masks[records[t, cutouts.MASK_START] :], u, v):
                valid[lane] = 0


@kernel
def _is_solid(mask: np.ndarray, u: float, v: float) -> bool:
    lowest, highest = np.uint32(mask[cutouts.LOWEST]), np.uint32(mask[cutouts.HIGHEST])
    return bool(lowest.view(np.float32) <= level_at(mask, u, v) <= highest.view(np.float32))


@inlined
def level_at(mask: np.ndarray, u: float, v: float) -> float:
    """Samples a packed mask as Cycles samples a texture. `trace.wgsl` does the same."""
    x, y = u * mask[cutouts.WIDTH], v * mask[cutouts.HEIGHT]
    if mask[cutouts.NEAREST]:
        level = _texel(mask, math.floor(x), math.floor(y))
    else:
        column, row = math.floor(x - 0.5), math.floor(y - 0.5)
        right, up = x - 0.5 - column, y - 0.5 - row
        low = _texel(mask, column, row) * (1 - right) + _texel(mask, column + 1, row) * right
        high = _texel(mask, column, row + 1) * (1 - right)
        high += _texel(mask, column + 1, row + 1) * right
        level = low * (1 - up) + high * up
    return level


@kernel
def _texel(mask: np.ndarray, column: int, row: int) -> float:
    width, height = np.int64(mask[cutouts.WIDTH]), np.int64(mask[cutouts.HEIGHT])
    if not (0 <= column < width and 0 <= row < height):
        if mask[cutouts.EXTENSION] == cutouts.CLIP:
            return 0.0
        column = _wrapped(column, width, mask[cutouts.EXTENSION])
        row = _wrapped(row, height, mask[cutouts.EXTENSION])
    index = row * width + column
    return float(np.int64(mask[cutouts.HEADER_WORDS + (index >> 2)]) >> (index & 3) * 8 & 255)


@kernel
def _wrapped(index: int, size: Any, extension: int) -> int:
    if extension == cutouts.EXTEND:
        return min(max(index, 0), size - 1)
    if extension == cutouts.MIRROR:
        index %= 2 * size
        return min(index, 2 * size - 1 - index)
    return index % size
