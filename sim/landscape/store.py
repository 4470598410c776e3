"""Pieces of a landscape, each made once by whichever thread asks first."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import CancelledError, Future
from typing import Any, NamedTuple, Protocol, TypeVar

from ..base.threads import thread_count, workers

_MOST_WORKERS = 4
_OVERHEAD_BYTES = 1000


class Cacheable(Protocol):
    @property
    def nbytes(self) -> int: ...


SomePiece = TypeVar("SomePiece", bound=Cacheable | None)
Result = TypeVar("Result")


class _Kept(NamedTuple):
    piece: Any
    nbytes: int
    used_at: int


class Store:
    """Past its budget, it drops what has gone unused for longest. A failure is never kept."""

    def __init__(self, budget_bytes: int) -> None:
        self.nbytes = 0
        self.clock = 0  # counts uses
        self._budget_bytes = budget_bytes
        self._kept: OrderedDict[Hashable, _Kept] = OrderedDict()
        self._under_way: dict[Hashable, Future[Any]] = {}
        self._lock = threading.Lock()
        self._workers = workers(min(thread_count(), _MOST_WORKERS))
        self._is_closed = False

    def get(self, key: Hashable, make: Callable[[], SomePiece]) -> SomePiece:
        with self._lock:
            if self._is_closed:
                raise CancelledError
            if key in self._kept:
                self._keep(key, self._drop(key))
                return self._kept[key].piece
            mine: Future[SomePiece] = Future()
            making = self._under_way.setdefault(key, mine)
        if making is not mine:
            return making.result()
        try:
            piece = make()
        except BaseException as error:
            with self._lock:
                self._under_way.pop(key).set_exception(error)
            raise
        with self._lock:
            self._keep(key, piece)
            while self.nbytes > self._budget_bytes:
                self._drop(next(iter(self._kept)))
            self._under_way.pop(key).set_result(piece)
        return piece

    def drop_unused(self, since: int) -> None:
        """All that nobody has asked for since the `clock` showed this."""
        with self._lock:
            while self._kept and self._kept[oldest := next(iter(self._kept))].used_at < since:
                self._drop(oldest)

    def in_background(self, job: Callable[[], Result]) -> Future[Result]:
        return self._workers.submit(job)

    def close(self) -> None:
        """Background jobs end at their next piece."""
        self._is_closed = True
        self._workers.shutdown(cancel_futures=True)
        self.drop_unused(self.clock + 1)

    def _keep(self, key: Hashable, piece: Cacheable | None) -> None:
        self.clock += 1
        nbytes = _OVERHEAD_BYTES + (0 if piece is None else piece.nbytes)
        self._kept[key] = _Kept(piece, nbytes, self.clock)
        self.nbytes += nbytes

    def _drop(self, key: Hashable) -> Any:
        kept = self._kept.pop(key)
        self.nbytes -= kept.nbytes
        return kept.piece
