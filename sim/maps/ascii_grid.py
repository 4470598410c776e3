"""Cleans up ESRI ASCII grids that editors and spreadsheets have saved, so that GDAL reads them."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..base.errors import InputError
from ..base.files import read_text

MAX_UNTIDY_BYTES = 512 << 20
_HEAD_BYTES = 4096
_KEYWORDS = r"ncols|nrows|[xy]ll(?:corner|center)|cellsize|dx|dy|nodata_value"
_HEADER_LINE = re.compile(rf"^[ \t\"]*({_KEYWORDS})\b", re.IGNORECASE | re.MULTILINE)


@contextmanager
def tidy_ascii_grid(path: Path) -> Iterator[Path]:
    """Yields `path`, or a clean copy if it is a grid that GDAL would refuse or misread.

    Such a grid has a byte-order mark, a title, quotes, semicolons or commas.
    """
    if not _is_untidy_grid(path):
        yield path
        return
    text = read_text(path, MAX_UNTIDY_BYTES)
    header = _HEADER_LINE.search(text)
    start = header.start() if header else 0
    titles, text = text.count("\n", 0, start), text[start:].replace('"', "")
    if re.search(r"^\s*ncols\s*,", text, re.IGNORECASE | re.MULTILINE):
        text = text.replace(",", " ")
    elif "," in text and "." in text:
        at = text.index(min(".,", key=text.count))
        line = titles + text.count("\n", 0, at) + 1
        before, after = text[max(at - 20, 0) : at], text[at : at + 20]
        number = re.split(r"[\s;]", before)[-1] + re.split(r"[\s;]", after)[0]
        raise InputError(
            f"{path}: has both commas and points in its numbers, as in {number!r} on line {line}, "
            "which is ambiguous. "
            "Save it with decimal points, spaces between values and no thousands separators."
        )
    lines = (" ".join(line.split()) for line in text.replace(";", " ").splitlines())
    with tempfile.TemporaryDirectory(prefix="sensorscape-") as folder:
        copy = Path(folder, "grid.asc")
        copy.write_text("\n".join(filter(None, lines)).replace(",", ".") + "\n", "utf-8")
        if (projection := path.with_suffix(".prj")).is_file():
            shutil.copyfile(projection, copy.with_suffix(".prj"))
        yield copy


def _is_untidy_grid(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        head = stream.read(_HEAD_BYTES)
    # Only ASCII counts here, so that a grid that is not UTF-8 is refused for that reason.
    text = head.decode("ascii", "ignore").replace("\0", "").replace("\r", "\n")
    keywords = {keyword.lower() for keyword in _HEADER_LINE.findall(text)}
    if not {"ncols", "nrows"} <= keywords or ("cellsize" not in keywords and "dx" not in keywords):
        return False
    starts_cleanly = head[:5].lower() in (b"ncols", b"nrows")
    return not starts_cleanly or bool(re.search(r'[;,"]', text))
