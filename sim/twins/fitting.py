"""Fitting a twin's plants, and its scanner's beam, by scanning it and comparing.

Each plant first gets more or fewer leaves, until it stops as many pulses as its real crown. A few
values that all plants share are then fitted to the survey's profile, and each crown's edge to the
survey's canopy.
"""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from ..base.steps import checkpoint
from ..vegetation.plant_lists import PlantList
from .edges import Peaks, edge_pulls
from .flights import Flight
from .least_squares import LeastSquares, Parameter
from .misfit import Profile, intercepted_m2
from .outlines import SHAPES, Crowns
from .sites import Site
from .trials import Scan, TrialScene

_LEAF_ROUNDS, _EDGE_ROUNDS, _MOST_LAST_ROUNDS = 2, 7, 7
_DENSEST_TRIAL_PER_M2, _MOST_TRIAL_PULSES = 10.0, 1_500_000
_EDGE_DAMPING = 0.5
_MOST_DAMPING = 1.5  # it is reached after two steps in a row that were no better
_DENSITY_TOLERANCE = 0.04
_MEMORY = 0.75  # of a plant's fullness from round to round, which keeps noise from adding up
_DOUBT_PULSES = 2  # are added to both counts of a crown, so that a single return changes little
_WIDTH_PER_FULLNESS = 0.1
_FIRST_EDGE_STEP, _EDGE_STEP_DECAY = 0.22, 0.8  # of a crown's radius
_FULL_LIFT_FROM_M = 8.0
_GOLDEN_ANGLE_DEG = 137.5


class Shared(NamedTuple):
    """What is fitted for the whole twin. All but `lift_m` are logarithms."""

    leaf_density: float
    tall_width: float  # a factor on the crowns of the tallest plants
    short_width: float
    lift_m: float  # by which the pulses have missed the tops
    footprint_m: float
    threshold: float


_PARAMETERS = (
    Parameter(math.log(0.5), spread=2.0, step=0.5, low=math.log(0.05), high=math.log(3)),
    Parameter(0.12, spread=0.4, step=0.1, low=-0.5, high=0.7),
    Parameter(0.12, spread=0.8, step=0.2, low=-0.7, high=1.0),
    Parameter(0.2, spread=2.0, step=0.5, low=-0.5, high=2.0),
    Parameter(math.log(0.25), spread=2.0, step=-0.6, low=math.log(0.02), high=math.log(1.5)),
    Parameter(math.log(0.03), spread=1.2, step=0.4, low=math.log(0.005), high=math.log(0.12)),
)
_USUAL = np.array([parameter.usual for parameter in _PARAMETERS])
_MOST_SCANS = _LEAF_ROUNDS + 2 + len(_PARAMETERS) + _EDGE_ROUNDS + _MOST_LAST_ROUNDS


