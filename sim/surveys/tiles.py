"""Joins the LAS files of one survey into one set of points, in metres."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from rasterio.crs import CRS
from scipy.spatial import KDTree

from ..base.errors import InputError, warn
from ..base.steps import checkpoint
from ..maps.georeference import Georeference
from ..maps.projection import crs_text, metric_crs_at, vertical_unit_m
from .columns import WIDEST_M, Columns, GrowingColumns, bounds_of
from .conversion import Conversion, conversion_near, is_only_scaled
from .las_crs import Reference, crs_title
from .las_files import LasFile, open_las

_FARTHEST_M = 1e8  # what lies beyond is moved here, and is then an outlier like any other


def read_tiles(name: str, paths: Sequence[Path]) -> tuple[GrowingColumns, Georeference, str | None]:
    """Returns the points, their georeference, and the files' own CRS if it says more."""
    files = [file for file in map(open_las, paths) if file.point_count]
    total = sum(file.point_count for file in files)
    points, frame = GrowingColumns(name, total), None
    tiles: list[tuple[slice, float]] = []
    for file in files:
        start = points.count
        for chunk in file.chunks():
            checkpoint(points.count, total)
            if len(xyz := chunk.pop("xyz")):
                frame = frame or _Frame(files, file, xyz)
                points.add(chunk | {"xyz_m": frame.in_metres(xyz)})
        if frame and points.count > start:
            tiles.append((slice(start, points.count), frame.step_m(file)))
    if not frame:
        cause = "has only points that are withheld or marked as noise" if total else "has no points"
        raise InputError(f"{name}: {cause}. Check that it is the right file.")
    points.drop(_repeated(points.columns, tiles))
    return points, frame.georeference, frame.source_crs


