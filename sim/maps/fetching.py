"""HTTP requests for maps, which wait for a busy server and explain a failure."""

import io
import re
import time
from contextlib import suppress
from typing import NamedTuple

import requests
from urllib3.exceptions import HTTPError, InvalidHeader
from urllib3.util import Retry

from ..base import network
from ..base.errors import InputError
from ..base.steps import checkpoint
from ..base.version import VERSION

MAX_ATTEMPTS = 6
MAX_WAIT_S = 300  # for one answer, over all attempts
_FIRST_WAIT_S = 0.5
_BUSY = (429, 502, 503, 504)
_MAX_PICTURE_BYTES = 64 << 20
_FIRST_READ_BYTES, _MAX_READ_BYTES = 16 << 10, 2 << 20


class Answer(NamedTuple):
    status: int
    body: bytes
    file_bytes: int | None  # the size of the whole file, if the body is a range of it


class Server(requests.Session):
    """The connection to a map's server, for one thread. `name` names the map in errors."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name
        self.headers["User-Agent"] = f"Sensorscape/{VERSION}"

    def error(self, cause: str, remedy: str = "Check the URL and the network") -> InputError:
        """Returns the error for a failure. URLs in `cause` are left out, as they may hold keys."""
        cause = " ".join(re.sub(r"\S*https?://\S+|with url: \S+", "", cause).split()).rstrip(".")
        return InputError(f"{self.name}: cannot be fetched ({cause[:300]}). {remedy}.")

    def fetch(self, url: str, byte_range: range | None = None) -> Answer:
        """Returns the first answer that does not say that the server is busy."""
        if reason := network.veto():
            raise InputError(f"{self.name}: this part is not in the cache, and {reason}.")
        waited_s = 0.0
        for attempt in range(1, MAX_ATTEMPTS + 1):
            answer, retry_after = self._ask(url, byte_range)
            if answer.status not in _BUSY:
                return answer
            wait_s = _FIRST_WAIT_S * 2 ** (attempt - 1)
            with suppress(InvalidHeader, OverflowError, ValueError):
                wait_s = Retry().parse_retry_after(retry_after)
            if attempt == MAX_ATTEMPTS or (waited_s := waited_s + wait_s) > MAX_WAIT_S:
                break
            _wait(wait_s)
        cause = f"after {attempt} attempts" if attempt == MAX_ATTEMPTS else f"for {wait_s:,.0f} s"
        raise self.error(
            f"the server is busy {cause}, with HTTP status {answer.status}",
            "Try again later; what has arrived is kept",
        )

    def _ask(self, url: str, byte_range: range | None) -> tuple[Answer, str]:
        """Returns the answer to one request, and its Retry-After header."""
        timeout_s, headers, most_bytes = network.timeout_s(), {}, _MAX_PICTURE_BYTES
        if byte_range:
            wanted, most_bytes = f"bytes={byte_range[0]}-{byte_range[-1]}", len(byte_range)
            headers = {"Range": wanted, "Accept-Encoding": "identity"}
        deadline, body = time.monotonic() + timeout_s, bytearray()
        try:
            with self.get(url, headers=headers, timeout=timeout_s, stream=True) as response:
                for part in response.iter_content(1 << 14):
                    checkpoint()
                    if time.monotonic() > deadline:
                        raise TimeoutError("timed out")
                    body += part
                    if len(body) > most_bytes:
                        break
        except (OSError, HTTPError, ValueError) as error:
            raise self._failure(error, timeout_s) from None
        size = re.fullmatch(r"bytes \d+-\d+/(\d{1,18})", response.headers.get("Content-Range", ""))
        answer = Answer(response.status_code, bytes(body), int(size[1]) if size else None)
        return answer, response.headers.get("Retry-After", "")

    def _failure(self, error: BaseException, timeout_s: int) -> InputError:
        while inner := error.__cause__ or error.__context__:
            error = inner
        if isinstance(error, TimeoutError):
            remedy = f"If the server needs over {timeout_s} s, raise SENSORSCAPE_TIMEOUT_S"
            return self.error("the request timed out", remedy)
        return self.error(getattr(error, "strerror", None) or str(error))


class RemoteFile(io.RawIOBase):
    """A file on a server, read by range requests that grow while it is read in sequence.

    GDAL cannot pass on an exception. So a read that fails gives no bytes, and sets `failure`.
    """

    def __init__(self, server: Server, url: str) -> None:
        self._server, self._url = server, url
        self.failure: BaseException | None = None
        self.size = self._position = self._start = 0
        self._buffer = self._head = self._fetched(0, _FIRST_READ_BYTES)

    def close(self) -> None:
        """Rewinds the file, because GDAL opens and closes it several times."""
        self._position = 0

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self.size)[whence]
        return self._position

    def read(self, size: int = -1, /) -> bytes:
        first = self._position
        end = self.size if size < 0 else min(first + size, self.size)
        if self.failure or end <= first:
            return b""
        self._position = end
        if end <= len(self._head):
            return self._head[first:end]
        if not self._start <= first < end <= self._start + len(self._buffer):
            try:
                self._refill(first, end)
            except BaseException as error:
                self.failure = error
                return b""
        return self._buffer[first - self._start : end - self._start]

    def _refill(self, first: int, end: int) -> None:
        follows = self._start <= first <= self._start + len(self._buffer) + _FIRST_READ_BYTES
        ahead = min(2 * len(self._buffer), _MAX_READ_BYTES) if follows else _FIRST_READ_BYTES
        kept = self._buffer[first - self._start :] if follows else b""
        rest = self._fetched(first + len(kept), min(max(end, first + ahead), self.size))
        self._start, self._buffer = first, kept + rest

    def _fetched(self, first: int, end: int) -> bytes:
        status, body, file_bytes = self._server.fetch(self._url, range(first, end))
        if status not in (200, 206):
            raise self._server.error(f"HTTP status {status}")
        self.size = self.size or file_bytes or len(body)
        if (status == 200 and first) or len(body) != min(end, self.size) - first:
            raise self._server.error(
                "the server did not send the bytes that were asked for",
                "Check that it is a GeoTIFF, on a server that answers range requests",
            )
        return body


def _wait(seconds: float) -> None:
    """Sleeps in short steps, so that a job can be cancelled."""
    end = time.monotonic() + seconds
    while (left_s := end - time.monotonic()) > 0:
        checkpoint()
        time.sleep(min(left_s, 0.1))
