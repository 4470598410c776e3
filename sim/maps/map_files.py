"""Maps on disk: finding their files, and reading them."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import numpy as np
import rasterio
from rasterio.enums import Resampling
from rasterio.errors import NotGeoreferencedWarning
from rasterio.windows import Window

from ..base import network
from ..base.errors import InputError
from ..base.files import existing_matches
from ..base.network import is_url
from .ascii_grid import tidy_ascii_grid
from .projection import GDAL_ERRORS
from .tile import Tile

MAX_TILES = 10_000
_SIDECAR_SUFFIXES = (".xml", ".prj", ".tfw", ".pgw", ".jgw", ".wld", ".ovr", ".msk", ".hdr")
_GDAL_CACHE_MB = 128  # its default is 5 % of the machine's memory


def find_files(patterns: Sequence[str]) -> list[Path]:
    """Returns the files that paths and glob patterns name, each once."""
    found: list[Path] = []
    for pattern in patterns:
        if is_url(pattern):
            raise InputError(f"{pattern}: only rasters are read from URLs. Download it first.")
        if not (matches := existing_matches(pattern, _SIDECAR_SUFFIXES)):
            raise InputError(
                f"{Path(pattern).absolute()}: no such file. Check the path; a relative one "
                "starts at the folder of the scenario or .blend file."
            )
        found += matches
    if len(found) > MAX_TILES:
        raise InputError(
            f"{patterns[0]}: names {len(found):,} files, above the limit of {MAX_TILES:,}. "
            "Choose fewer, or join them with gdalbuildvrt."
        )
    return list(dict.fromkeys(found))


def files_behind(pattern: str) -> list[Path]:
    """Returns the files that a map is read from, with sidecar files and the sources of a VRT."""
    files: list[Path] = []
    for path in find_files([pattern]):
        with _opened(path) as dataset:
            is_tidied_copy = Path(dataset.name) != path
            files += [path] if is_tidied_copy else map(Path, dataset.files)
    return [path for path in files if path.is_file()]


class MapFile:
    """A raster on disk. It is opened anew for each read, so that any thread may read it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with _opened(path) as dataset:
            self.tile = Tile.of(self, dataset)

    def __str__(self) -> str:
        return str(self._path)

    def read(
        self, bands: Sequence[int], window: Window, shape: tuple[int, int], average: bool
    ) -> np.ndarray:
        with _opened(self._path, self.tile.is_placed) as dataset:
            cells = dataset.read(
                list(bands),
                window=window,
                out_shape=(len(bands), *shape),
                out_dtype=self.tile.float_type,
                masked=True,
                resampling=Resampling.average if average else Resampling.nearest,
            )
        values: np.ndarray = cells.data
        values[np.ma.getmaskarray(cells)] = np.nan
        return values


@contextmanager
def _opened(path: Path, is_placed: bool = False) -> Iterator[rasterio.DatasetReader]:
    options: dict[str, object] = {"GDAL_CACHEMAX": _GDAL_CACHE_MB << 20}
    options["GDAL_HTTP_TIMEOUT"] = network.timeout_s()
    if veto := network.veto():  # a VRT may name URLs
        options["CPL_VSIL_CURL_ALLOWED_FILENAME"] = "none"
        if _describes_service(path):
            raise InputError(f"{path}: describes a map on a server, and {veto}.")
    # Catching warnings is not safe among threads, so it is kept for plain pictures.
    quiet = warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning)
    try:
        with (
            nullcontext() if is_placed else quiet,
            rasterio.Env(**options),
            tidy_ascii_grid(path) as readable,
            rasterio.open(readable) as dataset,
        ):
            yield dataset
    except (*GDAL_ERRORS, OSError, UnicodeError) as error:
        cause = str(error.__cause__ or error).replace(f"'{path}' ", "").rstrip(".")
        raise InputError(
            f"{path}: cannot be read as a map ({cause}). Check that it is a whole raster, "
            "such as a GeoTIFF, and not an archive or a partial download."
        ) from error


def _describes_service(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as stream:
        return stream.read(64).lstrip().startswith((b"<GDAL_WM", b"<WCS_GDAL"))
    return False
