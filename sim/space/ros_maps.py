"""The maps of ROS's map_server: a YAML file, and a picture whose lowest row is the first."""

import re
import warnings
from pathlib import Path

import numpy as np
import yaml
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import MemoryFile

from ..base.errors import InputError, suggest
from ..base.files import StrPath, check_output_file, read_bytes, whole_file, write_whole
from ..formats.documents import DocumentNode, read_document
from ..formats.png import encode_png
from ..settings.declaration import checked
from .grids.free_space import FreeSpace
from .grids.grid import MOST_CELLS, Grid
from .layouts import Backdrop, Layout
from .maps import SpaceMap
from .settings import CELL, RADIUS

SUFFIXES = (".yaml", ".yml")
_MODES = ("trinary", "scale", "raw")
_MOST_PICTURE_BYTES = 512 << 20
_GAP = rb"(?:\s|#[^\r\n]*+)++"
_PGM = re.compile(rb"P([25])" + (_GAP + rb"(\d{1,9})") * 3 + rb"\s")


def read_ros_map(path: StrPath, radius_m: float = 0, unknown_is_free: bool = False) -> SpaceMap:
    document = read_document(Path(path))
    picture = Path(path).parent / document["image"].text.replace("\\", "/")
    if not picture.is_file() and (Path(path).parent / picture.name).is_file():
        picture = Path(path).parent / picture.name  # map_saver may write the path of its own day
    if not picture.is_file():
        raise document["image"].error(f"there is no picture {picture}. Put it beside this file.")
    cell_m = document["resolution"].number(CELL.low, CELL.high)
    x, y, yaw = document["origin"].numbers(3)
    is_occupied, is_unknown = _states(document, *_shades(picture))
    is_fixed = np.ascontiguousarray((is_occupied | (is_unknown & (not unknown_is_free)))[::-1].T)
    grid = Grid((x, y), cell_m, is_fixed.shape, float(np.degrees(yaw)))
    return SpaceMap.of(Layout(Backdrop(grid, checked("radius_m", RADIUS, radius_m), is_fixed)))


def write_ros_map(space: SpaceMap, path: StrPath, picture: str = "pgm") -> None:
    """With the picture beside it. That shows the occupied cells, without the agent's radius."""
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
    """The occupied and the unknown pixels."""
    mode, negate = document.text_at("mode").lower(), document.text_at("negate").lower()
    if mode not in ("", *_MODES):
        raise document["mode"].error(f"the mode '{mode}' is not known. {suggest(mode, _MODES)}")
    if negate not in ("", "0", "1", "false", "true"):
        raise document["negate"].error("negate must be 0 or 1.")
    if mode == "raw":  # per cent
        chances, is_unknown = shades * np.float32(2.55), shades > 100.5 / 255
    else:
        chances, is_unknown = shades if negate in ("1", "true") else 1 - shades, is_clear
    is_occupied = (chances > document.number_at("occupied_thresh", 0.65, high=1)) & ~is_unknown
    if mode in ("", "trinary"):
        is_unknown = is_unknown | (chances >= document.number_at("free_thresh", 0.196, high=1))
    return is_occupied, is_unknown


def _shades(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """From 0 for black to 1, and which pixels are not opaque."""
    data = read_bytes(path, _MOST_PICTURE_BYTES)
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
    if not data.startswith(b"\x89PNG"):
        raise ValueError
    with warnings.catch_warnings(), MemoryFile(data) as memory:
        warnings.simplefilter("ignore", NotGeoreferencedWarning)
        with memory.open(driver="PNG") as png:
            _check_size(path, png.width, png.height)
            bands, white = png.read(), 2 ** int(png.tags(1, "IMAGE_STRUCTURE").get("NBITS", 0)) - 1
            if png.colorinterp[0].name == "palette":
                bands, white = np.array(list(png.colormap(1).values())).T[:, bands[0]], 255
    white, has_alpha = white or np.iinfo(bands.dtype).max, len(bands) in (2, 4)
    is_clear = bands[-1] < white if has_alpha else np.zeros(bands.shape[1:], bool)
    return bands[: len(bands) - has_alpha].mean(axis=0, dtype=np.float32) / white, is_clear


def _check_size(path: Path, width: int, height: int) -> None:
    if not 0 < width * height <= MOST_CELLS:
        raise InputError(f"{path}: has {width * height:,} pixels. Give 1 to {MOST_CELLS:,}.")
