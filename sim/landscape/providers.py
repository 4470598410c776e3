"""The sources of a streamed ground's heights. `user_provider` wraps a class of the user's."""

from abc import ABC, abstractmethod

import numpy as np
from rasterio.enums import Resampling

from ..geometry.bounds import OUTWARD
from ..maps.georeference import Georeference
from ..maps.mosaic import outline
from ..maps.overlay import Overlay
from ..maps.sampling import between_centres
from ..terrain.heights import HeightReader
from ..terrain.lattice import MapLattice
from ..terrain.settings import TerrainSettings


class GroundProvider(ABC):
    """A lattice of `shape` nodes, about `cell_m` apart. Its methods may run on any thread."""

    name: str
    shape: tuple[int, int]
    cell_m: float
    georeference: Georeference

    @abstractmethod
    def places_m(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Returns the (rows, columns, 2) positions of these nodes in the scene."""

    @abstractmethod
    def heights_m(self, rows: np.ndarray, columns: np.ndarray, stride: int) -> np.ndarray:
        """Returns the nodes' scene heights, NaN in holes. Each may average `stride` nodes."""

    @abstractmethod
    def nodes_over(self, bounds_m: np.ndarray) -> np.ndarray:
        """Returns the lowest and the highest fractional (row, column) within the bounds."""

    def normals(self, places_m: np.ndarray) -> np.ndarray | None:
        """Returns the normals at (..., 2) places, or None if they follow from the heights."""
        return None

    def probabilities(self, layer: str, bounds_m: np.ndarray) -> Overlay | None:
        """Returns the plant probabilities for a layer that has no map, or None."""
        return None

    def warn_of_assumptions(self) -> None:  # noqa: B027 (there may be none)
        """Warns of the assumptions that were made about the heights read so far."""


class MapProvider(GroundProvider):
    """Reads windows of elevation maps, or of their overviews, at the nodes of `load_terrain`."""

    def __init__(self, settings: TerrainSettings) -> None:
        self._lattice = lattice = MapLattice(settings)
        self._reader = HeightReader(settings)
        self.name, self.cell_m = lattice.mosaic.name, lattice.cell_m
        self.shape = len(lattice.rows), len(lattice.columns)
        self.georeference = lattice.georeference(self._centre_height_m())

    def places_m(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        lines = self._lattice.columns[columns], self._lattice.rows[rows]
        return self._lattice.places(*lines) - self.georeference.origin_m[:2]

    def heights_m(self, rows: np.ndarray, columns: np.ndarray, stride: int) -> np.ndarray:
        lines = self._lattice.columns[columns], self._lattice.rows[rows]
        return self._read(*lines, stride) - self.georeference.origin_m[2]

    def nodes_over(self, bounds_m: np.ndarray) -> np.ndarray:
        lattice = self._lattice
        on_map = outline(*bounds_m + self.georeference.origin_m[:2])
        cells = lattice.part.cells_at(lattice.crs, on_map)
        ends = zip(cells.T[::-1], (lattice.rows, lattice.columns), strict=True)
        return np.transpose(
            [np.interp([at.min(), at.max()], lines, np.arange(len(lines))) for at, lines in ends]
        )

    def warn_of_assumptions(self) -> None:
        self._reader.warn_of_assumptions()

    def _centre_height_m(self) -> float:
        """Returns the height at the centre. In a hole, it is the mean of the nearest ground."""
        around, stride = np.zeros(1), 1
        while stride < 2 * max(self.shape):
            columns, rows = self._lattice.centre[:, None] + around * stride
            heights_m = self._read(columns, rows, stride)
            if not np.isnan(heights_m).all():
                return float(np.nanmean(heights_m))
            around, stride = np.arange(-8.0, 9), 2 * stride
        raise self._lattice.no_heights_error()

    def _read(self, columns: np.ndarray, rows: np.ndarray, stride: int) -> np.ndarray:
        lattice = self._lattice
        whole, step = lattice.window, lattice.step * stride
        columns = whole.col_off + columns * (whole.width / lattice.part.width)
        rows = whole.row_off + rows * (whole.height / lattice.part.height)
        ends = np.array([[columns[0], rows[0]], [columns[-1], rows[-1]]])
        # A node then lies near the middle of the cells that are averaged for it.
        window = lattice.mosaic.grid.window_around(ends + step * 1.5 * OUTWARD)
        found = window and lattice.mosaic.read(window, step, self._reader, Resampling.bilinear)
        if not window or not found:
            return np.full((len(rows), len(columns)), np.nan)
        (cells_m,), part = found
        return between_centres(
            cells_m,
            (columns - window.col_off) * (part.width / window.width),
            (rows - window.row_off) * (part.height / window.height),
        )
