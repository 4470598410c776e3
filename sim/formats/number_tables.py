"""Reads numbers from text, and columns of them from CSV files as spreadsheets save them."""

import csv
import itertools
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Context, Decimal, localcontext
from pathlib import Path
from typing import Any

import numpy as np

from ..base.errors import InputError
from ..base.files import read_text
from .decimal_marks import plain_numbers, to_float

Columns = Sequence[Sequence[str]]  # for each column, the titles that it may have

MAX_TABLE_BYTES = 1 << 30
_MAX_TITLE_LINES = 50
_MAX_TITLE_LENGTH = 100_000
_DELIMITERS = ",;\t| "
_MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "-")
_COMMENT = re.compile(r"#(?!#*$|[A-Z/0]+[!?]$|N/A$)")  # but not a spreadsheet's #DIV/0!
_COMMENT_MARK = re.compile(r"\ufeff? *(?:[#%]+|//) *(?:[\w ]{1,40}: +)?")  # as in "# Columns: "
_UNIT_IN_BRACKETS = re.compile(r"(?<! ) *[(\[][^()\[\]]{0,20}[)\]]")
_CHUNK = re.compile(r".{1,1000000}\S*", re.DOTALL)  # about a million characters, in whole words


@dataclass(frozen=True)
class Header:
    """A line of a file, split into titles."""

    index: int
    delimiter: str
    titles: Sequence[str]
    is_comment: bool = False

    def position(self, names: Sequence[str]) -> int | None:
        """Returns the column that has the first of these titles, in any letter case, or None."""
        keys = list(map(_key, self.titles))
        return next((keys.index(key) for key in map(_key, names) if key in keys), None)

    def cells(self, line: str) -> list[str]:
        return _split(line, self.delimiter)


@dataclass(frozen=True, eq=False)
class Table:
    """The numbers of the wanted columns of a file."""

    path: Path
    values: np.ndarray  # (N, columns)
    lines: np.ndarray  # the line number of each row
    first_column: Sequence[str]  # as text, with all its digits
    words: Sequence[str] = ()  # the cells of a column of text, if one was asked for

    def require(self, is_valid: np.ndarray, problem: str) -> None:
        """Raises an `InputError` that names the line of the first row that is not valid."""
        if not is_valid.all():
            raise InputError(f"{self.path}, line {self.lines[is_valid.argmin()]}: {problem}")

    def since_first_row(self) -> np.ndarray:
        """Returns the first column less its first value. Floats would round an epoch's digits."""
        with localcontext(Context(prec=40, traps=[])):
            start = Decimal(self.first_column[0])
            return np.array([float(Decimal(text) - start) for text in self.first_column])

    def rows(self, is_kept: np.ndarray) -> "Table":
        texts = list(itertools.compress(self.first_column, is_kept))
        return Table(self.path, self.values[is_kept], self.lines[is_kept], texts)


def read_table(path: Path, columns: Columns) -> Table:
    """Returns the wanted columns of a file, found by their titles. Other columns are ignored."""
    lines = read_text(path, MAX_TABLE_BYTES).split("\n")
    for header in possible_headers(lines):
        found = {names[0]: at for names in columns if (at := header.position(names)) is not None}
        if len(found) == len(columns):
            return parse_table(path, lines, header, found)
    wanted = ",".join(names[0] for names in columns)
    raise InputError(f"{path}: has no line with the titles {wanted}. Add it above the numbers.")


def possible_headers(lines: list[str]) -> Iterator[Header]:
    """Yields each of a file's first lines, split by each delimiter."""
    for index, line in enumerate(lines[:_MAX_TITLE_LINES]):
        mark = _COMMENT_MARK.match(line := line.replace("\N{NO-BREAK SPACE}", " "))
        line = line[mark.end() if mark else 0 : _MAX_TITLE_LENGTH]
        joined = _UNIT_IN_BRACKETS.sub(lambda unit: unit[0].replace(" ", ""), line).strip()
        for delimiter in _DELIMITERS:
            titles = _split(joined if delimiter == " " else line, delimiter)
            yield Header(index, delimiter, titles, is_comment=bool(mark))


