"""Fitting the leaves of a twin, and its scanner's beam, by scanning it and comparing.

Each plant first gets more or fewer leaves, until it stops as many pulses as its real crown. A few
values that all plants share are then fitted to the survey's profile, by Gauss and Newton's method.
"""

import dataclasses
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..base.steps import checkpoint
from ..surveys.footprints import Footprint
from ..surveys.ground import Ground
from ..vegetation.listed import listed_ids
from ..vegetation.plant_lists import PlantList
from .flights import Flight
from .misfit import Profile, intercepted_m2
from .outlines import SHAPES, Crowns
from .trials import Returns, TrialScene

import os
P=lambda k,d: float(os.environ.get(k,d))
_PLANT_ROUNDS, _SHARED_ROUNDS = int(P('PR',3)), int(P('SR',5))
_GOLDEN_ANGLE_DEG = 137.5
_MEMORY = 0.75  # of a plant's fullness from round to round, which keeps noise from adding up
_DOUBT_PULSES = 2  # are added to both counts of a crown, so that a single return changes little
_WIDTH_PER_FULLNESS = P('WU',0.1)
_FULL_LIFT_FROM_M = 8.0


class Shared(NamedTuple):
    """What is fitted for the whole twin. All but `lift_m` are logarithms."""

    leaf_density: float
    tall_width: float  # a factor on the crowns of the tallest plants
    short_width: float
    lift_m: float  # by which the pulses have missed the tops
    footprint_m: float
    threshold: float


_USUAL = Shared(math.log(0.5), 0.12, 0.12, 0.2, math.log(0.25), math.log(0.03))
_SPREADS = np.array(Shared(1.0, 0.2, 0.4, 1.0, 1.0, 0.6)) * P('SP',2) # among forests and scanners
_STEPS = np.array(Shared(0.5, 0.1, 0.2, 0.5, -0.6, 0.4))  # that show each one's effect
_LOWEST = Shared(math.log(0.05), -0.5, -0.7, -0.5, math.log(0.02), math.log(0.005))
_HIGHEST = Shared(math.log(3), 0.7, 1.0, 2.0, math.log(1.5), math.log(0.12))


@dataclass(eq=False)
class Fit:
    """The crowns and the flight that were found in a survey, and what they are fitted to."""

    crowns: Crowns
    flight: Flight
    scene: TrialScene
    ground: Ground
    area: Footprint
    ids: np.ndarray

    def run(self, real: Returns) -> tuple[PlantList, Flight]:
        """Returns the plants and the flight that scan most like the real returns."""
        target = Profile(real, self.ground, self.area)
        fullness = self._fit_plants(real)
        values = np.array(_USUAL)

        def misfit(values: np.ndarray) -> tuple[np.ndarray, int]:
            profile = Profile(self._scan(Shared(*values), fullness, 1), self.ground, self.area)
            return profile.misfit(target), profile.pulses

        def cost(errors: np.ndarray, values: np.ndarray) -> float:
            return float(np.sum(errors**2) + np.sum(((values - _USUAL) / _SPREADS) ** 2))

        errors, pulses = misfit(values)
        slopes = np.transpose([misfit(values + step)[0] - errors for step in np.diag(_STEPS)]) / _STEPS
        damping = 0.05
        for _ in range(_SHARED_ROUNDS):
            rows = np.vstack([slopes, np.diag(1 / _SPREADS), np.diag(damping**0.5 / _STEPS)])
            wanted = np.concatenate([-errors, (_USUAL - values) / _SPREADS, 0 * values])
            tried = np.clip(values + np.linalg.lstsq(rows, wanted, rcond=None)[0], _LOWEST, _HIGHEST)
            new_errors, new_pulses = misfit(tried)
            step = (tried - values) / _STEPS  # Broyden's update of the slopes
            surprise = new_errors - errors - slopes @ (tried - values)
            slopes += np.outer(surprise, step / _STEPS) / (step @ step + 1e-9)
            if P('V',0): print(round(cost(new_errors, tried),2), new_errors, tried)
            if cost(new_errors, tried) < cost(errors, values):
                values, errors, pulses = tried, new_errors, new_pulses
            else:
                damping *= 6
        shared = Shared(*values.tolist())
        flight = self._flight(shared)
        density = flight.strips.pulses_per_m2 * target.pulses / pulses
        strips = dataclasses.replace(flight.strips, pulses_per_m2=float(f"{density:.4g}"))
        return self._plants(shared, fullness), dataclasses.replace(flight, strips=strips)

    def _fit_plants(self, real: Returns) -> np.ndarray:
        """Returns each plant's fullness: the logarithm of a factor on its leaf density."""
        place = self.crowns, self.ground, self.scene.bounds_m
        doubt_m2 = _DOUBT_PULSES / self.flight.strips.pulses_per_m2
        real_m2 = intercepted_m2(real, *place) + doubt_m2
        fullness = np.zeros(len(real_m2))
        for _ in range(_PLANT_ROUNDS if len(real_m2) else 0):
            ours_m2 = intercepted_m2(self._scan(_USUAL, fullness, 1), *place) + doubt_m2
            fullness = _MEMORY * fullness + np.clip(np.log(real_m2 / ours_m2), -1, 1)
            fullness -= np.average(fullness, weights=real_m2)
        return fullness

    def _scan(self, shared: Shared, fullness: np.ndarray, share: float) -> Returns:
        self.scene.plant(self._plants(shared, fullness), self.ids)
        return self.scene.scan(self._flight(shared), share, 0)

    def _plants(self, shared: Shared, fullness: np.ndarray) -> PlantList:
        crowns, heights_m = self.crowns, self.crowns.heights_m
        tallness = np.minimum(heights_m / np.percentile(np.append(heights_m, 1), 95), 1)
        widening = shared.short_width + tallness * (shared.tall_width - shared.short_width)
        return PlantList(
            places_m=crowns.feet_m[:, :2],
            species=np.array([species for species, _ in SHAPES], object)[crowns.shapes],
            height_m=(heights_m + shared.lift_m * np.minimum(heights_m / _FULL_LIFT_FROM_M, 1)).round(2),
            crown_width_m=(2 * crowns.radii_m * np.exp(widening + _WIDTH_PER_FULLNESS * fullness)).round(2),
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
