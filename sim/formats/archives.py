"""Arrays as an .npz file whose bytes depend on the arrays alone."""

import tokenize
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from isal import isal_zlib
from numpy.lib import format as npy

from ..base.files import whole_file

# What reading a damaged one raises, in zipfile, in NumPy or in the code that takes it apart.
NPZ_DAMAGE = (
    LookupError, TypeError, ValueError, EOFError, RuntimeError, SyntaxError, tokenize.TokenError,
    zipfile.BadZipFile, zlib.error,
)  # fmt: skip


def write_npz(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """Whole numbers are deflated. Measured floats would take long and shrink little."""
    with whole_file(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        for name, array in arrays.items():
            entry = zipfile.ZipInfo(f"{name}.npy")  # dated 1980, not now
            array, entry.file_size = np.asarray(array, order="C"), array.nbytes
            if array.dtype.hasobject:
                raise ValueError(f"'{name}' holds objects, and no numbers")
            if array.dtype.kind != "f":
                entry.compress_type = zipfile.ZIP_DEFLATED
            with archive.open(entry, "w") as member:  # without the copies that np.save makes
                if entry.compress_type:  # five times as fast as zlib, which zipfile has chosen
                    vars(member)["_compressor"] = isal_zlib.compressobj(1, wbits=-15)
                npy.write_array_header_1_0(member, npy.header_data_from_array_1_0(array))
                member.write(array.reshape(-1).view(np.uint8).data)
