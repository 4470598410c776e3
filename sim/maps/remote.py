"""Maps behind URLs. GDAL fetches them in chunks, and each complete chunk is cached on disk."""

import hashlib
import itertools
import re
import string
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote, urlsplit

import numpy as np
import rasterio
from rasterio.windows import Window

from ..base import network
from ..base.errors import InputError
from ..base.files import whole_file, write_whole
from ..base.user_folders import cache_folder
from ..formats.archives import NPZ_DAMAGE
from . import wms
from .projection import GDAL_ERRORS
from .sampling import between_centres
from .tile import Tile

CHUNK = wms.BLOCK_PX
_CACHE_FORMAT = "maps-1"
_CACHE_ERRORS = (OSError, *NPZ_DAMAGE)


class RemoteMap:
    """A WMS layer, or a GeoTIFF on a server that answers range requests.

    `has_colors` says whether to expect colours or one band of numbers, which a WMS does not tell.
    """

    def __init__(self, url: str, has_colors: bool) -> None:
        self._has_colors = has_colors
        self._url = re.sub("^wms:", "", url.strip(), flags=re.IGNORECASE)
        try:
            parts, self._is_wms = urlsplit(self._url), wms.is_wms(self._url)
        except ValueError as error:
            raise InputError(f"{url}: is not a valid URL ({error}). Check it.") from None
        # The name leaves out any password or token in the URL.
        self._name = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
        if layers := wms.query_of(self._url).get("layers"):
            self._name += f" (layer {layers})"
        key = hashlib.sha256(f"{has_colors} {self._url}".encode(errors="replace")).hexdigest()[:32]
        self._folder = cache_folder() / _CACHE_FORMAT / key
        self.tile = self._header()

    def __str__(self) -> str:
        return self._name

    def read(
        self, bands: Sequence[int], window: Window, shape: tuple[int, int], average: bool
    ) -> np.ndarray:
        """Returns a window resampled to `shape`, from the coarsest overview that is fine enough."""
        sides = window.height, window.width
        step = max(round(side / count) for side, count in zip(sides, shape, strict=True))
        level = step.bit_length() - 1
        rows, down = self._samples(level, 0, window.row_off, window.height, shape[0])
        columns, across = self._samples(level, 1, window.col_off, window.width, shape[1])
        chunks = self._chunks(level, list(itertools.product(down, across)))
        chosen = np.subtract(bands, 1)
        cells = np.block([[chunks[row, column][chosen] for column in across] for row in down])
        rows, columns = rows - down[0] * CHUNK, columns - across[0] * CHUNK
        values = cells[:, rows.astype(int)[:, None], columns.astype(int)]
        for band, nearest in zip(cells, values, strict=True) if average and step > 1 else ():
            smooth = between_centres(band, columns, rows)
            np.copyto(nearest, smooth, where=~np.isnan(smooth))
        return values

    def _samples(
        self, level: int, axis: int, first: float, length: float, count: int
    ) -> tuple[np.ndarray, range]:
        """Returns the positions of samples along an overview's axis, and the chunks they need."""
        cells = self._shape(level)[axis]
        at = (first + (np.arange(count) + 0.5) * length / count) * cells / self._shape(0)[axis]
        low, high = int(max(at[0] - 0.5, 0)), int(min(at[-1] + 0.49, cells - 1))
        return at, range(low // CHUNK, high // CHUNK + 1)

    def _shape(self, level: int) -> tuple[int, int]:
        """Returns the rows and columns of an overview. Each level halves both."""
        return -(-self.tile.height >> level), -(-self.tile.width >> level)

    def _header(self) -> Tile:
        path = self._folder / "header.json"
        with suppress(*_CACHE_ERRORS):
            return Tile.from_json(self, path.read_text("utf-8"))
        with self._opened(needs_server=not self._is_wms) as dataset:
            tile = Tile.of(self, dataset)
        if not self._is_wms:  # a WMS layer's header comes from its URL
            write_whole(path, tile.to_json())
        return tile

    def _chunks(
        self, level: int, places: list[tuple[int, int]]
    ) -> dict[tuple[int, int], np.ndarray]:
        chunks, dataset = {}, None
        with ExitStack() as stack:
            for row, column in places:
                path = self._folder / f"{level}_{row}_{column}.npz"
                if (cells := _load_chunk(path)) is None:
                    dataset = dataset or stack.enter_context(self._opened())
                    _save_chunk(path, cells := self._fetched(dataset, level, row, column))
                chunks[row, column] = np.ma.filled(cells.astype(self.tile.float_type), np.nan)
        return chunks

    def _fetched(
        self, dataset: rasterio.DatasetReader, level: int, row: int, column: int
    ) -> np.ma.MaskedArray:
        if (dataset.shape, dataset.count) != (self._shape(0), len(self.tile.colors)):
            raise InputError(f"{self}: has changed on the server. Delete {self._folder}.")
        first, cells = CHUNK * np.array([row, column]), self._shape(level)
        shape, scale = np.minimum(CHUNK, cells - first), np.divide(dataset.shape, cells)
        window = Window(*(first * scale)[::-1].tolist(), *(shape * scale)[::-1].tolist())
        return dataset.read(window=window, out_shape=(dataset.count, *shape.tolist()), masked=True)

    @contextmanager
    def _opened(self, needs_server: bool = True) -> Iterator[rasterio.DatasetReader]:
        timeout_s, driver = network.timeout_s(), "GTiff"
        source = f"/vsicurl/{quote(self._url, string.punctuation, errors='replace')}"
        if self._is_wms:
            source = wms.description(self._url, self._name, self._has_colors, timeout_s)
            driver = "WMS"
        if needs_server and (reason := network.veto()):
            raise InputError(f"{self}: this part is not in the cache, and {reason}.")
        options = {
            "GDAL_HTTP_TIMEOUT": timeout_s,
            "GDAL_HTTP_CONNECTTIMEOUT": timeout_s,
            "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
            "GDAL_ERROR_ON_LIBJPEG_WARNING": "TRUE",  # or half a picture would pass
            "CPL_VSIL_CURL_NON_CACHED": "/vsicurl/",  # or GDAL would remember a bad answer
        }
        try:
            with rasterio.Env(**options), rasterio.open(source, driver=driver) as dataset:
                yield dataset
        except (*GDAL_ERRORS, OSError, UnicodeError) as error:
            cause, remedy = _cause(error), "Check the URL and the network"
            if re.search(r"(?i)timed? ?out", cause):
                remedy = f"If the server needs over {timeout_s} s, raise SENSORSCAPE_TIMEOUT_S"
            elif not self._is_wms and not re.search(r"\b[45]\d\d\b", cause):
                remedy = "Check that it is a GeoTIFF, on a server that answers range requests"
            raise InputError(f"{self}: cannot be fetched ({cause}). {remedy}.") from error


def _cause(error: BaseException) -> str:
    """Returns GDAL's first error message, which says most, without the URLs that it repeats."""
    while error.__cause__:
        error = error.__cause__
    text = re.sub(r"(URL: )?\S*https?://\S+|GDALWMS: |Add the HTTP status code.*", "", str(error))
    return " ".join(text.split()).rstrip(".")[:300]


def _load_chunk(path: Path) -> np.ma.MaskedArray | None:
    with suppress(*_CACHE_ERRORS), np.load(path) as arrays:
        return np.ma.MaskedArray(arrays["cells"], arrays["mask"])
    return None


def _save_chunk(path: Path, cells: np.ma.MaskedArray) -> None:
    with whole_file(path) as stream:
        np.savez_compressed(stream, cells=cells.data, mask=np.ma.getmaskarray(cells))
