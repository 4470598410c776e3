"""An elevation map as a lattice of points in the scene."""

import math
from dataclasses import dataclass

import numpy as np
from affine import Affine
from rasterio.crs import CRS
from rasterio.enums import Resampling

from ..errors import InputError, warn
from .fill import fill_holes
from .georeference import Georeference
from .heights import HeightReader
from .mosaic import Grid, Mosaic, apply, compose
from .projection import WGS84, carry, crs_text, metric_crs_at
from .settings import TerrainSettings

MAX_CELLS = 20_000_000


@dataclass(frozen=True, eq=False)
class Terrain:
    """One node on each cell's centre, and a rim of nodes on the map's outer edge.

    The nodes are carried into the scene's CRS one by one and heights are never resampled, so
    for a map in degrees the lattice is slightly curved.
    """

    nodes_m: np.ndarray  # (rows, columns, 3) in the scene; z is NaN in open holes
    measured: np.ndarray  # (rows, columns), false in holes, filled or not
    georeference: Georeference

    @property
    def size_m(self) -> tuple[float, float]:
        """The lengths of the middle row and the middle column."""
        rows, columns = self.measured.shape
        lines = (self.nodes_m[rows // 2, :, :2], self.nodes_m[:, columns // 2, :2])
        width, height = (np.linalg.norm(np.diff(line, axis=0), axis=1).sum() for line in lines)
        return float(width), float(height)

    @property
    def elevation_m(self) -> tuple[float, float]:
        """The lowest and the highest point, as the map gives them."""
        heights_m, origin_m = self.nodes_m[..., 2], self.georeference.origin_m[2]
        return float(np.nanmin(heights_m) + origin_m), float(np.nanmax(heights_m) + origin_m)

    @property
    def bounds_m(self) -> np.ndarray:
        """The lowest and the highest (x, y) in the scene."""
        places = self.nodes_m[..., :2]
        return np.array([places.min(axis=(0, 1)), places.max(axis=(0, 1))])


def load_terrain(settings: TerrainSettings) -> Terrain:
    mosaic = Mosaic(settings.elevation)
    grid = _ground_grid(mosaic, settings)
    centre = _centre_cell(grid, settings, mosaic.name)
    crs = grid.crs and metric_crs_at(grid.crs, apply(grid.transform, centre), mosaic.name)
    cell_m = _cell_size_m(grid, centre, crs)
    box = _crop_box(grid, centre, cell_m, settings, mosaic.name)
    step = max(1, round((settings.cell_size_m or 0) / cell_m.max()))
    _check_size(box, step, cell_m, mosaic.name)

    window = grid.window_around(box, margin=step)
    reader = HeightReader(settings)
    found = window and mosaic.read(window, step, reader, Resampling.bilinear)
    if not window or not found or np.isnan(found[0]).all():
        raise InputError(
            f"{mosaic.name}: has no heights in the chosen area, only no-data cells. "
            "Move the crop, or check band and nodata."
        )
    reader.warn_of_doubts()
    cells_m, part = found[0][0], grid.part(window, step)
    centre, *box_in_part = apply(~part.transform, apply(grid.transform, np.vstack([centre, box])))
    columns, rows = (_node_lines(low, high) for low, high in np.transpose(box_in_part))

    measured = ~np.isnan(_between_centres(cells_m, columns, rows))
    cells_m = fill_holes(cells_m)
    centre_height_m = _between_centres(cells_m, centre[:1], centre[1:]).item()
    x, y = carry(grid.crs, crs, apply(part.transform, centre))
    x, y, z = (np.round([x, y, centre_height_m], 3) + 0.0).tolist()  # adding 0 turns -0 into 0
    origin_m = (x, y, z)

    nodes_m = np.empty((len(rows), len(columns), 3))
    lattice = np.stack(np.meshgrid(columns, rows), axis=-1)
    nodes_m[..., :2] = carry(grid.crs, crs, apply(part.transform, lattice))
    nodes_m[..., 2] = _between_centres(cells_m, columns, rows)
    if not np.isfinite(nodes_m).all():
        raise InputError(f"{mosaic.name}: is too wide to lie flat in one scene. Set size_m.")
    if settings.holes == "open":
        nodes_m[~measured, 2] = np.nan
    nodes_m -= origin_m
    return Terrain(nodes_m, measured, Georeference(crs_text(crs) if crs else None, origin_m))


def _ground_grid(mosaic: Mosaic, settings: TerrainSettings) -> Grid:
    grid = mosaic.grid
    if not mosaic.tiles[0].is_placed:
        if not settings.cell_size_m:
            warn(f"{mosaic.name}: has no georeference; a pixel is taken as 1 m. Set cell_size_m.")
        transform = compose(Affine.scale(settings.cell_size_m or 1), grid.transform)
        return Grid(None, transform, grid.width, grid.height)
    if not grid.crs:
        warn(
            f"{mosaic.name}: has no CRS, so its coordinates are taken as local metres. "
            "If they are not, give it a CRS, for example in a .prj file."
        )
    return grid


def _centre_cell(grid: Grid, settings: TerrainSettings, name: str) -> np.ndarray:
    size = np.array([grid.width, grid.height])
    if not settings.centre_lonlat:
        return size / 2
    if not grid.crs:
        raise InputError(
            f"{name}: has no CRS, so centre_lonlat cannot be found on it. "
            "Remove centre_lonlat to crop around the map's centre."
        )
    turns = np.array([[0, 0], [360, 0], [-360, 0]])  # maps in degrees may count from 0 to 360
    for longitude_latitude in settings.centre_lonlat + turns:
        centre = grid.cells_at(WGS84, longitude_latitude)
        if (centre >= 0).all() and (centre <= size).all():
            return centre
    corners = carry(grid.crs, WGS84, apply(grid.transform, np.array([[0, 0], size])))
    (west, south), (east, north) = np.sort(corners, axis=0)
    raise InputError(
        f"{name}: does not overlap centre_lonlat {list(settings.centre_lonlat)}. Choose a "
        f"longitude from {west:.4f} to {east:.4f} and a latitude from {south:.4f} to {north:.4f}."
    )


def _cell_size_m(grid: Grid, centre: np.ndarray, crs: CRS | None) -> np.ndarray:
    steps = centre + np.array([[0.5, 0], [0, 0.5], [-0.5, 0], [0, -0.5]])
    places_m = carry(grid.crs, crs, apply(grid.transform, steps))
    return np.linalg.norm(places_m[:2] - places_m[2:], axis=1)


def _crop_box(
    grid: Grid, centre: np.ndarray, cell_m: np.ndarray, settings: TerrainSettings, name: str
) -> np.ndarray:
    """The lowest and the highest (column, row) of the terrain."""
    whole = np.array([[0.0, 0.0], [grid.width, grid.height]])
    if not settings.size_m:
        return whole
    wanted = centre + np.outer([-0.5, 0.5], settings.size_m / cell_m)
    box: np.ndarray = np.clip(wanted, *whole)
    if np.abs(box - wanted).max() > 0.01:
        width_m, height_m = (box[1] - box[0]) * cell_m
        warn(f"{name}: ends inside the crop, which leaves {width_m:,.0f} × {height_m:,.0f} m.")
    return box


def _check_size(box: np.ndarray, step: int, cell_m: np.ndarray, name: str) -> None:
    columns, rows = box[1] - box[0]
    if columns * rows / step**2 > MAX_CELLS:
        enough_m = math.ceil(math.sqrt(columns * rows / MAX_CELLS)) * cell_m.max()
        raise InputError(
            f"{name}: gives {columns / step:,.0f} × {rows / step:,.0f} cells, above the limit of "
            f"{MAX_CELLS:,}. Crop it with size_m, or set cell_size_m = {enough_m:.3g}."
        )


def _node_lines(low: float, high: float) -> np.ndarray:
    """Both edges, and the cell centres between them."""
    centres = np.arange(math.floor(low), math.ceil(high)) + 0.5
    return np.concatenate(
        [[low], centres[(centres > low + 1e-3) & (centres < high - 1e-3)], [high]]
    )


def _between_centres(cells: np.ndarray, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Bilinear values on a lattice. Beyond the outermost centres, the values are held."""
    for axis, lines in enumerate((rows, columns)):
        at = np.clip(lines - 0.5, 0, cells.shape[axis] - 1)
        before, after = np.floor(at).astype(int), np.ceil(at).astype(int)
        share = np.expand_dims(at - before, 1 - axis)
        cells = cells.take(before, axis) * (1 - share) + cells.take(after, axis) * share
    return cells
