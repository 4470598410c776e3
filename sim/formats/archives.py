"""Writes arrays as an .npz file whose bytes depend on the arrays alone."""

import io
import tokenize
import zipfile
import zlib
from collections.abc import Mapping
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from isal import isal_zlib
from numpy.lib import format as npy
from stream_zip import NO_COMPRESSION_32, NO_COMPRESSION_64, ZIP_32, ZIP_64, stream_zip

from ..base.files import whole_file

# The errors that a damaged archive causes in zipfile, in NumPy or in the code that reads it.
NPZ_DAMAGE = (
    LookupError, TypeError, ValueError, EOFError, RuntimeError, SyntaxError, tokenize.TokenError,
    zipfile.BadZipFile, zlib.error,
)  # fmt: skip
_DATE, _FILE_MODE = datetime(1980, 1, 1), 0o600
_BLOCK_BYTES = 1 << 20  # the default of 64 kB takes a fifth longer to write
# ISA-L deflates five times as fast as zlib, and `zipfile` has no public way to use it.
_COMPRESSOR: Any = partial(isal_zlib.compressobj, 1, wbits=-15)


def write_npz(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """Writes the arrays, deflating all but floats, which would take long and shrink little."""
    is_large = sum(np.asarray(array).nbytes for array in arrays.values()) >= 1 << 31
    stored, deflated = (NO_COMPRESSION_64, ZIP_64) if is_large else (NO_COMPRESSION_32, ZIP_32)
    members: list[Any] = []
    for name, array in arrays.items():
        array, header = np.asarray(array, order="C"), io.BytesIO()
        if array.dtype.hasobject:
            raise ValueError(f"'{name}' holds objects, and no numbers")
        npy.write_array_header_1_0(header, npy.header_data_from_array_1_0(array))
        chunks = header.getvalue(), array.reshape(-1).view(np.uint8).data  # np.save would copy
        method = stored if array.dtype.kind == "f" else deflated
        members.append((f"{name}.npy", _DATE, _FILE_MODE, method, chunks))
    blocks = stream_zip(members, _BLOCK_BYTES, _COMPRESSOR, extended_timestamps=False)
    with whole_file(path) as stream:
        stream.writelines(blocks)
