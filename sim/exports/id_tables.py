"""Renumbers ids for formats that store fewer bits, and writes the look-up tables as CSV."""

import csv
import io
from collections.abc import Iterable, Sequence

import numpy as np


class IdTable:
    """Maps ids to labels from 1 to `most`.

    Ids up to `most` keep their number. The others take the unused labels, from the highest down.
    """

    def __init__(self, ids: np.ndarray, most: int) -> None:
        self.ids = np.setdiff1d(ids, [0]).astype(np.int64)
        self.fits = len(self.ids) <= most
        self.labels = self.ids.copy()
        if self.fits:
            free = np.setdiff1d(np.arange(1, most + 1), self.ids)[::-1]
            self.labels[self.ids > most] = free[: np.count_nonzero(self.ids > most)]

    def __call__(self, ids: np.ndarray) -> np.ndarray:
        return np.append(0, self.labels)[np.searchsorted(self.ids, ids, "right")].astype(np.uint32)

    def as_csv(self) -> str:
        return csv_text(("label", "instance"), zip(self.labels, self.ids, strict=True))


def csv_text(titles: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    """Returns a CSV table. An apostrophe keeps spreadsheets from running text as a formula."""

    def escaped(cell: object) -> object:
        is_formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@"))
        return f"'{cell}" if is_formula else cell

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([titles, *(map(escaped, row) for row in rows)])
    return text.getvalue()
