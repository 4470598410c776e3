"""Reads a WMS's answer as colours or as numbers, with its no-data cells masked."""

import html
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import rasterio
from rasterio.enums import ColorInterp
from rasterio.io import MemoryFile

from ..base.errors import InputError
from .block_cache import Block
from .fetching import Answer, Server
from .projection import GDAL_ERRORS
from .tile import Content

# Not VRT and the like, with which a server could have files on this machine read.
_DRIVERS = ["GTiff", "PNG", "JPEG", "GIF", "WEBP", "BMP", "JP2OpenJPEG", "AAIGrid"]
_EXCEPTION = re.compile(r"<(?:\w+:)?(?:ServiceException|ExceptionText)\b[^>]*>(.*?)</", re.DOTALL)
_WORLD_FILE = b"2\n0\n0\n-2\n0\n0\n"


def read_answer(server: Server, answer: Answer, shape: tuple[int, int], content: Content) -> Block:
    """Returns four bands of RGBA bytes for colours, and otherwise one band of floats."""
    bands, dtype = (4, np.uint8) if content == "colors" else (1, np.float32)
    nothing = np.ma.MaskedArray(np.zeros((bands, *shape), dtype), mask=True)
    if report := _EXCEPTION.search(answer.body[:4096].decode(errors="replace")):
        raise server.error(html.unescape(re.sub(r"<!\[CDATA\[|\]\]>", "", report[1])))
    if answer.status in (204, 404, 410) or (answer.status == 200 and not answer.body):
        warning = (
            f"the server sent no picture for some blocks (HTTP status {answer.status}), so they "
            "have no values. If the layer should cover them, check the URL."
        )
        return Block(nothing, warning, is_final=answer.status == 204)
    if answer.status != 200:
        raise server.error(f"HTTP status {answer.status}")
    with _opened(server, answer.body) as picture:
        is_small = picture.height <= shape[0] and picture.width <= shape[1]
        if is_small and picture.count <= 64 and not _is_shown(picture).any():
            return Block(nothing)  # servers answer with one blank picture for all formats and sizes
        if picture.shape != shape or picture.count > 64:
            raise server.error(
                f"it sent {picture.width} × {picture.height} pixels for {shape[1]} × {shape[0]}",
                "Check that it is a WMS, and not a service of fixed tiles",
            )
        return _colors(picture) if content == "colors" else _numbers(picture, server.name, content)


@contextmanager
def _opened(server: Server, body: bytes) -> Iterator[rasterio.DatasetReader]:
    folder = secrets.token_hex(16)
    try:
        with (
            rasterio.Env(GDAL_ERROR_ON_LIBJPEG_WARNING="TRUE"),  # or half a picture would pass
            MemoryFile(body, dirname=folder, filename="block.img") as file,
            MemoryFile(_WORLD_FILE, dirname=folder, filename="block.wld"),  # or rasterio would warn
            rasterio.DatasetReader(file.name, driver=_DRIVERS) as picture,
        ):
            yield picture
    except GDAL_ERRORS as error:
        raise server.error("its answer is not a whole picture", "Check the URL's FORMAT") from error


def _is_shown(picture: rasterio.DatasetReader) -> np.ndarray:
    """Returns which pixels are neither transparent nor no-data in all bands."""
    is_shown: np.ndarray = picture.dataset_mask() > 0
    if picture.colorinterp[0] == ColorInterp.palette:
        is_shown &= _palette_colors(picture)[3] > 0
    elif picture.colorinterp[-1] == ColorInterp.alpha:  # GDAL's mask ignores an alpha of floats
        is_shown &= picture.read(picture.count) > 0
    return is_shown


def _palette_colors(picture: rasterio.DatasetReader) -> np.ndarray:
    palette = np.array([rgba for _, rgba in sorted(picture.colormap(1).items())], np.uint8)
    return np.asarray(palette.T.take(picture.read(1), axis=1, mode="clip"))


def _colors(picture: rasterio.DatasetReader) -> Block:
    if picture.colorinterp[0] == ColorInterp.palette:
        colors = _palette_colors(picture)[:3]
    else:
        colors = picture.read([1, 2, 3] if picture.count >= 3 else [1, 1, 1])
    is_shown, warning = _is_shown(picture), ""
    if colors.dtype != np.uint8:
        warning = f"sends {colors.dtype} values, which are cut off at 255. Use FORMAT=image/png."
    rgba = np.nan_to_num(np.clip([*colors, 255 * is_shown], 0, 255)).astype(np.uint8)
    return Block(np.ma.MaskedArray(rgba, np.broadcast_to(~is_shown, rgba.shape).copy()), warning)


def _numbers(picture: rasterio.DatasetReader, name: str, content: Content) -> Block:
    cells, warning = picture.read(1, masked=True, out_dtype=np.float32), ""
    is_rgb = picture.count >= 3 and picture.dtypes[0] == "uint8"
    is_rgb = is_rgb or picture.colorinterp[0] == ColorInterp.red
    has_palette = picture.colorinterp[0] == ColorInterp.palette
    # A GeoTIFF's palette colours its class codes. In other formats, it only packs the colours.
    is_picture = is_rgb or (has_palette and (content == "heights" or picture.driver != "GTiff"))
    if is_picture:
        colors = _colors(picture).cells[:3]
        if content == "heights" or (colors != colors[0]).any():
            raise InputError(
                f"{name}: serves a coloured picture, and not {content}. Choose a layer, STYLES "
                "and FORMAT that give one band of values, such as image/geotiff."
            )
        cells = colors[0].astype(np.float32)
    unit = (picture.units[0] or "m").lower()
    if content == "heights" and picture.dtypes[0] == "uint8":
        warning = "serves 8-bit grey levels, which are taken as heights. Check that they are."
    elif content == "heights" and not re.fullmatch("m|met(re|er)s?|unknown|unspecified", unit):
        warning = f"gives its heights in '{unit[:40]}'. Check that height_unit is set to that."
    values = cells.data * picture.scales[0] + picture.offsets[0]
    is_masked = np.ma.getmaskarray(cells) | ~_is_shown(picture)
    return Block(np.ma.MaskedArray(values[None], is_masked[None]), warning)
