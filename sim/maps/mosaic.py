"""Several raster files as one grid, read by window."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from affine import Affine
from rasterio import warp
from rasterio.crs import CRS
from rasterio.enums import Resampling
from rasterio.windows import Window

from ..base.errors import InputError
from ..base.network import is_url
from ..geometry.bounds import bounds_of, touch
from .map_files import MapFile, find_files
from .projection import reproject, turn_of
from .remote import RemoteMap, remote_maps
from .tile import Content, Tile

# Reads a tile's window, downsampled by `step`, as (bands, rows, columns) floats with NaN in holes.
TileReader = Callable[[Tile, Window, int], np.ndarray]

_ANY_METRES = CRS.from_epsg(3857)  # GDAL's warper wants a CRS even where none is changed
_ALIGNMENT_CELLS = 0.01


def apply_affine(transform: Affine, points: np.ndarray) -> np.ndarray:
    """Returns (..., 2) points after an affine transform."""
    a, b, c, d, e, f = tuple(transform)[:6]
    return np.asarray(points, np.float64) @ np.array([[a, d], [b, e]]) + (c, f)


def compose(outer: Affine, inner: Affine) -> Affine:
    """Returns the transform that applies `inner` first, and then `outer`."""
    outer_matrix, inner_matrix = (np.reshape(tuple(t), (3, 3)) for t in (outer, inner))
    return Affine(*(outer_matrix @ inner_matrix).ravel()[:6].tolist())


def outline(low: Sequence[float], high: Sequence[float]) -> np.ndarray:
    """Returns a grid of points over a box, dense enough to follow its edges into another CRS."""
    x, y = np.linspace(low, high, 17).T
    return np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)


@dataclass(frozen=True)
class RasterGrid:
    """The position and size of a raster's cells."""

    crs: CRS | None
    transform: Affine
    width: int
    height: int

    @property
    def x_range(self) -> np.ndarray:
        """The lowest and the highest x, which may count on past the date line."""
        corners = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * (self.width, self.height)
        return bounds_of(apply_affine(self.transform, corners))[:, 0]

    def cells_at(self, crs: CRS | None, points: np.ndarray) -> np.ndarray:
        """Returns the fractional (column, row) of points, from the grid's outer corner."""
        places = reproject(crs, self.crs, points)
        if crs and (turn := turn_of(self.crs)):
            with np.errstate(invalid="ignore"):
                places[..., 0] = turn.nearest(places[..., 0], self.x_range.mean())
        return apply_affine(~self.transform, places)

    def outline_on(self, other: "RasterGrid") -> np.ndarray:
        """Returns the (column, row) on another grid of the `outline` of this one."""
        points = apply_affine(self.transform, outline((0, 0), (self.width, self.height)))
        return other.cells_at(None if self.crs == other.crs else self.crs, points)

    def window_around(self, cells: np.ndarray, margin: int = 0) -> Window | None:
        """Returns the window that holds these (column, row) places, or None if they miss it."""
        cells = cells[np.isfinite(cells).all(axis=1)]
        size = (self.width, self.height)
        if not len(cells) or (cells.max(axis=0) <= 0).any() or (cells.min(axis=0) >= size).any():
            return None
        left, top = np.clip(np.floor(cells.min(axis=0) + 1e-6) - margin, 0, size).astype(int)
        right, bottom = np.clip(np.ceil(cells.max(axis=0) - 1e-6) + margin, 0, size).astype(int)
        if right <= left or bottom <= top:
            return None
        return Window(int(left), int(top), int(right - left), int(bottom - top))

    def part(self, window: Window, step: int = 1) -> "RasterGrid":
        """Returns the grid of a window, downsampled by about `step`."""
        width, height = -(-window.width // step), -(-window.height // step)
        scale_x, scale_y = window.width / width, window.height / height
        inner = Affine(scale_x, 0, window.col_off, 0, scale_y, window.row_off)
        return RasterGrid(self.crs, compose(self.transform, inner), width, height)


def resample(
    values: np.ndarray, source: RasterGrid, target: RasterGrid, method: Resampling
) -> np.ndarray:
    """Returns (bands, rows, columns) values on another grid, NaN where the source has none."""
    result = np.full((len(values), target.height, target.width), np.nan, values.dtype)
    both_known = source.crs and target.crs
    if both_known and source.crs != target.crs:
        source = _off_the_date_line(source)
    warp.reproject(
        values,
        result,
        src_transform=source.transform,
        src_crs=source.crs if both_known else _ANY_METRES,
        src_nodata=np.nan,
        dst_transform=target.transform,
        dst_crs=target.crs if both_known else _ANY_METRES,
        dst_nodata=np.nan,
        resampling=method,
    )
    return result


class Mosaic:
    """Tiles on the grid of the finest among them. Where they overlap, the earlier one counts."""

    def __init__(self, patterns: Sequence[str], content: Content = "numbers") -> None:
        self.tiles = [source.tile for source in _sources(patterns, content)]
        first, others = self.tiles[0], len(self.tiles) - 1
        self.name = f"{first.source} (with {others} more)" if others else str(first.source)
        for tile in self.tiles if others else ():
            if not tile.is_placed or bool(tile.crs) != bool(first.crs):
                unplaced = tile if not tile.crs else first
                raise InputError(
                    f"{unplaced.source}: has no georeference, so it cannot be joined to the other "
                    "tiles. Give it their CRS, or leave it out."
                )
        self._lay_out(_joined_across_the_date_line(self.tiles))

    def centre_on(self, crs: CRS | None, place: np.ndarray) -> None:
        """Lays a map that goes around the Earth out anew, if it ends near this place."""
        if not crs or not (turn := turn_of(self.grid.crs)):
            return
        west, east = self.grid.x_range
        x = reproject(crs, self.grid.crs, place)[0]
        x = float(turn.nearest(x, (west + east) / 2))
        if east - west > turn.width / 2 and abs(x - (west + east) / 2) > turn.width / 4:
            self._lay_out(_moved_near(self.tiles, x, repeats=True))

    def _lay_out(self, tiles: list[Tile]) -> None:
        self.tiles = tiles
        finest = min(
            (tile for tile in tiles if tile.crs == tiles[0].crs),
            key=lambda tile: abs(tile.transform.determinant),
        )
        outlines = [_grid_of(tile).outline_on(_grid_of(finest)) for tile in self.tiles]
        corners = np.concatenate(outlines)
        if not np.isfinite(corners).all():
            raise InputError(f"{self.name}: the tiles lie too far apart. Use those of one place.")
        left, top = np.floor(corners.min(axis=0) + _ALIGNMENT_CELLS)
        right, bottom = np.ceil(corners.max(axis=0) - _ALIGNMENT_CELLS)
        self.grid = _grid_of(finest).part(Window(left, top, int(right - left), int(bottom - top)))
        self._corners = [points - (left, top) for points in outlines]
        self._boxes = np.array([bounds_of(points) for points in self._corners])

    def read(
        self, window: Window, step: int, reader: TileReader, between_grids: Resampling
    ) -> tuple[np.ndarray, RasterGrid] | None:
        """Returns the window's values, downsampled by `step`, and their grid.

        Returns None if no tile reaches into the window.
        """
        target = self.grid.part(window, step)
        scale = (target.width / window.width, target.height / window.height)
        values = None
        first, size = np.array([window.col_off, window.row_off]), (window.width, window.height)
        for number in np.flatnonzero(touch(self._boxes, np.array([first, first + size]))):
            tile, corners = self.tiles[number], self._corners[number]
            in_window = corners - first
            aligned = _is_aligned(tile, corners)
            place = target.window_around((np.round(in_window) if aligned else in_window) * scale)
            if place is None:
                continue
            if aligned and (step == 1 or len(self.tiles) == 1):
                column, row = (-np.round(in_window[0])).astype(int).tolist()
                in_tile = Window(column, row, window.width, window.height)
                cells = reader(tile, in_tile.crop(tile.height, tile.width), step)
            elif (warped := _warped(tile, target.part(place), reader, between_grids)) is not None:
                cells = warped
            else:
                continue
            if values is None:
                values = np.full((len(cells), target.height, target.width), np.nan, cells.dtype)
            view = values[(slice(None), *place.toslices())]
            np.copyto(view, cells, where=np.isnan(view))
        return None if values is None else (values, target)


def _sources(patterns: Sequence[str], content: Content) -> Iterator[MapFile | RemoteMap]:
    for are_urls, run in itertools.groupby(patterns, is_url):
        if are_urls:
            yield from (source for url in run for source in remote_maps(url, content))
        else:
            yield from map(MapFile, find_files(list(run)))


def _grid_of(tile: Tile) -> RasterGrid:
    return RasterGrid(tile.crs, tile.transform, tile.width, tile.height)


def _joined_across_the_date_line(tiles: list[Tile]) -> list[Tile]:
    """Returns the tiles side by side, if the date line would put them at both ends of a map."""
    if len(tiles) == 1 or not turn_of(tiles[0].crs):
        return tiles

    def width(layout: list[Tile]) -> float:
        return float(np.ptp([_grid_of(t).x_range for t in layout if t.crs == layout[0].crs]))

    moved = _moved_near(tiles, _grid_of(tiles[0]).x_range.mean(), repeats=False)
    return moved if width(moved) < 0.99 * width(tiles) else tiles


def _moved_near(tiles: list[Tile], x: float, repeats: bool) -> list[Tile]:
    """Moves tiles by whole turns. With `repeats`, a tile of the whole Earth is laid twice."""
    turn, moved = turn_of(tiles[0].crs), []
    assert turn
    for tile in tiles:
        if tile.crs != tiles[0].crs:
            moved.append(tile)
            continue
        west, east = _grid_of(tile).x_range
        middle = (west + east) / 2
        shifts = [round((x - middle) / turn.width) * turn.width]
        if repeats and east - west > 0.99 * turn.width:
            shifts.append(shifts[0] + math.copysign(turn.width, x - middle - shifts[0]))
        for shift in shifts:
            transform = compose(Affine.translation(shift, 0), tile.transform)
            moved.append(replace(tile, transform=transform))
    return moved


def _off_the_date_line(grid: RasterGrid) -> RasterGrid:
    """Returns the same cells in a projection that is centred on them, if they cross its edge.

    GDAL's warper does as much itself only for a map in degrees.
    """
    if not grid.crs or grid.crs.is_geographic or not (turn := turn_of(grid.crs)):
        return grid
    ends = grid.x_range - turn.middle
    if np.abs(ends).max() < 0.499 * turn.width:
        return grid
    terms = grid.crs.to_dict()
    terms["lon_0"] = terms.get("lon_0", 0) + 360 * ends.mean() / turn.width
    transform = compose(Affine.translation(-ends.mean(), 0), grid.transform)
    return replace(grid, crs=CRS.from_dict(terms), transform=transform)


def _is_aligned(tile: Tile, corners: np.ndarray) -> bool:
    """Returns whether the tile's cells coincide with the mosaic's, so that they can be copied."""
    expected = np.round(corners[0]) + outline((0, 0), (tile.width, tile.height))
    return bool(np.abs(corners - expected).max() <= _ALIGNMENT_CELLS)


def _warped(
    tile: Tile, target: RasterGrid, reader: TileReader, method: Resampling
) -> np.ndarray | None:
    grid = _grid_of(tile)
    window = grid.window_around(target.outline_on(grid), margin=1)
    if window is None:
        return None
    downsampling = math.sqrt(window.width * window.height / (target.width * target.height))
    step = max(1, math.floor(downsampling))
    return resample(reader(tile, window, step), grid.part(window, step), target, method)
