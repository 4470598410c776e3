"""Numbers as spreadsheets write them, with decimal commas or thousands separators."""

import math
import re
from collections.abc import Sequence

_THOUSANDS_MARKS = {".": ",", ",": "."}  # by decimal mark
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 could mean 1234 or 1.234
_NUMBERS = {
    mark: re.compile(
        rf"[-+]?(?:[1-9]\d{{0,2}}(?P<group>[{other}'\u2019\s])\d{{3}}(?:(?P=group)\d{{3}})*|\d*)"
        rf"(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for mark, other in _THOUSANDS_MARKS.items()
}


def to_float(text: str) -> float:
    """Returns a text's number, or NaN."""
    try:
        return float(text)
    except ValueError:
        return math.nan


def plain_numbers(cells: Sequence[str]) -> tuple[list[str], str]:
    """Returns the cells as `float` reads them, and the decimal mark that most of them use.

    A cell comes back empty if it does not fit that mark, or if its meaning is in doubt.
    """
    words = [cell.strip().replace("\N{MINUS SIGN}", "-") for cell in cells]
    clear = [word for word in words if not _AMBIGUOUS.fullmatch(word)]
    fitting = {mark: list(filter(number.fullmatch, clear)) for mark, number in _NUMBERS.items()}
    mark = max(fitting, key=lambda mark: len(fitting[mark]))
    thousands_mark = _THOUSANDS_MARKS[mark]
    has_groups = any(thousands_mark in word for word in fitting[mark])

    def plain(word: str) -> str:
        match = _NUMBERS[mark].fullmatch(word)
        if not match or (match["group"] == thousands_mark and not has_groups):
            return ""
        return word.replace(match["group"] or thousands_mark, "").replace(mark, ".")

    return list(map(plain, words)), mark
