"""A binary heap of numbers by their keys, in two arrays."""

from typing import Any

import numpy as np

from ...base.kernels import lean


@lean
def push(keys: np.ndarray, items: np.ndarray, size: Any, key: float, item: Any) -> int:
    """Gives the new size. The arrays must have room."""
    place = np.uint64(size)
    while place:
        parent = (place - np.uint64(1)) >> np.uint64(1)
        if keys[parent] <= key:
            break
        keys[place], items[place], place = keys[parent], items[parent], parent
    keys[place], items[place] = key, item
    return size + 1


@lean
def pop(keys: np.ndarray, items: np.ndarray, size: int) -> tuple[int, int]:
    """The least key's item, and the new size."""
    # The hole sinks to the bottom without a branch to mispredict, and the last item rises in it.
    least, last, one = items[0], np.uint64(size - 1), np.uint64(1)
    place, child = np.uint64(0), one
    while child < last:
        child += np.uint64(keys[child + one] < keys[child])
        keys[place], items[place] = keys[child], items[child]
        place, child = child, child + child + one
    push(keys, items, np.int64(place), keys[last], items[last])
    return least, size - 1
