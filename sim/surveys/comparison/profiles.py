"""Charts of how the returns of two clouds are spread over height."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...report.charts import Axis, Chart, round_up
from ..figures import LOW_M, heights_in
from .pairs import Pair, Survey

_MOST_HEIGHTS = 2_000_000  # more would not change a curve
_LAYERS = 50
_SIZE_PX = 330, 300
_LINES_PX = 4, 1.8  # so that the first shows where the second lies on it


class Heights(NamedTuple):
    """A cloud's heights above the ground in the common area, or an even sample of them."""

    first_m: np.ndarray
    all_m: np.ndarray


def heights_of(survey: Survey, pair: Pair) -> Heights:
    share, random = _MOST_HEIGHTS / len(survey.cloud), np.random.default_rng(0)
    first_m, all_m = [], []
    for rows, heights_m in heights_in(survey.cloud, survey.ground, pair.area):
        # A small area of a large cloud keeps all its points.
        is_kept = random.random(len(rows)) < max(share, 10_000 / max(len(rows), 1))
        first_m.append(heights_m[is_kept & (survey.cloud.return_number[rows] <= 1)])
        all_m.append(heights_m[is_kept])
    return Heights(np.concatenate(first_m), np.concatenate(all_m))


def top_of(heights: Sequence[Heights]) -> float:
    """Returns a round height that nearly all returns lie below."""
    top_m = max(2.0, *(float(np.percentile(one.all_m, 99.99)) for one in heights))
    step_m = round_up(top_m / 10)
    return float(np.ceil(top_m / step_m) * step_m)


def profile_charts(heights: Sequence[Heights], colors: Sequence[str]) -> list[str]:
    upward = Axis("Height above the ground (m)", 0, top_of(heights))
    percent = Axis("Share that is lower (%)", 0, 100)
    ranks = np.linspace(0, 100, 401)
    percentiles = Chart("Percentiles of first returns", percent, upward, *_SIZE_PX)
    for one, color, width_px in zip(heights, colors, _LINES_PX, strict=True):
        percentiles.line(ranks, np.percentile(one.first_m, ranks), color, width_px)
    return [
        _layers("First returns", [one.first_m for one in heights], upward, colors),
        _layers("All returns", [one.all_m for one in heights], upward, colors),
        percentiles.svg(),
    ]


def _layers(title: str, heights_m: list[np.ndarray], upward: Axis, colors: Sequence[str]) -> str:
    """Leaves out the ground's peak, which would dwarf the rest."""
    layer_m = round_up(upward.high / _LAYERS)
    edges_m = np.arange(LOW_M, upward.high + layer_m, layer_m)
    shares = [100 * np.histogram(one, edges_m)[0] / len(one) / layer_m for one in heights_m]
    across = Axis("Share in each metre of height (%)", 0, 1.05 * max(np.max(shares), 0.1))
    chart = Chart(title, across, upward, *_SIZE_PX)
    for share, color, width_px in zip(shares, colors, _LINES_PX, strict=True):
        chart.line(share, edges_m[:-1] + layer_m / 2, color, width_px)
    return chart.svg()
