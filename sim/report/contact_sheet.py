"""Builds the page that shows a picture of each recording in a dataset."""

import math
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from ..formats.html_pages import image, page
from ..formats.png import decode_png
from ..recording import layout
from ..recording.reader import open_recording

_THUMBNAIL_PX, _MAX_THUMBNAILS = 400, 500


def contact_sheet(folder: Path, rows: Sequence[Mapping[str, Any]]) -> str:
    shown = rows[:: math.ceil(len(rows) / _MAX_THUMBNAILS)]
    figures = "".join(_figure(folder, row) for row in shown)
    heading = f"<h1>{len(shown):,} of {len(rows):,} recordings</h1>"
    return page("Sensorscape dataset", f'{heading}<div class="row small">{figures}</div>')


def _figure(folder: Path, row: Mapping[str, Any]) -> str:
    name = row["folder"]
    facts = ", ".join(f"{key} {value}" for key, value in list(row.items())[2:])
    return (
        f'<figure><a href="{name}/{layout.REPORT}">{image(_thumbnail(folder / name), name)}</a>'
        f"<figcaption><b>{name}, {row['split']}</b><br>{escape(facts)}</figcaption></figure>"
    )


def _thumbnail(folder: Path) -> np.ndarray:
    """Returns the first colour camera's middle frame, or else the scene from above."""
    if cameras := [s for s in open_recording(folder).values() if s.facts.get("color_device")]:
        pixels = cameras[0][len(cameras[0]) // 2]["color"]
    else:
        pixels = decode_png((folder / layout.OVERVIEW).read_bytes())
    step = min(math.ceil(pixels.shape[1] / _THUMBNAIL_PX), len(pixels))
    height, width = np.floor_divide(pixels.shape[:2], step)
    blocks = pixels[: height * step, : width * step].reshape(height, step, width, step, -1)
    return np.asarray(blocks.mean(axis=(1, 3)).round().astype(np.uint8))
