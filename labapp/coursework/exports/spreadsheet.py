"""Rows as CSV in which text stays text."""

import csv
import io
from collections.abc import Iterable

from labapp.courses.formulas import as_text

Cell = str | float | None


def csv_text(rows: Iterable[Iterable[Cell]], quotes_all: bool = False) -> str:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL if quotes_all else csv.QUOTE_MINIMAL)
    writer.writerows(map(_written, row) for row in rows)
    return text.getvalue()


def number(points: float) -> str:
    return f"{points:.4f}".rstrip("0").rstrip(".")


def _written(cell: Cell) -> str:
    if not isinstance(cell, str):
        return "" if cell is None else number(cell)
    return as_text(cell)
