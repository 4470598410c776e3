"""The result of comparing two clouds, and its table for people."""

from dataclasses import astuple, dataclass
from typing import NamedTuple

import numpy as np

from ...base.errors import InputError
from ..figures import CANOPY_M, LOW_M, PERCENTILES, Figures, figures_in
from .pairs import Pair

CELL_M = 5.0


@dataclass(frozen=True)
class Comparison:
    """Two clouds, A and B, measured over the ground that both cover.

    Attributes:
        names: The names of A and B.
        a: The figures of A.
        b: The figures of B.
        difference: Each figure of B minus that of A.
        highest_rms_m: The root mean square of the difference between the highest returns, in
            cells of 5 m in which both clouds have one.
        highest_bias_m: The mean of that difference, which is positive if B is higher.
        cells: The number of those cells.
        area_m2: The area that is measured.
        margin_m: How far that area lies within the edge of the common ground. It is 5, or 0 if
            the common ground is too small for a margin.
    """

    names: tuple[str, str]
    a: Figures
    b: Figures
    difference: Figures
    highest_rms_m: float
    highest_bias_m: float
    cells: int
    area_m2: float
    margin_m: float

    def __str__(self) -> str:
        rows = [Row("", "A", "B", "B - A"), *rows_of(self)]
        width = max(len(row.title) for row in rows)
        table = [f"{title:{width}}{a:>10}{b:>10}{change:>14}" for title, a, b, change in rows]
        return "\n".join([f"A: {self.names[0]}", f"B: {self.names[1]}", area_text(self), *table])


class Row(NamedTuple):
    title: str
    a: str
    b: str
    difference: str


def measure(pair: Pair) -> Comparison:
    a, b = (figures_in(survey.cloud, survey.ground, pair.area) for survey in pair.surveys)
    names = pair.a.cloud.name, pair.b.cloud.name
    highest_a_m, highest_b_m = pair.highest_m(CELL_M)
    changes_m = (highest_b_m - highest_a_m).astype(np.float64)
    if not len(changes_m := changes_m[np.isfinite(changes_m)]):
        raise InputError(
            f"{names[0]} and {names[1]}: have no cell of {CELL_M:g} m in which both have a "
            "return. Compare denser clouds."
        )
    percentiles_m = tuple(np.subtract(b.percentiles_m, a.percentiles_m).tolist())
    difference = Figures(percentiles_m, *np.subtract(astuple(b)[1:], astuple(a)[1:]).tolist())
    rms_m, bias_m = float(np.sqrt(np.mean(changes_m**2))), float(changes_m.mean())
    return Comparison(
        names, a, b, difference, rms_m, bias_m, len(changes_m), pair.area.area_m2, pair.margin_m
    )


def area_text(comparison: Comparison) -> str:
    margin = f", {comparison.margin_m:g} m in from the edge" * bool(comparison.margin_m)
    return f"Measured on {comparison.area_m2:,.0f} square metres that both cover{margin}"


def rows_of(comparison: Comparison) -> list[Row]:
    """Returns the figures as texts with their units."""

    def row(title: str, values: list[float], digits: int, unit: str = "") -> Row:
        a, b = (f"{value:z,.{digits}f}{unit}" for value in values[:2])
        return Row(title, a, b, f"{values[2]:+z,.{digits}f}{unit.replace('%', 'points')}")

    three, cells = (comparison.a, comparison.b, comparison.difference), f"{CELL_M:g} m cells"
    return [
        *(
            row(f"First returns, {rank}th percentile", [f.percentiles_m[i] for f in three], 1, " m")
            for i, rank in enumerate(PERCENTILES)
        ),
        row(f"Cover (first returns above {CANOPY_M:g} m)", [100 * f.cover for f in three], 1, " %"),
        row(f"Returns below {LOW_M:g} m", [100 * f.low_share for f in three], 1, " %"),
        row("Returns per pulse", [f.returns_per_pulse for f in three], 2),
        row("Pulses per square metre", [f.pulses_per_m2 for f in three], 2),
        Row(f"Highest return in {cells}, mean", "", "", f"{comparison.highest_bias_m:+z.1f} m"),
        Row(f"Highest return in {cells}, RMS", "", "", f"{comparison.highest_rms_m:.1f} m"),
    ]
