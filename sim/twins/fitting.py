"""Fitting the leaves of a twin, and its scanner's beam, by scanning it and comparing.

Each plant first gets more or fewer leaves, until it stops as many pulses as its real crown. A few
values that all plants share are then fitted to the survey's profile, by Gauss and Newton's method.
"""

import dataclasses
import math
import os
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..base.steps import checkpoint
from ..vegetation.plant_lists import PlantList
from .flights import Flight
from .misfit import Profile, intercepted_m2
from .outlines import SHAPES, Crowns
from .sites import Site
from .trials import Returns, TrialScene

P = lambda k, d: float(os.environ.get(k, d))
_PLANT_ROUNDS, _LEAST_SHARED_ROUNDS, _MOST_SHARED_ROUNDS = int(P("PR", 3)), 3, 8
_TRIAL_PULSES, _LEAST_TRIAL_PER_M2 = 80_000, 1.0
_DENSITY_TOLERANCE = 0.04
_GOLDEN_ANGLE_DEG = 137.5
_MEMORY = 0.75  # of a plant's fullness from round to round, which keeps noise from adding up
_DOUBT_PULSES = 2  # are added to both counts of a crown, so that a single return changes little
_WIDTH_PER_FULLNESS = P("WU", 0.1)
_FULL_LIFT_FROM_M = 8.0


class Shared(NamedTuple):
    """What is fitted for the whole twin. All but `lift_m` are logarithms."""

    leaf_density: float
    tall_width: float  # a factor on the crowns of the tallest plants
    short_width: float
    lift_m: float  # by which the pulses have missed the tops
    footprint_m: float
    threshold: float


class _Trial(NamedTuple):
    values: np.ndarray
    profile: Profile
    errors: np.ndarray
    cost: float


_USUAL = Shared(math.log(0.5), 0.12, 0.12, 0.2, math.log(0.25), math.log(0.03))
_SPREADS = np.array(Shared(1.0, 0.2, 0.4, 1.0, 1.0, 0.6)) * P("SP", 2)  # among forests and scanners
_STEPS = np.array(Shared(0.5, 0.1, 0.2, 0.5, -0.6, 0.4))  # that show each one's effect
_LOWEST = Shared(math.log(0.05), -0.5, -0.7, -0.5, math.log(0.02), math.log(0.005))
_HIGHEST = Shared(math.log(3), 0.7, 1.0, 2.0, math.log(1.5), math.log(0.12))


