"""What the weather takes from a laser's echoes, and the false echoes that it adds."""

import math
from typing import NamedTuple

import numpy as np

from ..base.kernels import kernel, no_alloc_kernel
from ..rays.query import Query
from ..weather.extinction import extinction
from ..weather.layer import span_m, transmission
from ..weather.settings import WeatherSettings
from .beams import Laser, Returns, along_axis

_RATED_REFLECTANCE = 0.8  # of the target for which makers give a maximum range
# Fog sends back this much per extinction and steradian (Hahner et al. 2021). A pulse of 10 ns
# gathers that from 1.5 m, and π makes it the reflectance of a matte surface.
_FOG_BRIGHTNESS_M = math.pi * 0.046 / math.log(20) * 1.5
_DROP_BRIGHTNESS = 0.002  # of a drop that fills a tenth of the beam
# A receiver ignores an even veil, and takes only wisps for targets. Their number per optical
# depth, for fog, rain and dust, is an estimate.
_WISPS = (0.25, 1.0, 0.5)
_BRIGHTEST_WISP = 20.0  # times the mean; one in 500 million is brighter


class Air(NamedTuple):
    """The weather as one laser sees it."""

    per_m: float
    top_m: float
    wisps_per_m: tuple[float, float, float]  # of fog, rain and dust
    wisp_brightness: tuple[float, float, float]  # their means
    class_id: int

    @classmethod
    def of(cls, weather: WeatherSettings, wavelength_nm: float, class_id: int) -> "Air":
        fog, rain, dust = parts = extinction(weather, wavelength_nm)
        return cls(
            parts.per_m,
            weather.ceiling_m,
            (fog * _WISPS[0], rain * _WISPS[1], dust * _WISPS[2]),
            (fog * _FOG_BRIGHTNESS_M, _DROP_BRIGHTNESS, dust * _FOG_BRIGHTNESS_M),
            class_id,
        )


@kernel
def write_shares(
    start: int, stop: int, query: Query, range_m: np.ndarray, air: Air, shares: np.ndarray
) -> None:
    """Writes the share of light that gets to each range and back."""
    for ray in range(start, stop):
        if not (air.per_m and range_m[ray] >= 0):
            shares[ray] = 1
        elif air.top_m == math.inf:
            shares[ray] = math.exp(np.float32(-2 * air.per_m) * range_m[ray])
        else:
            height_m, rise = along_axis(query, ray, 2)
            shares[ray] = transmission(height_m, rise, range_m[ray], air.top_m, 2 * air.per_m)


@kernel
def apply_shares(start: int, stop: int, shares: np.ndarray, laser: Laser, returns: Returns) -> None:
    """Dims the returns. A laser without a detection limit loses those beyond its shorter range."""
    for ray in range(start, stop):
        returns.brightness[ray] *= shares[ray]
        is_beyond = returns.range_m[ray] ** 2 > shares[ray] * laser.max_range_m**2
        if is_beyond and not laser.faintest:
            returns.range_m[ray] = returns.brightness[ray] = np.nan
            returns.instance[ray] = returns.semantic[ray] = 0


@kernel
def add_false_echoes(
    start: int,
    stop: int,
    query: Query,
    surface_m: np.ndarray,
    air: Air,
    laser: Laser,
    key: int,
    returns: Returns,
) -> None:
    """Lets each of a range of beams meet one wisp or drop before `surface_m`, or none.

    A lone ray reports it if it outshines the surface. Of several sub-rays, the last one carries it,
    so that the beam keeps its other echoes. `key` is the random number of beam 0.
    """
    fog, rain, dust = air.wisps_per_m
    per_m, width = fog + rain + dust, laser.sub_rays
    faintest = laser.faintest or _RATED_REFLECTANCE / laser.max_range_m**2
    reach_m = math.sqrt(_BRIGHTEST_WISP * max(air.wisp_brightness) / faintest)
    chance = -math.expm1(-per_m * reach_m)
    for beam in range(start, stop):
        luck = _uniform(key, beam, 0)
        if luck >= chance:
            continue
        ray = beam * width + width - 1
        free_m = laser.max_range_m
        for other in range(beam * width, ray + 1):
            free_m = surface_m[other] if surface_m[other] < free_m else free_m
        height_m, rise = along_axis(query, ray, 2)
        entry_m, exit_m = span_m(height_m, rise, free_m, air.top_m)
        range_m = max(entry_m, laser.min_range_m) - math.log1p(-luck) / per_m
        if range_m >= exit_m:
            continue
        choice = _uniform(key, beam, 1) * per_m
        mean = air.wisp_brightness[int(choice >= fog) + int(choice >= fog + rain)]
        brightness = -mean * math.log1p(-_uniform(key, beam, 2))
        brightness *= math.exp(-2 * air.per_m * (range_m - entry_m))
        rival = returns.brightness[ray] / returns.range_m[ray] ** 2 if width == 1 else 0.0
        if brightness >= faintest * range_m**2 and not brightness <= rival * range_m**2:
            returns.range_m[ray], returns.brightness[ray] = range_m, brightness * width
            returns.instance[ray], returns.semantic[ray] = 0, air.class_id


@no_alloc_kernel
def _uniform(key: int, beam: int, draw: int) -> float:
    """Returns a number from 0 to below 1 that follows from `key + beam` and `draw` (SplitMix)."""
    bits = (np.uint64(key + beam) * np.uint64(3) + np.uint64(draw)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return float(np.int64((bits ^ bits >> np.uint64(31)) >> np.uint64(11))) / 2.0**53
