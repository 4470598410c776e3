"""How far a trial scan is from the survey, as a whole and plant by plant."""

import numpy as np
from scipy import ndimage

from ..surveys.figures import CANOPY_M, LOW_M, PERCENTILES
from ..surveys.footprints import Footprint
from ..surveys.grids import Grid, within
from ..surveys.ground import Ground
from .outlines import Crowns, PointGrid, outlines, owners_of
from .trials import Scan

# The differences that count as equally bad.
_PERCENTILE_M, _HEIGHT_M, _SHARE, _RETURNS_PER_PULSE = 0.6, 1.0, 0.03, 0.1
_LEAST_SHARE = 0.002
_TOP_CELL_M = 5.0
_LATER_RETURN_WEIGHT = 0.3
_DENSITY_CELL_M, _DENSITY_BLUR_CELLS = 2.0, 2.0


class Profile:
    """The heights of a scan's returns in an area."""

    def __init__(self, returns: Scan, ground: Ground, area: Footprint) -> None:
        is_inside = area.contains(returns.xyz_m)
        xyz_m, is_first = returns.xyz_m[is_inside], returns.is_first[is_inside]
        heights_m = xyz_m[:, 2] - ground.height_m(xyz_m)
        self.firsts_m = np.sort(heights_m[is_first])
        self.pulses = max(len(self.firsts_m), 1)
        self.low_share = np.count_nonzero(heights_m < LOW_M) / max(len(heights_m), 1)
        self.returns_per_pulse = len(heights_m) / self.pulses
        grid = Grid.over(area.bounds_m, _TOP_CELL_M)
        self.tops_m = np.full(grid.size, -np.inf, np.float32)
        np.maximum.at(self.tops_m, grid.cells_of(xyz_m), heights_m)

    def share_below(self, heights_m: np.ndarray | float) -> np.ndarray:
        return np.asarray(np.searchsorted(self.firsts_m, heights_m) / self.pulses)

    def misfit(self, real: "Profile") -> np.ndarray:
        """Returns the differences from the survey's profile, each in units of what is tolerable.

        A percentile is compared by the share of returns below it, which changes without jumps.
        """
        levels_m = np.maximum(np.percentile(real.firsts_m, PERCENTILES), LOW_M)
        shares, steps = real.share_below(levels_m), (-_PERCENTILE_M, _PERCENTILE_M)
        below, above = (np.abs(real.share_below(levels_m + step) - shares) for step in steps)
        tolerances = np.clip(np.minimum(below, above), _LEAST_SHARE, _SHARE)
        in_both = np.isfinite(self.tops_m) & np.isfinite(real.tops_m)
        tops_m = np.append(self.tops_m[in_both] - real.tops_m[in_both], 0)
        return np.array(
            [
                *(self.share_below(levels_m) - shares) / tolerances,
                (self.share_below(CANOPY_M) - real.share_below(CANOPY_M)) / _SHARE,
                (self.low_share - real.low_share) / _SHARE,
                (self.returns_per_pulse - real.returns_per_pulse) / _RETURNS_PER_PULSE,
                tops_m.mean() / _HEIGHT_M,
                np.sqrt(np.mean(tops_m**2)) / _HEIGHT_M,
            ]
        )


def intercepted_m2(
    returns: Scan, crowns: Crowns, ground: Ground, bounds_m: np.ndarray
) -> np.ndarray:
    """Returns the area of the beams that each crown has stopped, whatever the pulses' density."""
    is_inside = within(returns.xyz_m, bounds_m)  # a twin's crowns reach past the survey's edge
    returns = Scan(returns.xyz_m[is_inside], returns.is_first[is_inside])
    points = PointGrid.of(returns.xyz_m, bounds_m)
    is_first, grid = returns.is_first[points.rows], Grid.over(bounds_m, _DENSITY_CELL_M)
    cells = grid.cells_of(points.xyz_m)
    counts = np.bincount(cells[is_first], minlength=grid.size).reshape(grid.shape)
    per_m2 = ndimage.gaussian_filter(counts / grid.cell_m**2, _DENSITY_BLUR_CELLS).ravel()
    owners = owners_of(points, crowns, outlines())
    is_held = (owners >= 0) & (points.xyz_m[:, 2] - ground.height_m(points.xyz_m) > LOW_M / 2)
    weights = np.where(is_first[is_held], 1, _LATER_RETURN_WEIGHT)
    areas_m2 = weights / np.maximum(per_m2[cells[is_held]], 1e-3)
    return np.bincount(owners[is_held], areas_m2, len(crowns.shapes))
