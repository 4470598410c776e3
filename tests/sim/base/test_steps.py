import threading
from contextlib import contextmanager

import pytest

from sensorscape import InputError
from sensorscape.sim.base.steps import (
    OnMainThread,
    Runner,
    Stopped,
    checkpoint,
    run_in_thread,
    stepwise,
)


def ended(runner):
    while not runner.advance(0.01):
        pass
    return runner.result


@stepwise
def threads():
    return threading.current_thread(), (yield from run_in_thread("Work", threading.current_thread))


def test_work_runs_at_once_for_a_script_and_on_a_thread_for_a_window():
    assert threads() == (threading.main_thread(),) * 2
    before, within = ended(Runner(threads.steps()))
    assert before is threading.main_thread() is not within and not within.is_alive()


def test_a_stop_ends_the_work_and_skips_the_changes_after_it():
    events = []

    def work():
        while True:
            checkpoint(1, 4)

    def steps():
        try:
            yield from run_in_thread("Counting", work)
            events.append("changed")
        finally:
            events.append("tidied")

    runner = Runner(steps())
    while not runner.share:
        assert not runner.advance(0.01)
    assert (runner.title, runner.share) == ("Counting", 0.25)
    runner.is_stopping = True
    with pytest.raises(Stopped):
        ended(runner)
    assert events == ["tidied"]


def test_an_error_in_a_thread_is_raised_where_the_steps_wait():
    def fail():
        raise InputError("bad")

    def steps():
        with pytest.raises(InputError):
            yield from run_in_thread("Work", fail)
        return "caught"

    assert ended(Runner(steps())) == stepwise(steps)() == "caught"


def test_a_proxied_object_is_used_on_the_main_thread_alone():
    seen = []

    class World:
        @contextmanager
        def opened(self):
            seen.append(threading.current_thread())
            yield lambda: seen.append(threading.current_thread())
            seen.append(threading.current_thread())

    def work(world):
        with world.opened() as motion:
            motion()

    ended(Runner(run_in_thread("Work", work, OnMainThread(World()))))
    assert seen == [threading.main_thread()] * 3
