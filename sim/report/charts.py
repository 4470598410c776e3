"""Draws charts with two numbered axes as SVG: lines, dots, and pictures with a colour scale."""

import math
from collections.abc import Mapping
from html import escape
from typing import NamedTuple

import numpy as np

from ..formats.html_pages import data_url
from ..formats.png import encode_png

STYLE = """<style>
svg.chart { font: 13px system-ui, sans-serif } svg.chart text { fill: #b8c0cc; stroke: none }
svg.chart text.title { fill: #e4e7ec; font-weight: 600; font-size: 14px }
svg.chart text.mark { fill: #fff; stroke: #000; font-weight: 600 }
svg.chart image { image-rendering: pixelated }
</style>"""

_LEFT, _RIGHT, _TOP, _BOTTOM, _SCALE_HEIGHT = 66, 16, 28, 44, 58
_PX_PER_TICK = 45
_PX_PER_LETTER = 8


class Axis(NamedTuple):
    label: str  # with its unit
    low: float
    high: float

    def share(self, values: np.ndarray | float) -> np.ndarray:
        return (np.asarray(values, np.float64) - self.low) / (self.high - self.low)

    def ticks(self, length_px: float) -> list[tuple[float, str]]:
        """Returns round values within the axis, each with its text."""
        step = round_up((self.high - self.low) / max(length_px / _PX_PER_TICK, 2))
        numbers = range(math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9) + 1)
        digits = max(-math.floor(math.log10(step)), 0)
        return [(n * step, f"{n * step:,.{digits}f}".replace("-", "−")) for n in numbers]


class Chart:
    """A plot to which marks are added in the units of its axes. Sizes are those of the plot."""

    def __init__(self, title: str, x: Axis, y: Axis, width_px: float, height_px: float) -> None:
        self._title, self._x, self._y = title, x, y
        self._width, self._height = round(width_px), round(height_px)
        self._marks: list[str] = []
        self._scale = ""

    def line(
        self, x: np.ndarray, y: np.ndarray, color: str, width_px: float = 1.5, dashes: str = "none"
    ) -> None:
        style = f'stroke="{color}" stroke-width="{width_px}" stroke-dasharray="{dashes}"'
        self._marks.append(
            f'<polyline points="{" ".join(self._places(x, y))}" fill="none" {style}/>'
        )

    def dots(self, x: np.ndarray, y: np.ndarray, color: str) -> None:
        path = "".join(f"M{place}h0" for place in self._places(x, y))
        style = f'stroke="{color}" stroke-width="1.8" stroke-linecap="round"'
        self._marks.append(f'<path d="{path}" {style}/>')

    def label(self, x: float, y: float, text: str) -> None:
        """Writes a short text below and to the right of a place."""
        left, top = self._places(np.array([x]), np.array([y]))[0].split(",")
        place = f'x="{left}" y="{top}" dx="4" dy="15"'
        self._marks.append(f'<text class="mark" {place}>{escape(text)}</text>')

    def picture(self, pixels: np.ndarray, right: float, top: float) -> None:
        """Shows RGB pixels, with row 0 at the bottom, from the axes' low ends to a corner."""
        width, height = self._width * self._x.share(right), self._height * self._y.share(top)
        self._marks.append(_image(pixels[::-1], 0, self._height - height, width, height))

    def color_scale(self, axis: Axis, colors: np.ndarray) -> None:
        """Explains the colours under the plot. They are given from the axis' low end."""
        top, width = self._height + _BOTTOM + 4, max(self._width, 240)
        self._scale = _image(colors[None], 0, top, width, 10) + _numbers(axis, width, top + 10)

    def svg(self, width_px: float = 0) -> str:
        """Returns the chart. With a width, there is room to the right for a plot of that width."""
        width, height = self._width, self._height
        grid = [f"M{width * self._x.share(at):.1f} 0V{height}" for at, _ in self._x.ticks(width)]
        numbers = [_numbers(self._x, width, height)]
        for at, text in self._y.ticks(1.3 * height):
            y = height * (1 - self._y.share(at))
            grid.append(f"M0 {y:.1f}H{width}")
            numbers.append(f'<text x="-7" y="{y + 4:.1f}" text-anchor="end">{text}</text>')
        room = max(width, width_px)
        whole = _LEFT + room + _RIGHT, _TOP + height + _BOTTOM + _SCALE_HEIGHT * bool(self._scale)
        letters = int(room / _PX_PER_LETTER)
        title = self._title if len(self._title) <= letters else self._title[: letters - 1] + "…"
        return (
            f'<svg class="chart" viewBox="{-_LEFT} {-_TOP} {whole[0]} {whole[1]}" role="img" '
            f'aria-label="{escape(self._title)}"><text class="title" y="-10">{escape(title)}</text>'
            f'<rect width="{width}" height="{height}" fill="#16191f"/>'
            f'<path d="{"".join(grid)}" stroke="#272c35"/>'
            f'<svg width="{width}" height="{height}" style="width: {width}px">'
            f"{''.join(self._marks)}</svg>"
            f'<rect width="{width}" height="{height}" fill="none" stroke="#59616e"/>'
            f'<text transform="translate({14 - _LEFT} {height / 2}) rotate(-90)" '
            f'text-anchor="middle">{escape(self._y.label)}</text>{"".join(numbers)}{self._scale}'
            "</svg>"
        )

    def _places(self, x: np.ndarray, y: np.ndarray) -> list[str]:
        lefts, tops = self._width * self._x.share(x), self._height * (1 - self._y.share(y))
        return [f"{left:.1f},{top:.1f}" for left, top in zip(lefts, tops, strict=True)]


def legend(colors: Mapping[str, str]) -> str:
    """Returns a coloured key for each name."""
    return "".join(
        f'<span class="key"><i style="background: {color}"></i>{escape(name)}</span>'
        for name, color in colors.items()
    )


def round_up(value: float) -> float:
    """Returns the next number that is 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(value))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= value * (1 - 1e-9))


def _numbers(axis: Axis, width: float, top: float) -> str:
    texts = [(width * axis.share(at), top + 17, text) for at, text in axis.ticks(width)]
    return "".join(
        f'<text x="{x:.1f}" y="{y}" text-anchor="middle">{escape(text)}</text>'
        for x, y, text in [*texts, (width / 2, top + 35, axis.label)]
    )


def _image(pixels: np.ndarray, *box: np.ndarray | float) -> str:
    x, y, width, height = (f"{number:.1f}" for number in box)
    return (
        f'<image x="{x}" y="{y}" width="{width}" height="{height}" preserveAspectRatio="none" '
        f'href="{data_url(encode_png(np.ascontiguousarray(pixels)))}"/>'
    )
