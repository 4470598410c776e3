"""Arrays as an .npz file whose bytes depend on the arrays alone."""

import io
import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ..files import whole_file


def write_npz(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """Whole numbers are deflated. Measured floats would take long and shrink little."""
    with whole_file(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        for name, array in arrays.items():
            entry = zipfile.ZipInfo(f"{name}.npy")  # dated 1980, not now
            content = io.BytesIO()
            np.save(content, array, allow_pickle=False)
            method = zipfile.ZIP_STORED if array.dtype.kind == "f" else zipfile.ZIP_DEFLATED
            archive.writestr(entry, content.getbuffer(), method, compresslevel=1)
