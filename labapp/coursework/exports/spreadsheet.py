"""Rows as CSV in which text stays text."""

import csv
import io
import unicodedata
from collections.abc import Iterable

Cell = str | float | None


def csv_text(rows: Iterable[Iterable[Cell]], quotes_all: bool = False) -> str:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL if quotes_all else csv.QUOTE_MINIMAL)
    writer.writerows(map(_written, row) for row in rows)
    return text.getvalue()


def number(points: float) -> str:
    return f"{points:.2f}".rstrip("0").rstrip(".")


def _written(cell: Cell) -> str:
    if not isinstance(cell, str):
        return "" if cell is None else number(cell)
    # A spreadsheet would run such text as a formula. Some take the full-width signs too.
    text = unicodedata.normalize("NFKC", cell)
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) or text.lstrip(" ").startswith(("\t", "\r", "\n"))
    return f"'{cell}" if is_formula else cell
