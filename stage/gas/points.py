"""The points that carry puffs and arrows, as attributes by name."""

import math
from typing import Any

import numpy as np

from ...sim.gas.concentration.optics import optical_depth_per_ppm_m
from ...sim.gas.concentration.puffs import merged
from ...sim.gas.plumes import Plume
from ..data.meshes import write_attribute
from .materials import PUFF_SIGMAS

Points = dict[str, np.ndarray]

_MOST_ARROWS = 900


def extinction_per_ppm_m(plume: Plume) -> float:
    settings = plume.settings
    molar = settings.opacity * (settings.absorption + settings.scattering)
    return optical_depth_per_ppm_m(molar, plume.log.first.air_mol_cm3)


def puff_points(plume: Plume, iteration: int | None) -> Points:
    """Returns the puffs at whose centres the total concentration reaches the threshold."""
    puffs = np.zeros((0, 5))
    if iteration is not None:
        field = plume.log.field(iteration)
        puffs = field.puffs()
        is_shown = puffs[:, 4] >= plume.settings.threshold_ppm
        is_shown[~is_shown] = field.ppm(puffs[~is_shown, :3]) >= plume.settings.threshold_ppm
        puffs = merged(puffs[is_shown])
    columns_ppm_m = puffs[:, 4] * puffs[:, 3] * math.sqrt(2 * math.pi)
    return {
        "position": puffs[:, :3],
        "size": PUFF_SIGMAS * puffs[:, 3],
        "depth": extinction_per_ppm_m(plume) * columns_ppm_m,
    }


def arrow_points(plume: Plume, iteration: int | None) -> Points:
    """Returns a level grid of arrows. Length goes with the root of speed, so light wind shows."""
    log, grid = plume.log, plume.log.grid
    stride = math.ceil(math.sqrt(grid.cells[0] * grid.cells[1] / _MOST_ARROWS))
    xs, ys, zs = grid.centres_m()
    x, y = np.meshgrid(xs[stride // 2 :: stride], ys[stride // 2 :: stride])
    height_m = np.clip(log.first.source_m[2], zs[0], zs[-1])
    places_m = np.column_stack([x.ravel(), y.ravel(), np.full(x.size, height_m)])
    wind_m_s = log.wind_m_s(places_m, log.iterations[0] if iteration is None else iteration)
    speeds = np.linalg.norm(wind_m_s, axis=1)
    sizes_m = 1.2 * stride * grid.cell_m * np.sqrt(speeds / (speeds.max(initial=0) or 1))
    blows = speeds > 0
    return {"position": places_m[blows], "size": sizes_m[blows], "wind": wind_m_s[blows]}


def write_points(mesh: Any, logs: list[Points]) -> None:
    """Replaces a mesh's points by those of several logs, numbered in the attribute `log`."""
    counts = [len(points["position"]) for points in logs]
    mesh.clear_geometry()
    mesh.vertices.add(sum(counts))
    if sum(counts):
        for name in logs[0]:
            write_attribute(mesh, name, np.concatenate([points[name] for points in logs]))
        write_attribute(mesh, "log", np.repeat(np.arange(len(logs)), counts))
    mesh.update()
