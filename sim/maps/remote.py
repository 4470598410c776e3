"""Maps behind URLs. They are fetched in blocks, and each complete block is cached on disk."""

import itertools
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import rasterio
from rasterio.enums import ColorInterp
from rasterio.windows import Window

from ..base import network
from ..base.errors import InputError, warn
from ..base.files import write_whole
from ..base.steps import checkpoint
from .block_cache import BLOCK_PX, CACHE_ERRORS, Block, folder_for, load_block, save_block
from .fetching import RemoteFile, Server
from .projection import GDAL_ERRORS
from .sampling import between_centres
from .tile import Content, Tile
from .wms import WmsLayer, is_wms, query_of
from .wms_answers import read_answer

Fetch = Callable[[Window, tuple[int, int]], Block]  # gives a window with these rows and columns

_RGBA = (ColorInterp.red, ColorInterp.green, ColorInterp.blue, ColorInterp.alpha)
_GEOTIFF_NAME = "map.tif"


def remote_maps(address: str, content: Content) -> "list[RemoteMap]":
    """Returns the map at a URL. A WMS layer across the date line comes in two parts."""
    url = re.sub("^wms:", "", address.strip(), flags=re.IGNORECASE)
    try:
        parts, is_layer = urlsplit(url), is_wms(url)
    except ValueError as error:
        raise InputError(f"{address}: is not a valid URL ({error}). Check it.") from None
    # The name leaves out any password or token in the URL.
    name = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    if not is_layer:
        return [RemoteGeoTiff(url, name, folder_for(f"{content == 'colors'} {url}"))]
    if layers := query_of(url).get("layers"):
        name += f" (layer {layers})"
    sides = WmsLayer.of(url, name, "image/png" if content == "colors" else "image/tiff").sides()
    key = f"{content == 'colors' or content} {url}"  # so colours that 0.1 has fetched stay valid
    return [
        WmsMap(side, name, folder_for(key + " east" * number), content)
        for number, side in enumerate(sides)
    ]


