"""An elevation map, read whole, as a lattice of points in the scene."""

import math
from dataclasses import dataclass

import numpy as np
from rasterio.enums import Resampling

from ..base.errors import InputError
from ..geometry.bounds import bounds_of
from ..maps.georeference import Georeference
from ..maps.sampling import between_centres
from .fill import fill_holes
from .heights import HeightReader
from .lattice import MapLattice
from .settings import TerrainSettings

MAX_CELLS = 20_000_000


@dataclass(frozen=True, eq=False)
class Terrain:
    """One node on each cell's centre, and a rim of nodes on the map's outer edge.

    The nodes are reprojected into the scene's CRS one by one and heights are never resampled, so
    for a map in degrees the lattice is slightly curved.
    """

    nodes_m: np.ndarray  # (rows, columns, 3) in the scene; z is NaN in open holes
    measured: np.ndarray  # (rows, columns), false in holes, filled or not
    georeference: Georeference

    @property
    def size_m(self) -> tuple[float, float]:
        return size_of(self.nodes_m)

    @property
    def elevation_m(self) -> tuple[float, float]:
        """The lowest and the highest point, as the map gives them."""
        heights_m, origin_m = self.nodes_m[..., 2], self.georeference.origin_m[2]
        return float(np.nanmin(heights_m) + origin_m), float(np.nanmax(heights_m) + origin_m)

    @property
    def bounds_m(self) -> np.ndarray:
        """The lowest and the highest (x, y) in the scene."""
        return bounds_of(self.nodes_m[..., :2])


def size_of(nodes_m: np.ndarray) -> tuple[float, float]:
    """Returns the lengths of a lattice's middle row and middle column."""
    rows, columns, _ = nodes_m.shape
    lines = (nodes_m[rows // 2, :, :2], nodes_m[:, columns // 2, :2])
    width, height = (np.linalg.norm(np.diff(line, axis=0), axis=1).sum() for line in lines)
    return float(width), float(height)


def load_terrain(settings: TerrainSettings) -> Terrain:
    """Reads the elevation map, fills its holes, and puts the scene's origin at its centre."""
    lattice, reader = MapLattice(settings), HeightReader(settings)
    columns, rows = lattice.cells
    if columns * rows > MAX_CELLS:
        steps = math.ceil(lattice.step * math.sqrt(columns * rows / MAX_CELLS))
        raise InputError(
            f"{lattice.mosaic.name}: gives {columns:,.0f} × {rows:,.0f} cells, above the limit of "
            f"{MAX_CELLS:,}. Set streamed = true, crop it with size_m, or set "
            f"cell_size_m = {steps * lattice.cell_m / lattice.step:.3g}."
        )
    found = lattice.mosaic.read(lattice.window, lattice.step, reader, Resampling.bilinear)
    if not found or np.isnan(found[0]).all():
        raise lattice.no_heights_error()
    reader.warn_of_assumptions()
    cells_m, columns, rows = found[0][0], lattice.columns, lattice.rows
    measured = ~np.isnan(between_centres(cells_m, columns, rows))
    cells_m = fill_holes(cells_m)
    georeference = lattice.georeference(between_centres(cells_m, *lattice.centre[:, None]).item())

    nodes_m = np.dstack([lattice.places(columns, rows), between_centres(cells_m, columns, rows)])
    if settings.holes == "open":
        nodes_m[~measured, 2] = np.nan
    nodes_m -= georeference.origin_m
    return Terrain(nodes_m, measured, georeference)
