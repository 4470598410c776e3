"""Large arrays whose memory is used again once nothing refers to them any more.

The system clears fresh memory page by page, which can take a third as long as tracing a sweep.
"""

import weakref
from collections import deque

import numpy as np

_MAX_SPARES = 4
_SPARE_BYTES = range(1 << 16, 1 << 25)  # less is quick to get anyway, and more is too much to keep
# Rows whose distance is a power of two would evict each other from the processor's cache.
_CACHE_LINE_WORDS = 16

_spares = deque[np.ndarray](maxlen=_MAX_SPARES)


def unwritten_words(rows: int, columns: int) -> np.ndarray:
    """Returns (rows, columns) uint32 of arbitrary values. Each row is contiguous."""
    size = rows * (columns + _CACHE_LINE_WORDS)
    if 4 * size in _SPARE_BYTES:
        memory = _take_spare(size)
        # Through the memoryview, all views of the result keep `words` alive, and not `memory`.
        words = np.frombuffer(memory.data, np.uint32)
        weakref.finalize(words, _spares.append, memory).atexit = False
    else:
        words = np.empty(size, np.uint32)
    return words.reshape(rows, -1)[:, :columns]


def _take_spare(size: int) -> np.ndarray:
    for _ in range(_MAX_SPARES):
        try:
            memory = _spares.popleft()
        except IndexError:  # asking first would be a race between threads
            break
        if len(memory) == size:
            return memory
        _spares.append(memory)
    return np.empty(size, np.uint32)
