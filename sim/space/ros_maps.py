"""Reads and writes the maps of ROS's map_server: a YAML file and a PGM or PNG picture."""

import re
from pathlib import Path

import numpy as np
import yaml
from rasterio.errors import RasterioError

from ..base.errors import InputError, suggest
from ..base.files import StrPath, check_output_file, read_bytes, whole_file, write_whole
from ..formats.documents import DocumentNode, read_document
from ..formats.png import encode_png, open_png
from ..settings.declaration import checked
from .grids.free_space import FreeSpace
from .grids.grid import MAX_CELLS, Grid
from .layouts import BaseMap, Layout
from .maps import SpaceMap
from .settings import CELL, RADIUS

SUFFIXES = (".yaml", ".yml")
_MODES = ("trinary", "scale", "raw")
_MAX_PICTURE_BYTES = 512 << 20
_GAP = rb"(?:\s|#[^\r\n]*+)++"
_PGM = re.compile(rb"P([25])" + (_GAP + rb"(\d{1,9})") * 3 + rb"\s")


def read_ros_map(path: StrPath, radius_m: float = 0, unknown_is_free: bool = False) -> SpaceMap:
    """Reads a map in the format of ROS's map_server.

    Args:
        path: The YAML file, which names a PGM or PNG picture.
        radius_m: The radius of the agent, by which obstacles are grown.
        unknown_is_free: Whether unknown cells count as free. Otherwise they are obstacles.

    Returns:
        A 2D map with one cell for each pixel.

    Raises:
        InputError: The YAML file or the picture is missing, damaged or too large, or
            `radius_m` is out of range.
    """
    document = read_document(Path(path))
    picture = Path(path).parent / document["image"].text.replace("\\", "/")
    if not picture.is_file() and (Path(path).parent / picture.name).is_file():
        picture = Path(path).parent / picture.name  # map_saver may have stored an old path
    if not picture.is_file():
        raise document["image"].error(f"there is no picture {picture}. Put it beside this file.")
    cell_m = document["resolution"].number(CELL.low, CELL.high)
    x, y, yaw = document["origin"].numbers(3)
    is_occupied, is_unknown = _states(document, *_shades(picture))
    is_fixed = np.ascontiguousarray((is_occupied | (is_unknown & (not unknown_is_free)))[::-1].T)
    grid = Grid((x, y), cell_m, is_fixed.shape, float(np.degrees(yaw)))
    return SpaceMap.of(Layout(BaseMap(grid, checked("radius_m", RADIUS, radius_m), is_fixed)))


def write_ros_map(space: SpaceMap, path: StrPath, picture: str = "pgm") -> None:
    """Writes a map in the format of ROS's map_server.

    The picture shows the occupied cells, not grown by the agent's radius.

    Args:
        space: The map to write.
        path: The .yaml or .yml file. The picture is written beside it, with the same stem.
        picture: The picture's format, "pgm" or "png".

    Raises:
        InputError: The file's ending or `picture` is not supported, or the place is not writable.
        OutputError: Writing failed.
    """
    write_free_space(space.free_space, path, picture)


def write_free_space(space: FreeSpace, path: StrPath, picture: str = "pgm") -> None:
    check_output_file(Path(path), SUFFIXES)
    check_output_file(beside := Path(f"{Path(path).with_suffix('')}.{picture}"), (".pgm", ".png"))
    grid, pixels = space.grid, np.where(space.is_occupied.T[::-1], 0, 254).astype(np.uint8)
    values = {
        "image": beside.name,
        "mode": "trinary",
        "resolution": float(grid.cell_m),
        "origin": [*map(float, grid.origin_m), float(np.radians(grid.yaw_deg))],
        "negate": 0,
        "occupied_thresh": 0.65,
        "free_thresh": 0.196,
    }
    pgm = b"P5\n%d %d\n255\n" % grid.shape + pixels.tobytes()
    text = yaml.safe_dump(values, default_flow_style=None, sort_keys=False, allow_unicode=True)
    with whole_file(Path(path)) as stream:
        stream.write(text.encode())
        write_whole(beside, pgm if picture.lower() == "pgm" else encode_png(pixels[..., None]))


def _states(
    document: DocumentNode, shades: np.ndarray, is_clear: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Returns which pixels are occupied, and which are unknown."""
    mode, negate = document.text_at("mode").lower(), document.text_at("negate").lower()
    if mode not in ("", *_MODES):
        raise document["mode"].error(f"the mode '{mode}' is not known. {suggest(mode, _MODES)}")
    if negate not in ("", "0", "1", "false", "true"):
        raise document["negate"].error("negate must be 0 or 1.")
    if mode == "raw":  # per cent
        occupancy, is_unknown = shades * np.float32(2.55), shades > 100.5 / 255
    else:
        occupancy, is_unknown = shades if negate in ("1", "true") else 1 - shades, is_clear
    is_occupied = (occupancy > document.number_at("occupied_thresh", 0.65, high=1)) & ~is_unknown
    if mode in ("", "trinary"):
        is_unknown = is_unknown | (occupancy >= document.number_at("free_thresh", 0.196, high=1))
    return is_occupied, is_unknown


def _shades(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Returns the pixels' brightness from 0 to 1, and which pixels are not opaque."""
    data = read_bytes(path, _MAX_PICTURE_BYTES)
    try:
        return _pgm(path, data, header) if (header := _PGM.match(data)) else _png(path, data)
    except (ValueError, OverflowError, RasterioError):
        raise InputError(f"{path}: is no whole PGM or PNG picture. Save it as one.") from None


def _pgm(path: Path, data: bytes, header: re.Match[bytes]) -> tuple[np.ndarray, np.ndarray]:
    kind, width, height, white = map(int, header.groups())
    _check_size(path, width, height)
    if kind == 5:
        values = np.frombuffer(data, "u1" if white < 256 else ">u2", width * height, header.end())
    else:
        values = np.array(re.sub(rb"#[^\r\n]*", b"", data[header.end() :]).split(), np.uint16)
    if not white:
        raise ValueError
    return values.reshape(height, width) / np.float32(white), np.zeros((height, width), bool)


def _png(path: Path, data: bytes) -> tuple[np.ndarray, np.ndarray]:
    with open_png(data) as png:
        _check_size(path, png.width, png.height)
        bands, white = png.read(), 2 ** int(png.tags(1, "IMAGE_STRUCTURE").get("NBITS", 0)) - 1
        if png.colorinterp[0].name == "palette":
            bands, white = np.array(list(png.colormap(1).values())).T[:, bands[0]], 255
    white, has_alpha = white or np.iinfo(bands.dtype).max, len(bands) in (2, 4)
    is_clear = bands[-1] < white if has_alpha else np.zeros(bands.shape[1:], bool)
    return bands[: len(bands) - has_alpha].mean(axis=0, dtype=np.float32) / white, is_clear


def _check_size(path: Path, width: int, height: int) -> None:
    if not 0 < width * height <= MAX_CELLS:
        raise InputError(f"{path}: has {width * height:,} pixels. Give 1 to {MAX_CELLS:,}.")