class _Frame:
    """The metric coordinates into which the files are read, with an origin among their points."""

    def __init__(self, files: Sequence[LasFile], first: LasFile, xyz: np.ndarray) -> None:
        self._place = np.median(xyz[:: len(xyz) // 1000 + 1, :2], axis=0)
        self._reference = reference = _common_reference(files, self._place)
        self._convert: Conversion = lambda places: places * reference.unit_m
        self.source_crs, metric = None, None
        if flat := reference.flat_crs:
            metric = _metric_crs(first.path, flat, self._place)
            is_scaled = is_only_scaled(flat, metric, self._place, reference.unit_m)
            if not is_scaled:  # then the metric CRS is centred on the place
                self._convert = conversion_near(flat, metric, np.zeros(2), WIDEST_M)
            if not is_scaled or vertical_unit_m(reference.crs):
                self.source_crs = crs_text(reference.crs)
        else:
            _refuse_bare_degrees(first, xyz)
        x, y = np.round(self._convert(self._place[None])[0]).tolist()
        self.georeference = Georeference(crs_text(metric) if metric else None, (x, y, 0.0))

    def in_metres(self, xyz: np.ndarray) -> np.ndarray:
        xyz[:, :2] = self._convert(xyz[:, :2]) - self.georeference.origin_m[:2]
        xyz[:, 2] *= self._reference.height_unit_m
        return np.fmin(np.fmax(xyz, -_FARTHEST_M, out=xyz), _FARTHEST_M, out=xyz)

    def step_m(self, file: LasFile) -> float:
        """Returns the distance to which a file rounds x and y."""
        here_m, beside_m = self._convert(np.array([self._place, self._place + file.step]))
        return float(np.abs(beside_m - here_m).max())


def _metric_crs(path: Path, flat: CRS, place: np.ndarray) -> CRS:
    try:
        return metric_crs_at(flat, place, str(path))
    except InputError:
        raise InputError(
            f"{path}: its points, near {place[0]:.0f}, {place[1]:.0f}, lie outside its own "
            f"coordinate system ({crs_title(flat)}). Write it again with the right one."
        ) from None


def _refuse_bare_degrees(file: LasFile, xyz: np.ndarray) -> None:
    """A cloud that is a hundred times as high as it is wide has x and y in another unit."""
    width, height = np.ptp(xyz[:, :2], axis=0).max(), np.ptp(xyz[:, 2])
    if 0 < 100 * width < height and (np.abs(xyz[:, :2]) <= (360, 90)).all() and file.step < 1e-5:
        raise InputError(
            f"{file.path}: seems to be in degrees, but names no coordinate system. "
            "Write it again with one, such as EPSG:4326."
        )


def _common_reference(files: Sequence[LasFile], place: np.ndarray) -> Reference:
    first = next((file for file in files if file.reference.crs), files[0])
    known = [first.reference]
    for file in files:
        if file.reference in known:
            continue
        known.append(file.reference)
        ours, theirs = first.reference.flat_crs, file.reference.flat_crs
        if ours and file.reference == Reference():
            warn(f"{file.path}: names no coordinate system, so that of {first.path} is assumed.")
        elif ours and theirs and not is_only_scaled(theirs, ours, place, 1.0):
            raise InputError(
                f"{file.path}: is in {crs_title(theirs)}, but {first.path} is in "
                f"{crs_title(ours)}. The tiles of a survey need the same coordinate system, so "
                "reproject some."
            )
        elif not np.allclose(file.reference[1:], first.reference[1:], rtol=1e-5):
            raise InputError(
                f"{file.path}: has other units of length or height than {first.path}. "
                "The tiles of a survey need the same units, so convert some."
            )
    return first.reference


def _repeated(columns: Columns, tiles: Sequence[tuple[slice, float]]) -> np.ndarray:
    """Marks the points that an earlier tile has too, as in the buffer around a tile.

    Overlapping is not enough, because files that each hold a flight strip overlap as well.
    """
    xyz_m, times_s = columns["xyz_m"], columns["gps_time_s"]
    is_repeated = np.zeros(len(xyz_m), bool)
    if len(tiles) < 2:
        return is_repeated
    # Each tile's box in x, y and time. Tiles with other offsets round their points differently.
    slack_m = max(step_m for _, step_m in tiles) + 0.002
    boxes = np.array([
        np.column_stack([
            bounds_of(xyz_m[rows]) + np.array([[-slack_m], [slack_m]]),
            [times_s[rows].min(), times_s[rows].max()],
        ])
        for rows, _ in tiles
    ])  # fmt: skip

    def rows_within(tile: int, box: np.ndarray) -> np.ndarray:
        rows = tiles[tile][0]
        is_inside = ~is_repeated[rows]
        for values, (low, high) in zip((*xyz_m[rows, :2].T, times_s[rows]), box.T, strict=True):
            is_inside &= (low <= values) & (values <= high)
        return rows.start + np.flatnonzero(is_inside)

    for later, box in enumerate(boxes):
        meets = ((boxes[:later, 0] <= box[1]) & (box[0] <= boxes[:later, 1])).all(axis=1)
        for earlier in np.flatnonzero(meets).tolist():
            checkpoint()
            old, new = rows_within(earlier, box), rows_within(later, boxes[earlier])
            is_repeated[new[_have_twins(columns, new, old, slack_m)]] = True
    return is_repeated


def _have_twins(columns: Columns, new: np.ndarray, old: np.ndarray, slack_m: float) -> np.ndarray:
    """Tells for each new row whether an old one is the same return of the same pulse."""
    if not len(old) or not len(new):
        return np.zeros(len(new), bool)

    def places(rows: np.ndarray) -> np.ndarray:
        apart = (1e6 * (times_s[rows] - times_s[old[0]]), columns["return_number"][rows])
        return np.column_stack([columns["xyz_m"][rows] / slack_m, 2.0 * np.column_stack(apart)])

    times_s = columns["gps_time_s"]
    tree = KDTree(places(old), balanced_tree=False, compact_nodes=False)
    return np.isfinite(tree.query(places(new), p=np.inf, distance_upper_bound=1.0)[0])