class Fit:
    """Fits the crowns and the flight that were found on a site. `ids` are those of the plants."""

    def __init__(
        self, site: Site, scene: TrialScene, crowns: Crowns, ids: np.ndarray, flight: Flight
    ) -> None:
        self.site, self.scene, self.ids = site, scene, ids
        self._crowns, self._flight, self._scans = crowns, flight, 0
        # The logarithm of a factor on each plant's leaf density.
        self._fullness = np.zeros(len(ids))
        per_m2 = min(_DENSEST_TRIAL_PER_M2, _MOST_TRIAL_PULSES / site.area.area_m2)
        self._share = min(per_m2 / site.pulses_per_m2, 1)  # of the pulses, that a trial fires
        self._real = site.returns(self._share)
        self._target = self._profile(self._real)

    def run(self) -> tuple[PlantList, Flight]:
        """Returns the plants and the flight that scan most like the survey."""
        values, ours = _USUAL, self._scan(_USUAL)
        self._match_density(ours, tolerance=0)
        if len(self.ids):
            self._fit_leaves(ours)
            solver = LeastSquares(_PARAMETERS, lambda tried: self._misfit(self._scan(tried)))
            values, ours = self._settle(solver, self._fit_edges(solver))
            self._match_density(ours, _DENSITY_TOLERANCE)
        return self._plants_with(values), self._flight_with(values)

    def _fit_leaves(self, ours: Scan) -> None:
        place = self._crowns, self.site.ground, self.site.cloud.bounds_m
        doubt_m2 = _DOUBT_PULSES / (self._share * self.site.pulses_per_m2)
        real_m2 = intercepted_m2(self._real, *place) + doubt_m2
        for number in range(_LEAF_ROUNDS + 1):
            ours = self._scan(_USUAL) if number else ours
            ratios = real_m2 / (intercepted_m2(ours, *place) + doubt_m2)
            self._fullness = _MEMORY * self._fullness + np.clip(np.log(ratios), -1, 1)
            self._fullness -= np.average(self._fullness, weights=real_m2)

    def _fit_edges(self, solver: LeastSquares) -> np.ndarray:
        """Changes the crowns in ever smaller steps. The shared values follow, and are returned."""
        place = self.site.ground, self.site.cloud.bounds_m
        real = self._real, Peaks.of(self._real, *place)
        values = solver.improved(_USUAL, solver.first_errors)
        for number in range(_EDGE_ROUNDS):
            ours, crowns = self._scan(values), self._crowns
            values = solver.improved(values, self._misfit(ours), damping=_EDGE_DAMPING)
            growth, moves = edge_pulls(crowns, real, (ours, Peaks.of(ours, *place)))
            step = _FIRST_EDGE_STEP * _EDGE_STEP_DECAY**number
            places_m = crowns.feet_m[:, :2] + step * crowns.radii_m[:, None] * moves
            is_refused = np.isnan(self.scene.stood(crowns, places_m).heights_m)
            places_m[is_refused] = crowns.feet_m[is_refused, :2]
            moved = self.scene.stood(crowns, places_m)
            self._crowns = moved._replace(radii_m=crowns.radii_m * np.exp(step * growth))
        return values

    def _settle(self, solver: LeastSquares, values: np.ndarray) -> tuple[np.ndarray, Scan]:
        """Improves the shared values until every figure is close, and returns them with a scan."""
        ours, damping = self._scan(values), 0.1
        errors = self._misfit(ours)
        for _ in range(_MOST_LAST_ROUNDS):
            # The last error is a spread, which cannot vanish.
            if np.abs(errors[:-1]).max() < 0.5 or damping > _MOST_DAMPING:
                break
            tried = solver.improved(values, errors, damping)
            new_errors = self._misfit(scan := self._scan(tried))
            solver.learn(tried - values, new_errors - errors)
            is_better = solver.cost(tried, new_errors) < solver.cost(values, errors)
            damping *= 0.5 if is_better else 6
            if is_better:
                values, errors, ours = tried, new_errors, scan
        return values, ours

    def _match_density(self, ours: Scan, tolerance: float) -> None:
        """Makes up for pulses that return nothing. A change moves every pulse of the flight."""
        ratio = float(np.clip(self._target.pulses / self._profile(ours).pulses, 0.5, 2))
        density = self._flight.strips.pulses_per_m2 * (ratio if abs(ratio - 1) > tolerance else 1)
        strips = dataclasses.replace(self._flight.strips, pulses_per_m2=float(f"{density:.4g}"))
        self._flight = dataclasses.replace(self._flight, strips=strips)

    def _scan(self, values: np.ndarray) -> Scan:
        checkpoint(self._scans, _MOST_SCANS + 1)
        self._scans += 1
        self.scene.plant(self._plants_with(values), self.ids)
        return self.scene.scan(self._flight_with(values), self._share)

    def _profile(self, returns: Scan) -> Profile:
        return Profile(returns, self.site.ground, self.site.area)

    def _misfit(self, returns: Scan) -> np.ndarray:
        return self._profile(returns).misfit(self._target)

    def _plants_with(self, values: np.ndarray) -> PlantList:
        shared, crowns, heights_m = Shared(*values), self._crowns, self._crowns.heights_m
        tallness = np.minimum(heights_m / np.percentile(np.append(heights_m, 1), 95), 1)
        widening = shared.short_width + tallness * (shared.tall_width - shared.short_width)
        widths_m = 2 * crowns.radii_m * np.exp(widening + _WIDTH_PER_FULLNESS * self._fullness)
        lifts_m = shared.lift_m * np.minimum(heights_m / _FULL_LIFT_FROM_M, 1)
        return PlantList(
            places_m=crowns.feet_m[:, :2],
            species=np.array([species for species, _ in SHAPES], object)[crowns.shapes],
            height_m=(heights_m + lifts_m).round(2),
            crown_width_m=widths_m.round(2),
            leaf_density=np.clip(np.exp(shared.leaf_density + self._fullness), 0.02, 5).round(3),
            heading_deg=(np.arange(len(heights_m)) * _GOLDEN_ANGLE_DEG % 360).round(),
            variant=np.array([variant + 1.0 for _, variant in SHAPES])[crowns.shapes],
        )

    def _flight_with(self, values: np.ndarray) -> Flight:
        shared = Shared(*values)
        divergence_mrad = 1000 * math.exp(shared.footprint_m) / self._flight.strips.height_m
        scanner = dataclasses.replace(
            self._flight.scanner,
            beam_divergence_mrad=min(round(divergence_mrad, 4), 50),
            threshold=round(math.exp(shared.threshold), 4),
        )
        return dataclasses.replace(self._flight, scanner=scanner)
