"""Checks a LAS or LAZ file against its header, and reads its points in chunks."""

import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import laspy
import numpy as np

from ..base.errors import InputError, SensorscapeError
from .las_crs import Reference, reference_of

SUFFIXES = (".las", ".laz")
NOISE_CLASSES = (7, 18)

_POINTS_PER_CHUNK = 500_000
_SHORTEST_HEADER, _RECORD_HEADER, _EXTENDED_RECORD_HEADER = 227, 54, 60  # bytes
_MOST_RECORD_BYTES = 1 << 20
_VARYING = 0xFFFFFFFF  # the size of a LAZ file's chunks, as in COPC
_REMEDY = "Download or export it again."


class LasFile(NamedTuple):
    """A file whose header agrees with its size."""

    path: Path
    point_count: int
    reference: Reference
    step: float  # to which x, y and z are rounded, in the file's units

    def chunks(self) -> Iterator[dict[str, np.ndarray]]:
        """Yields the columns of a `Cloud` without noise, with `xyz` in the file's numbers."""
        count = 0
        with _reading(self.path), laspy.open(self.path, read_evlrs=False) as reader:
            for points in reader.chunk_iterator(_POINTS_PER_CHUNK):
                count += len(points)
                yield _columns_of(points)
        if count != self.point_count:
            raise _wrong_count(self.path, self.point_count, f"{count:,}")


def open_las(path: Path) -> LasFile:
    """Reads a file's header. Raises `InputError` if the file is damaged or of another kind."""
    with _reading(path), path.open("rb") as stream:
        size = os.fstat(stream.fileno()).st_size
        _check_start(path, stream.read(_SHORTEST_HEADER), size)
        stream.seek(0)
        header = laspy.LasHeader.read_from(stream, read_evlrs=False)
        if not (np.isfinite([header.scales, header.offsets]).all() and header.scales.all()):
            raise InputError(f"{path}: its header has no usable scales and offsets. {_REMEDY}")
        check = _check_chunks if header.are_points_compressed else _check_size
        check(path, header, stream, size)
        records = {
            record.record_id: bytes(record.record_data_bytes())
            for record in header.vlrs
            if record.user_id == "LASF_Projection"
        }
        records |= _extended_projection_records(path, header, stream, size)
        reference = reference_of(path, records, bool(header.global_encoding.wkt))
    return LasFile(path, header.point_count, reference, float(np.abs(header.scales[:2]).max()))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error
    except BaseException as error:
        # laspy has no error of its own for most damage, and a panic in lazrs is no Exception.
        is_damage = isinstance(error, Exception) or type(error).__name__ == "PanicException"
        if not is_damage or isinstance(error, SensorscapeError | Warning | MemoryError):
            raise
        raise InputError(
            f"{path}: is damaged, or holds fewer points than its header says "
            f"({str(error)[:100]}). {_REMEDY}"
        ) from error


def _check_start(path: Path, start: bytes, size: int) -> None:
    if not start:
        raise InputError(f"{path}: is empty. {_REMEDY}")
    if not start.startswith(b"LASF"):
        raise InputError(
            f"{path}: is not a LAS or LAZ file. Convert it to one, for example with PDAL or "
            "CloudCompare."
        )
    if len(start) < _SHORTEST_HEADER:
        raise _cut_short(path)
    points_at, record_count = struct.unpack_from("<II", start, 96)
    if points_at > size:
        raise _cut_short(path)
    if _SHORTEST_HEADER + record_count * _RECORD_HEADER > points_at:
        raise InputError(f"{path}: its header is damaged. {_REMEDY}")


def _check_size(path: Path, header: Any, _stream: BinaryIO, size: int) -> None:
    """Checks the count of an uncompressed file, whose points all have the same size."""
    start = header.offset_to_point_data
    later = [header.start_of_waveform_data_packet_record, header.start_of_first_evlr]
    end = min([size, *(place for place in later if place >= start)])
    count = (end - start) // header.point_format.size
    # Some writers pad their files to a whole block.
    if not header.point_count <= count <= header.point_count + 512 // header.point_format.size:
        raise _wrong_count(path, header.point_count, f"{count:,}")


