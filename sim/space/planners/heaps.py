"""A binary heap of numbers by their keys, in two arrays."""

from typing import Any

import numpy as np

from ...base.kernels import no_alloc_kernel


@no_alloc_kernel
def push(keys: np.ndarray, items: np.ndarray, size: Any, key: float, item: Any) -> int:
    """Adds an item, and returns the new size. The arrays must have room."""
    index = np.uint64(size)
    while index:
        parent = (index - np.uint64(1)) >> np.uint64(1)
        if keys[parent] <= key:
            break
        keys[index], items[index], index = keys[parent], items[parent], parent
    keys[index], items[index] = key, item
    return size + 1


@no_alloc_kernel
def pop(keys: np.ndarray, items: np.ndarray, size: int) -> tuple[int, int]:
    """Removes the item with the smallest key, and returns it and the new size."""
    # The hole sinks to the bottom without a branch to mispredict, and the last item rises in it.
    smallest, last, one = items[0], np.uint64(size - 1), np.uint64(1)
    index, child = np.uint64(0), one
    while child < last:
        child += np.uint64(keys[child + one] < keys[child])
        keys[index], items[index] = keys[child], items[child]
        index, child = child, child + child + one
    push(keys, items, np.int64(index), keys[last], items[last])
    return smallest, size - 1
