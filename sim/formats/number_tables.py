"""Reads numbers from text, and columns of them from CSV files as spreadsheets save them."""

import csv
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..base.errors import InputError
from ..base.files import read_text

Columns = Sequence[Sequence[str]]  # for each column, the titles that it may have

MAX_TABLE_BYTES = 1 << 30
_MAX_TITLE_LINES = 50
_DELIMITERS = ",;\t| "
_COMMENT = re.compile(r"#(?!#*$|[A-Z/0]+[!?]$|N/A$)")  # but not a spreadsheet's #DIV/0!
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")  # 1,234 could mean 1234 or 1.234
_CHUNK = re.compile(r".{1,1000000}\S*", re.DOTALL)  # about a million characters, in whole words


@dataclass(frozen=True, eq=False)
class Table:
    """The numbers of the wanted columns of a file."""

    path: Path
    values: np.ndarray  # (N, columns)
    lines: np.ndarray  # the line number of each row

    def require(self, is_valid: np.ndarray, problem: str) -> None:
        """Raises an `InputError` that names the line of the first row that is not valid."""
        if not is_valid.all():
            raise InputError(f"{self.path}, line {self.lines[is_valid.argmin()]}: {problem}")


def read_table(path: Path, columns: Columns) -> Table:
    """Returns the wanted columns of a file, found by their titles. Other columns are ignored."""
    return parse_table(path, read_text(path, MAX_TABLE_BYTES).split("\n"), columns)


def parse_table(
    path: Path, lines: list[str], columns: Columns, assumed_titles: Sequence[str] = ()
) -> Table:
    """Returns the wanted columns. `assumed_titles` is for lines that have no header row."""
    header = _no_header(lines, assumed_titles) if assumed_titles else find_header(lines, columns)
    if header is None:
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


def parse_numbers(text: str, kind: Any = float) -> np.ndarray:
    """Returns the numbers between the spaces of a text. Raises `ValueError` for any other word."""
    try:  # in chunks, because a list of all the words of a large file would fill the memory
        parts = (np.array(chunk[0].split(), kind) for chunk in _CHUNK.finditer(text))
        return np.concatenate([np.zeros(0, kind), *parts])
    except (ValueError, OverflowError) as error:
        word = str(error).rpartition(": ")[2][:40]
        noun = "a whole number" if kind is int else "a number"
        raise ValueError(f"it holds something that is not {noun} ({word})") from None


def _no_header(lines: list[str], titles: Sequence[str]) -> tuple[int, str, list[str]]:
    """Returns what `find_header` would, with the delimiter that best fits the first row."""
    row = next((line for line in lines if line.strip() and not line.lstrip().startswith("#")), "")
    counts = {mark: len(_split(row[:100_000].strip(), mark)) for mark in reversed(_DELIMITERS)}
    return -1, min(counts, key=lambda mark: abs(counts[mark] - len(titles))), list(titles)


def find_header(lines: list[str], columns: Columns) -> tuple[int, str, list[str]] | None:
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
