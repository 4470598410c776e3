"""Long jobs as generators of steps, so that a window stays responsive and can cancel them.

A job reads Blender's data on the main thread, computes in a background thread by way of
`run_in_thread`, and changes the scene last. A cancelled job thus leaves no partial result.
"""

import queue
import threading
import time
from collections.abc import Callable, Generator
from concurrent.futures import Future
from contextlib import AbstractContextManager, suppress
from functools import partial, update_wrapper
from typing import Any, Generic, NamedTuple, ParamSpec, TypeVar, cast

from .interrupts import raise_if_interrupted
from .progress import current_stage, stage

Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")


class Step(NamedTuple):
    """A stage of a job, with the function to run in the background. Without one, it is a title."""

    title: str
    work: Callable[[], Any] | None = None
    share: float = 0.0  # the fraction that is done, for a job of many small steps


Steps = Generator[Step, Any, Result]


class Stopped(BaseException):
    """The user has cancelled the job."""


def run_in_thread(
    title: str,
    function: Callable[Arguments, Result],
    *arguments: Arguments.args,
    **options: Arguments.kwargs,
) -> Steps[Result]:
    """Lets a job `yield from` a call that may run in a background thread, and gives its result."""
    return (yield Step(title, partial(function, *arguments, **options)))


def completed(steps: Steps[Result]) -> Result:
    """Runs all steps of a job on this thread, and returns the job's result."""
    outcome = _future_of(None)
    try:
        while True:
            step = _resumed(steps, outcome)
            with stage(step.title, is_detail=True):
                outcome = _future_of(step.work)
    except StopIteration as end:
        return cast(Result, end.value)


class stepwise(Generic[Arguments, Result]):
    """Turns a job's generator function into a plain function. The generator is kept as `steps`."""

    def __init__(self, steps: Callable[Arguments, Steps[Result]]) -> None:
        self.steps = steps
        update_wrapper(self, steps)

    def __call__(self, *arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        return completed(self.steps(*arguments, **options))


class Runner(Generic[Result]):
    """Runs a job a little at a time, with the work of its steps in a background thread."""

    result: Result

    def __init__(self, steps: Steps[Result]) -> None:
        self.title, self.share, self.is_stopping = "Starting", 0.0, False
        self._steps, self._outcome = steps, _future_of(None)
        self._thread: threading.Thread | None = None
        self._main_thread_calls: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()

    def advance(self, timeout_s: float) -> bool:
        """Runs the job for up to about `timeout_s`, and tells whether it has ended.

        Raises whatever the job raises, or `Stopped` after `is_stopping` has been set.
        """
        deadline = time.monotonic() + timeout_s
        while self._thread and (left_s := deadline - time.monotonic()) > 0:
            with suppress(queue.Empty):
                self._main_thread_calls.get(timeout=left_s)()
        if self._thread:
            return False
        if self.is_stopping:
            self._steps.close()
            raise Stopped
        try:
            step = _resumed(self._steps, self._outcome)
            while step.share and not step.work and time.monotonic() < deadline:
                step = next(self._steps)
        except StopIteration as end:
            self.result = end.value
            return True
        (self.title, work, self.share), self._outcome = step, _future_of(None)
        if work:
            self._thread = threading.Thread(target=self._work, args=(work,), name="sensorscape")
            self._thread.start()
        return False

    def close(self) -> None:
        """Cancels the job, and waits for its background thread to end."""
        self.is_stopping = True
        while self._thread:
            self._main_thread_calls.get()()
        self._steps.close()

    def on_main_thread(self, work: Callable[[], Any]) -> Any:
        """Has the main thread call `work`, and returns the result to the background thread."""
        reply = queue.SimpleQueue[Future[Any]]()
        self._main_thread_calls.put(lambda: reply.put(_future_of(work)))
        return reply.get().result()

    def _work(self, work: Callable[[], Any]) -> None:
        _current.runner = self
        self._outcome = _future_of(work)
        self._main_thread_calls.put(self._join)

    def _join(self) -> None:
        assert self._thread
        self._thread.join()
        self._thread = None


def checkpoint(done: int = 0, total: int = 0) -> None:
    """Reports a job's progress, and raises if the job is cancelled or interrupted."""
    raise_if_interrupted()
    if runner := getattr(_current, "runner", None):
        if runner.is_stopping:
            raise Stopped
        runner.share = done / total if total else runner.share
    elif total and (shown := current_stage()):
        shown.share = done / total


class OnMainThread:
    """A proxy that lets a background thread use an object which only the main thread may touch.

    The functions and context managers that the object returns are wrapped in the same way.
    """

    def __init__(self, target: Any) -> None:
        self._target = target

    def __getattr__(self, name: str) -> Any:
        return self._on_main_thread(partial(getattr, self._target, name))

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        checkpoint()
        return self._on_main_thread(partial(self._target, *arguments, **options))

    def __enter__(self) -> Any:
        return self._on_main_thread(self._target.__enter__)

    def __exit__(self, *failure: Any) -> Any:
        return self._on_main_thread(partial(self._target.__exit__, *failure))

    @staticmethod
    def _on_main_thread(work: Callable[[], Any]) -> Any:
        if not (runner := getattr(_current, "runner", None)):
            return work()
        value = runner.on_main_thread(work)
        needs_proxy = callable(value) or isinstance(value, AbstractContextManager)
        return OnMainThread(value) if needs_proxy else value


def _future_of(work: Callable[[], Any] | None) -> Future[Any]:
    outcome = Future[Any]()
    try:
        outcome.set_result(work() if work else None)
    except BaseException as error:
        outcome.set_exception(error)
    return outcome


def _resumed(steps: Steps[Any], outcome: Future[Any]) -> Step:
    error = outcome.exception()
    return steps.throw(error) if error else steps.send(outcome.result())


_current = threading.local()  # `runner` is set on the background thread of a job
