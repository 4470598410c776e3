"""Long work as a generator of steps, so that a window can stay alive through it and stop it.

The generator runs on the main thread, and hands what needs no Blender to `run_in_thread`. It
makes its changes after that, so a stop leaves nothing half made.
"""

import queue
import threading
import time
from collections.abc import Callable, Generator
from concurrent.futures import Future
from contextlib import AbstractContextManager, suppress
from functools import partial, update_wrapper
from typing import Any, Generic, NamedTuple, ParamSpec, TypeVar

Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")


class Step(NamedTuple):
    """Without work, it only tells what comes next."""

    title: str
    work: Callable[[], Any] | None = None
    share: float = 0.0  # of many small steps, that is done


Steps = Generator[Step, Any, Result]


class Stopped(BaseException):
    """The user has stopped the work."""


def run_in_thread(
    title: str,
    function: Callable[Arguments, Result],
    *arguments: Arguments.args,
    **options: Arguments.kwargs,
) -> Steps[Result]:
    """For `yield from`. The function may run on another thread."""
    result: Result = yield Step(title, partial(function, *arguments, **options))
    return result


def completed(steps: Steps[Result]) -> Result:
    """Takes all steps at once, on this thread."""
    outcome = _outcome_of(None)
    try:
        while True:
            outcome = _outcome_of(_resumed(steps, outcome).work)
    except StopIteration as end:
        result: Result = end.value
        return result


class stepwise(Generic[Arguments, Result]):
    """Makes a plain function of a generator function, which stays at hand as `steps`."""

    def __init__(self, steps: Callable[Arguments, Steps[Result]]) -> None:
        self.steps = steps
        update_wrapper(self, steps)

    def __call__(self, *arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        return completed(self.steps(*arguments, **options))


class Runner(Generic[Result]):
    """Takes steps bit by bit, with their work on a thread."""

    result: Result

    def __init__(self, steps: Steps[Result]) -> None:
        self.title, self.share, self.is_stopping = "Starting", 0.0, False
        self._steps, self._outcome = steps, _outcome_of(None)
        self._thread: threading.Thread | None = None
        self._errands: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()

    def advance(self, patience_s: float) -> bool:
        """Tells whether it has ended. Raises what the steps raise, or `Stopped`."""
        deadline = time.monotonic() + patience_s
        while self._thread and (left_s := deadline - time.monotonic()) > 0:
            with suppress(queue.Empty):
                self._errands.get(timeout=left_s)()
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
        (self.title, work, self.share), self._outcome = step, _outcome_of(None)
        if work:
            self._thread = threading.Thread(target=self._work, args=(work,), name="sensorscape")
            self._thread.start()
        return False

    def close(self) -> None:
        """Stops it, and waits for that."""
        self.is_stopping = True
        while self._thread:
            self._errands.get()()
        self._steps.close()

    def on_main_thread(self, work: Callable[[], Any]) -> Any:
        reply = queue.SimpleQueue[Future[Any]]()
        self._errands.put(lambda: reply.put(_outcome_of(work)))
        return reply.get().result()

    def _work(self, work: Callable[[], Any]) -> None:
        _current.runner = self
        self._outcome = _outcome_of(work)
        self._errands.put(self._join)

    def _join(self) -> None:
        assert self._thread
        self._thread.join()
        self._thread = None


def checkpoint(done: int = 0, total: int = 0) -> None:
    """Where work that runs aside can be stopped, and may tell its progress."""
    if runner := getattr(_current, "runner", None):
        if runner.is_stopping:
            raise Stopped
        runner.share = done / total if total else runner.share


class OnMainThread:
    """Stands for an object that work aside must not touch, and for the functions that it gives."""

    def __init__(self, target: Any) -> None:
        self._target = target

    def __getattr__(self, name: str) -> Any:
        return self._relayed(partial(getattr, self._target, name))

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        checkpoint()
        return self._relayed(partial(self._target, *arguments, **options))

    def __enter__(self) -> Any:
        return self._relayed(self._target.__enter__)

    def __exit__(self, *failure: Any) -> Any:
        return self._relayed(partial(self._target.__exit__, *failure))

    @staticmethod
    def _relayed(work: Callable[[], Any]) -> Any:
        if not (runner := getattr(_current, "runner", None)):
            return work()
        value = runner.on_main_thread(work)
        is_active = callable(value) or isinstance(value, AbstractContextManager)
        return OnMainThread(value) if is_active else value


def _outcome_of(work: Callable[[], Any] | None) -> Future[Any]:
    outcome = Future[Any]()
    try:
        outcome.set_result(work() if work else None)
    except BaseException as error:
        outcome.set_exception(error)
    return outcome


def _resumed(steps: Steps[Any], outcome: Future[Any]) -> Step:
    error = outcome.exception()
    return steps.throw(error) if error else steps.send(outcome.result())


_current = threading.local()