@dataclass(eq=False)
class Fit:
    """The crowns and the flight that were found on a site, and the scene in which to try them."""

    site: Site
    scene: TrialScene
    crowns: Crowns
    ids: np.ndarray
    flight: Flight
    _scans: int = 0

    def run(self) -> tuple[PlantList, Flight]:
        """Returns the plants and the flight that scan most like the survey."""
        real = self.site.returns(self._share)
        target = self._profile(real)
        fullness = np.zeros(len(self.ids))
        self._match_density(self._profile(ours := self._scan(_USUAL, fullness)), target, 0)
        if not len(self.ids):
            return self._plants(_USUAL, fullness), self._flight(_USUAL)
        fullness = self._fit_plants(real, ours)
        shared, profile = self._fit_shared(fullness, target)
        self._match_density(profile, target, _DENSITY_TOLERANCE)
        return self._plants(shared, fullness), self._flight(shared)

    @cached_property
    def _share(self) -> float:
        """The share of the survey's pulses that a trial fires."""
        per_m2 = max(_TRIAL_PULSES / self.site.area.area_m2, _LEAST_TRIAL_PER_M2)
        return min(per_m2 / self.site.pulses_per_m2, 1)

    def _fit_plants(self, real: Returns, ours: Returns) -> np.ndarray:
        """Returns each plant's fullness: the logarithm of a factor on its leaf density."""
        place = self.crowns, self.site.ground, self.site.cloud.bounds_m
        doubt_m2 = _DOUBT_PULSES / (self._share * self.site.pulses_per_m2)
        real_m2 = intercepted_m2(real, *place) + doubt_m2
        fullness = np.zeros(len(real_m2))
        for number in range(_PLANT_ROUNDS):
            ours = self._scan(_USUAL, fullness) if number else ours
            ratios = real_m2 / (intercepted_m2(ours, *place) + doubt_m2)
            fullness = _MEMORY * fullness + np.clip(np.log(ratios), -1, 1)
            fullness -= np.average(fullness, weights=real_m2)
        return fullness

    def _fit_shared(self, fullness: np.ndarray, target: Profile) -> tuple[Shared, Profile]:
        """Returns the values with the least misfit, and the profile of their scan."""

        def trial(values: np.ndarray) -> _Trial:
            profile = self._profile(self._scan(Shared(*values), fullness))
            errors = profile.misfit(target)
            cost = np.sum(errors**2) + np.sum(((values - _USUAL) / _SPREADS) ** 2)
            return _Trial(values, profile, errors, cost)

        best, damping = trial(np.array(_USUAL)), 0.05
        changes = [trial(best.values + step).errors - best.errors for step in np.diag(_STEPS)]
        slopes = np.transpose(changes) / _STEPS
        for number in range(_MOST_SHARED_ROUNDS):
            if number >= _LEAST_SHARED_ROUNDS and np.abs(best.errors[:-1]).max() < 1:
                break
            rows = np.vstack([slopes, np.diag(1 / _SPREADS), np.diag(damping**0.5 / _STEPS)])
            wanted = np.concatenate([-best.errors, (_USUAL - best.values) / _SPREADS, 0 * _STEPS])
            move = np.linalg.lstsq(rows, wanted, rcond=None)[0]
            tried = trial(np.clip(best.values + move, _LOWEST, _HIGHEST))
            # Broyden's update makes the slopes agree with what the move has shown.
            move = tried.values - best.values
            surprise, steps = tried.errors - best.errors - slopes @ move, move / _STEPS
            slopes += np.outer(surprise, steps / _STEPS) / (steps @ steps + 1e-9)
            if P("V", 0):
                print(
                    round(tried.cost, 2),
                    tried.errors.round(2),
                    tried.values.round(2),
                    file=__import__("sys").stderr,
                )
            best, damping = (tried, damping / 2) if tried.cost < best.cost else (best, damping * 6)
        return Shared(*best.values.tolist()), best.profile

    def _match_density(self, ours: Profile, target: Profile, tolerance: float) -> None:
        """Makes up for pulses that return nothing. A change moves every pulse of the flight."""
        ratio = float(np.clip(target.pulses / ours.pulses, 0.5, 2))
        density = self.flight.strips.pulses_per_m2 * (ratio if abs(ratio - 1) > tolerance else 1)
        strips = dataclasses.replace(self.flight.strips, pulses_per_m2=float(f"{density:.4g}"))
        self.flight = dataclasses.replace(self.flight, strips=strips)

    def _scan(self, shared: Shared, fullness: np.ndarray) -> Returns:
        self._scans += 1
        checkpoint(self._scans, _PLANT_ROUNDS + 1 + len(_STEPS) + _MOST_SHARED_ROUNDS)
        self.scene.plant(self._plants(shared, fullness), self.ids)
        return self.scene.scan(self._flight(shared), self._share)

    def _profile(self, returns: Returns) -> Profile:
        return Profile(returns, self.site.ground, self.site.area)

    def _plants(self, shared: Shared, fullness: np.ndarray) -> PlantList:
        crowns, heights_m = self.crowns, self.crowns.heights_m
        tallness = np.minimum(heights_m / np.percentile(np.append(heights_m, 1), 95), 1)
        widening = shared.short_width + tallness * (shared.tall_width - shared.short_width)
        return PlantList(
            places_m=crowns.feet_m[:, :2],
            species=np.array([species for species, _ in SHAPES], object)[crowns.shapes],
            height_m=(
                heights_m + shared.lift_m * np.minimum(heights_m / _FULL_LIFT_FROM_M, 1)
            ).round(2),
            crown_width_m=(
                2 * crowns.radii_m * np.exp(widening + _WIDTH_PER_FULLNESS * fullness)
            ).round(2),
            leaf_density=np.clip(np.exp(shared.leaf_density + fullness), 0.02, 5).round(3),
            heading_deg=(np.arange(len(heights_m)) * _GOLDEN_ANGLE_DEG % 360).round(),
            variant=np.array([variant + 1.0 for _, variant in SHAPES])[crowns.shapes],
        )

    def _flight(self, shared: Shared) -> Flight:
        divergence_mrad = 1000 * math.exp(shared.footprint_m) / self.flight.strips.height_m
        scanner = dataclasses.replace(
            self.flight.scanner,
            beam_divergence_mrad=min(round(divergence_mrad, 4), 50),
            threshold=round(math.exp(shared.threshold), 4),
        )
        return dataclasses.replace(self.flight, scanner=scanner)
