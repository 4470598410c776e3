"""Checks the chunks of a LAZ file before it is decompressed.

The decompressor trusts the sizes that a file states, and a wrong one can end the whole process.
"""

import struct
from typing import Any, BinaryIO

import lazrs

_POINTWISE, _LAYERED = 1, 3  # compressors; the first makes no chunks
_ITEMS_AT, _ITEM_BYTES = 34, 6  # in the compressor's settings
_LAYERS = {10: 9, 11: 1, 12: 2, 13: 1}  # by the type of item; extra bytes have one each
_LARGEST_SHARED_CHUNK = 2_000_000  # points, for which each thread would reserve memory


def check_chunks(header: Any, stream: BinaryIO, size: int) -> tuple[range, bool]:
    """Returns how many points the chunks may hold, and whether threads can share them.

    Raises `EOFError` if the file is cut short, and `ValueError` for other damage.
    """
    start, point_bytes = header.offset_to_point_data, header.point_format.size
    if size == start:
        return range(1), False
    settings = header.vlrs.get("LasZipVlr")[0].record_data
    compressor, chunk_size, item_count = struct.unpack_from("<H10xI16xH", settings)
    items = [
        struct.unpack_from("<HH", settings, _ITEMS_AT + _ITEM_BYTES * n) for n in range(item_count)
    ]
    if sum(item_bytes for _, item_bytes in items) != point_bytes or not chunk_size:
        raise ValueError("its compression does not fit its points")
    if compressor == _POINTWISE:
        return range(header.point_count + 1), False
    table = _table(stream, start, size, point_bytes, settings)
    if compressor == _LAYERED:
        layers = sum(_LAYERS.get(kind, item_bytes) for kind, item_bytes in items)
        count = _count_in_layers(stream, start + 8, table, point_bytes, layers)
        counts = range(count, count + 1)
    else:  # only the last chunk may be short, and it does not say by how much
        full = [count for count, chunk_bytes in table if chunk_bytes >= point_bytes]
        counts = range(sum(full[:-1]) + bool(full), sum(full) + 1)
    return counts, all(count <= _LARGEST_SHARED_CHUNK for count, _ in table)


def _table(
    stream: BinaryIO, start: int, size: int, point_bytes: int, settings: bytes
) -> list[tuple[int, int]]:
    """Returns the number of points and of bytes in each chunk."""
    (table_at,) = _numbers_at(stream, start, "<q")
    if table_at == -1:  # it was written to a pipe
        (table_at,) = _numbers_at(stream, size - 8, "<q")
    if not start < table_at <= size - 8:
        raise EOFError
    if _numbers_at(stream, table_at + 4, "<I")[0] > size // point_bytes + 1:
        raise ValueError("its table of chunks is too long")
    stream.seek(start)
    table: list[tuple[int, int]] = lazrs.read_chunk_table(stream, lazrs.LazVlr(settings))
    if sum(chunk_bytes for _, chunk_bytes in table) > table_at - start:
        raise ValueError("its table of chunks does not fit its size")
    return table


def _count_in_layers(
    stream: BinaryIO, place: int, table: list[tuple[int, int]], point_bytes: int, layers: int
) -> int:
    """Each chunk starts with one plain point, its number of points and its layers' sizes."""
    total = 0
    for most, chunk_bytes in table:
        if chunk_bytes >= point_bytes:
            count, *sizes = _numbers_at(stream, place + point_bytes, f"<{1 + layers}I")
            if sum(sizes) > chunk_bytes or count > most:
                raise ValueError("a chunk does not fit its size")
            total += count
        place += chunk_bytes
    return total


def _numbers_at(stream: BinaryIO, place: int, layout: str) -> tuple[int, ...]:
    stream.seek(place)
    if len(data := stream.read(struct.calcsize(layout))) < struct.calcsize(layout):
        raise EOFError
    return struct.unpack(layout, data)
