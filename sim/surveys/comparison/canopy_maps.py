"""Maps of the highest returns of two clouds, and of their difference."""

from collections.abc import Callable, Sequence

import numpy as np

from ...report.charts import Axis, Chart, round_up
from ...report.pictures import on_ramp
from .pairs import Pair
from .results import CELL_M
from .sections import AXIS_LABELS, Section

_PULSES_PER_CELL = 3  # fewer would leave many cells empty
_MOST_CELLS = 700  # along a side
_WIDTH_PX, _HIGHEST_PX, _SHORTEST_PX = 330, 450, 60
_LOWER_TO_HIGHER = [(178, 62, 20), (244, 165, 110), (240, 240, 240), (120, 190, 225), (20, 95, 170)]


def canopy_charts(
    pair: Pair, titles: Sequence[str], pulses_per_m2: float, top_m: float, sections: list[Section]
) -> list[str]:
    finest_m = np.ptp(pair.area.bounds_m, axis=0).max() / _MOST_CELLS
    cell_m = round_up(max(0.8 * np.sqrt(_PULSES_PER_CELL / pulses_per_m2), finest_m, 0.2))
    scale = Axis(f"Highest return in {cell_m:g} m cells (m)", 0, top_m)
    charts = [
        _map(pair, title, heights_m, cell_m, scale, on_ramp)
        for title, heights_m in zip(titles, pair.highest_m(cell_m), strict=True)
    ]
    for chart in charts:
        for number, section in enumerate(sections, 1):
            x, y = (section.ends_m - pair.area.bounds_m[0]).T
            chart.line(x, y, "#000", 2)
            chart.line(x, y, "#fff", 2, dashes="5 5")
            chart.label(x[0], y[1], str(number))

    cell_m = max(CELL_M, round_up(finest_m))
    highest_a_m, highest_b_m = pair.highest_m(cell_m)
    changes_m = highest_b_m - highest_a_m
    reach_m = max(float(np.ceil(np.nanpercentile(np.abs(changes_m), 98))), 1.0)
    scale = Axis(f"Difference in {cell_m:g} m cells (m)", -reach_m, reach_m)
    charts.append(_map(pair, "B − A: blue where B is higher", changes_m, cell_m, scale, _diverging))
    return [chart.svg(_WIDTH_PX) for chart in charts]


def _map(
    pair: Pair,
    title: str,
    values: np.ndarray,
    cell_m: float,
    scale: Axis,
    colors_of: Callable[[np.ndarray], np.ndarray],
) -> Chart:
    size_m = np.ptp(pair.area.bounds_m, axis=0)
    px_per_m = min(_WIDTH_PX / size_m[0], _HIGHEST_PX / size_m[1])
    size_m = np.maximum(size_m, _SHORTEST_PX / px_per_m)  # a corridor needs room for its axes
    east, north = (Axis(label, 0, end_m) for label, end_m in zip(AXIS_LABELS, size_m, strict=True))
    chart = Chart(title, east, north, *(px_per_m * size_m))
    chart.picture(colors_of(scale.share(values)), cell_m * values.shape[1], cell_m * len(values))
    chart.color_scale(scale, colors_of(np.linspace(0, 1, 128)))
    return chart


def _diverging(shares: np.ndarray) -> np.ndarray:
    return on_ramp(shares, _LOWER_TO_HIGHER)
