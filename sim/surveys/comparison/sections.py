"""Cross-sections through two clouds, along the same lines."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...report.charts import Axis, Chart
from ..figures import heights_in
from ..grids import Grid
from .pairs import Pair, Survey

GROUND_COLOR = "#c9b28f"
AXIS_LABELS = ("East (m)", "North (m)")

_LONGEST_M = 150.0  # a longer one would not show single trees
_PULSES_PER_M = 25  # along the line, which decide its width
_WIDTHS_M = 1.0, 10.0
_MOST_DOTS = 12_000
_SAME_DATUM_M = 3.0
_WIDTH_PX, _LOWEST_PX, _HIGHEST_PX = 545, 150, 380


class Section(NamedTuple):
    axis: int  # along which it runs
    ends_m: np.ndarray  # (2, 2)
    width_m: float

    @property
    def bounds_m(self) -> np.ndarray:
        across_m = np.eye(2)[1 - self.axis] * self.width_m / 2
        return np.asarray(self.ends_m + np.array([-across_m, across_m]))


def sections_of(pair: Pair, pulses_per_m2: float) -> list[Section]:
    """Returns one from west to east and one from south to north, through the area's middle."""
    bounds_m = pair.area.bounds_m
    places_m = Grid.over(bounds_m, np.ptp(bounds_m, axis=0).max() / 201).centres_m().reshape(-1, 2)
    places_m = places_m[pair.area.contains(places_m)]
    middle_m = bounds_m.mean(axis=0)
    if len(places_m):  # the middle of an L lies outside it
        middle_m = places_m[np.linalg.norm(places_m - places_m.mean(axis=0), axis=1).argmin()]
    width_m = float(np.clip(round(_PULSES_PER_M / pulses_per_m2), *_WIDTHS_M))
    reach_m = np.array([[-_LONGEST_M], [_LONGEST_M]]) / 2
    return [
        Section(axis, np.clip(middle_m + reach_m * np.eye(2)[axis], *bounds_m), width_m)
        for axis in (0, 1)
    ]


def section_charts(
    pair: Pair, section: Section, titles: Sequence[str], colors: Sequence[str]
) -> list[str]:
    """Shows the slope too, if both clouds have the same heights for the ground."""
    line_m = np.linspace(section.ends_m[0], section.ends_m[1], 200)
    grounds_m = [survey.ground.height_m(line_m) for survey in pair.surveys]
    is_normalised = any(survey.ground.is_normalised for survey in pair.surveys)
    has_slope = not is_normalised and np.median(np.abs(np.subtract(*grounds_m))) < _SAME_DATUM_M
    grounds_m = [ground_m * has_slope for ground_m in grounds_m]
    dots_m = [_dots(survey, pair, section, has_slope) for survey in pair.surveys]

    start_m = pair.area.bounds_m[0, section.axis]
    along = Axis(AXIS_LABELS[section.axis], *(section.ends_m[:, section.axis] - start_m))
    heights_m = np.concatenate([*grounds_m, *(dots[:, 1] for dots in dots_m)])
    low_m, high_m = float(heights_m.min()) - 1, float(heights_m.max()) + 1
    px_per_m = min(_WIDTH_PX / (along.high - along.low), _HIGHEST_PX / (high_m - low_m))
    high_m = max(high_m, low_m + _LOWEST_PX / px_per_m)
    upward = Axis("Elevation (m)" if has_slope else "Above the ground (m)", low_m, high_m)
    size_px = px_per_m * (along.high - along.low), px_per_m * (high_m - low_m)
    charts = []
    for title, color, ground_m, dots in zip(titles, colors, grounds_m, dots_m, strict=True):
        chart = Chart(title, along, upward, *size_px)
        chart.line(line_m[:, section.axis] - start_m, ground_m, GROUND_COLOR)
        chart.dots(dots[:, 0] - start_m, dots[:, 1], color)
        charts.append(chart.svg(_WIDTH_PX))
    return charts


def _dots(survey: Survey, pair: Pair, section: Section, has_slope: bool) -> np.ndarray:
    """Moves the points onto the line along the ground, so that a slope across it blurs nothing."""
    parts = heights_in(survey.cloud, survey.ground, pair.area.cut_to(section.bounds_m))
    rows, above_m = map(np.concatenate, zip(*parts, strict=True))
    shown = np.random.default_rng(0).permutation(len(rows))[:_MOST_DOTS]
    places_m = survey.cloud.xyz_m[rows[shown], :2]
    places_m[:, 1 - section.axis] = section.ends_m[0, 1 - section.axis]
    heights_m = above_m[shown] + has_slope * survey.ground.height_m(places_m)
    return np.column_stack([places_m[:, section.axis], heights_m])