class RemoteMap(ABC):
    """A raster on a server, whose blocks are cached in `folder`."""

    tile: Tile

    def __init__(self, name: str, folder: Path) -> None:
        self._name, self._folder = name, folder
        self._asked_for: set[Path] = set()
        self._warnings = {""}

    @abstractmethod
    def _connected(self) -> AbstractContextManager[Fetch]:
        """Connects to the server, for this thread."""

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
        blocks = self._blocks(level, list(itertools.product(down, across)))
        chosen = np.subtract(bands, 1)
        cells = np.block([[blocks[row, column][chosen] for column in across] for row in down])
        rows, columns = rows - down[0] * BLOCK_PX, columns - across[0] * BLOCK_PX
        values = cells[:, rows.astype(int)[:, None], columns.astype(int)]
        for band, nearest in zip(cells, values, strict=True) if average and step > 1 else ():
            smooth = between_centres(band, columns, rows)
            np.copyto(nearest, smooth, where=~np.isnan(smooth))
        return values

    def _samples(
        self, level: int, axis: int, first: float, length: float, count: int
    ) -> tuple[np.ndarray, range]:
        """Returns the positions of samples along an overview's axis, and the blocks they need."""
        cells = self._shape(level)[axis]
        at = (first + (np.arange(count) + 0.5) * length / count) * cells / self._shape(0)[axis]
        low, high = int(max(at[0] - 0.5, 0)), int(min(at[-1] + 0.49, cells - 1))
        return at, range(low // BLOCK_PX, high // BLOCK_PX + 1)

    def _shape(self, level: int) -> tuple[int, int]:
        """Returns the rows and columns of an overview. Each level halves both."""
        return -(-self.tile.height >> level), -(-self.tile.width >> level)

    def _blocks(
        self, level: int, places: list[tuple[int, int]]
    ) -> dict[tuple[int, int], np.ndarray]:
        blocks: dict[tuple[int, int], np.ndarray] = {}
        with ExitStack() as stack:
            fetch = None
            for row, column in places:
                path = self._folder / f"{level}_{row}_{column}.npz"
                block = load_block(path)
                if not block or not (block.is_final or path in self._asked_for or network.veto()):
                    checkpoint(len(blocks), len(places))
                    fetch = fetch or stack.enter_context(self._connected())
                    save_block(path, block := fetch(*self._extent(level, row, column)))
                    self._asked_for.add(path)
                if block.warning not in self._warnings:
                    self._warnings.add(block.warning)
                    warn(f"{self}: {block.warning}")
                blocks[row, column] = np.ma.filled(block.cells.astype(self.tile.float_type), np.nan)
        return blocks

    def _extent(self, level: int, row: int, column: int) -> tuple[Window, tuple[int, int]]:
        """Returns the window that a block of an overview covers, and the block's shape."""
        first, cells = BLOCK_PX * np.array([row, column]), self._shape(level)
        shape, scale = np.minimum(BLOCK_PX, cells - first), np.divide(self._shape(0), cells)
        window = Window(*(first * scale)[::-1].tolist(), *(shape * scale)[::-1].tolist())
        return window, (int(shape[0]), int(shape[1]))


class WmsMap(RemoteMap):
    """A WMS layer. Its header comes from its URL, and from the `content` that is expected."""

    def __init__(self, layer: WmsLayer, name: str, folder: Path, content: Content) -> None:
        super().__init__(name, folder)
        self._layer, self._content = layer, content
        colors = _RGBA if content == "colors" else (ColorInterp.gray,)
        dtype = np.dtype(np.uint8 if content == "colors" else np.float32)
        self.tile = Tile(
            source=self,
            crs=layer.crs if layer.crs.is_projected or layer.crs.is_geographic else None,
            transform=layer.transform,
            is_placed=True,
            width=layer.width,
            height=layer.height,
            dtype=dtype,
            bits=8 * dtype.itemsize,
            colors=colors,
            palette=None,
            nodata=None,
            scales=(1.0,) * len(colors),
            offsets=(0.0,) * len(colors),
            units=(None,) * len(colors),
        )

    @contextmanager
    def _connected(self) -> Iterator[Fetch]:
        def fetch(window: Window, shape: tuple[int, int]) -> Block:
            answer = server.fetch(self._layer.request(window, shape))
            return read_answer(server, answer, shape, self._content)

        with Server(self._name) as server:
            yield fetch


class RemoteGeoTiff(RemoteMap):
    """A GeoTIFF on a server that answers range requests."""

    def __init__(self, url: str, name: str, folder: Path) -> None:
        super().__init__(name, folder)
        self._url = url
        self.tile = self._header()

    def _header(self) -> Tile:
        path = self._folder / "header.json"
        with suppress(*CACHE_ERRORS):
            return Tile.from_json(self, path.read_text("utf-8"))
        with self._opened() as (dataset, _):
            tile = Tile.of(self, dataset)
        write_whole(path, tile.to_json())
        return tile

    @contextmanager
    def _connected(self) -> Iterator[Fetch]:
        def fetch(window: Window, shape: tuple[int, int]) -> Block:
            cells = dataset.read(window=window, out_shape=(dataset.count, *shape), masked=True)
            if file.failure:  # GDAL does without an overview or a mask that it cannot read
                raise file.failure
            return Block(cells)

        with self._opened() as (dataset, file):
            if (dataset.shape, dataset.count) != (self._shape(0), len(self.tile.colors)):
                raise InputError(f"{self}: has changed on the server. Delete {self._folder}.")
            yield fetch

    @contextmanager
    def _opened(self) -> Iterator[tuple[rasterio.DatasetReader, RemoteFile]]:
        """Opens the file through our own requests, because GDAL's do not heed Retry-After."""

        def opener(path: str, mode: str = "rb") -> RemoteFile:
            if path != _GEOTIFF_NAME:
                raise FileNotFoundError(path)
            return file

        options = {
            "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
            "GDAL_ERROR_ON_LIBJPEG_WARNING": True,
        }
        with Server(self._name) as server:
            file = RemoteFile(server, self._url)
            try:
                with (
                    rasterio.Env(**options),
                    rasterio.open(_GEOTIFF_NAME, driver="GTiff", opener=opener) as dataset,
                ):
                    yield dataset, file
            except (*GDAL_ERRORS, UnicodeError) as error:
                damage = server.error("it is not a whole GeoTIFF", "Check the URL")
                raise file.failure or damage from error
            if file.failure:
                raise file.failure
