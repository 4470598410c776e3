"""A scene as the voxels in which a flying agent may be."""

from functools import partial

import numpy as np

from ...base.threads import parallel_map, thread_count
from ...geometry.bounds import touch
from ..grids.clearance import too_near
from ..grids.footprints import paint
from ..grids.free_space import FreeSpace
from ..grids.grid import Grid
from .cells import mark_voxels
from .views import SceneView


def sample_places(area_m: np.ndarray) -> np.ndarray:
    lines_m = np.linspace(area_m[0], area_m[1], 200).T
    return np.stack(np.meshgrid(*lines_m), axis=-1).reshape(-1, 2)


def heights_to_map(view: SceneView, area_m: np.ndarray, goals_m: np.ndarray) -> tuple[float, float]:
    """Returns the range of z to map: from the lowest ground to clear above all obstacles."""
    settings, floors_m = view.settings, view.floor_m(sample_places(area_m))
    floors_m = floors_m[np.isfinite(floors_m)] if np.isfinite(floors_m).any() else goals_m[:, 2]
    tops_m, low_m = [floors_m.max()], floors_m.min()
    for batch in view.batches:
        boxes_m = batch.boxes_m()[view.are_obstacles(batch, batch.usable_placements()[1])]
        boxes_m = boxes_m[touch(boxes_m[..., :2], area_m)]
        tops_m.append(boxes_m[:, 1, 2].max(initial=low_m))
        low_m = low_m if view.ground else boxes_m[:, 0, 2].min(initial=low_m)
    high_m = min(max(tops_m), floors_m.max() + (settings.max_height_m or np.inf))
    return float(low_m), float(np.nanmax([high_m, *goals_m[:, 2]]) + 2 * settings.radius_m)


def airspace(view: SceneView, grid: Grid) -> FreeSpace:
    settings, floors_m = view.settings, view.floors(grid)[0][..., None]
    levels_m = grid.origin_m[2] + grid.cell_m * (np.arange(grid.shape[2]) + 0.5)
    is_occupied = ~(levels_m > floors_m) if view.ground else np.zeros(grid.shape, bool)
    for batch in (*view.ground_batches, *view.batches):
        for placed in view.placed(batch, grid):
            mark = partial(mark_voxels, placed.shape, is_occupied=is_occupied)
            parallel_map(mark, np.array_split(placed.transforms, thread_count()))
            _, columns, spans = placed.filled(grid)
            runs = columns[:, None] * grid.shape[2] + np.ceil(spans).clip(0, grid.shape[2])
            paint(is_occupied.reshape(-1), runs.astype(np.int32))
    is_free = ~too_near(is_occupied, settings.radius_m / grid.cell_m)
    if settings.max_height_m:
        is_free &= levels_m <= floors_m + settings.max_height_m
    return FreeSpace(grid, settings.radius_m, is_occupied, is_free)
