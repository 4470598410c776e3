"""Plots readings over time, as SVG."""

import math
from collections.abc import Mapping
from html import escape

import numpy as np

_WIDTH, _HEIGHT, _LEFT, _TOP, _BOTTOM = 620, 190, 104, 12, 26
_MAX_POINTS = 1200
_COLORS = ("#ff8a5c", "#3fd2ff", "#a5e075", "#ffd23f", "#d9a5ff", "#ffffff")


def line_plot(times_s: np.ndarray, series: Mapping[str, np.ndarray]) -> str:
    """Returns a figure of columns that share a unit. Long ones are thinned, but keep peaks."""
    known = np.concatenate([values[np.isfinite(values)] for values in series.values()])
    low, high = (known.min(), known.max()) if len(known) else (0.0, 0.0)
    right, floor = _WIDTH - 12, _HEIGHT - _BOTTOM
    shapes = [
        f'<path d="M{_LEFT} {_TOP}V{floor}H{right}" fill="none" stroke="#59616e"/>',
        _label(_LEFT - 8, floor, rounded(low, high - low), "end"),
        _label(_LEFT - 8, _TOP + 10, rounded(high, high - low) if high > low else "", "end"),
        _label(_LEFT, _HEIGHT - 6, f"{times_s[0]:g} s", "start"),
        _label(right, _HEIGHT - 6, f"{times_s[-1]:g} s", "end"),
    ]
    keys = []
    for number, (name, values) in enumerate(series.items()):
        shown, color = _extremes(values), _COLORS[number % len(_COLORS)]
        x = _LEFT + (right - _LEFT) * (times_s[shown] - times_s[0]) / (np.ptp(times_s) or 1)
        y = floor - (floor - _TOP) * (values[shown] - low) / (high - low or 1)
        points = " ".join(f"{a:.1f},{b:.1f}" for a, b in zip(x, y, strict=True))
        style = f'fill="none" stroke="{color}" stroke-width="2"'
        dashes = ' stroke-dasharray="6 4"' if number and name.startswith("true_") else ""
        shapes.append(f'<polyline points="{points}" {style}{dashes}/>')
        keys.append(f'<span class="key"><i style="background: {color}"></i>{escape(name)}</span>')
    return (
        f'<figure><svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" '
        f'aria-label="{escape(", ".join(series))}">{"".join(shapes)}</svg>'
        f"<figcaption>{''.join(keys)}</figcaption></figure>"
    )


def _extremes(values: np.ndarray) -> np.ndarray:
    known = np.flatnonzero(np.isfinite(values))
    if len(known) <= _MAX_POINTS:
        return known
    parts = np.array_split(known, _MAX_POINTS // 2)
    return np.unique([part[f(values[part])] for part in parts for f in (np.argmin, np.argmax)])


def rounded(value: float, span: float = 0) -> str:
    """Formats a number, with enough digits to tell the two ends of `span` apart."""
    if 1e-7 < span < abs(value) / 100:
        return f"{value:,.{max(1 - math.floor(math.log10(span)), 0)}f}"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def spread(count: int, most: int) -> list[int]:
    """Returns up to `most` indices, spread evenly from the first to the last."""
    return [round(index) for index in np.linspace(0, count - 1, min(count, most))]


def _label(x: float, y: float, text: str, anchor: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{text}</text>'
