"""A scene as the map of a driving agent, which follows the scene's objects as they move."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from ...base.errors import InputError, warn
from ...base.kernels import kernel
from ...geometry.bounds import bounds_of
from ...rays import Batch
from ...world.protocols import PlanningScene
from ..grids.footprints import runs_of
from ..grids.grid import Grid
from ..grids.objects import BOX, REMOVED, ROW, key_of, new_rows, to_local
from ..grids.tables import Table
from ..layouts import BaseMap, Layout
from ..maps import SpaceMap
from ..settings import PlanSettings
from .cells import band_cells
from .views import SceneView

Clock = Callable[[], float]
RigPoses = Callable[[float], Mapping[str, np.ndarray]]


class LiveSpaceMap(SpaceMap):
    """A read-only `SpaceMap` that follows a scene. Every query sees the scene's current state."""

    def __init__(
        self, world: PlanningScene, settings: PlanSettings, grid: Grid, now: Clock, rigs: RigPoses
    ) -> None:
        self._world, self._settings, self._grid = world, settings, grid
        self._now, self._rigs = now, rigs
        self._area_m = grid.in_metres([(-1, -1), grid.shape])
        self._view: SceneView | None = None
        self._marked: Table | None = None

    @property
    def layout(self) -> Layout:
        """The map's state at the current time."""
        return self.at(self._now()).layout

    def at(self, time_s: float) -> SpaceMap:
        """Takes a snapshot of the map.

        Args:
            time_s: The time in the scene.

        Returns:
            An ordinary map, which does not follow the scene, and which you may change.
        """
        view, last = SceneView(self._world, self._settings, time_s, self._area_m), self._view
        if last is None or _changed_batches(last, view):
            if last is None or view.ground_batches != last.ground_batches:
                self._ground, self._marked = GroundMap(view, self._grid), None
                self._layout = self._ground.layout()
            else:
                self._layout = self._layout.changed(self._ground.changes(last, view))
            self._view = view
        self._mark_rigs(time_s)
        return SpaceMap.of(self._layout)

    def _mark_rigs(self, time_s: float) -> None:
        """Adds the rigs to the map as points. A rig that is a mesh is on it already."""
        assert self._view
        inventory = self._view.inventory
        meshes = {key_of(inventory.names.get(n, 0)) for n in inventory.on_rigs.tolist()}
        poses = {rig: pose for rig, pose in self._rigs(time_s).items() if key_of(rig) not in meshes}
        if poses:
            matrices = np.array(list(poses.values()))
            yaws_deg = np.degrees(np.arctan2(matrices[:, 1, 0], matrices[:, 0, 0]))
            rows = new_rows(list(poses), matrices[:, :3, 3], (0, 0), yaws_deg, False, "rig")
            table = Table.of(rows)
            if not self._marked or not np.array_equal(table.rows, self._marked.rows):
                self._layout, self._marked = self._layout.changed(table), table

    def _change(self, table: Table) -> None:
        raise InputError("This map follows its scene. Change the scene, or a copy() of the map.")


class GroundMap:
    """The ground's heights on a grid, and the cells that objects block on that ground."""

    def __init__(self, view: SceneView, grid: Grid) -> None:
        self._view, self._grid, settings = view, grid, view.settings
        heights_m, cosines = view.floors(grid)
        slope = math.radians(settings.max_slope_deg)
        self._is_fixed = ~(np.isfinite(heights_m) & (cosines >= math.cos(slope) - 1e-6))
        steepest_m = settings.step_m + grid.cell_m * math.tan(slope)
        for heights, is_fixed in ((heights_m, self._is_fixed), (heights_m.T, self._is_fixed.T)):
            is_ledge = np.abs(np.diff(heights, axis=0)) > steepest_m
            is_fixed[1:] |= is_ledge
            is_fixed[:-1] |= is_ledge
        self._floors = np.nan_to_num(heights_m / np.float32(grid.cell_m) - 0.5, nan=-1e30)
        self._band = settings.step_m / grid.cell_m, settings.height_m / grid.cell_m

    def layout(self) -> Layout:
        view, settings = self._view, self._view.settings
        table = self._table(view, view.batches, None)
        if not view.ground and table.rows["is_obstacle"].sum() > 1 and not len(table.runs):
            warn(f"Nothing stands on the floor at z = {settings.floor_m:g} m. Check floor_m.")
        return Layout(BaseMap(self._grid, settings.radius_m, self._is_fixed), table)

    def changes(self, before: SceneView, now: SceneView) -> Table:
        ids = _distinct_ids(batch.instance_ids for batch in _changed_batches(before, now))
        removed = _named_rows(before, ids)
        removed["run_count"] = REMOVED
        batches = [b for b in now.snapshot.batches_with(ids) if b not in now.ground_batches]
        current = self._table(now, batches, ids)
        return Table.joined([current, Table.of(removed)])

    def _table(self, view: SceneView, batches: Sequence[Batch], only: np.ndarray | None) -> Table:
        ids, rows = _boxed_rows(view, batches, only)
        pairs = [np.zeros(0, np.int64)]
        for placed in (mesh for batch in batches for mesh in view.placed(batch, self._grid, only)):
            lowest, highest = _floor_ranges(self._floors, placed.boxes).T
            bottoms, tops = placed.boxes[..., 2].T
            is_near = (tops >= lowest + self._band[0]) & (bottoms <= highest + self._band[1])
            placed = placed.taken(is_near)
            owners, cells = band_cells(
                placed.shape, placed.transforms, self._floors, highest[is_near], self._band
            ).T
            solids, columns, spans = placed.filled(self._grid)
            level = self._floors.flat[columns] + self._band[0]
            is_within = (spans[:, 0] <= level) & (spans[:, 1] >= level)
            holders = np.searchsorted(ids, np.append(placed.ids[owners], solids[is_within]))
            pairs.append(holders * self._grid.size + np.append(cells, columns[is_within]))
        runs, owners = runs_of(*np.divmod(np.unique(np.concatenate(pairs)), self._grid.size))
        counts = np.bincount(owners, minlength=len(rows))
        rows["first_run"] = counts.cumsum() - counts
        rows["run_count"] = np.where(rows["is_obstacle"], counts, BOX)
        return Table.of(rows, runs)


