"""Compresses and decompresses the payload of a log. Damage raises a `ValueError`."""

import struct
import zlib

from . import libbsc

MAX_PAYLOAD_BYTES = 1 << 30

_MAGIC = b"GADEN_RESULT\0"
_ENVELOPE = struct.Struct("<13sBQ")
_STORED, _ZLIB, _LIBBSC = range(3)


def unwrap(data: bytes) -> bytes:
    if not data.startswith(_MAGIC):
        if data.startswith(b"x"):
            return _inflate(data, MAX_PAYLOAD_BYTES, "the limit")
        if b"env_min" not in data[:16]:
            raise ValueError("it starts like no GADEN log" if data else "it is empty")
        return data
    if len(data) < _ENVELOPE.size:
        raise ValueError("it is truncated within its header")
    _, method, size = _ENVELOPE.unpack_from(data)
    body = data[_ENVELOPE.size :]
    if size > MAX_PAYLOAD_BYTES:
        raise ValueError(f"it states a size of {size:,} bytes, above the limit of 1 GB")
    if method == _STORED:
        payload, size = body, size or len(body)
    elif method == _ZLIB:
        payload = _inflate(body, size, "its stated size")
    elif method == _LIBBSC:
        payload = libbsc.decompress(body, size)
    else:
        raise ValueError(f"it has the unknown compression {method}")
    if len(payload) != size:
        raise ValueError(f"it holds {len(payload):,} bytes, but states {size:,}")
    return payload


def wrap(payload: bytes) -> bytes:
    return _ENVELOPE.pack(_MAGIC, _ZLIB, len(payload)) + zlib.compress(payload)


def _inflate(data: bytes, max_bytes: int, bound: str) -> bytes:
    stream = zlib.decompressobj()
    try:
        payload = stream.decompress(data, max_bytes + 1)
    except zlib.error:
        raise ValueError("its compressed data is damaged") from None
    if len(payload) > max_bytes:
        raise ValueError(f"it inflates past {bound} of {max_bytes:,} bytes")
    if not stream.eof:
        raise ValueError("it is truncated")
    return payload
