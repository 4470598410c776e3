"""Two clouds in the same coordinates, with the ground that both cover."""

from typing import NamedTuple

import numpy as np
from rasterio.crs import CRS

from ...base.errors import InputError, warn
from ...maps.georeference import Georeference
from ...maps.projection import reproject
from ..clouds import Cloud
from ..figures import highest_in
from ..footprints import Footprint, footprint_of
from ..grids import Grid, within
from ..ground import Ground, find_ground

MARGIN_M = 5.0  # at the edge, crowns are cut and the ground is less certain
_LEAST_INNER_SHARE = 0.2  # of the common area, or else no margin is left out
_LEAST_AREA_M2 = 25.0
_SURROUNDINGS_M = 100.0  # around the common area, which help to find its ground


class Survey(NamedTuple):
    cloud: Cloud
    ground: Ground
    point_count: int  # of the whole cloud, of which `cloud` may be a part


class Pair(NamedTuple):
    a: Survey
    b: Survey
    area: Footprint  # without the margin
    margin_m: float

    @property
    def surveys(self) -> tuple[Survey, Survey]:
        return self.a, self.b

    def highest_m(self, cell_m: float) -> list[np.ndarray]:
        """Returns both grids of highest returns, without the cells that lie mostly outside."""
        grid = Grid.over(self.area.bounds_m, cell_m)
        is_inside = self.area.contains(grid.centres_m().reshape(-1, 2)).reshape(grid.shape)
        grids_m = [highest_in(one.cloud, one.ground, self.area, cell_m) for one in self.surveys]
        return [np.where(is_inside, m, np.nan) for m in grids_m] if is_inside.any() else grids_m


def pair_up(a: Cloud, b: Cloud) -> Pair:
    """Brings `b` into the coordinates of `a`. Raises `InputError` if they do not overlap."""
    _check_boxes_meet(a, b)
    counts, has_crs = (len(a), len(b)), (bool(a.georeference.crs), bool(b.georeference.crs))
    b = b.placed_in(a.georeference)
    a, b = _near(a, b.bounds_m), _near(b, a.bounds_m)
    common = footprint_of(a).shared_with(footprint_of(b)) if len(a) and len(b) else None
    if not common or common.area_m2 < _LEAST_AREA_M2:
        raise InputError(
            f"{a.name} and {b.name}: lie side by side, but cover only "
            f"{common.area_m2 if common else 0:.0f} m² of the same ground, and "
            f"{_LEAST_AREA_M2:.0f} m² are needed. Compare two clouds of the same place."
        )
    if has_crs[0] != has_crs[1]:
        bare, known = (b, a) if has_crs[0] else (a, b)
        warn(f"{bare.name}: names no coordinate system, so that of {known.name} is assumed.")
    surveys = Survey(a, find_ground(a), counts[0]), Survey(b, find_ground(b), counts[1])
    inner = common.shrunk(MARGIN_M)
    if inner.area_m2 >= max(_LEAST_INNER_SHARE * common.area_m2, _LEAST_AREA_M2):
        return Pair(*surveys, inner, MARGIN_M)
    return Pair(*surveys, common, 0.0)


def _check_boxes_meet(a: Cloud, b: Cloud) -> None:
    low_m, high_m = b.bounds_m + b.georeference.origin_m[:2]
    corners_m = np.dstack(np.meshgrid(*zip(low_m, high_m, strict=True))).reshape(-1, 2)
    corners_m = reproject(_crs_of(b.georeference), _crs_of(a.georeference), corners_m)
    corners_m -= a.georeference.origin_m[:2]
    gaps_m = np.maximum(corners_m.min(0) - a.bounds_m[1], a.bounds_m[0] - corners_m.max(0))
    distance_m = float(np.linalg.norm(np.maximum(gaps_m, 0)))
    if distance_m == 0:
        return
    apart = f"{distance_m:,.1f} m" if distance_m < 1000 else f"{distance_m / 1000:,.1f} km"
    cause = f"They lie {apart if np.isfinite(distance_m) else 'far'} apart"
    remedy = "Compare two clouds of the same place, and check their coordinate systems."
    if bare := [cloud.name for cloud in (a, b) if not cloud.georeference.crs]:
        cause += f", if the numbers of {bare[0]}, which names no coordinate system, are right"
        remedy = "If it is the same place, write each file with its coordinate system."
    raise InputError(f"{a.name} and {b.name}: do not overlap. {cause}. {remedy}")


def _crs_of(georeference: Georeference) -> CRS | None:
    return CRS.from_user_input(georeference.crs) if georeference.crs else None


def _near(cloud: Cloud, bounds_m: np.ndarray) -> Cloud:
    """Cuts a plot's surroundings out of a far larger survey."""
    is_near = within(cloud.xyz_m, bounds_m + np.array([[-_SURROUNDINGS_M], [_SURROUNDINGS_M]]))
    return cloud.take(is_near) if is_near.mean() < 0.5 else cloud