def _check_chunks(path: Path, header: Any, stream: BinaryIO, size: int) -> None:
    """Checks the count of a compressed file, by the table of chunks that follows the points."""
    if size == header.offset_to_point_data and not header.point_count:
        return
    settings = header.vlrs.get("LasZipVlr")[0].record_data
    compressor, chunk_size = struct.unpack_from("<H10xI", settings)
    if compressor < 2:  # the first releases of LASzip made no chunks
        return
    table_at = _number_at(path, stream, header.offset_to_point_data, "<q")
    if table_at == -1:  # it was written to a pipe
        table_at = _number_at(path, stream, size - 8, "<q")
    if not header.offset_to_point_data < table_at <= size - 8:
        raise _cut_short(path)
    chunks = _number_at(path, stream, table_at + 4, "<I")
    if chunks > size // header.point_format.size + 1:  # each starts with one plain point
        raise InputError(f"{path}: its table of chunks is damaged. {_REMEDY}")
    if chunk_size != _VARYING and not 0 <= chunks * chunk_size - header.point_count <= chunk_size:
        held = f"{max(chunks - 1, 0) * chunk_size + bool(chunks):,} to {chunks * chunk_size:,}"
        raise _wrong_count(path, header.point_count, held)


def _extended_projection_records(
    path: Path, header: Any, stream: BinaryIO, size: int
) -> dict[int, bytes]:
    """Reads past the other records at the file's end, as waveforms may take gigabytes."""
    records, place = {}, header.start_of_first_evlr
    for _ in range(header.number_of_evlrs):
        if place + _EXTENDED_RECORD_HEADER > size:
            raise _cut_short(path)
        stream.seek(place)
        user, record_id, length = struct.unpack("<2x16sHQ32x", stream.read(_EXTENDED_RECORD_HEADER))
        if user.startswith(b"LASF_Projection"):
            records[record_id] = stream.read(min(length, _MOST_RECORD_BYTES))
        place += _EXTENDED_RECORD_HEADER + length
    return records


def _number_at(path: Path, stream: BinaryIO, place: int, layout: str) -> int:
    stream.seek(place)
    if len(data := stream.read(struct.calcsize(layout))) < struct.calcsize(layout):
        raise _cut_short(path)
    return int(struct.unpack(layout, data)[0])


def _cut_short(path: Path) -> InputError:
    return InputError(f"{path}: is cut short. {_REMEDY}")


def _wrong_count(path: Path, stated: int, held: str) -> InputError:
    return InputError(
        f"{path}: its header promises {stated:,} points, but it holds {held}. It is cut short, "
        f"or its header is wrong. {_REMEDY}"
    )


def _columns_of(points: Any) -> dict[str, np.ndarray]:
    names = set(points.point_format.dimension_names)
    number = np.maximum(np.asarray(points.return_number), 1)
    is_fine = "scan_angle" in names
    columns = {
        "xyz": np.column_stack([points.x, points.y, points.z]),
        "return_number": number,
        "number_of_returns": np.maximum(np.asarray(points.number_of_returns), number),
        "classification": np.asarray(points.classification),
        "strip": np.asarray(points.point_source_id),
        "scan_angle_deg": 0.006 * points.scan_angle if is_fine else points.scan_angle_rank,
        "scan_direction": np.asarray(points.scan_direction_flag),
        "gps_time_s": points.gps_time if "gps_time" in names else np.zeros(len(points)),
    }
    is_dropped = np.isin(columns["classification"], NOISE_CLASSES) | np.array(points.withheld, bool)
    if not is_dropped.any():
        return columns
    return {name: column[~is_dropped] for name, column in columns.items()}