def assumed_header(lines: list[str], titles: Sequence[str]) -> Header:
    """Returns a header for a file without one, on the line above its first row of numbers."""
    for index, line in enumerate(lines):
        delimiter = _fitting_delimiter(line, len(titles))
        cells = [cell.replace(",", ".") for cell in _split(line, delimiter) if cell.strip()]
        if not cells or _is_comment(cells):
            continue
        numbers = np.isfinite(list(map(to_float, cells))).sum()
        if index >= _MAX_TITLE_LINES or numbers >= min(len(cells), len(titles) / 2):
            return Header(index - 1, delimiter, titles)
    return Header(len(lines), ",", titles)


def parse_table(
    path: Path,
    lines: list[str],
    header: Header,
    columns: Mapping[str, int],
    optional: Collection[str] = (),
    words_at: int | None = None,
) -> Table:
    """Returns the numbers below a header. `columns` has the name and position of each column.

    The `optional` columns are NaN where they are empty. `words_at` is a column of text.
    """
    positions, keys = list(columns.values()), list(map(_key, header.titles))
    for position in positions:
        if keys.count(keys[position]) > 1:
            raise InputError(f"{path}: has two columns '{keys[position]}'. Remove one.")

    numbers: list[int] = []
    cells: list[str] = []
    words: list[str] = []
    for number, row in _rows(lines, header.index + 1, _row_delimiter(lines, header), path):
        if len(row) <= max(*positions, words_at or 0) or any(map(str.strip, row[len(keys) :])):
            raise InputError(
                f"{path}, line {number}: has {len(row)} values for {len(keys)} columns. "
                "Complete the row, or put numbers with a decimal comma in quotes."
            )
        numbers.append(number)
        cells += [row[position] for position in positions]
        if words_at is not None:
            words.append(row[words_at].strip())
    is_missing = np.zeros(len(cells), bool)
    for column in (number for number, name in enumerate(columns) if name in optional):
        in_column = slice(column, None, len(columns))
        is_missing[in_column] = [cell.strip().lower() in _MISSING for cell in cells[in_column]]
    for index in np.flatnonzero(is_missing).tolist():
        cells[index] = "0"
    try:
        texts, mark, values = cells, ".", np.array(cells, float)
    except ValueError:
        texts, mark = plain_numbers(cells)
        values = np.array(list(map(to_float, texts)))
    if len(bad := np.flatnonzero(~np.isfinite(values))):
        index, column = divmod(int(bad[0]), len(columns))
        raise InputError(
            f"{path}, line {numbers[index]}: {list(columns)[column]} is {cells[bad[0]][:40]!r}, "
            f"which is no clear number{' among decimal commas' if mark == ',' else ''}. "
            f"Write it as in -1234{mark}5, without a unit or a thousands separator."
        )
    values[is_missing] = np.nan
    rows = values.reshape(-1, len(columns))
    return Table(path, rows, np.array(numbers), texts[:: len(columns)], words)


def parse_numbers(text: str, kind: Any = float) -> np.ndarray:
    """Returns the numbers between the spaces of a text. Raises `ValueError` for any other word."""
    try:  # in chunks, because a list of all the words of a large file would fill the memory
        parts = (np.array(chunk[0].split(), kind) for chunk in _CHUNK.finditer(text))
        return np.concatenate([np.zeros(0, kind), *parts])
    except (ValueError, OverflowError) as error:
        word = str(error).rpartition(": ")[2][:40]
        noun = "a whole number" if kind is int else "a number"
        raise ValueError(f"it holds something that is not {noun} ({word})") from None


def _row_delimiter(lines: list[str], header: Header) -> str:
    """Returns the rows' delimiter. A comment may list its titles with another one."""
    below = (line.strip() for line in itertools.islice(lines, header.index + 1, None))
    row = next((line for line in below if line and not line.startswith("#")), "")
    if header.is_comment and len(header.cells(row)) != len(header.titles):
        delimiter = _fitting_delimiter(row, len(header.titles))
        if len(_split(row, delimiter)) == len(header.titles):
            return delimiter
    return header.delimiter


def _fitting_delimiter(row: str, count: int) -> str:
    """Returns the delimiter that comes nearest to splitting a row into `count` cells."""
    return min("\t;|, ", key=lambda mark: abs(len(_split(row.strip(" "), mark)) - count))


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
    text = line[:_MAX_TITLE_LENGTH].replace("\0", "")
    return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))


def _key(title: str) -> str:
    """Returns a title in lower case, without a comment mark or a unit of m, s or m/s."""
    title = title.strip().lstrip("#\ufeff ").lower().replace("°", "deg")
    return re.sub(r"_m(/s)?$|_s$", "", re.sub(r"[\s_(\[]+", "_", title.rstrip(")]")))
