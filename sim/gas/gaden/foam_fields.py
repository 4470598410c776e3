"""Reads the wind that an OpenFOAM case has solved, at the centres of its cells."""

import gzip
import re
import zlib
from pathlib import Path

import numpy as np

from ...base.errors import InputError, warn
from ...base.files import read_bytes

_MAX_BYTES = 2 << 30
_TIME = re.compile(r"\d+(\.\d+)?(e[-+]?\d+)?")
_LIST = re.compile(rb"internalField\s+nonuniform\s+List<vector>\s*(\d{1,12})\s*\(")


def read_solved_wind(case: Path) -> np.ndarray:
    """Returns rows of x, y, z, u, v and w from the case's latest time."""
    times = [path for path in case.iterdir() if _TIME.fullmatch(path.name)]
    latest = max(times, key=lambda folder: float(folder.name), default=None)
    if latest is None or not float(latest.name):
        raise InputError(f"{case}: holds no solved wind. Run its Allrun to the end, or give CSVs.")
    log = case / "log.simpleFoam"
    if log.is_file() and b"solution converged" not in read_bytes(log, _MAX_BYTES):
        warn(f"{log}: the wind had not settled when the solver stopped. Raise its iterations.")
    centres_m = _vectors(latest / "C", "Run 'postProcess -func writeCellCentres -latestTime'")
    wind_m_s = _vectors(latest / "U", "Solve the case again")
    if len(centres_m) != len(wind_m_s):
        raise InputError(f"{latest}: C and U are of different meshes. Solve the case again.")
    return np.hstack([centres_m, wind_m_s])


def _vectors(path: Path, remedy: str) -> np.ndarray:
    gzipped = path.with_suffix(".gz")
    if not (path.is_file() or gzipped.is_file()):
        raise InputError(f"{path}: no such file. {remedy}.")
    try:
        if path.is_file():
            data = read_bytes(path, _MAX_BYTES)
        else:
            with gzip.open(gzipped) as stream:
                data = stream.read(_MAX_BYTES)
        if not (found := _LIST.search(data)):
            raise ValueError
        count, start = int(found[1]), found.end()
        if re.search(rb"format\s+binary", data[:start]):
            kind = "<f4" if b"scalar=32" in data[:start] else "<f8"
            values = np.frombuffer(data, kind, 3 * count, start)
        else:
            words = data[start : data.index(b";", start)].translate(None, b"()").split()
            values = np.array(words, float)
        if not np.isfinite(values).all():
            raise ValueError
        return values.reshape(count, 3)
    except (ValueError, OSError, EOFError, zlib.error):
        raise InputError(f"{path}: holds no usable vector for each cell. {remedy}.") from None
