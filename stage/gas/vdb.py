"""A log as an OpenVDB file, with the grids `density` in ppm and `wind` in m/s."""

from pathlib import Path
from typing import Any

import numpy as np

from ...sim.errors import OutputError
from ...sim.gas.logs import GasLog
from ..bundled import bundled_module


def write_vdb(path: Path, log: GasLog, iteration: int | None, voxel_m: float | None) -> None:
    """Without an iteration, the air is clean."""
    vdb = bundled_module("openvdb")
    density = vdb.FloatGrid()
    density.name, density.gridClass = "density", vdb.GridClass.FOG_VOLUME
    grids = [density]
    if iteration is not None:
        field = log.field(iteration)
        _fill(vdb, density, field.voxels_ppm(voxel_m), field.voxels(voxel_m))
        if log.has_wind:
            grids.append(vdb.Vec3SGrid())
            grids[1].name = "wind"
            _fill(vdb, grids[1], log.wind_cells_m_s(iteration), log.grid)
    try:
        vdb.write(str(path), grids=grids)
    except (OSError, RuntimeError) as error:
        raise OutputError(f"{path}: cannot be written ({error}). Free some space.") from None


def _fill(vdb: Any, target: Any, values: np.ndarray, grid: Any) -> None:
    """OpenVDB's indices are x, y, z and name the voxels' centres. Its matrices act on rows."""
    matrix = np.diag([grid.cell_m] * 3 + [1.0])
    matrix[3, :3] = np.add(grid.low_m, grid.cell_m / 2)
    target.transform = vdb.createLinearTransform(matrix.tolist())
    target.copyFromArray(np.array(values.swapaxes(0, 2), np.float32, order="C"))
