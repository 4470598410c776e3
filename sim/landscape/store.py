"""A cache for a landscape's heights, meshes, pictures and plants, which threads share."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import CancelledError, Future
from typing import Any, NamedTuple, TypeVar

from ..base.threads import new_thread_pool, thread_count

_MAX_WORKERS = 4
_OVERHEAD_BYTES = 1000


Value = TypeVar("Value")


class _Entry(NamedTuple):
    value: Any
    nbytes: int
    used_at: int


class Store:
    """Drops the least recently used values when it is over budget. Failures are not cached.

    Each value is made once, by the first thread that asks for it.
    """

    def __init__(self, budget_bytes: int) -> None:
        self.nbytes = 0
        self.clock = 0  # counts uses
        self._budget_bytes = budget_bytes
        self._entries: OrderedDict[Hashable, _Entry] = OrderedDict()
        self._pending: dict[Hashable, Future[Any]] = {}
        self._lock = threading.Lock()
        self._workers = new_thread_pool(min(thread_count(), _MAX_WORKERS))
        self._is_closed = False

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """Returns the cached value, waits for the thread that is making it, or calls `make`."""
        with self._lock:
            if self._is_closed:
                raise CancelledError
            if key in self._entries:
                self.clock += 1
                self._entries[key] = self._entries.pop(key)._replace(used_at=self.clock)
                return self._entries[key].value
            future: Future[Value] = Future()
            pending = self._pending.setdefault(key, future)
        if pending is not future:
            return pending.result()
        try:
            value = make()
        except BaseException as error:
            with self._lock:
                self._pending.pop(key).set_exception(error)
            raise
        with self._lock:
            self.clock += 1
            self._entries[key] = _Entry(value, _OVERHEAD_BYTES + _size_of(value), self.clock)
            self.nbytes += self._entries[key].nbytes
            while self.nbytes > self._budget_bytes:
                self._drop_oldest()
            self._pending.pop(key).set_result(value)
        return value

    def drop_unused(self, since: int) -> None:
        """Drops the values that have not been used since `clock` had the value `since`."""
        with self._lock:
            while self._entries and next(iter(self._entries.values())).used_at < since:
                self._drop_oldest()

    def in_background(self, job: Callable[[], Value]) -> Future[Value]:
        return self._workers.submit(job)

    def close(self) -> None:
        """Empties the cache. Background jobs are cancelled when they ask for their next value."""
        self._is_closed = True
        self._workers.shutdown(cancel_futures=True)
        self.drop_unused(self.clock + 1)

    def _drop_oldest(self) -> None:
        self.nbytes -= self._entries.popitem(last=False)[1].nbytes


def _size_of(value: Any) -> int:
    """Returns a value's `nbytes`, or else the sum over its attributes or a dictionary's values."""
    if hasattr(value, "nbytes"):
        return int(value.nbytes)
    members = value if isinstance(value, dict) else getattr(value, "__dict__", {})
    return sum(map(_size_of, members.values()))
