import threading

import numpy as np
import pytest

from sensorscape.sim.landscape.store import Store


def test_it_keeps_within_its_budget_what_was_used_last():
    store, made = Store(350_000), []
    for key in "abcadab":
        store.get(key, lambda key=key: made.append(key) or np.zeros(100_000, "u1"))
        assert store.nbytes <= 350_000
    assert made == list("abcdb")
    since = store.clock + 1
    kept = store.get("a", None)
    store.drop_unused(since)
    assert store.nbytes < 110_000 and store.get("a", None) is kept


def test_a_value_under_way_is_waited_for_and_a_failure_is_not_kept():
    store, began, go = Store(1 << 20), threading.Event(), threading.Event()

    def slowly():
        began.set()
        go.wait()
        return np.ones(3)

    job = store.in_background(lambda: store.get("slow", slowly))
    began.wait()
    threading.Timer(0.05, go.set).start()
    assert store.get("slow", None) is job.result()
    with pytest.raises(ZeroDivisionError):
        store.get("bad", lambda: 1 / 0)
    assert store.get("bad", lambda: np.ones(1)) == 1
    store.close()
    assert store.nbytes == 0
