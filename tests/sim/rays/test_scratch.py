import numpy as np

from sensorscape.sim.base.kernels import kernel
from sensorscape.sim.rays.scratch import unwritten_words

COLUMNS = 54_321


def test_memory_is_used_again_once_it_is_dropped():
    address = unwritten_words(3, COLUMNS).ctypes.data
    _others = [np.ones(3 * COLUMNS + 48, np.uint32) for _ in range(4)]
    assert unwritten_words(3, COLUMNS).ctypes.data == address


def test_any_view_keeps_its_memory_from_being_used_again():
    first_half = kernel(lambda row: row[: len(row) // 2])
    kept = [unwritten_words(3, COLUMNS)[1].view(np.float32)[5:9]]
    kept.append(first_half(unwritten_words(3, COLUMNS)[1]))
    for view in kept:
        view[:] = 7
    for words in [unwritten_words(3, COLUMNS) for _ in range(6)]:
        words[:] = 0
    assert all((view == 7).all() for view in kept)
