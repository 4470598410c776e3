"""One raster file: what its header says, and windows of its cells."""

import glob
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rasterio
from affine import Affine
from rasterio.crs import CRS
from rasterio.enums import ColorInterp, Resampling
from rasterio.errors import NotGeoreferencedWarning
from rasterio.windows import Window

from ..errors import InputError
from .ascii_grid import tidy_ascii_grid
from .projection import GDAL_ERRORS, is_on_earth

MAX_TILES = 10_000
_SIDE_FILES = (".xml", ".prj", ".tfw", ".pgw", ".jgw", ".wld", ".ovr", ".msk", ".hdr")
_GDAL_CACHE_MB = 128  # its default is 5 % of the machine's memory


def find_files(patterns: Sequence[str]) -> list[Path]:
    """The files that paths and glob patterns name. A path that exists is never a pattern."""
    found: list[Path] = []
    for pattern in patterns:
        path = Path(pattern).absolute()
        if path.exists():
            found.append(path)
            continue
        folder = next(parent for parent in path.parents if parent.is_dir())
        below = str(path.relative_to(folder))
        names = sorted(glob.glob(below, root_dir=folder, recursive=True))  # noqa: PTH207
        matches = [folder / name for name in names if not name.lower().endswith(_SIDE_FILES)]
        if not matches:
            raise InputError(
                f"{path}: no such file. Check the path; a relative one starts at the folder of "
                "the scenario or .blend file."
            )
        found += matches
    if len(found) > MAX_TILES:
        raise InputError(
            f"{patterns[0]}: names {len(found):,} files, above the limit of {MAX_TILES:,}. "
            "Choose fewer, or join them with gdalbuildvrt."
        )
    return list(dict.fromkeys(found))


def files_behind(pattern: str) -> list[Path]:
    """The files that a map is read from, with side files and the sources of a VRT."""
    files: list[Path] = []
    for path in find_files([pattern]):
        with _opened(path) as dataset:
            is_tidied_copy = Path(dataset.name) != path
            files += [path] if is_tidied_copy else map(Path, dataset.files)
    return [path for path in files if path.is_file()]


@contextmanager
def _opened(path: Path) -> Iterator[rasterio.DatasetReader]:
    try:
        with warnings.catch_warnings(), rasterio.Env(GDAL_CACHEMAX=_GDAL_CACHE_MB << 20):
            warnings.simplefilter("ignore", NotGeoreferencedWarning)
            with tidy_ascii_grid(path) as readable, rasterio.open(readable) as dataset:
                yield dataset
    except (*GDAL_ERRORS, OSError, UnicodeError) as error:
        cause = str(error.__cause__ or error).replace(f"'{path}' ", "").rstrip(".")
        raise InputError(
            f"{path}: cannot be read as a map ({cause}). Check that it is a whole raster, "
            "such as a GeoTIFF, and not an archive or a partial download."
        ) from error


@dataclass(frozen=True)
class Tile:
    path: Path
    crs: CRS | None
    transform: Affine  # from (column, row) of cell corners; GDAL allows for pixel-is-point
    is_placed: bool  # false for a plain picture
    width: int
    height: int
    dtype: np.dtype
    bits: int
    colors: tuple[ColorInterp, ...]
    palette: np.ndarray | None  # (entries, 4) uint8
    nodata: float | None
    scales: tuple[float, ...]
    offsets: tuple[float, ...]
    units: tuple[str | None, ...]

    @classmethod
    def open(cls, path: Path) -> "Tile":
        with _opened(path) as dataset:
            if not dataset.count or "complex" in dataset.dtypes[0]:
                raise InputError(
                    f"{path}: holds no plain band of numbers. Extract the one you need into a "
                    "GeoTIFF, for example with gdal_translate."
                )
            is_placed = not dataset.transform.is_identity and not dataset.transform.is_degenerate
            dtype = np.dtype(dataset.dtypes[0])
            palette = None
            if dataset.colorinterp[0] == ColorInterp.palette:
                palette = np.array([rgba for _, rgba in sorted(dataset.colormap(1).items())])
            return cls(
                path=path,
                crs=dataset.crs if is_placed and is_on_earth(dataset.crs) else None,
                transform=dataset.transform if is_placed else Affine.scale(1, -1),
                is_placed=is_placed,
                width=dataset.width,
                height=dataset.height,
                dtype=dtype,
                bits=int(dataset.tags(1, "IMAGE_STRUCTURE").get("NBITS", 8 * dtype.itemsize)),
                colors=tuple(dataset.colorinterp),
                palette=palette,
                nodata=dataset.nodata,
                scales=dataset.scales,
                offsets=dataset.offsets,
                units=dataset.units,
            )

    def read(self, bands: Sequence[int], window: Window, step: int, average: bool) -> np.ndarray:
        """Stored values as (bands, rows, columns) floats, NaN where masked, `step` cells to one."""
        if max(bands) > len(self.colors):
            raise InputError(
                f"{self.path}: has no band {max(bands)}. Choose one from 1 to {len(self.colors)}."
            )
        shape = (len(bands), -(-window.height // step), -(-window.width // step))
        with _opened(self.path) as dataset:
            cells = dataset.read(
                list(bands),
                window=window,
                out_shape=shape,
                out_dtype=np.promote_types(self.dtype, np.float32),
                masked=True,
                resampling=Resampling.average if average else Resampling.nearest,
            )
        values: np.ndarray = cells.data
        values[np.ma.getmaskarray(cells) | ~np.isfinite(values)] = np.nan
        return values

    def scaled(self, values: np.ndarray, band: int) -> np.ndarray:
        """Stored values with the file's scale and offset applied."""
        scale, offset = self.scales[band - 1], self.offsets[band - 1]
        return values if (scale, offset) == (1, 0) else values.astype(np.float64) * scale + offset
