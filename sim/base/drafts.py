"""Hidden drafts of files and folders, and the removal of those that a killed process has left.

A draft's writer holds a lock file beside it, which the operating system releases when it dies.
"""

import os
import platform
import re
import secrets
import shutil
import sys
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

if sys.platform != "win32":
    import fcntl

PARTIAL_SUFFIX = ".partial"

_NAME = re.compile(r"\.([0-9a-f]{12})(\.lock)?\.partial@?")  # Blender adds the @ while it saves
_HOST = platform.node().encode(errors="replace") + b"\n"
# Some network file systems keep each machine's locks to itself, so a free lock proves little.
_OTHER_HOSTS_GRACE_S = 86_400
_LARGE_FOLDER = 100  # entries
_large_folders: deque[Path] = deque(maxlen=256)  # which are not listed again for each new file


@contextmanager
def draft_in(folder: Path) -> Iterator[Path]:
    """Yields an unused path in a folder, and removes whatever is still there afterwards."""
    folder.mkdir(parents=True, exist_ok=True)
    if folder not in _large_folders:
        remove_abandoned_drafts(folder)
    token = secrets.token_hex(6)
    draft, lock = folder / f".{token}{PARTIAL_SUFFIX}", _lock_of(folder, token)
    try:
        with lock.open("xb", buffering=0) as stream:
            if sys.platform != "win32":  # where a file is locked as long as it is open
                with suppress(OSError):  # a file system without locks
                    fcntl.flock(stream, fcntl.LOCK_EX)
            stream.write(_HOST)  # only now may the lock be trusted
            try:
                yield draft
            finally:
                _remove(draft)
    finally:
        _remove(lock)


def remove_abandoned_drafts(folder: Path, grace_s: float = _OTHER_HOSTS_GRACE_S) -> None:
    """Removes the drafts whose writers have died. Another machine's must be `grace_s` old."""
    try:
        names = os.listdir(folder)  # noqa: PTH208  (many times as fast)
    except OSError:
        return
    if len(names) > _LARGE_FOLDER and folder not in _large_folders:
        _large_folders.append(folder)
    paths_by_token = defaultdict(list)
    for match in filter(None, map(_NAME.fullmatch, names)):
        paths_by_token[match[1]].append(folder / match[0])
    for token, paths in paths_by_token.items():
        with suppress(OSError):  # its writer holds the lock, or has just finished
            lock = _lock_of(folder, token)
            age_s = time.time() - max(path.lstat().st_mtime for path in paths)
            if (lock.exists() and _host_of_free_lock(lock) == _HOST) or age_s >= grace_s:
                for path in sorted(paths, reverse=True):  # the lock goes last
                    _remove(path)


def _lock_of(folder: Path, token: str) -> Path:
    return folder / f".{token}.lock{PARTIAL_SUFFIX}"


def _host_of_free_lock(lock: Path) -> bytes:
    """Returns the name of the machine that made a lock. Raises `OSError` if the lock is held."""
    if sys.platform == "win32":
        lock.rename(lock)  # Windows refuses this for an open file
    with lock.open("rb") as stream:
        if sys.platform != "win32":
            try:
                fcntl.flock(stream, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                raise
            except OSError:  # a file system without locks
                return b""
        return stream.read(len(_HOST))


def _remove(path: Path) -> None:
    with suppress(OSError):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
