"""A web page's tables as rows. PeopleSoft's download is one, though its name ends in .xls."""

import re
from html.parser import HTMLParser

from labapp.courses.rosters.roster import MAX_COLUMNS, MAX_HEAD_ROWS, MAX_ROWS, TOO_LONG, RosterError, Row

_START = re.compile(r"\s*<(!doctype html|html|table|meta)[\s>]", re.IGNORECASE)


def is_web_page(text: str) -> bool:
    return bool(_START.match(text))


def web_page_rows(text: str) -> list[Row]:
    """Leaves out the empty ones."""
    parser = _Tables()
    try:
        parser.feed(text)
    except AssertionError:  # How html.parser refuses a broken declaration.
        raise RosterError("The file is a damaged web page. Open it in a spreadsheet, and save it as CSV.") from None
    rows = (Row(number, ["".join(cell) for cell in cells]) for number, cells in enumerate(parser.rows, 1))
    if not (filled := [row for row in rows if "".join(row.cells).strip()]):
        raise RosterError("The file is a web page with no table. Download the list again.")
    return filled


class _Tables(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.rows: list[list[list[str]]] = []  # Each cell is the pieces of its text.
        self._cell: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "tr":
            self.rows.append([])
            if len(self.rows) > MAX_ROWS + MAX_HEAD_ROWS:
                raise RosterError(TOO_LONG)
        elif tag in ("td", "th") and self.rows:
            self._cell = []
            self.rows[-1].append(self._cell)
            if len(self.rows[-1]) > MAX_COLUMNS:
                raise RosterError(f"Row {len(self.rows)}: it has over {MAX_COLUMNS:,} columns.")
        elif tag == "br":
            self._cell.append(" ")

    def handle_endtag(self, tag: str) -> None:
        if tag in ("td", "th", "tr", "table"):
            self._cell = []

    def handle_data(self, data: str) -> None:
        self._cell.append(data)
