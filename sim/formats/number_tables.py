"""Reads columns of numbers from a CSV file, as people and spreadsheets save it."""

import csv
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..base.errors import InputError
from ..base.files import read_text

Columns = Sequence[Sequence[str]]  # for each column, the titles that it may have

MAX_TABLE_BYTES = 1 << 30
_MAX_TITLE_LINES = 50
_DELIMITERS = ",;\t| "
_COMMENT = re.compile(r"#(?!#*$|[A-Z/0]+[!?]$|N/A$)")  # but not a spreadsheet's #DIV/0!
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")  # 1,234 could mean 1234 or 1.234


@dataclass(frozen=True, eq=False)
class Table:
    path: Path
    values: np.ndarray  # (N, columns)
    lines: np.ndarray  # the line number of each row

    def require(self, is_valid: np.ndarray, problem: str) -> None:
        """Raises an `InputError` that names the line of the first row that is not valid."""
        if not is_valid.all():
            raise InputError(f"{self.path}, line {self.lines[is_valid.argmin()]}: {problem}")


def read_columns(path: Path, columns: Columns) -> np.ndarray:
    return read_table(path, columns).values


def read_table(path: Path, columns: Columns) -> Table:
    return parse_table(path, read_text(path, MAX_TABLE_BYTES).split("\n"), columns)


def has_titles(lines: list[str], columns: Columns) -> bool:
    return _header(lines, columns) is not None


def parse_table(
    path: Path, lines: list[str], columns: Columns, assumed_titles: Sequence[str] = ()
) -> Table:
    """Returns the wanted columns. `assumed_titles` is for lines that have no header row."""
    if assumed_titles:
        header = _without_header(lines, assumed_titles)
    elif found := _header(lines, columns):
        header = found
    else:
        wanted = ",".join(names[0] for names in columns)
        raise InputError(f"{path}: has no line with the titles {wanted}. Add it above the numbers.")
    first, delimiter, titles = header
    keys = (map(_key, names) for names in columns)
    positions = [next(titles.index(key) for key in column if key in titles) for column in keys]
    for position in positions:
        if titles.count(titles[position]) > 1:
            raise InputError(f"{path}: has two columns '{titles[position]}'. Remove one.")

    numbers: list[int] = []
    cells: list[str] = []
    for number, row in _rows(lines, first + 1, delimiter, path):
        if len(row) <= max(positions) or any(map(str.strip, row[len(titles) :])):
            raise InputError(
                f"{path}, line {number}: has {len(row)} values for {len(titles)} columns. "
                "Complete the row, or put numbers with a decimal comma in quotes."
            )
        numbers.append(number)
        cells += [row[position] for position in positions]
    try:
        values = np.array(cells, float)
    except ValueError:
        values = np.array(_parse_leniently(cells))
    if len(bad := np.flatnonzero(~np.isfinite(values))):
        index, column = divmod(int(bad[0]), len(columns))
        raise InputError(
            f"{path}, line {numbers[index]}: {columns[column][0]} is {cells[bad[0]][:40]!r}, which "
            "is no clear number. Write it as in -1234.5, without a unit."
        )
    return Table(path, values.reshape(-1, len(columns)), np.array(numbers))


def _without_header(lines: list[str], titles: Sequence[str]) -> tuple[int, str, list[str]]:
    row = next((line for line in lines if line.strip() and not line.lstrip().startswith("#")), "")
    counts = {mark: len(_split(row[:100_000].strip(), mark)) for mark in reversed(_DELIMITERS)}
    return -1, min(counts, key=lambda mark: abs(counts[mark] - len(titles))), list(titles)


def _header(lines: list[str], columns: Columns) -> tuple[int, str, list[str]] | None:
    """Returns the index, the delimiter and the titles of the first line that has all columns."""
    for number, line in enumerate(lines[:_MAX_TITLE_LINES]):
        for delimiter in _DELIMITERS:
            titles = [_key(title) for title in _split(line[:100_000], delimiter)]
            if all(set(map(_key, names)) & set(titles) for names in columns):
                return number, delimiter, titles
    return None


def _rows(
    lines: list[str], first: int, delimiter: str, path: Path
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines[first:], delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            if any(map(str.strip, row)) and not _is_comment(row):
                yield first + reader.line_num, row
    except csv.Error as error:
        raise InputError(
            f"{path}, line {first + reader.line_num}: is not CSV ({error}). Check its quotes."
        ) from None


def _is_comment(row: list[str]) -> bool:
    return bool(_COMMENT.match(row[0])) or row[0] == "#" or (len(row) == 1 and row[0][:1] == "#")


def _split(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line.replace("\0", "")], delimiter=delimiter, skipinitialspace=True))


def _key(title: str) -> str:
    """Returns a title in lower case, without a comment mark or a unit of m, s or m/s."""
    title = title.strip().lstrip("#\ufeff ").lower().replace("°", "deg")
    return re.sub(r"_m(/s)?$|_s$", "", re.sub(r"[\s_(\[]+", "_", title.rstrip(")]")))


def _parse_leniently(cells: list[str]) -> list[float]:
    """Returns the cells as numbers or NaN, accepting decimal commas where they are unambiguous."""
    words = [cell.strip().replace("\N{MINUS SIGN}", "-") for cell in cells]
    has_clear_comma = any("," in word and not _GROUPED.fullmatch(word) for word in words)
    has_decimal_commas = has_clear_comma and not any("." in word for word in words)

    def number(word: str) -> float:
        try:
            return float(word.replace(",", ".") if has_decimal_commas else word)
        except ValueError:
            return math.nan

    return [number(word) for word in words]
