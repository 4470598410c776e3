"""Decompresses large version 3 logs with the system's libbsc."""

import ctypes
import ctypes.util
import os
import struct
import zlib
from functools import cache

from ...base.errors import SetupError

# The block's size, the original's, its mode, its index, and checksums of original, body and header.
_HEADER = struct.Struct("<7I")
_NO_FEATURES = 0


def decompress(block: bytes, size: int) -> bytes:
    """Returns the payload of a block. libbsc trusts the header, so that is checked first."""
    if len(block) < _HEADER.size:
        raise ValueError("it is truncated")
    block_size, original_size, *_, body_sum, header_sum = _HEADER.unpack_from(block)
    if header_sum != zlib.adler32(block[: _HEADER.size - 4]):
        raise ValueError("its libbsc header is damaged")
    if block_size > len(block):
        raise ValueError("it is truncated")
    if original_size != size:
        raise ValueError(f"it inflates to {original_size:,} bytes, but its stated size is {size:,}")
    if body_sum != zlib.adler32(block[_HEADER.size : block_size]):
        raise ValueError("its compressed data is damaged")
    payload = ctypes.create_string_buffer(size)
    library = _library(os.environ.get("SENSORSCAPE_LIBBSC", ""))
    if code := library.bsc_decompress(block, block_size, payload, size, _NO_FEATURES):
        raise ValueError(f"libbsc cannot decode it (error {code})")
    return payload.raw


@cache
def _library(chosen: str) -> ctypes.CDLL:
    path = chosen or ctypes.util.find_library("bsc") or ctypes.util.find_library("libbsc")
    cause = "which this system lacks"
    if path:
        try:
            library = ctypes.CDLL(path)
            if library.bsc_init(_NO_FEATURES) == 0:
                return library
            cause = f"and {path} does not start"
        except (OSError, AttributeError) as error:
            cause = f"which cannot be loaded ({error})"
    raise SetupError(
        f"is compressed with libbsc, {cause}. Build libbsc as a shared library with its sort "
        "transform, and install it or name the file in SENSORSCAPE_LIBBSC. Or simulate with "
        "coarser cells or fewer filaments: GADEN uses libbsc only above 5 MB a log."
    )
