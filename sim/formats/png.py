"""8-bit RGB and grey pictures to and from PNG."""

import struct
import warnings
import zlib

import numpy as np
from isal import isal_zlib
from rasterio.errors import NotGeoreferencedWarning
from rasterio.io import MemoryFile

_UP_FILTER = 2  # each row less the one above


def encode_png(pixels: np.ndarray) -> bytes:
    if pixels.dtype != np.uint8 or pixels.shape[2:] not in ((1,), (3,)):
        raise ValueError("colour must be uint8, of the shape (H, W, 3) or (H, W, 1)")
    height, width, count = pixels.shape
    # By hand, because GDAL's way needs the warnings silenced, which only one thread may do.
    rows = pixels.reshape(height, -1)
    filtered = np.full((height, 1 + rows.shape[1]), _UP_FILTER, np.uint8)
    filtered[:, 1:] = np.diff(rows, axis=0, prepend=np.uint8(0))
    header = struct.pack(">2I5B", width, height, 8, 2 if count == 3 else 0, 0, 0, 0)
    chunks = (b"IHDR" + header, b"IDAT" + isal_zlib.compress(filtered.data, 2), b"IEND")
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


def decode_png(data: bytes) -> np.ndarray:
    """The (H, W, 3 or 1) pixels. Raises `OSError` or `ValueError` if the file is damaged."""
    if not data.startswith(b"\x89PNG"):
        raise ValueError("not a PNG file")
    with warnings.catch_warnings(), MemoryFile(data) as memory:
        warnings.simplefilter("ignore", NotGeoreferencedWarning)
        with memory.open(driver="PNG") as png:
            bands = [1, 2, 3] if png.count >= 3 else [1]
            return np.ascontiguousarray(png.read(bands).transpose(1, 2, 0))


def is_whole_png(data: bytes) -> bool:
    """By its chunks' checksums."""
    start = 8
    while start + 12 <= len(data):
        end = start + 8 + int.from_bytes(data[start : start + 4])
        if zlib.crc32(data[start + 4 : end]).to_bytes(4) != data[end : end + 4]:
            return False
        start = end + 4
    return data.startswith(b"\x89PNG") and data[-8:-4] == b"IEND"
