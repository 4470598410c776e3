"""A network on the ground: which masts stand where, and the wires between them."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ..base.errors import InputError, warn
from .masts import shape_of
from .network import Line, Mast, Network
from .wires import catenary

GroundHeight = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class StrungLine:
    line: Line
    tops_m: np.ndarray  # (N, 3), of the masts at the ends of its spans
    wires_m: list[np.ndarray]  # a curve for each wire in each span


def erect(
    network: Network, ground_height: GroundHeight
) -> tuple[dict[Mast, float], list[StrungLine]]:
    """The masts that have ground, with its height, and the lines that have such a mast."""
    name, places = (
        network.settings.map[0],
        np.array([mast.place for mast in network.masts], complex),
    )
    heights_m = ground_height(places.view(float).reshape(-1, 2)).tolist()
    feet_m = {mast: z for mast, z in zip(network.masts, heights_m, strict=True) if np.isfinite(z)}
    if not feet_m:
        away = (
            f" The nearest is {np.abs(places).min():,.0f} m from its centre." if len(places) else ""
        )
        raise InputError(
            f"{name}: has no mast on the ground.{away} Check the map's place and CRS, and that "
            "its line has a corner on your site."
        )
    lines = [
        _strung(line, feet_m, network)
        for line in network.lines
        if not feet_m.keys().isdisjoint(line.masts)
    ]
    if curves := [curve for line in lines for curve in line.wires_m]:
        points_m = np.concatenate(curves)
        starts = np.cumsum([0, *map(len, curves[:-1])])
        is_buried = np.logical_or.reduceat(points_m[:, 2] < ground_height(points_m[:, :2]), starts)
        if is_buried.any():
            warn(
                f"{name}: {is_buried.sum():,} of {len(curves):,} spans of wire touch the ground. "
                "Raise the masts, or let the wires sag less."
            )
    return feet_m, lines


def _strung(line: Line, feet_m: dict[Mast, float], network: Network) -> StrungLine:
    """A span that leaves the ground ends on a mast that is thought to be level with the last."""
    known = [number for number, mast in enumerate(line.masts) if mast in feet_m]
    heights_m = np.interp(range(len(line.masts)), known, [feet_m[line.masts[n]] for n in known])
    hooks_m = [
        np.array(list(_hooks(line, *own)))
        for own in zip(line.masts, line.headings, heights_m, strict=True)
    ]
    wires_m = [
        catenary(start_m, end_m, _parameter_m(line.masts[before], line.masts[after], network))
        for before, after in itertools.pairwise(range(len(line.masts)))
        if line.masts[before] in feet_m or line.masts[after] in feet_m
        for start_m, end_m in zip(hooks_m[before], hooks_m[after], strict=True)
    ]
    tops_m = np.column_stack([line.places_m, heights_m + [mast.height_m for mast in line.masts]])
    return StrungLine(line, tops_m[known[0] : known[-1] + 1], wires_m)


def _parameter_m(first: Mast, second: Mast, network: Network) -> float:
    most_sag_m = network.settings.max_sag * min(first.height_m, second.height_m)
    return max(network.settings.catenary_m, abs(second.place - first.place) ** 2 / (8 * most_sag_m))


def _hooks(line: Line, mast: Mast, heading: complex, foot_m: float) -> Iterator[tuple[float, ...]]:
    """A line that passes a shared mast the other way keeps its wires on their sides."""
    shape, usual = shape_of(mast.kind), shape_of(line.kind)
    count = min(line.cables or len(usual.hooks_m), len(shape_of("tower").hooks_m))
    hooks_m = list(np.resize(shape.hooks_m, (count, 3)))
    if usual.earth_hook_m is not None:
        hooks_m.append(np.array([0, 0, shape.height_m]))
    scale, side = mast.height_m / shape.height_m, 1 if (heading / mast.heading).real >= 0 else -1
    for _, left_m, up_m in hooks_m:
        place = mast.place + 1j * mast.heading * side * scale * left_m
        yield place.real, place.imag, foot_m + scale * up_m
