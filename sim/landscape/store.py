"""A cache for the pieces of a landscape. Each is made once, by the first thread that asks."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import CancelledError, Future
from typing import Any, NamedTuple, Protocol, TypeVar

from ..base.threads import thread_count, workers

_MAX_WORKERS = 4
_OVERHEAD_BYTES = 1000


class Cacheable(Protocol):
    @property
    def nbytes(self) -> int: ...


SomePiece = TypeVar("SomePiece", bound=Cacheable | None)
Result = TypeVar("Result")


class _Entry(NamedTuple):
    piece: Any
    nbytes: int
    used_at: int


class Store:
    """Drops the least recently used pieces when it is over budget. Failures are not cached."""

    def __init__(self, budget_bytes: int) -> None:
        self.nbytes = 0
        self.clock = 0  # counts uses
        self._budget_bytes = budget_bytes
        self._entries: OrderedDict[Hashable, _Entry] = OrderedDict()
        self._pending: dict[Hashable, Future[Any]] = {}
        self._lock = threading.Lock()
        self._workers = workers(min(thread_count(), _MAX_WORKERS))
        self._is_closed = False

    def get(self, key: Hashable, make: Callable[[], SomePiece]) -> SomePiece:
        """Returns the cached piece, waits for the thread that is making it, or calls `make`."""
        with self._lock:
            if self._is_closed:
                raise CancelledError
            if key in self._entries:
                self._add(key, self._drop(key))
                return self._entries[key].piece
            future: Future[SomePiece] = Future()
            pending = self._pending.setdefault(key, future)
        if pending is not future:
            return pending.result()
        try:
            piece = make()
        except BaseException as error:
            with self._lock:
                self._pending.pop(key).set_exception(error)
            raise
        with self._lock:
            self._add(key, piece)
            while self.nbytes > self._budget_bytes:
                self._drop(next(iter(self._entries)))
            self._pending.pop(key).set_result(piece)
        return piece

    def drop_unused(self, since: int) -> None:
        """Drops the pieces that have not been used since `clock` had the value `since`."""
        with self._lock:
            while (
                self._entries and self._entries[oldest := next(iter(self._entries))].used_at < since
            ):
                self._drop(oldest)

    def in_background(self, job: Callable[[], Result]) -> Future[Result]:
        return self._workers.submit(job)

    def close(self) -> None:
        """Empties the cache. Background jobs are cancelled when they ask for their next piece."""
        self._is_closed = True
        self._workers.shutdown(cancel_futures=True)
        self.drop_unused(self.clock + 1)

    def _add(self, key: Hashable, piece: Cacheable | None) -> None:
        self.clock += 1
        nbytes = _OVERHEAD_BYTES + (0 if piece is None else piece.nbytes)
        self._entries[key] = _Entry(piece, nbytes, self.clock)
        self.nbytes += nbytes

    def _drop(self, key: Hashable) -> Any:
        entry = self._entries.pop(key)
        self.nbytes -= entry.nbytes
        return entry.piece