def _distinct_ids(arrays: Iterable[np.ndarray]) -> np.ndarray:
    return np.unique(np.concatenate([np.zeros(0, np.uint32), *arrays]))


def _changed_batches(before: SceneView, now: SceneView) -> list[Batch]:
    changed = before.snapshot.batches_unlike(now.snapshot) + now.snapshot.batches_unlike(
        before.snapshot
    )
    return [batch for batch in changed if len(batch.mesh.triangles)]


def _named_rows(view: SceneView, ids: np.ndarray) -> np.ndarray:
    rows, names = np.zeros(len(ids), ROW), view.inventory.names
    rows["key"], rows["name"], rows["class_name"] = ids, "", ""
    # Instances have no names, and there may be millions of them.
    is_named = (
        [n in names for n in ids.tolist()] if len(ids) < len(names) else np.isin(ids, list(names))
    )
    for number in np.flatnonzero(is_named):
        rows["name"][number] = name = names[ids[number]]
        rows["key"][number] = key_of(name)
    return rows


def _boxed_rows(
    view: SceneView, batches: Sequence[Batch], only: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Returns the sorted ids, and a box around each. Its first part gives its yaw and class."""
    parts = [(batch, *batch.usable_placements()) for batch in batches]
    if only is not None:
        for number, (batch, transforms, ids) in enumerate(parts):
            is_chosen = np.isin(ids, only)
            parts[number] = batch, transforms[is_chosen], ids[is_chosen]
    ids = _distinct_ids(part_ids for _, _, part_ids in parts)
    rows = _named_rows(view, ids)
    low_m, high_m = np.full((2, len(ids), 3), np.inf) * [[[1]], [[-1]]]
    for batch, transforms, part_ids in reversed(parts):
        numbers = np.searchsorted(ids, part_ids)
        rows["yaw_deg"][numbers] = np.degrees(np.arctan2(transforms[:, 1, 0], transforms[:, 0, 0]))
        rows["class_name"][numbers] = view.class_names.get(int(batch.slot_classes[-1]), "")
        rows["is_obstacle"][numbers] |= view.are_obstacles(batch, part_ids)
    for batch, transforms, part_ids in parts:
        numbers = np.searchsorted(ids, part_ids)
        box_m = bounds_of(np.nan_to_num(batch.mesh.vertices_m, posinf=0, neginf=0))
        columns = to_local(transforms.transpose(0, 2, 1), rows["yaw_deg"][numbers, None])
        centres_m = np.append(box_m.mean(axis=0), 1) @ columns
        reach_m = np.ptp(box_m, axis=0) / 2 @ np.abs(columns[:, :3])
        np.minimum.at(low_m, numbers, centres_m - reach_m)
        np.maximum.at(high_m, numbers, centres_m + reach_m)
    rows["position_m"] = to_local((low_m + high_m) / 2, -rows["yaw_deg"])
    rows["size_m"] = high_m - low_m
    return ids, rows


@kernel
def _floor_ranges(floors: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Returns the lowest and the highest floor beneath each box."""
    ranges = np.empty((len(boxes), 2))
    for number, box in enumerate(boxes):
        lowest, highest = np.inf, -np.inf
        for x in range(int(max(box[0, 0], 0)), int(min(box[1, 0] + 2, floors.shape[0]))):
            for y in range(int(max(box[0, 1], 0)), int(min(box[1, 1] + 2, floors.shape[1]))):
                lowest, highest = min(lowest, floors[x, y]), max(highest, floors[x, y])
        ranges[number] = lowest, highest
    return ranges
