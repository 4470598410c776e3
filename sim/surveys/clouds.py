"""A lidar survey in memory, read from LAS or LAZ files or from a recording."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from rasterio.crs import CRS

from ..base.errors import InputError
from ..base.files import StrPath, existing_matches
from ..maps.georeference import Georeference
from ..maps.projection import reproject
from ..recording.layout import MANIFEST
from .columns import TYPES, WIDEST_M, bounds_of, parts_of
from .conversion import conversion_near
from .las_files import SUFFIXES
from .outliers import find_outliers
from .recorded import read_recorded
from .tiles import read_tiles


@dataclass(frozen=True, eq=False, repr=False)
class Cloud:
    """The points of a survey. Each array has a row for each point, in the order of the files.

    Attributes:
        name: What the user calls the survey, for messages and titles.
        xyz_m: (N, 3) float32 positions, relative to `georeference.origin_m`.
        georeference: A metric CRS, or none, and an origin near the cloud's centre at height 0.
        source_crs: The files' own CRS, if it is another projection or has a vertical part.
        return_number: Which return of its pulse a point is, from 1.
        number_of_returns: How many returns its pulse had, including any that the files lack.
        classification: The ASPRS class.
        strip: The point source id, which is usually the number of the flight strip.
        scan_angle_deg: The angle from straight down, which is negative to the left.
        scan_direction: Whether the beam was moving from left to right.
        gps_time_s: When the pulse was fired, or 0 if the files do not say.
        is_recorded: Whether it comes from a recording, whose ground class is exact.
    """

    name: str
    xyz_m: np.ndarray
    georeference: Georeference
    source_crs: str | None
    return_number: np.ndarray
    number_of_returns: np.ndarray
    classification: np.ndarray
    strip: np.ndarray
    scan_angle_deg: np.ndarray
    scan_direction: np.ndarray
    gps_time_s: np.ndarray
    is_recorded: bool = False

    @cached_property
    def bounds_m(self) -> np.ndarray:
        """The (2, 2) lowest and highest x and y."""
        return bounds_of(self.xyz_m)

    def take(self, rows: np.ndarray | slice) -> "Cloud":
        """Returns a cloud of some points, which are given as a mask, as numbers or as a slice."""
        return replace(self, **{key: getattr(self, key)[rows] for key in TYPES})

    def placed_in(self, georeference: Georeference) -> "Cloud":
        """Returns the same points relative to another origin, which may be in another CRS.

        If either has no CRS, the map coordinates keep their numbers. So do heights.
        """
        ours, theirs = np.array(self.georeference.origin_m), np.array(georeference.origin_m)
        convert = None
        if self.georeference.crs and georeference.crs not in (None, self.georeference.crs):
            source, target = map(CRS.from_user_input, (self.georeference.crs, georeference.crs))
            centre_m = reproject(source, target, ours[:2] + self.bounds_m.mean(axis=0))
            convert = conversion_near(source, target, centre_m, WIDEST_M)
        xyz_m = np.empty_like(self.xyz_m)
        for part in parts_of(len(xyz_m)):
            on_map_m = self.xyz_m[part] + ours
            if convert:
                on_map_m[:, :2] = convert(on_map_m[:, :2])
            xyz_m[part] = on_map_m - theirs
        return replace(self, xyz_m=xyz_m, georeference=georeference)

    def __len__(self) -> int:
        return len(self.xyz_m)

    def __repr__(self) -> str:
        return f"<Cloud {self.name!r} of {len(self):,} points>"


def read_cloud(sources: Sequence[StrPath]) -> Cloud:
    """Reads a survey, without its noise and without the points that its tiles repeat.

    Args:
        sources: LAS or LAZ files, folders of them or glob patterns, or one recording's folder.

    Returns:
        The cloud, in metres.

    Raises:
        InputError: A source is missing or damaged, the files differ in their CRS, or the survey
            is empty or beyond the limits of size.
    """
    texts = [os.fspath(source) for source in sources]
    if not texts or not all(texts):
        raise InputError("No survey is given. Name a LAS or LAZ file, a folder or a recording.")
    title = texts[0] + f" and {len(texts) - 1} more" * (len(texts) > 1)
    if is_recorded := len(texts) == 1 and _is_recording(Path(texts[0])):
        (points, georeference), source_crs = read_recorded(Path(texts[0])), None
    else:
        paths = {path.resolve(): path for text in texts for path in _files_of(text)}
        points, georeference, source_crs = read_tiles(title, list(paths.values()))
        points.drop(find_outliers(points.columns["xyz_m"], points.columns["classification"]))
    columns = points.columns
    bounds_m = bounds_of(columns["xyz_m"])
    if (width_m := np.ptp(bounds_m, axis=0).max()) > WIDEST_M:
        raise InputError(
            f"{title}: is {width_m / 1000:,.1f} km wide, and the limit is {WIDEST_M / 1000:.0f} "
            "km. Give a part of it, such as a few neighbouring tiles."
        )
    shift_m = np.append(np.round(bounds_m.mean(axis=0)), 0)
    columns["xyz_m"] -= shift_m.astype(np.float32)
    x, y, z = (georeference.origin_m + shift_m).tolist()
    name = Path(os.path.abspath(texts[0])).name + title.removeprefix(texts[0])  # noqa: PTH100
    centred = Georeference(georeference.crs, (x, y, z))
    return Cloud(
        name, georeference=centred, source_crs=source_crs, is_recorded=is_recorded, **columns
    )


def sources_of(given: StrPath | Sequence[StrPath]) -> Sequence[StrPath]:
    """Returns one source, or several, as a sequence."""
    return [given] if isinstance(given, str | os.PathLike) else given


def _is_recording(path: Path) -> bool:
    """A folder of tiles may come with a manifest of its own."""
    return os.path.isfile(path / MANIFEST) and (  # noqa: PTH113  (it never raises)
        any(path.glob("*/trajectory.*")) or not _tiles_in(path)
    )


def _files_of(source: str) -> list[Path]:
    matches = existing_matches(source)
    if matches == [Path(source).absolute()] and not matches[0].is_dir():
        return [Path(source)]  # its content decides, whatever its name ends in
    if not matches:
        raise InputError(f"{source}: there is no such file or folder. Check the path.")
    if recording := next(filter(_is_recording, matches), None):
        raise InputError(
            f"{recording}: is a recording, which cannot be joined with others. Give it alone."
        )
    files = [file for match in matches for file in _tiles_in(match)]
    if not files:
        raise InputError(
            f"{source}: holds no LAS or LAZ files, and is not a recording. Check the path. "
            "For tiles in folders below it, give a pattern such as 'survey/**/*.laz'."
        )
    return files


def _tiles_in(path: Path) -> list[Path]:
    try:
        entries = sorted(path.iterdir()) if path.is_dir() else [path]
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error
    # macOS leaves a hidden companion with the same ending beside each file that it copies.
    return [e for e in entries if e.suffix.lower() in SUFFIXES and not e.name.startswith(".")]
