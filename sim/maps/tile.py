"""One raster: what its header says, and windows of its cells."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
import rasterio
from affine import Affine
from rasterio.crs import CRS
from rasterio.enums import ColorInterp
from rasterio.windows import Window

from ..base.errors import InputError

Content = Literal["colors", "heights", "numbers"]  # what a map is read for

_FARTHEST = 1e12  # in any unit of length


class RasterSource(Protocol):
    """A raster in a file or at a URL. `str` gives its name for messages."""

    def read(
        self, bands: Sequence[int], window: Window, shape: tuple[int, int], average: bool
    ) -> np.ndarray:
        """Returns the window as (bands, *shape) floats, with NaN where it is masked."""


@dataclass(frozen=True)
class Tile:
    """The header of one raster, and the source from which its cells are read."""

    source: RasterSource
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
    def of(cls, source: RasterSource, dataset: rasterio.DatasetReader) -> "Tile":
        if not dataset.count or "complex" in dataset.dtypes[0]:
            raise InputError(
                f"{source}: holds no plain band of numbers. Extract the one you need into a "
                "GeoTIFF, for example with gdal_translate."
            )
        is_placed = not dataset.transform.is_identity and not dataset.transform.is_degenerate
        if not all(abs(number) < _FARTHEST for number in dataset.transform):
            raise InputError(
                f"{source}: its corner or its cells' size is not a usable number. Fix it."
            )
        crs, dtype = dataset.crs, np.dtype(dataset.dtypes[0])
        palette = None
        if dataset.colorinterp[0] == ColorInterp.palette:
            palette = np.array([rgba for _, rgba in sorted(dataset.colormap(1).items())])
        return cls(
            source=source,
            crs=crs if is_placed and crs and (crs.is_projected or crs.is_geographic) else None,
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

    @classmethod
    def from_json(cls, source: RasterSource, text: str) -> "Tile":
        table = json.loads(text)
        table |= {key: tuple(table[key]) for key in ("scales", "offsets", "units")}
        table["crs"] = table["crs"] and CRS.from_wkt(table["crs"])
        table["transform"], table["dtype"] = Affine(*table["transform"]), np.dtype(table["dtype"])
        table["colors"] = tuple(map(ColorInterp, table["colors"]))
        table["palette"] = table["palette"] and np.array(table["palette"])
        return cls(source, **table)

    def to_json(self) -> str:
        table = {key: value for key, value in vars(self).items() if key != "source"}
        table["crs"] = self.crs and self.crs.to_wkt(version="WKT2_2019")
        table["transform"], table["dtype"] = tuple(self.transform)[:6], self.dtype.name
        table["palette"] = None if self.palette is None else self.palette.tolist()
        return json.dumps(table)

    @property
    def float_type(self) -> np.dtype:
        return np.promote_types(self.dtype, np.float32)

    def read(self, bands: Sequence[int], window: Window, step: int, average: bool) -> np.ndarray:
        """Returns (bands, rows, columns) stored values, downsampled by `step`, NaN if masked."""
        if max(bands) > len(self.colors):
            raise InputError(
                f"{self.source}: has no band {max(bands)}. Choose one from 1 to {len(self.colors)}."
            )
        shape = -(-window.height // step), -(-window.width // step)
        values = self.source.read(bands, window, shape, average)
        values[np.isinf(values)] = np.nan
        return values

    def scaled(self, values: np.ndarray, band: int) -> np.ndarray:
        """Returns stored values with the file's scale and offset applied."""
        scale, offset = self.scales[band - 1], self.offsets[band - 1]
        return values if (scale, offset) == (1, 0) else values.astype(np.float64) * scale + offset
