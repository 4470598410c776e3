"""The blocks of maps from servers, kept on disk up to a limit of size."""

import hashlib
import os
import threading
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..base.environment import integer_variable
from ..base.files import whole_file
from ..base.user_folders import cache_folder
from ..formats.archives import NPZ_DAMAGE

BLOCK_PX = 512
CACHE_ERRORS = (OSError, *NPZ_DAMAGE)
DEFAULT_LIMIT_MB = 4096
_FORMAT = "maps-1"
_SPARE = 0.1  # the share of the limit that is written between two looks at the whole cache
_CLUSTER_BYTES = 4096  # what even a small file takes on disk

_room_bytes: dict[tuple[Path, int], float] = {}  # what may be written before the next look
_lock = threading.Lock()


class Block(NamedTuple):
    """A square of a map's cells, with a warning for whoever uses them."""

    cells: np.ma.MaskedArray  # (bands, rows, columns)
    warning: str = ""
    is_final: bool = True  # false if the server may yet have it, and is worth asking again


def folder_for(key: str) -> Path:
    digest = hashlib.sha256(key.encode(errors="replace")).hexdigest()
    return cache_folder() / _FORMAT / digest[:32]


def load_block(path: Path) -> Block | None:
    """Returns a block and marks it as used, or returns None if it is missing or damaged."""
    with suppress(*CACHE_ERRORS), np.load(path) as arrays:
        with suppress(OSError):  # a shared cache may be read-only
            os.utime(path)
        cells = np.ma.MaskedArray(arrays["cells"], arrays["mask"])
        return Block(cells, str(arrays.get("warning", "")), bool(arrays.get("is_final", True)))
    return None


def save_block(path: Path, block: Block) -> None:
    """Keeps a block. If the cache is full, those that were used longest ago make room."""
    limit_bytes = integer_variable("SENSORSCAPE_MAP_CACHE_MB", DEFAULT_LIMIT_MB, 1 << 30) << 20
    with whole_file(path) as stream:
        np.savez_compressed(
            stream,
            cells=block.cells.data,
            mask=np.ma.getmaskarray(block.cells),
            warning=block.warning,
            is_final=block.is_final,
        )
        size = max(stream.tell(), _CLUSTER_BYTES)
    key = root, _ = path.parents[1], limit_bytes
    with _lock:
        _room_bytes[key] = _room_bytes.get(key, 0) - size
        if _room_bytes[key] < 0:
            _shrink(root, (1 - _SPARE) * limit_bytes, path.parent)
            _room_bytes[key] = _SPARE * limit_bytes


def _shrink(root: Path, most_bytes: float, in_use: Path) -> None:
    """Deletes the oldest blocks, and the headers of maps that lose all of theirs."""
    blocks = []
    for path in root.glob("*/*.npz"):
        with suppress(OSError):  # another process may have deleted it
            status = path.stat()
            blocks.append((status.st_mtime_ns, max(status.st_size, _CLUSTER_BYTES), path))
    total_bytes, kept, thinned = 0, {in_use}, set[Path]()
    for _, size, path in sorted(blocks, reverse=True):
        total_bytes += size
        (kept if total_bytes <= most_bytes else thinned).add(path.parent)
        if total_bytes > most_bytes:
            with suppress(OSError):
                path.unlink()
    for folder in thinned - kept:
        with suppress(OSError):
            (folder / "header.json").unlink(missing_ok=True)
            folder.rmdir()
