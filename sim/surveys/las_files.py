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
from .columns import NOISE_CLASSES
from .las_crs import Reference, reference_of
from .laz_chunks import check_chunks

SUFFIXES = (".las", ".laz")

_POINTS_PER_CHUNK, _BYTES_PER_CHUNK = 500_000, 64 << 20
_SHORTEST_HEADER, _RECORD_HEADER, _EXTENDED_RECORD_HEADER = 227, 54, 60  # bytes
_MOST_RECORD_BYTES = 1 << 20
_PADDING = 512  # bytes that may follow the points without being any
_REMEDY = "Download or export it again."


class LasFile(NamedTuple):
    """A file whose header agrees with its size."""

    path: Path
    point_count: int
    reference: Reference
    step: float  # to which x, y and z are rounded, in the file's units
    is_parallel: bool  # whether several threads may decompress it

    def chunks(self) -> Iterator[dict[str, np.ndarray]]:
        """Yields the columns of a `Cloud` without noise, with `xyz` in the file's numbers."""
        count, backends = 0, laspy.LazBackend
        backend = backends.LazrsParallel if self.is_parallel else backends.Lazrs
        with (
            _reading(self.path),
            laspy.open(self.path, read_evlrs=False, laz_backend=backend) as reader,
        ):
            step = min(_POINTS_PER_CHUNK, _BYTES_PER_CHUNK // reader.header.point_format.size)
            for points in reader.chunk_iterator(step):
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
        if not ((np.abs([header.scales, header.offsets]) < 1e12).all() and header.scales.all()):
            raise InputError(f"{path}: its header has no usable scales and offsets. {_REMEDY}")
        counts, is_parallel = _counts_in(header, size), False
        if header.are_points_compressed:
            counts, is_parallel = check_chunks(header, stream, size)
        if header.point_count not in counts:
            held = f"{counts[0]:,}" + f" to {counts[-1]:,}" * (counts[-1] > counts[0])
            raise _wrong_count(path, header.point_count, held)
        records = {
            record.record_id: bytes(record.record_data_bytes())
            for record in header.vlrs
            if record.user_id == "LASF_Projection"
        }
        records |= _extended_projection_records(path, header, stream, size)
        reference = reference_of(path, records, bool(header.global_encoding.wkt))
    step = float(np.abs(header.scales[:2]).max())
    return LasFile(path, header.point_count, reference, step, is_parallel)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error
    except EOFError:
        raise _cut_short(path) from None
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


def _counts_in(header: Any, size: int) -> range:
    """Returns how many points an uncompressed file may hold, as they all have the same size."""
    start, point_bytes = header.offset_to_point_data, header.point_format.size
    later = [header.start_of_waveform_data_packet_record, header.start_of_first_evlr]
    end = min([size, *(place for place in later if place >= start)])
    count, rest = divmod(end - start, point_bytes)
    # Some programs append padding or an index, which is seldom a whole number of points.
    is_padded = rest or (count - header.point_count) * point_bytes <= _PADDING
    count = min(count, header.point_count) if is_padded else count
    return range(count, count + 1)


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
