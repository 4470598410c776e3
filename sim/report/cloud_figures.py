"""Shows the points of sweeps as a 3D figure that the reader can turn."""

import base64
import json
from html import escape
from pathlib import Path

import numpy as np

from ..recording.reader import Recording, Stream
from ..sensors.base import Sensor
from . import pictures
from .plots import rounded, spread

_MAX_POINTS, _MAX_SWEEPS = 200_000, 40
_MAX_TRIED = 800
_SIZE_PX = (1230, 640)
_MAX_INT16 = 2**15 - 1
_SHADES = 64


def viewer_script() -> str:
    return f"<script>{Path(__file__).with_name('cloud_viewer.js').read_text('utf-8')}</script>"


def cloud_figure(stream: Stream, sensor: Sensor, recording: Recording) -> str:
    """Returns a figure of some sweeps, thinned at random. Highlighted arrays colour it first."""
    indices = spread(len(stream), _MAX_SWEEPS)
    if sum(not len(stream[index]["range"]) for index in indices[1::5]) > len(indices) / 10:
        # A survey records nothing in its turns, which may take most of its time.
        full = [i for i in spread(len(stream), _MAX_TRIED) if len(stream[i]["range"])] or indices
        indices = [full[place] for place in spread(len(full), _MAX_SWEEPS)]
    names = ["range", "intensity", "semantic", *(n for n in sensor.highlighted if n in stream[0])]
    parts = [_thinned(stream, index, names, _MAX_POINTS // len(indices)) for index in indices]
    columns = map(np.concatenate, zip(*parts, strict=True))
    points_m, ranges_m, intensities, labels, *others = columns
    if not len(points_m):
        return (
            "<p>There are no points, because no ray hit anything that sent enough light back.</p>"
        )
    spans_m = np.array([pictures.value_range(axis) for axis in points_m.T])
    centred_m = points_m - spans_m.mean(axis=1)
    step_m = max(np.abs(centred_m).max() / _MAX_INT16, 1e-6)
    ramps = [(name, values, "") for name, values in zip(names[3:], others, strict=True)]
    ramps += [("Height", points_m[:, 2], " m"), ("Range", ranges_m, " m")]
    colorings = dict(_ramp(*ramp) for ramp in [*ramps, ("Intensity", intensities, "")])
    class_colors = pictures.class_colors(labels, recording.classes)
    palette, numbers = np.unique(class_colors, return_inverse=True, axis=0)
    colorings["Class"] = palette, numbers.ravel()
    east_m, north_m, up_m = np.ptp(spans_m, axis=1)
    shown_m = max(east_m + 0.35 * north_m, (0.5 * north_m + 0.2 * east_m + up_m) * 1.9)
    facts = {
        "reach": max(0.52 * shown_m / step_m, 1),
        "palettes": [colors.tolist() for colors, _ in colorings.values()],
    }
    data = {
        "facts": escape(json.dumps(facts)),
        "places": _base64(np.rint(centred_m / step_m).astype("<i2")),
        "shades": _base64(np.array([shades for _, shades in colorings.values()], np.uint8)),
    }
    attributes = " ".join(f'data-{key}="{value}"' for key, value in data.items())
    options = "".join(f"<option>{escape(title)}</option>" for title in colorings)
    return (
        f'<figure class="cloud" {attributes}><canvas width="{_SIZE_PX[0]}" height="{_SIZE_PX[1]}" '
        'tabindex="0" role="img" aria-label="The point cloud">Turn on JavaScript.</canvas>'
        f'<figcaption><select aria-label="Colour by">{options}</select> {len(points_m):,} points '
        f"from {len(indices)} sweeps. Drag to turn the view, and hold Shift to move it. Click it "
        "and scroll to zoom. Double-click to reset it.</figcaption></figure>"
    )


def _thinned(stream: Stream, index: int, names: list[str], most: int) -> list[np.ndarray]:
    sweep = stream[index]
    chosen = np.random.default_rng(index).permutation(len(sweep["range"]))[:most]
    fields = sweep.xyz_world(), *(sweep[name] for name in names)
    return [values[chosen] for values in fields]


def _ramp(name: str, values: np.ndarray, unit: str) -> tuple[str, tuple[np.ndarray, np.ndarray]]:
    """Returns a title, with a palette and each point's index into it."""
    low, high = pictures.value_range(values)
    shares = np.clip((values - low) / max(high - low, 1e-6), 0, 1)
    palette = pictures.ramp_colors(np.arange(_SHADES, dtype=float))
    title = f"{name}, {rounded(low)} to {rounded(high)}{unit}"
    return title, (palette, np.rint(shares * (_SHADES - 1)))


def _base64(values: np.ndarray) -> str:
    return base64.b64encode(values.tobytes()).decode()
