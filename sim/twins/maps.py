"""The maps of a twin: the ground, and the height of the canopy."""

from pathlib import Path

import numpy as np
from scipy import ndimage

from ..base.files import write_whole
from ..formats.geotiff import geotiff_bytes
from ..surveys.clouds import Cloud
from ..surveys.figures import highest_returns
from ..surveys.grids import Grid
from ..surveys.ground import Ground

# A void is wider than this, and than this many times the distance between pulses.
_VOID_M, _VOID_SPACINGS = 4.0, 5.0


def grid_of(ground: Ground) -> Grid:
    rows, columns = ground.heights_m.shape
    return Grid(ground.corner_m, ground.cell_m, (rows, columns))


def canopy_heights(cloud: Cloud, ground: Ground) -> np.ndarray:
    """Returns the highest return above each of the ground's cells, or NaN where there is none."""
    bounds_m = ground.corner_m + ground.cell_m * np.array([(0, 0), ground.heights_m.shape[::-1]])
    return np.maximum(highest_returns(cloud, ground, bounds_m, ground.cell_m), 0)


def voids_in(canopy_m: np.ndarray, cell_m: float, pulses_per_m2: float) -> np.ndarray:
    """Marks the cells from which nothing came back: lakes, and what lies beside the survey."""
    radius = max(_VOID_M, _VOID_SPACINGS / np.sqrt(pulses_per_m2)) / 2 / cell_m
    far_from_returns = ndimage.distance_transform_edt(np.isnan(canopy_m)) > radius
    if not far_from_returns.any():
        return np.asarray(far_from_returns)
    # The terrain loses every quad that touches a void, so a rim of one cell is left.
    return np.asarray(ndimage.distance_transform_edt(~far_from_returns) <= radius - 1)


def filled_between_pulses(canopy_m: np.ndarray) -> np.ndarray:
    """Gives each empty cell the value of the nearest that has one."""
    nearest = ndimage.distance_transform_edt(np.isnan(canopy_m), None, False, True)
    return np.asarray(canopy_m[tuple(nearest)])


def write_map(path: Path, values_m: np.ndarray, cloud: Cloud, ground: Ground) -> None:
    """Writes values on the ground's grid as a GeoTIFF in the cloud's coordinates."""
    west, south = ground.corner_m + cloud.georeference.origin_m[:2]
    corner_m = west, south + ground.cell_m * len(values_m)
    bands = values_m[None, ::-1].round(2).astype(np.float32)
    write_whole(path, geotiff_bytes(bands, cloud.georeference.crs, corner_m, ground.cell_m, np.nan))
