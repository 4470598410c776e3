"""What simplifying did to each file, as numbers and as a page with pictures."""

from dataclasses import dataclass
from html import escape
from pathlib import Path

from ..sim.formats.html_pages import image, page
from ..sim.models.portraits import portrait
from .conversions import Conversion

_SIDE_PX = 300
_MOST_PICTURED = 300  # files


@dataclass(frozen=True)
class SimplifiedFile:
    """The errors are distances between the two surfaces, both ways, at sampled points."""

    source: Path
    out: Path
    level: int
    triangles_before: int
    triangles: int
    mean_error_m: float
    max_error_m: float
    bounds_m: list[list[float]] | None


class Report:
    def __init__(self, has_pictures: bool) -> None:
        self.files: list[SimplifiedFile] = []
        self._has_pictures = has_pictures
        self._figures: dict[Path, list[str]] = {}

    def add(self, source: Path, out: Path, level: int, done: Conversion) -> None:
        before, after, bounds = done.before, done.after, done.after.bounds()
        bounds_m = None if bounds is None else bounds.tolist()
        file = SimplifiedFile(
            source, out, level, before.triangles, after.triangles, *done.deviation_m, bounds_m
        )
        self.files.append(file)
        if not self._has_pictures:
            return
        figures, frame = self._figures.setdefault(source, []), before.bounds()
        shown = [] if figures else [(before, f"Before: {before.triangles:,} triangles")]
        errors = (
            f"off by {_length(file.mean_error_m)} in the mean, {_length(file.max_error_m)} at most"
        )
        for model, caption in (*shown, (after, f"{file.triangles:,} triangles, {errors}")):
            is_pictured = frame is not None and list(self._figures).index(source) < _MOST_PICTURED
            picture = (
                image(portrait(model, frame, _SIDE_PX), caption)
                if frame is not None and is_pictured
                else ""
            )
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
