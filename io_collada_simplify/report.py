"""Reports what simplifying did to each file, as numbers and as a page with pictures."""

from dataclasses import dataclass
from html import escape
from pathlib import Path

from ..sim.formats.html_pages import image, page
from ..sim.models.thumbnails import render_thumbnail
from .conversions import Conversion

_SIDE_PX = 300
_MAX_PICTURED = 300  # files


@dataclass(frozen=True)
class SimplifiedFile:
    """What `simplify_dae` did to one mesh file at one level of detail.

    The errors are distances between the old and the new surface, measured both ways at sampled
    points.

    Attributes:
        source: The file that was read.
        out: The file that was written.
        level: The index of the level of detail, from 0.
        triangles_before: The number of triangles before, counting every instance.
        triangles: The number of triangles after, counting every instance.
        mean_error_m: The mean distance between the surfaces.
        max_error_m: The largest distance between the surfaces.
        bounds_m: The low and high corner of the result, or None if it has no triangles.
    """

    source: Path
    out: Path
    level: int
    triangles_before: int
    triangles: int
    mean_error_m: float
    max_error_m: float
    bounds_m: list[list[float]] | None


class Report:
    """Collects the result of each file, and renders its pictures if a page is wanted."""

    def __init__(self, has_pictures: bool) -> None:
        self.files: list[SimplifiedFile] = []
        self._has_pictures = has_pictures
        self._figures: dict[Path, list[str]] = {}

    def add(self, source: Path, out: Path, level: int, result: Conversion) -> None:
        before, after, bounds = result.before, result.after, result.after.bounds()
        bounds_m = None if bounds is None else bounds.tolist()
        file = SimplifiedFile(
            source, out, level, before.triangles, after.triangles, *result.deviation_m, bounds_m
        )
        self.files.append(file)
        if not self._has_pictures:
            return
        figures, frame = self._figures.setdefault(source, []), before.bounds()
        shown = [] if figures else [(before, f"Before: {before.triangles:,} triangles")]
        errors = f"{_length(file.mean_error_m)} on average, {_length(file.max_error_m)} at most"
        shown.append((after, f"{file.triangles:,} triangles, off by {errors}"))
        for model, caption in shown:
            picture = ""
            if frame is not None and list(self._figures).index(source) < _MAX_PICTURED:
                picture = image(render_thumbnail(model, frame, _SIDE_PX), caption)
            figures.append(f"<figure>{picture}<figcaption>{caption}</figcaption></figure>")

    def html(self, source: Path) -> str:
        totals = (
            f"{sum(file.triangles for file in self.files if file.level == level):,}"
            for level in sorted({file.level for file in self.files})
        )
        before = sum(file.triangles_before for file in self.files if not file.level)
        parts = [f"<h1>{escape(source.resolve().name)}</h1>"]
        parts.append(f"<p>{before:,} triangles, simplified to {' and '.join(totals)}</p>")
        for path, figures in self._figures.items():
            name = path.name if path == source else path.relative_to(source).as_posix()
            parts.append(f'<h2>{escape(name)}</h2><div class="row small">{"".join(figures)}</div>')
        return page("Simplified models", "\n".join(parts)).encode(errors="replace").decode()


def _length(metres: float) -> str:
    return f"{metres:.3g} m" if metres >= 1 else f"{1000 * metres:.3g} mm"
