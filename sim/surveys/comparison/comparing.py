"""Compares two clouds or recordings."""

from collections.abc import Sequence
from pathlib import Path

from ...base.files import StrPath, check_output_file, write_whole
from ...base.steps import Steps, completed, run_in_thread
from ..clouds import read_cloud, sources_of
from .page import comparison_page
from .pairs import pair_up
from .results import Comparison, measure


def compare(
    a: StrPath | Sequence[StrPath], b: StrPath | Sequence[StrPath], out: StrPath | None = None
) -> Comparison:
    """Compares two lidar clouds over the ground that both cover. This needs no Blender.

    Heights are measured from each cloud's own ground. So the clouds may differ in their CRS,
    their units and their vertical datum, and either may be normalised.

    Args:
        a: A LAS or LAZ file, a folder of tiles, a glob pattern, a list of any of those, or a
            recording's folder. It is usually the real survey.
        b: The other cloud, in the same form.
        out: A file name that ends in .html, for a page with the figures, height profiles, canopy
            maps and cross-sections. An existing file is replaced.

    Returns:
        The figures of both clouds and their differences. `print` shows them as a table.

    Raises:
        InputError: A cloud cannot be read, the two do not overlap, or `out` is not a usable name.
        OutputError: The page cannot be written.
    """
    return completed(compare_in_steps(a, b, out))


def compare_in_steps(
    a: StrPath | Sequence[StrPath], b: StrPath | Sequence[StrPath], out: StrPath | None
) -> Steps[Comparison]:
    if out is not None:
        check_output_file(Path(out), (".html", ".htm"))
    first = yield from run_in_thread("Reading the first cloud", read_cloud, sources_of(a))
    second = yield from run_in_thread("Reading the second cloud", read_cloud, sources_of(b))
    pair = yield from run_in_thread("Finding the ground", pair_up, first, second)
    comparison = yield from run_in_thread("Measuring", measure, pair)
    if out is not None:
        html = yield from run_in_thread("Drawing the page", comparison_page, pair, comparison)
        write_whole(Path(out), html.encode(errors="replace"))  # a file's name need not be UTF-8
    return comparison
