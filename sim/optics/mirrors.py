"""Water and glass, which mirror a part of a beam and pass the rest."""

import math
from typing import NamedTuple

import numpy as np

from ..base.kernels import inlined, kernel, no_alloc_kernel
from ..rays.query import HitArrays
from ..weather.layer import transmission
from .beams import Returns
from .paths import Paths
from .reflectances import GLASS, WATER, SurfaceTable

MAX_FACES = 6  # that a ray is followed through: enough for a car with glass of some thickness
_LEAST_SHARE = 1e-4  # of the light, below which a path is given up
_RIPPLE_SLOPE, _GLASS_SLOPE = 0.06, 0.02  # the root mean square tilts, which widen a glint
# The share of light that clear natural water absorbs per metre, by the wavelength in nm.
_WATER_ABSORPTION = {532: 0.15, 690: 0.6, 750: 2.8, 865: 4.6, 905: 6.8, 1064: 13.0, 1550: 1000.0}


class Media(NamedTuple):
    """What dims light between one surface and the next."""

    air_per_m: float
    top_m: float
    water_per_m: float
    water_index: float


def water_absorption_per_m(wavelength_nm: float) -> float:
    logarithms = np.log(list(_WATER_ABSORPTION.values()))
    return math.exp(np.interp(wavelength_nm, list(_WATER_ABSORPTION), logarithms))


@inlined
def refractive_index(head_on: float) -> float:
    """Returns the index of a medium from the share that it mirrors head-on."""
    return (1 + math.sqrt(head_on)) / (1 - math.sqrt(head_on))


@kernel
def follow(
    paths: Paths,
    hits: HitArrays,
    brightness: np.ndarray,
    table: SurfaceTable,
    media: Media,
    far_m: float,
    best: Returns,
    shares: np.ndarray,
    onward: Paths,
) -> int:
    """Takes each path to its hit, and returns the number of paths that go `onward` from there.

    `best` keeps the strongest echo of each ray, whose brightness is still to be multiplied by its
    entry in `shares`. `onward` must have room for two paths for each.
    """
    count = 0
    for row in range(len(paths.rays)):
        ray, length_m, in_water = paths.rays[row], hits.range_m[row], paths.in_water[row]
        range_m = paths.travelled_m[row] + length_m * (media.water_index if in_water else 1.0)
        if not range_m <= far_m:
            continue
        if in_water:
            one_way = math.exp(-media.water_per_m * length_m)
        else:
            height_m, rise = paths.origins_m[row, 2], paths.directions[row, 2]
            one_way = transmission(height_m, rise, length_m, media.top_m, media.air_per_m)
        share, kind = paths.shares[row] * one_way**2, table.kinds[hits.material[row]]
        echo, echo_share = float(brightness[row]), share
        if kind in (WATER, GLASS):
            head_on, cosine = table.reflectances[hits.material[row]], hits.cos_incidence[row]
            glint = _glint(head_on, cosine, _RIPPLE_SLOPE if kind == WATER else _GLASS_SLOPE)
            echo, echo_share = max(glint, 1.0), share * min(glint, 1.0)
            count = _split(paths, hits, row, kind, head_on, range_m, share, onward, count)
        strongest = best.brightness[ray] * shares[ray] / best.range_m[ray] ** 2
        is_stronger = not echo * echo_share / range_m**2 <= strongest  # or there is none yet
        if is_stronger and echo_share >= _LEAST_SHARE:
            best.range_m[ray], best.brightness[ray], shares[ray] = range_m, echo, echo_share
            best.instance[ray], best.semantic[ray] = hits.instance[row], hits.semantic[row]
    return count


@no_alloc_kernel
def _glint(head_on: float, cosine: float, slope: float) -> float:
    """Returns the brightness of the facets that face the beam, by Beckmann's distribution."""
    square = max(cosine * cosine, 1e-6)
    return head_on * math.exp((square - 1) / (square * slope**2)) / (4 * (slope * square) ** 2)


@no_alloc_kernel
def _fresnel(cosine: float, refracted: float, index: float) -> float:
    """Returns the share of unpolarised light that is mirrored, from the cosines on both sides."""
    across = (cosine - index * refracted) / (cosine + index * refracted)
    along = (index * cosine - refracted) / (index * cosine + refracted)
    return (across * across + along * along) / 2


@no_alloc_kernel
def _split(
    paths: Paths,
    hits: HitArrays,
    row: int,
    kind: int,
    head_on: float,
    range_m: float,
    share: float,
    onward: Paths,
    count: int,
) -> int:
    """Adds the mirrored and the passed path to `onward`, and returns its new length."""
    cosine, index, in_water = (
        hits.cos_incidence[row],
        refractive_index(head_on),
        paths.in_water[row],
    )
    refracted = math.sqrt(1 - (1 - cosine * cosine) / index**2)
    mirrored = _fresnel(cosine, refracted, index)
    # A pane's second face undoes the bend of its first, so only water bends a ray.
    bends = kind == WATER and not in_water
    for passes in (False, True):
        left = share * (1 - mirrored if passes else mirrored) ** 2
        if left < _LEAST_SHARE:
            continue
        forward, outward = 1.0, 0.0 if passes else 2.0 * cosine
        if passes and bends:
            forward, outward = 1 / index, cosine / index - refracted
        size_m = hits.range_m[row] + 0.0
        for axis in range(3):
            size_m += abs(paths.origins_m[row, axis])
        clearance_m = (1e-4 + 5e-7 * size_m) * (-1 if passes else 1)  # against rounding
        for axis in range(3):
            direction, normal = paths.directions[row, axis], hits.normal[row, axis]
            place_m = np.float64(paths.origins_m[row, axis]) + hits.range_m[row] * direction
            onward.origins_m[count, axis] = place_m + clearance_m * normal
            onward.directions[count, axis] = forward * direction + outward * normal
        onward.rays[count], onward.pose_index[count] = paths.rays[row], paths.pose_index[row]
        onward.travelled_m[count], onward.shares[count] = range_m, left
        onward.in_water[count] = in_water != (passes and kind == WATER)
        count += 1
    return count
